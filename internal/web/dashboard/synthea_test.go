//go:build browser

package dashboard_test

// These tests are on the two Synthea bundles that SMART publishes. The counts are those of the files.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/publicdata"
)

const (
	joie    = "fdc61ab3-9be9-412c-b470-dfa65cb5e6e6" // Dr Schmitt, whose NPI is 500, made her 90 fields: 2 of them in 2019
	stanley = "6099858f-4c54-4c3e-a3f3-01e678457cc0" // Dr Schultz, whose NPI is 610, made his 69
	schultz = "e78eb359-e003-4912-bb67-0db9ae8e3ef5"
)

func syntheaSite(t *testing.T) *site {
	bundles, err := filepath.Glob(filepath.Join(publicdata.Path(t, "synthea-bundles-smart"), "*.json"))
	check(t, err)
	s := emptySite(t)
	for _, path := range bundles {
		bundle, err := os.ReadFile(path)
		check(t, err)
		s.post(string(bundle))
	}
	return s
}

// sanctionBoth has Dr Schmitt suspended for 2019 and sound since, and Dr Schultz struck off, with evidence under two ids.
func (s *site) sanctionBoth() {
	s.post(experiences("practitioner", "500", "good", 20), experiences("practitioner", schultz, "good", 6), experiences("practitioner", "a-locum", "bad", 3),
		`{"type":"sanction","id":"order-1","practitioner":"500","status":"suspended","time":"2019-01-01","until":"2020-01-01"}`,
		`{"type":"sanction","id":"order-2","practitioner":"610","status":"revoked","time":"2021-05-03"}`)
}

func TestAClinicianOnSynthea(t *testing.T) {
	s := syntheaSite(t)
	b := openTab(s, s.linkFor(auth.Grant{Name: "Karen", Role: auth.Clinician, Practitioner: "dr-karen"}))
	b.see("h2", "Which patient?")
	b.fill(joie)
	b.look("synthea-first-day", "Nothing here needs to be confirmed", "90 not rated", "Dr. Johnson Schmitt")
	b.lacks("main", "Uncertain", "Acute bronchitis")
	b.click("summary", "Conditions (3)")
	b.see(".fields li", "Acute bronchitis (disorder)\nJun 19, 2018") // in the browser's time zone

	s.sanctionBoth()
	b.see(".summary", "Confirm 2 fields before use", "88 reliable")
	b.see(".entry.unreliable", "suspended when this entry was made", "Conditions (1)\nAcute viral pharyngitis")
	eval[bool](b, `document.querySelector(".entry.unreliable button").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	b.lacks("main", "Saving", "confirmed in your name") // the second click of a double click does nothing
	b.click(".entry.unreliable button", "Confirm")
	b.see(".entry.confirmed", "Acute viral pharyngitis", "Confirmed by dr-karen")
	b.look("synthea-confirmed", "Confirm 1 field before use", "is confirmed in your name")
	b.click("button", "Close")
	b.click("button", "Take back")
	b.see(".summary", "Confirm 2 fields before use")

	b.fill(stanley)
	b.look("synthea-revoked", "Confirm 69 fields before use", "revoked since 3 May 2021")
	if got := b.text("h3"); !strings.HasPrefix(got, "Medications (1)\nConditions (3)") {
		t.Errorf("the headings are %q", got)
	}
	b.click(".sources a", "Schultz")
	b.see("h1", "Dr. Terrance Schultz")
	b.see("tbody", "Revoked", "May 3, 2021")
	b.lacks("main", "Records to re-check")
	b.click("summary", "What the words mean")
	b.see(".glossary", "A practitioner or a provider.")

	// An author is refused under any of their ids.
	b.excuse("status of 422")
	b.open(s.linkFor(auth.Grant{Name: "Schmitt", Role: auth.Clinician, Practitioner: "500"}))
	b.see(".account", "Schmitt")
	b.open(s.address("record", "patient", joie))
	b.click(".entry.unreliable button", "Confirm")
	b.see("[role=alert]", "who did not make it")
}

func TestAnOfficerOnSynthea(t *testing.T) {
	s := syntheaSite(t)
	s.sanctionBoth()
	b := signedIn(s)
	b.see(".rows li:first-child", "Dr. Terrance Schultz")

	b.click(".bar a", "Practitioners")
	b.look("synthea-agents", "Dr. Johnson Schmitt")
	names := func(want string) {
		t.Helper()
		b.await(`[...document.querySelectorAll("tbody a")].map((a) => a.innerText).join() === ` + quote(want))
	}
	names("Dr. Terrance Schultz,a-locum,Dr. Johnson Schmitt")
	b.click(".tabs a", "By name")
	names("a-locum,Dr. Johnson Schmitt,Dr. Terrance Schultz")
	b.fill("schmitt JOHN")
	names("Dr. Johnson Schmitt")

	b.click("tbody a", "Schmitt")
	b.look("synthea-agent", "Dr. Johnson Schmitt", "Named in 80 records.", "Jan 1, 2020")
	b.await(`document.querySelectorAll(".plot .marker.unrated").length > 30`) // before the good experiences
	b.click(".tabs a", "Evidence")
	b.look("synthea-evidence", "Good experience", "1.00 for", "good-19", "Sanction: suspended until Jan 1, 2020", "order-1")
	if saved := b.savedCSV(); strings.Count(saved, "\n") != 22 || !strings.Contains(saved, "order-1") {
		t.Errorf("a header, 20 experiences and a sanction were saved as:\n%s", saved)
	}

	b.click(".tabs a", "Records to re-check")
	b.click("button", "List the records")
	b.see("main", "80 records of 1 patient")
	b.click("button", "Oldest first")
	b.see(".task tbody tr:first-child", "2000", "Miscarriage in first trimester")
	eval[string](b, `document.querySelector("[name=verdict]").value = "unreliable"`)
	b.click("button", "List the records")
	b.look("synthea-recheck", "2 records of 1 patient", "Acute viral pharyngitis")
	if saved := b.savedCSV(); strings.Count(saved, "\n") != 3 || !strings.Contains(saved, "Acute viral pharyngitis") {
		t.Errorf("a header and two fields were saved as:\n%s", saved)
	}
	b.click(".task tbody a", joie)
	b.see(".summary", "Confirm 2 fields before use")
	b.lacks(".entry button", "Confirm")

	b.open(s.address("reads", "patient", joie, "show", "all"))
	b.see("tbody", "Listed records to re-check")
}
