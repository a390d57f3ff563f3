package auditrec_test

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

func TestNamesMatchAfterTrimmingCompositionAndFolding(t *testing.T) {
	for _, names := range [][2]string{
		{"HbA1c", " hba1C\t"},
		{"H\u00e9moglobine", "HE\u0301MOGLOBINE"},
		{"Größe", "GRÖSSE"},
		{"ΟΓΚΟΣ", "ογκος"},
	} {
		h := auditrec.NewHistory()
		h.Add(read(day(0), "ng", "ann", names[0]))
		h.Add(read(day(1), "ng", "ann", "other"))
		if got := auditOf(h, "ann", names[1]); len(got) != 1 || !slices.Equal(got[0].Indicators, names[:1]) {
			t.Errorf("an audit of %q gives %v, want the read of %q", names[1], got, names[0])
		}
	}
}

func TestWhatCannotBeSeenMakesNoOtherIndicator(t *testing.T) {
	for written, shown := range map[string]string{
		"Pulse\x00":                          "Pulse\x00",
		"\x1b[01;31m\x1b[KPulse\x1b[m\x1b[K": "Pulse",
		"\ufeffpul\u00adse\u200b":            "\ufeffpul\u00adse\u200b",
	} {
		h := auditrec.NewHistory()
		h.Add(&schemas.Access{Time: time.Unix(1e9, 0), Doctor: "bob", Patient: "alice", Indicators: []string{written}})
		got := h.Audit(&schemas.AuditCommand{Patient: "alice", Indicators: []string{"pulse"}}).Accesses
		if len(got) != 1 || !slices.Equal(got[0].Indicators, []string{shown}) {
			t.Errorf("an audit of pulse shows the read of %q as %+v", written, got)
		}
	}
}

func TestAnyKindOfSpaceMakesOneIndicator(t *testing.T) {
	for _, written := range []string{"viral\u00a0load", "viral\u202fload", "viral\tload"} {
		h := auditrec.NewHistory()
		h.Add(&schemas.Access{Time: time.Unix(1e9, 0), Doctor: "bob", Patient: "alice", Indicators: []string{written}})
		if got := h.Audit(&schemas.AuditCommand{Patient: "alice", Indicators: []string{"viral load"}}).Accesses; len(got) != 1 {
			t.Errorf("an audit of viral load shows the read of %q as %+v", written, got)
		}
	}
}

func TestAuditMatchesTermsAndDisplays(t *testing.T) {
	h := auditrec.NewHistory()
	h.Add(read(day(0), "ng", "ann", "loinc|1"))
	h.Add(read(day(1), "ng", "ann", "loinc|2"))
	h.Displays = func(string) iter.Seq2[string, string] {
		return func(yield func(name, display string) bool) {
			_ = yield("loinc|1", "Glucose") && yield("LOINC|1", "Blood sugar")
		}
	}
	h.SetDerived("ann", []auditrec.Derived{
		{Access: *read(day(1), "ng", "ann", "loinc|2"), Terms: []auditrec.Term{{Name: "loinc|2", Display: "Viral load", Synonyms: []string{"sct|9"}}}},
		{Access: *read(day(2), "ng", "ann", "loinc|3")},
	})
	sugar, load := map[string]string{"loinc|1": "Blood sugar"}, map[string]string{"loinc|2": "Viral load"}
	for asked, want := range map[string]map[string]string{
		"loinc|1": sugar, "glucose": sugar, "BLOOD SUGAR": sugar,
		"loinc|2": load, "viral load": load, "SCT|9": load,
	} {
		if got := auditOf(h, "ann", asked); len(got) != 1 || !maps.Equal(got[0].Displays, want) {
			t.Errorf("an audit of %q gives %v, want one read with %v", asked, got, want)
		}
	}
	if got := adviceFor(h, "ann"); !maps.Equal(got[0].Displays, sugar) {
		t.Errorf("the first recommendation is %v, want one with %v", got[0], sugar)
	}
}

func TestReadersNames(t *testing.T) {
	h := auditrec.NewHistory()
	named := func(a *schemas.Access, name string) *schemas.Access { a.DoctorName = name; return a }
	for _, doctor := range []string{"ng", schemas.DoctorSelf, schemas.DoctorUnknown} {
		h.Add(named(read(day(0), doctor, "bob"), "Named for Bob"))
		h.Add(read(day(0), doctor, "ann"))
	}
	h.SetDerived("ann", []auditrec.Derived{{Access: *named(read(day(1), schemas.DoctorUnknown, "ann"), "Night nurse")}})
	var got []string
	for _, a := range auditOf(h, "ann") {
		got = append(got, a.Doctor+": "+a.DoctorName)
	}
	if want := []string{"ng: ", "self: ", "unknown: ", "unknown: Night nurse"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := auditOf(h, "bob")[0].DoctorName; got != "Named for Bob" {
		t.Errorf("Bob's reader is called %q", got)
	}
}

// Bea's rare indicator makes her unlike Ann until it has become a common one,
// although nothing more happens to either of them.
func TestSimilarityFollowsOtherPatientsReads(t *testing.T) {
	h, p := auditrec.NewHistory(), auditrec.PaperParams(auditrec.Inverse)
	for i := range 50 {
		h.Add(read(day(0), "ng", fmt.Sprint("p", i), "sugar"))
	}
	h.Add(read(day(0), "ng", "ann", "sugar"))
	h.Add(read(day(1), "ng", "bea", "sugar", "new test"))
	h.AddCommand(&schemas.AuditCommand{Time: day(2), Patient: "bea", Indicators: []string{"sugar"}})
	for holders := 1; holders < 100; holders++ {
		// Ann is (1/52, 0) and Bea (1/52, 1/holders).
		want := 1/math.Hypot(1, 52/float64(holders)) > 0.8
		if got := h.Recommend(p, &schemas.RecommendationRequest{Patient: "ann"}); (len(got.Recommendations) > 0) != want {
			t.Fatalf("with %d holders got %v, want some: %v", holders, got.Recommendations, want)
		}
		h.Add(read(day(1), "ng", fmt.Sprint("q", holders), "new test"))
	}
}

func TestUnknownPatientGetsEmptyLists(t *testing.T) {
	h := auditrec.NewHistory()
	if got := auditOf(h, "nobody"); got == nil || len(got) > 0 {
		t.Errorf("the audit gives %#v", got)
	}
	if got := adviceFor(h, "nobody"); got == nil || len(got) > 0 {
		t.Errorf("the recommendation gives %#v", got)
	}
}

func TestDefaultsAreThoseOfTheTags(t *testing.T) {
	for field, value := range reflect.ValueOf(defaults).Fields() {
		if tag := field.Tag.Get("default"); tag != fmt.Sprint(value) && (tag != "" || !value.IsZero()) {
			t.Errorf("%s is %v, and its tag says %q", field.Name, value, tag)
		}
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	if err := defaults.Validate(); err != nil {
		t.Error(err)
	}
	for setting, spoil := range map[string]func(*auditrec.Params){
		"window-days":  func(p *auditrec.Params) { p.WindowDays = 0 },
		"similarity":   func(p *auditrec.Params) { p.Similarity = math.NaN() },
		"weights":      func(p *auditrec.Params) { p.Weights = "log" },
		"min-patients": func(p *auditrec.Params) { p.MinPatients = 0 },
		"limit":        func(p *auditrec.Params) { p.Limit = 101 },
	} {
		p := defaults
		spoil(&p)
		if err := p.Validate(); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("a bad %s gives %v", setting, err)
		}
	}
}

func TestRareIndicatorBeforeTheWindowDoesNotCount(t *testing.T) {
	h := auditrec.NewHistory()
	for i := range 50 {
		h.Add(read(day(1), "ng", fmt.Sprint("p", i), "sugar"))
	}
	h.Add(read(day(0), "ng", "p0", "rare test"))
	h.AddCommand(&schemas.AuditCommand{Time: day(2), Patient: "p0", Indicators: []string{"sugar"}})
	for from, want := range []int{0, 1} {
		got := h.Recommend(auditrec.PaperParams(auditrec.Inverse), &schemas.RecommendationRequest{Patient: "p1", From: day(from)})
		if len(got.Recommendations) != want {
			t.Errorf("from day %d got %v, want %d", from, got.Recommendations, want)
		}
	}
}

func TestSpellingsStayWithTheirPatient(t *testing.T) {
	h := auditrec.NewHistory()
	h.Add(read(day(0), "ng", "ann", "sugar", "Pulse"))
	h.Add(read(day(0), "ng", "bea", "SUGAR", "PULSE"))
	h.SetDerived("cy", []auditrec.Derived{{Access: *read(day(0), "ng", "cy", "Sugar")}})
	h.AddCommand(&schemas.AuditCommand{Time: day(1), Patient: "di", Indicators: []string{"SUGAr"}})
	for patient, want := range map[string][]string{"ann": {"Pulse", "sugar"}, "bea": {"PULSE", "SUGAR"}, "cy": {"Sugar"}} {
		if got := auditOf(h, patient)[0].Indicators; !slices.Equal(got, want) {
			t.Errorf("%s is shown %q, want %q", patient, got, want)
		}
	}
}

// Similar patients can recommend a test that Ann never had. She sees a spelling
// of it only if enough of them share that.
func TestABorrowedSpellingIsNoOnePatients(t *testing.T) {
	for want, spellings := range map[string][]string{"HbA1c": {"HBA1C", "HbA1c", "HbA1c", "HbA1c"}, "hba1c": {"HBA1C", "HbA1c", "HbA1c"}} {
		h := auditrec.NewHistory()
		h.Add(read(day(0), "ng", "ann", "sugar"))
		for i, spelling := range spellings {
			h.Add(read(day(0), "ng", fmt.Sprint(i), "sugar"))
			h.AddCommand(&schemas.AuditCommand{Time: day(1), Patient: fmt.Sprint(i), Indicators: []string{"sugar", spelling}})
		}
		if got := adviceFor(h, "ann")[0].Indicators; !slices.Equal(got, []string{want, "sugar"}) {
			t.Errorf("from %q Ann is offered %q", spellings, got)
		}
	}
}

func TestAnUnsetTimeDoesNotMoveTheStartOfTheLog(t *testing.T) {
	for _, year := range []int{1, 1753, 1900, 1970} {
		unset := time.Date(year, time.January, 1, 5, 0, 0, 0, time.UTC)
		h := auditrec.NewHistory()
		h.Add(read(unset, "ng", "ann"))
		h.SetDerived("ann", []auditrec.Derived{{Access: *read(unset, "li", "ann")}})
		h.Add(read(day(3), "ng", "bea"))
		got := h.Audit(&schemas.AuditCommand{Patient: "ann"})
		if len(got.Accesses) != 2 || !got.LogFrom.Equal(day(3)) {
			t.Errorf("with the year %d Ann has %d accesses, and the log starts at %v", year, len(got.Accesses), got.LogFrom)
		}
	}
}

func TestAWithdrawalTakesADerivedAccessOutOfTheAudit(t *testing.T) {
	h, a := auditrec.NewHistory(), read(day(0), "ng", "ann", "loinc|2")
	h.SetDerived("ann", []auditrec.Derived{{Access: *a, Terms: []auditrec.Term{{Name: "loinc|2", Display: "Viral load"}}}})
	a.Withdrawn = true
	h.Add(a)
	got := h.Audit(&schemas.AuditCommand{Patient: "ann", Indicators: []string{"viral load"}})
	if len(got.Accesses) != 0 || len(got.WithdrawnAccesses) != 1 {
		t.Errorf("got %v, and as withdrawn %v", got.Accesses, got.WithdrawnAccesses)
	}
}

func TestAVeryLongLogIsNobodysSimilarPatient(t *testing.T) {
	for _, c := range []struct{ accesses, indicatorsEach int }{{50_000, 1}, {2000, 100}} {
		h, names := auditrec.NewHistory(), make([]string, c.indicatorsEach)
		for i := range names {
			names[i] = fmt.Sprint("test ", i)
		}
		h.Add(read(day(0), "ng", "ann", names...))
		for n := range c.accesses {
			h.Add(read(day(1).Add(time.Duration(n)*time.Second), "ng", "busy", names...))
		}
		ann := &schemas.RecommendationRequest{Patient: "ann"}
		if got := h.Similarities(defaults, ann); got["busy"] != 1 {
			t.Errorf("at the limit of %v got %v", c, got)
		}
		h.Add(read(day(2), "ng", "busy", names[0]))
		if got := h.Similarities(defaults, ann); len(got) > 0 {
			t.Errorf("past the limit of %v got %v", c, got)
		}
	}
}
