package assessment

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/credence-health/credence/schemas"
)

func codes(reasons []schemas.Reason) string {
	var all []string
	for _, r := range reasons {
		all = append(all, r.Code)
	}
	return strings.Join(all, " ")
}

func TestVerdictsAndReasons(t *testing.T) {
	type history = [][]ballot
	for _, c := range []struct {
		name    string
		agent   schemas.Agent
		history history
		verdict schemas.Verdict
		codes   string
		step    string // part of the explained verdict
	}{
		{"stranger", ann, nil, schemas.Uncertain, "no_evidence", "needs evidence of at least 1.5 for"},
		{"one good", ann, history{repeat(1, ann, 0, good)}, schemas.Uncertain, "little_evidence", "needs evidence"},
		{"two good", ann, history{repeat(2, ann, 0, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"three good, a half-life ago", ann, history{repeat(3, ann, 60, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"three good, a month older", ann, history{repeat(3, ann, 61, good)}, schemas.Uncertain, "little_evidence", "needs evidence"},
		{"one bad", ann, history{repeat(1, ann, 0, bad)}, schemas.Uncertain, "bad_experiences little_evidence", "between 0.5 and 0.7"},
		{"two bad", ann, history{repeat(2, ann, 0, bad)}, schemas.Unreliable, "bad_experiences", "Unreliable"},
		{"well rated", ann, history{repeat(30, ann, 0, rating(4.7))}, schemas.Reliable, "good_ratings", "Reliable"},
		{"well done and middling rated", ann, history{repeat(500, ann, 0, rating(3.4)), repeat(4, ann, 0, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"ill rated and ill done", ann, history{repeat(30, ann, 0, rating(1)), repeat(1, ann, 0, bad)}, schemas.Unreliable, "poor_ratings bad_experiences", "Unreliable"},
		{"cleared", ann, history{repeat(3, ann, 0, report(schemas.None))}, schemas.Reliable, "cleared_by_review", "Reliable"},
		{"low report", ann, history{repeat(1, ann, 0, report(schemas.Low))}, schemas.Uncertain, "adverse_reports little_evidence", "between"},
		{"high report, 23 months ago", ann, history{repeat(40, ann, 0, good), repeat(1, ann, 23, report(schemas.High))}, schemas.Uncertain, "serious_report", "for 24 months"},
		{"high report, 24 months ago", ann, history{repeat(40, ann, 0, good), repeat(1, ann, 24, report(schemas.High))}, schemas.Reliable, "good_experiences", "Reliable"},
		{"high report on a provider", clinic, history{repeat(40, clinic, 0, good), repeat(1, clinic, 0, report(schemas.High))}, schemas.Reliable, "good_experiences", "Reliable"},
		{"many reports on a provider", clinic, history{repeat(40, clinic, 0, good), repeat(21, clinic, 0, report(schemas.Extreme))}, schemas.Uncertain, "reports_outweigh", "reports (42.00) exceed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			// Others set the base rate near 0.9.
			others := schemas.Agent{Kind: c.agent.Kind, ID: "others"}
			w := worldOf(slices.Concat(append(c.history, repeat(90, others, 0, good), repeat(10, others, 0, bad))...))
			a := w.assess(c.agent)
			if got := codes(a.Reasons()); a.Verdict != c.verdict || got != c.codes {
				t.Errorf("got %s (%s), want %s (%s)", a.Verdict, got, c.verdict, c.codes)
			}
			if got := a.explainVerdict(); !strings.Contains(got, c.step) {
				t.Errorf("explained as %q, want it to say %q", got, c.step)
			}
		})
	}
}

func TestRouteCountsRecentExperiences(t *testing.T) {
	for age, want := range map[Month]schemas.Route{-1: schemas.Internal, 11: schemas.Internal, 12: schemas.External} {
		w := worldOf(slices.Concat(repeat(5, ann, 0, good), repeat(1, ann, age, bad)))
		if got := w.assess(ann).Route; got != want {
			t.Errorf("with the sixth experience %d months old the route is %s, want %s", age, got, want)
		}
	}
}

func TestFieldReasons(t *testing.T) {
	w, _ := loadCase(t, "safety", today.Start())
	for _, c := range []struct{ provider, practitioner, want string }{
		{"general", "sound", "good_experiences good_experiences"},
		{"general", "hidden", "bad_experiences confirm"},
		{"unheard-of", "sound", "no_evidence"},
		{"general", "", "no_practitioner"},
		{"", "", "no_source"},
	} {
		if got := codes(w.field(c.provider, c.practitioner).Reasons); got != c.want {
			t.Errorf("%q at %q: got %s, want %s", c.practitioner, c.provider, got, c.want)
		}
	}
	if got := w.field("", "reformed").Reasons[0].Text; !strings.HasSuffix(got, "recent ones count for more.") {
		t.Errorf("old bad experiences are worded as %q", got)
	}
}

func TestRecordTakesItsWeakestField(t *testing.T) {
	score, verdict := Record([]schemas.FieldReliability{
		{Verdict: schemas.Uncertain},
		{Score: new(0.9), Verdict: schemas.Reliable},
		{Score: new(0.2), Verdict: schemas.Unreliable},
		{Verdict: schemas.Uncertain},
		{Score: new(0.6), Verdict: schemas.Uncertain},
	})
	if *score != 0.2 || verdict != schemas.Unreliable {
		t.Errorf("got %v and %s, want 0.2 and unreliable", *score, verdict)
	}
}

// Stores hold these numbers, and ties between versions go to the smaller.
func TestVotesAreStable(t *testing.T) {
	withdrawn := schemas.Evidence{Withdrawn: true}
	got := []Vote{
		VoteOf(&schemas.Experience{Evidence: withdrawn, Outcome: schemas.Good}),
		VoteOf(&schemas.Rating{Evidence: withdrawn}),
		VoteOf(&schemas.Report{Evidence: withdrawn}),
		bad, good, rating(1), rating(4.7), rating(5), report(schemas.Extreme), report(schemas.None),
	}
	if want := []Vote{0, 0, 0, 4096, 4097, 8192, 8562, 8592, 12288, 12292}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMonthsAreUTC(t *testing.T) {
	newYearInSydney := time.Date(2027, 1, 1, 9, 0, 0, 0, time.FixedZone("", 11*3600))
	if got, want := MonthOf(newYearInSydney).Start(), time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC); !got.Equal(want) {
		t.Errorf("the month starts %v, want %v", got, want)
	}
}

func TestDefaultParamsMatchTheFlags(t *testing.T) {
	var flags Params
	if _, err := kong.Must(&flags).Parse(nil); err != nil {
		t.Fatal(err)
	}
	if want := DefaultParams(); !reflect.DeepEqual(flags, want) {
		t.Errorf("flags give %+v, want %+v", flags, want)
	}
}

func TestValidateNamesTheSetting(t *testing.T) {
	for name, spoil := range map[string]func(*Params){
		"base-rate":             func(p *Params) { p.BaseRate = math.NaN() },
		"half-life-months":      func(p *Params) { p.HalfLifeMonths = 0 },
		"report-weight":         func(p *Params) { p.ReportWeight = math.Inf(1) },
		"reliable-score":        func(p *Params) { p.ReliableScore = 0.4 },
		"report-values":         func(p *Params) { slices.Reverse(p.ReportValues) },
		"provider-rating-prior": func(p *Params) { p.ProviderRatingPrior = []float64{0.5, 0.5} },
		"provider-report-prior": func(p *Params) { p.ProviderReportPrior[0] = 0.5 },
	} {
		p := DefaultParams()
		spoil(&p)
		if err := p.Validate(); err == nil || !strings.HasPrefix(err.Error(), name+" is ") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// fiveYears has three votes on ann in each month.
func fiveYears() *world {
	w := newWorld(today)
	for m := today - 59; m <= today; m++ {
		w.add(ballot{ann, m, good}, ballot{ann, m, bad}, ballot{ann, m, rating(4)})
	}
	return w
}

func TestAssessDoesNotAllocate(t *testing.T) {
	w := fiveYears()
	if n := testing.AllocsPerRun(10, func() { w.assess(ann) }); n != 0 {
		t.Errorf("%v allocations, want none", n)
	}
}

func BenchmarkTallyAdd(b *testing.B) {
	t := fiveYears().tally(ann)
	for i := Month(0); b.Loop(); i++ {
		t.Add(today-i%60, good)
	}
}

func BenchmarkAssess(b *testing.B) {
	w := fiveYears()
	for b.Loop() {
		w.assess(ann)
	}
}
