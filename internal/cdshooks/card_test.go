package cdshooks

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/credence-health/credence/schemas"
)

func unreliable(id, display string, year int) *schemas.Reliability {
	return &schemas.Reliability{ID: id, Time: time.Date(year, 3, 1, 0, 0, 0, 0, time.UTC), Fields: []schemas.FieldReliability{{
		Name: "code", Display: display, Verdict: schemas.Unreliable, Practitioner: "tony", Reasons: []schemas.Reason{{Text: "A reason."}},
	}}}
}

func TestACardListsWhatOrdersRestOnFirst(t *testing.T) {
	confirmed, refuted := unreliable("AllergyIntolerance/2", "latex", 2026), unreliable("AllergyIntolerance/1", "penicillin", 2001)
	confirmed.Fields[0].Confirmed, refuted.Fields[0].Status = &schemas.Confirmed{}, "refuted"
	records := []*schemas.Reliability{confirmed, refuted}
	for year := 2010; year < 2022; year++ {
		records = append(records, unreliable(fmt.Sprint("Observation/", year), "pulse", year))
	}
	card := AlertOf(append(records, unreliable("MedicationRequest/1", "warfarin", 2002))).Card("", "", nil)
	const start = "Entered by tony. A reason.\n\n- **penicillin** (refuted), 1 March 2001\n- **warfarin**, 1 March 2002\n- **pulse**, 1 March 2021\n"
	if !strings.HasPrefix(card.Detail, start) || !strings.Contains(card.Detail, "2014\n\nFollow the link for the other 4.") ||
		!strings.HasPrefix(card.Summary, "Confirm 14 entries") || len(card.Summary) >= 140 {
		t.Errorf("%s\n%s", card.Summary, card.Detail)
	}
}

// An independent renderer must make the same elements of any name as of a plain one.
func FuzzNamesStayText(f *testing.F) {
	for _, name := range []string{
		"[click](https://example.org)", "![x](https://example.org/x.png)", "<img src=x onerror=alert(1)>", "**bold** _it_ ~~out~~ `code`",
		"a\n\n# heading\n- item", "www.example.org", "https://example.org", "tony@example.org", "&lt;&#x41;", `ends in \`, "| a | b |\n|---|---|",
		"  padded  ", "\u202eevil", "«quoted»", "O'Brien-Müller, Jr.", strings.Repeat("*", 500), "\xff",
	} {
		f.Add(name)
	}
	tags := regexp.MustCompile(`<[^>]*>`)
	render := func(name string) (elements, text string) {
		r := unreliable("r", name, 2026)
		r.Fields[0].PractitionerName, r.Fields[0].ProviderName, r.Fields[0].Status = name, name, name
		var page bytes.Buffer
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(AlertOf([]*schemas.Reliability{r}).detail()), &page); err != nil {
			panic(err)
		}
		return strings.Join(tags.FindAllString(page.String(), -1), ""), html.UnescapeString(tags.ReplaceAllString(page.String(), ""))
	}
	plain, _ := render("plain")
	oneLine := regexp.MustCompile(`^[!-~][ -~]{0,100}$`)
	f.Fuzz(func(t *testing.T, name string) {
		elements, text := render(name)
		if elements != plain {
			t.Fatalf("%q made %s", name, elements)
		}
		if oneLine.MatchString(name) && !strings.Contains(text, "by "+strings.Join(strings.Fields(name), " ")+" at") {
			t.Fatalf("%q reads as %s", name, text)
		}
	})
}

func FuzzRequests(f *testing.F) {
	f.Add(`{"hook":"patient-view","hookInstance":"1","context":{"userId":"PractitionerRole/9","patientId":"7"},` +
		`"prefetch":{"user":{"resourceType":"PractitionerRole","id":"9","practitioner":{"reference":"Practitioner/a/_history/2"}}}}`)
	f.Fuzz(func(t *testing.T, body string) {
		if c, err := Services()[0].Parse([]byte(body)); err == nil && (c.Patient == "" || c.User == "" || c.Lay && c.Practitioner != "") {
			t.Fatalf("%s gave %+v", body, c)
		}
	})
}
