//go:build browser

package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/credence-health/credence/internal/auth"
)

const seriousFinding = "The authority holds 4 malpractice reports on the practitioner"

func TestOfficerWithAMouse(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)

	b.click(".bar a", "Patient record")
	b.see("h2", "Which patient?")
	b.fill("ann")
	b.see(".summary", "Confirm 1 field before use", "1 unreliable, 1 reliable")
	b.see(".entry.unreliable", "Unreliable", "0.50", seriousFinding, "Confirm this entry before relying on it.")
	if got := b.text("mark"); got != "allergies" {
		t.Errorf("highlighted: %q, want the allergies alone", got)
	}

	b.click("a", "dr-hart")
	b.see(".standing", "0.50", "Unreliable", seriousFinding)
	b.see(".origins li", "2 experiences\n2 for\n0 against", "4 reports\n0 for\n5.1 against")
	// 2, 5.14 and the prior's 4, each over their sum.
	b.await(`document.querySelector('[aria-label="Belief 0.18, Disbelief 0.46, Uncertainty 0.36"]')`)
	b.await(`document.querySelector('[aria-label="Reports: Extreme 4, High 0, Medium 0, Low 0, None 0"]')`)

	eval[bool](b, "(history.back(), true)")
	b.see(".entry.unreliable", "allergies")
	b.see(".connection", "Live")
	s.post(hartCleared())
	b.see(".summary", "Every field comes from a reliable source")
	b.lacks("main", "Unreliable", seriousFinding)

	b.click(".tabs a", "Who read it")
	b.see("main", "Audit of the whole record", "3 reads by 2 readers")
	b.click(".audits button", "allergies")
	b.see("main", "Audit of allergies", "1 read by 1 reader")
	b.see("tbody", "dr-hart")
	b.lacks("tbody, .timeline", "dr-osei")

	b.click(".tabs a", "Look-ups in Credence")
	b.see("tbody", "operator", "Opened the record", "Ran an audit")
}

func TestOfficerByKeyboardAlone(t *testing.T) {
	s := clinic(t)
	b := openTab(s, s.URL()+"/")
	b.see("h1", "Sign in")
	b.press(s.token(auth.Grant{Name: "Olga", Role: auth.Officer}) + kb.Enter)
	b.see("h1:focus", "Overview")

	b.tabTo("Skip to content")
	b.press(kb.Enter)
	b.see("main:focus h1", "Overview")

	b.tabTo("Patient record")
	b.press(kb.Enter)
	b.see("h1:focus", "Patient record")
	b.tabTo("Patient id")
	b.press("ann" + kb.Enter)
	b.see(".entry.unreliable", "allergies", seriousFinding)

	// The dismissal moves this link into another section.
	b.tabTo("dr-hart")
	s.post(hartCleared())
	b.see(".summary", "Every field comes from a reliable source")
	if got := b.focused(); got != "dr-hart" {
		t.Errorf("after a live update the focus is on %q", got)
	}

	b.tabTo("Who read it")
	b.press(kb.Enter)
	b.see("main", "3 reads by 2 readers", "Read in this record")
	b.tabTo("allergies")
	b.press(" ")
	b.see("main", "Audit of allergies", "1 read by 1 reader")
	b.see(`button:focus[aria-pressed="true"]`, "allergies")

	b.tabTo("Sign out")
	b.press(kb.Enter)
	b.see("main", "You have signed out.")
}

func TestLiveUpdatesLeaveTheUserWhereTheyWere(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)

	b.open(s.address("agents", "verdict", "unreliable"))
	b.see("tbody", "dr-hart")
	b.lacks("tbody", "dr-osei")
	b.tabTo("dr-hart")
	s.post(hartCleared())
	b.see(":focus", "Nobody here")
	b.await(`document.activeElement.closest("main .card")`)

	b.open(s.address("agent", "kind", "practitioner", "id", "dr-hart"))
	b.see(".standing", "0.93")
	b.tabTo("As a table")
	b.press(kb.Enter)
	s.post(experiences("practitioner", "dr-hart", "bad", 7))
	b.see(".standing", "Unreliable")
	b.see("details[open]:focus-within", "2 / 7")
}

func TestOverviewFollowsThePipeline(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)
	b.see(".rows", "dr-hart", seriousFinding)
	b.see(".tile", "Accesses to records\n3\nacross 1 patient")
	b.see(".connection", "Live")

	s.post(hartCleared())
	b.see(".feed li", "Reliable\nann was unreliable")
	b.see("main", "Nobody is unreliable")
	b.lacks("main", "allergies")

	s.post(record("visit-2", "bob", "dr-osei", "weight"))
	b.see(".feed li:first-child", "bob")
	b.click("button", "Changes only")
	b.see(".feed li:only-child", "ann")

	if status, _ := s.call(s.ingest, http.MethodPost, "/v1/events", `{"type":"rating","id":"r1"}`); status != http.StatusUnprocessableEntity {
		t.Fatalf("a rating of nobody got %d", status)
	}
	b.see("tbody", "Missing field")
	b.see(".tile", "Refused\n1")

	b.click(".feed a", "ann")
	b.see("h1", "ann")
}

func TestAStrangersEntryIsNoWarningAndHasNoScore(t *testing.T) {
	s := clinic(t)
	s.post(record("visit-2", "bob", "dr-new", "weight"))
	b := signedIn(s)
	b.open(s.address("record", "patient", "bob"))
	b.see(".summary", "Nothing here needs to be confirmed")
	b.see(".entry", "Not rated", "Nothing is on file about the practitioner.")
	b.lacks(".entry", "0.9", "Uncertain")
}

func TestFindingAnAgent(t *testing.T) {
	s := clinic(t)
	s.post(repeat(30, func(i int) string { return experiences("practitioner", "locum-"+string(rune('A'+i)), "good", 1) }))
	b := signedIn(s)

	b.click(".bar a", "Practitioners")
	b.see("tbody", "dr-hart", "locum-A")
	b.lacks("tbody", "locum-Z")
	b.click("a", "Next page")
	b.see("tbody", "locum-Z")

	b.fill("HART")
	b.see("tbody tr:only-child", "dr-hart")
	b.fill("nobody")
	b.see("main", "Nobody matches")

	b.open(s.address("agent", "kind", "provider", "id", "dr-hart"))
	b.see("main", "No record or evidence names this provider.")
}

// The API gives a thousand at a time, and the one that matters comes last.
func TestLongListsAreReadToTheirEnd(t *testing.T) {
	s := clinic(t)
	s.post(
		repeat(1200, func(i int) string { return record(fmt.Sprint("a-", i), "ann", "dr-osei", "weight") }),
		repeat(1200, func(i int) string { return access(fmt.Sprint("nurse-", i%20), "ann", 10+i, "weight") }),
	)
	b := signedIn(s)
	b.open(s.address("record", "patient", "ann"))
	b.see(".summary", "1 unreliable, 1,201 reliable")
	b.see(".entry:first-child", "allergies", "In record visit-1")
	b.see(".entry", "weight ×1,200")

	b.click(".tabs a", "Who read it")
	b.see("main", "1,203 reads by 22 readers")
	b.see(".timeline", "11 others")
	b.see(".card:last-child tbody tr:first-child", "dr-hart")
	b.click(".card:last-child button", "Show more (1,188 left)")
	b.see("button:focus", "Show more (1,128 left)")
}

// The days of a period are those of the browser's time zone.
func TestAPeriodNarrowsAnAudit(t *testing.T) {
	s := clinic(t)
	s.post(
		`{"type":"access","time":"2020-03-04T23:30:00-10:00","doctor":"dr-late","patient":"ann"}`,
		`{"type":"access","time":"2020-03-05T00:30:00-10:00","doctor":"dr-early","patient":"ann"}`,
	)
	b := signedIn(s)
	b.open(s.address("privacy", "patient", "ann"))
	b.see("main", "5 reads by 4 readers")

	b.click("summary", "Limit to a period")
	// The keys that set a date depend on the locale.
	eval[string](b, `document.querySelector("[name=to]").value = "2020-03-04"`)
	b.click("button", "Set the period")
	b.see("h2", "Audit of the whole record to Mar 4, 2020")
	b.see("tbody tr:only-child", "dr-late", "Opened the whole record")
	b.see(".footnote", "Too little is known to judge 1 read.")

	b.excuse("status of 400")
	eval[string](b, `document.querySelector("[name=from]").value = "2021-01-01"`)
	b.click("button", "Set the period")
	b.see("[role=alert]", "after")
}

func TestPagesOutliveAnOutage(t *testing.T) {
	s := clinic(t)
	b := signedIn(s)
	b.excuse("net::ERR_", "status of 503")
	b.open(s.address("record", "patient", "ann"))
	b.see(".entry.unreliable", "allergies")

	s.stop()
	b.see(".connection", "Reconnecting")
	b.see("[role=alert]", "This may be out of date. The server cannot be reached.")
	b.see(".entry.unreliable", "allergies")

	s.start(strings.TrimPrefix(s.URL(), "http://"))
	s.post(hartCleared())
	b.see(".connection", "Live")
	b.see(".summary", "Every field comes from a reliable source")
	b.lacks("main", "out of date")
}
