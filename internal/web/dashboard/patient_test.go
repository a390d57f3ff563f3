//go:build browser

package dashboard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/credence-health/credence/internal/auth"
)

func TestAPatientsChoiceOutlivesReloadAndBack(t *testing.T) {
	s := clinic(t)
	s.post(access("self", "ann", 9, "allergies"), with(access("unknown", "ann", 1, "weight"), `"purpose":"HPAYMT"`),
		with(access("dr-mind", "ann", 1, "therapy"), `"restricted":true,"purpose":"BTG"`),
		`{"type":"staff","time":"2020-01-01","id":"dr-osei","name":"Kofi Osei","role":"Cardiologist","department":"Ward 3"}`)
	b := openTab(s, s.linkFor(ann))
	b.see("main", "6 reads", "Kofi Osei\nCardiologist, Ward 3", "A reader whom the log does not name", "Stated purpose: Payment", "Break the glass")
	b.see("td[data-label=Who]", "You")
	b.lacks("tbody, .timeline", "self", "unknown")

	b.click("summary", "Choose entries")
	b.click(".picker label", "allergies")
	b.click(".picker label", "therapy")
	b.click("button", "Audit these")
	b.look("patient-choice", "Audit of allergies, therapy", "3 reads")
	b.setPeriod("2020-01-01", "2020-01-31")
	b.see("main", "Audit of allergies, therapy from Jan 1, 2020 to Jan 31, 2020")
	if address := run(b, chromedp.Location()); strings.Contains(address, "therapy") {
		t.Errorf("the browser's history would show %s", address)
	}

	run(b, chromedp.Reload())
	b.see("main", "Audit of allergies, therapy from Jan 1, 2020 to Jan 31, 2020")
	b.back()
	b.see("main", "Audit of allergies, therapy", "3 reads")
	b.await(`document.querySelector("[name=from]").value === ""`)
	b.back()
	b.see("main", "Audit of the whole record", "6 reads")

	// A proxy who takes over the tab cannot step into those choices.
	b.click(".audits button", "therapy")
	b.see("h2", "Audit of therapy")
	b.open(s.linkFor(auth.Grant{Name: "Mum", Role: auth.Proxy, Patient: "ann"}))
	b.see("main", "Who has read this record", "5 reads", "The patient")
	b.back()
	b.click("summary", "Choose entries")
	b.see("main", "Audit of the whole record", "5 reads")
	b.see(".picker label", "allergies")
	b.lacks("main", "therapy", "dr-mind")
}

func TestAReportHasEveryReadAndTheLogsGaps(t *testing.T) {
	s := emptySite(t)
	// The log has every other day of March 2020, so 15 gaps.
	s.post(repeat(16, func(i int) string {
		return with(accessAt(fmt.Sprintf("2020-03-%02dT12:00:00Z", 1+2*i), fmt.Sprint("dr-", i), "ann"), `"indicators":["=weight"]`)
	}))
	b := openTab(s, s.linkFor(ann))
	b.look("patient-gaps", "16 reads", "reads may be missing", "12 earlier gaps")
	rows := func() int { return eval[int](b, `document.querySelectorAll("tbody tr").length`) }
	if rows() != 15 {
		t.Errorf("the screen has %d reads, want the newest 15", rows())
	}

	eval[bool](b, `(window.print = () => dispatchEvent(new Event("beforeprint")), true)`)
	b.click("button", "Print")
	medium := func(name string) {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: name})
		check(t, err)
	}
	medium("print")
	b.see("main", "Patient id: ann", "Printed from Credence on", "Mar 1, 2020, 2:00") // the first gap starts at midnight in UTC
	b.lacks("body", "Sign out", "Recommended audits", "earlier gaps")
	b.picture("patient-paper")
	if rows() != 16 {
		t.Errorf("the paper has %d reads, want all 16", rows())
	}
	medium("screen")

	b.setPeriod("2020-03-03", "2020-03-05") // ten hours behind UTC
	b.see("main", "2 reads by")
	sheet := b.savedCSV()
	if strings.Count(sheet, "'=weight") != 2 || strings.Count(sheet, "may be missing") != 2 || !strings.Contains(sheet, "2020-03-04T00:00:00Z") {
		t.Errorf("want the reads of 3 and 5 March, and the gaps of the 4th and the 6th; got\n%s", sheet)
	}
}
