//go:build browser

package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

// nosyClinic has two cases. Nora opened the chart of Ann, a relative who is on ward 3,
// and that of Bob, whom she wrote about. Lee opened Bob's after leaving the job.
func nosyClinic(t *testing.T) *site {
	s := clinic(t)
	s.post(with(access("nosy", "ann", 2, "allergies"), `"purpose":"BTG"`), access("nosy", "bob", 2, "weight"), record("visit-2", "bob", "nosy", "weight"),
		`{"type":"staff","time":"2020-01-01","id":"nosy","name":"Nora <b>Parker","role":"Clerk","department":"Billing"}`,
		`{"type":"relationship","time":"2020-01-01","doctor":"nosy","patient":"ann","kind":"family"}`,
		fmt.Sprintf(`{"type":"encounter","id":"e","patient":"ann","from":%q,"department":"Ward 3","staff":["dr-osei","dr-hart"]}`, ago(96*time.Hour)),
		`{"type":"staff","time":"2020-01-01","id":"left","name":"Lee","ended":"2020-02-01T12:00:00Z"}`, accessAt("2020-03-05T12:00:00-10:00", "left", "bob"))
	return s
}

// filter sets fields of the page's filters, given as names and values in turn, and applies them.
func (b *tab) filter(fields ...string) {
	b.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		eval[string](b, fmt.Sprintf(`document.querySelector(".filters").elements[%q].value = %q`, fields[i], fields[i+1]))
	}
	b.click("button", "Filter")
}

// savedCSV presses the button, and returns the file in place of the browser's saving it.
func (b *tab) savedCSV() string {
	b.t.Helper()
	eval[bool](b, `(window.saved = null, URL.createObjectURL = (blob) => (window.saved = blob, "#"), HTMLAnchorElement.prototype.click = () => {}, true)`)
	b.click("button", "Save as CSV")
	b.await("window.saved")
	return eval[string](b, "window.saved.text()")
}

func (b *tab) back() {
	b.t.Helper()
	eval[bool](b, `new Promise((done) => (addEventListener("popstate", () => done(true)), history.back()))`)
	b.settle()
}

func TestTheWorklistIsRankedAndFiltered(t *testing.T) {
	s := nosyClinic(t)
	b := signedIn(s)
	b.click(".bar a", "Cases")
	b.look("cases", "Open 2", "Violation 0", "Nora <b>Parker", "Clerk, Billing", "Break the glass")
	b.see("tbody tr:first-child", "After leaving the job")

	b.filter("reason", "family")
	b.see("tbody tr:only-child", "Nora")
	if sheet := b.savedCSV(); !strings.Contains(sheet, "nosy") || strings.Contains(sheet, "Lee") {
		t.Errorf("want Nora's case alone, got\n%s", sheet)
	}
	b.filter("reason", "", "to", "2020-03-05")
	b.see("tbody tr:only-child", "Lee")
	b.filter("to", "2020-03-04")
	b.see(".empty", "No open cases match")
	b.back()
	b.see("tbody tr:only-child", "Lee")
	b.click("a", "Clear")
	b.filter("patient", "ann")
	b.see("main", "Open 1", "Nora")
	b.lacks("main", "Lee")
}

func TestAnOfficerLooksIntoACaseAndClosesIt(t *testing.T) {
	s := nosyClinic(t)
	b := signedIn(s)
	b.click(".bar a", "Cases")
	b.click("tbody a", "A family member")
	b.look("case", "Case: Nora <b>Parker", "in the reader's family", "The reader wrote in this record.")
	b.see(".timeline", "other charts that day", "dr-osei")
	b.lacks(".timeline", "dr-hart", "None is on file") // who read a day later
	b.click("button", "The weeks around it")
	b.see(".timeline", "dr-hart")
	b.click("summary", "As a table")
	b.see(".numbers", "Ward 3")

	b.click("textarea", "")
	b.press("She <i>admitted it.")
	b.click("button", "Close as a violation")
	b.click("button", "Confirm the violation")
	b.see(".rows li", "Violation", "operator", "She <i>admitted it.")
	b.look("case-closed", "The review is on record.")
	b.click("a", "Back to the cases")
	b.see("main", "Open 1", "Violation 1")
	b.lacks("tbody", "Nora")

	b.open(s.address("reads", "reader", "OPERATOR", "from", "2020-01-01"))
	b.see("tbody", "Opened a case")
	b.filter("to", "2020-01-02")
	b.see(".empty", "No look-ups match")
	b.filter("to", "", "reader", "somebody else")
	b.see(".empty", "No look-ups match")
}

func TestAReviewOfACaseThatHasGrownIsRefused(t *testing.T) {
	s := nosyClinic(t)
	b := signedIn(s)
	b.excuse("status of 412")
	b.click(".bar a", "Cases")
	b.click("tbody a", "After leaving the job")
	b.click("textarea", "")
	b.press("He had leave.")

	s.post(accessAt("2020-03-06T12:00:00-10:00", "left", "ann"))
	_, answer := s.call(s.token(otto), http.MethodGet, "/v1/cases?doctor=left", "") // which waits for the read to be judged
	var list struct {
		Cases []schemas.Case `json:"cases"`
	}
	if check(t, json.Unmarshal(answer, &list)); len(list.Cases) != 1 || len(list.Cases[0].Patients) != 2 {
		t.Fatalf("want one case with two patients, got %s", answer)
	}
	b.click("button", "Close as proper")
	b.look("case-grown", "The case has changed", "2 patients")
	b.click("button", "Close as proper")
	b.see(".rows li", "Proper", "He had leave.")
	b.click(".patients a", "bob")
	b.see("main", "The chart of bob")

	// Nor can another site have a case opened in the officer's name.
	other := watch(b.ctx, s)
	other.open(s.address("case", "id", list.Cases[0].ID))
	other.see("h1", "Open this case?")
}

func TestAReadersNameLeadsToAllThatTheyOpened(t *testing.T) {
	s := nosyClinic(t)
	b := signedIn(s)
	b.open(s.address("privacy", "patient", "ann"))
	b.click("tbody a", "Nora")
	b.look("reader", "What they opened", "Clerk, Billing", "weight")
	b.see("tr.unreliable", "ann", "Unusual", "Break the glass")
	b.lacks("tr.unreliable", "bob")
	if sheet := b.savedCSV(); strings.Count(sheet, ",nosy,") != 2 {
		t.Errorf("want two reads, got\n%s", sheet)
	}
	b.filter("to", "2020-01-01")
	b.see(".empty", "No reads found")
	b.fill("left")
	b.see("main", "ends their employment on Feb 1, 2020", "Mar 5, 2020")
}
