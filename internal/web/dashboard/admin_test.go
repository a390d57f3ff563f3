//go:build browser

package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
)

// choose picks a file, as the browser's dialog would.
func (b *tab) choose(name, content string) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`((input, picked) => {
		picked.items.add(new File([%s], %s));
		input.files = picked.files;
		return input.dispatchEvent(new Event("change", {bubbles: true}));
	})(document.querySelector("[type=file]"), new DataTransfer())`, quote(content), quote(name)))
}

// set changes a control of a form.
func (b *tab) set(name, value string) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`((e) => (e.value = %s, e.dispatchEvent(new Event("change", {bubbles: true}))))(document.querySelector("[name=%s]"))`, quote(value), name))
}

func (s *site) annsAudit() string {
	_, answer := s.call(s.token(olga), http.MethodPost, "/v1/patients/ann/audits", "")
	return string(answer)
}

func TestAnEmptySiteLeadsToLoadingAFileAndUndoingIt(t *testing.T) {
	const file, log = "<b>march.csv", "time,doctor,patient\n2020-03-01 09:00,dr-osei,ann\n2020-03-02 09:00,dr-hart,ann\nsoon,dr-hart,ann\n"
	s := emptySite(t)
	link, err := s.Link(t.Context())
	check(t, err)
	b := openTab(s, link)
	b.click("main a", "Load a file")
	b.see("main", "No loads here")

	b.choose(file, log)
	b.see(".task", "would be refused", "timezone")
	b.lacks("button", "Load ")
	b.set("timezone", "America/Chicago")
	b.look("admin-report", "2 accesses", "Mar 1, 2020, 3:00", "1 would be refused")
	if audit := s.annsAudit(); strings.Contains(audit, "dr-osei") {
		t.Errorf("the check counted: %s", audit)
	}

	b.click("button", "Load 2 events, without 1 refused")
	b.see(".notice", "Loaded 2 events from "+file)
	b.see("tbody", file, "operator", "2 accesses")
	if audit := s.annsAudit(); !strings.Contains(audit, "2020-03-01T15:00:00Z") {
		t.Errorf("the audit is %s", audit)
	}

	b.click("tbody button", "Undo")
	b.look("admin-undo", "Undo "+file)
	b.click("button", "Cancel")
	if audit := s.annsAudit(); !strings.Contains(audit, "dr-osei") {
		t.Errorf("cancelling undid the load: %s", audit)
	}
	b.click("tbody button", "Undo")
	b.click("button", "Undo the load")
	b.see("tbody", "Undone by operator")
	if audit := s.annsAudit(); strings.Contains(audit, "dr-osei") {
		t.Errorf("the audit is still %s", audit)
	}

	b.open(s.linkFor(auth.Grant{Name: "Ada", Role: auth.Admin}))
	b.see(".account", "Ada")
	if pages := b.text(".bar nav a"); pages != "Admin" {
		t.Errorf("an admin has the pages %q", pages)
	}
	b.open(s.linkFor(olga))
	b.see(".account", "Olga")
	b.open(s.address("admin"))
	b.see("h1", "No such page")
}

func TestAnAdminHoldsAndErasesAPatient(t *testing.T) {
	s := clinic(t)
	b := openTab(s, s.linkFor(auth.Grant{Name: "Ada", Role: auth.Admin}))
	typeIn := func(selector, text string) {
		b.click(selector, "")
		b.press(text)
	}
	b.see("main", "POST /v1/events", "No patient is under a hold.") // the lists push the forms down as they load
	typeIn(".hold [name=patient]", "ann")
	typeIn(".hold [name=name]", "<i>case 14")
	b.click("button", "Place a hold")
	b.see("tbody", "<i>case 14")

	typeIn(".erase [name=patient]", "ann")
	b.click("button", "Show what would go")
	b.lacks("main", "Would erase") // the logs have no default
	b.click("label", "Erase it too")
	b.click("button", "Show what would go")
	b.look("admin-held", "1 record, 3 accesses", "under a legal hold")
	b.lacks("button", "Erase for good")

	b.click("tbody button", "Release")
	b.click("button", "Release the hold")
	b.see("main", "No patient is under a hold.")
	b.click("button", "Show what would go")
	b.see("button", "Erase for good")
	b.click("label", "Keep it")
	b.lacks("button", "Erase for good") // which was for the other choice
	b.click("label", "Erase it too")
	b.click("button", "Show what would go")
	if b.see("button", "Erase for good"); !strings.Contains(s.annsAudit(), "dr-osei") {
		t.Fatal("the patient is gone before the order")
	}
	b.click("button", "Erase for good")
	b.look("admin-erased", "The patient is erased", "1 record, 3 accesses", "Earlier exports and backups")
	if audit := s.annsAudit(); strings.Contains(audit, "dr-osei") {
		t.Errorf("the audit is still %s", audit)
	}

	b.open(s.linkFor(olga))
	b.click(".bar a", "Log of reads")
	b.see("tbody", "Ada", "Ordered an erasure", "Placed a legal hold", "Released a legal hold")
}
