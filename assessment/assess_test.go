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
	const unrated schemas.Verdict = "not rated"
	for _, c := range []struct {
		name    string
		agent   schemas.Agent
		history history
		verdict schemas.Verdict
		codes   string
		step    string // part of the explained verdict
	}{
		{"stranger", ann, nil, unrated, "no_evidence", "Not rated"},
		{"one good", ann, history{repeat(1, ann, 0, good)}, unrated, "little_evidence", "needs evidence"},
		{"two good", ann, history{repeat(2, ann, 0, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"three good, a half-life ago", ann, history{repeat(3, ann, 60, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"three good, a month older", ann, history{repeat(3, ann, 61, good)}, unrated, "little_evidence", "needs evidence"},
		{"one bad", ann, history{repeat(1, ann, 0, bad)}, schemas.Uncertain, "bad_experiences", "between 0.66 and 0.75"},
		{"two bad", ann, history{repeat(2, ann, 0, bad)}, schemas.Unreliable, "bad_experiences", "Unreliable"},
		{"well rated", ann, history{repeat(30, ann, 0, rating(4.7))}, unrated, "good_ratings little_evidence", "Not rated"},
		{"slandered", ann, history{repeat(300, ann, 0, rating(1))}, unrated, "poor_ratings little_evidence", "Not rated"},
		{"well done and slandered", ann, history{repeat(500, ann, 0, rating(1)), repeat(2, ann, 0, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"cleared", ann, history{repeat(3, ann, 0, report(schemas.None))}, schemas.Reliable, "cleared_by_review", "Reliable"},
		{"low report", ann, history{repeat(1, ann, 0, report(schemas.Low))}, unrated, "adverse_reports little_evidence", "Not rated"},

		{"five bad after many good", ann, history{repeat(900, ann, 1, good), repeat(5, ann, 0, bad)}, schemas.Unreliable, "bad_run", "the run"},
		{"four bad after many good", ann, history{repeat(900, ann, 1, good), repeat(4, ann, 0, bad)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"a run twenty years ago", ann, history{repeat(900, ann, 241, good), repeat(5, ann, 240, bad)}, schemas.Unreliable, "bad_run", "the run"},
		{"a run and two good", ann, history{repeat(90, ann, 2, good), repeat(5, ann, 1, bad), repeat(2, ann, 0, good)}, schemas.Unreliable, "bad_run", "the run"},
		{"a run and three good", ann, history{repeat(90, ann, 2, good), repeat(5, ann, 1, bad), repeat(3, ann, 0, good)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"fifteen bad at a provider", clinic, history{repeat(900, clinic, 1, good), repeat(15, clinic, 0, bad)}, schemas.Reliable, "good_experiences", "Reliable"},
		{"sixteen bad at a provider", clinic, history{repeat(900, clinic, 1, good), repeat(16, clinic, 0, bad)}, schemas.Unreliable, "bad_run", "the run"},

		{"extreme report, twenty years ago", ann, history{repeat(1, ann, 240, report(schemas.Extreme))}, schemas.Unreliable, "serious_report", "Unreliable"},
		{"high report, 23 months ago", ann, history{repeat(40, ann, 0, good), repeat(1, ann, 23, report(schemas.High))}, schemas.Uncertain, "serious_report", "while it stands"},
		{"high report, outlived", ann, history{repeat(8, ann, 0, good), repeat(1, ann, 24, report(schemas.High))}, schemas.Reliable, "good_experiences outlived_report", "Reliable"},
		{"high report, seven good since", ann, history{repeat(40, ann, 99, good), repeat(7, ann, 0, good), repeat(1, ann, 99, report(schemas.High))}, schemas.Uncertain, "serious_report", "while it stands"},
		{"high report on a provider", clinic, history{repeat(40, clinic, 0, good), repeat(1, clinic, 0, report(schemas.High))}, schemas.Reliable, "good_experiences serious_report", "Reliable"},
		{"many reports on a provider", clinic, history{repeat(40, clinic, 0, good), repeat(21, clinic, 0, report(schemas.Extreme))}, schemas.Uncertain, "reports_outweigh serious_report", "reports (42.00) exceed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := worldOf(slices.Concat(c.history...)).assess(c.agent)
			verdict := a.Verdict
			if verdict == schemas.Uncertain && !a.Rated {
				verdict = unrated
			}
			if got := codes(a.Reasons()); verdict != c.verdict || got != c.codes {
				t.Errorf("got %s (%s), want %s (%s)", verdict, got, c.verdict, c.codes)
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

func TestFields(t *testing.T) {
	w, _ := loadCase(t, "safety", today.Start())
	w.add(repeat(3, schemas.Agent{Kind: schemas.Provider, ID: "careless"}, 0, bad)...)
	for _, c := range []struct {
		provider, practitioner string
		verdict                schemas.Verdict
		rated                  bool
		codes                  string
	}{
		{"general", "sound", schemas.Reliable, true, "good_experiences good_experiences"},
		{"general", "hidden", schemas.Unreliable, true, "bad_run confirm"},
		{"unheard-of", "sound", schemas.Reliable, true, "good_experiences"},
		{"unheard-of", "reported", schemas.Uncertain, true, "serious_report no_evidence"},
		{"careless", "reported", schemas.Unreliable, true, "serious_report bad_experiences confirm"},
		{"general", "stranger", schemas.Uncertain, false, "no_evidence"},
		{"general", "", schemas.Uncertain, false, "no_practitioner"},
		{"", "", schemas.Uncertain, false, "no_source"},
	} {
		f := w.field(c.provider, c.practitioner)
		if got := codes(f.Reasons); got != c.codes || f.Verdict != c.verdict || f.Rated != c.rated {
			t.Errorf("%q at %q: got %s, rated %v (%s), want %+v", c.practitioner, c.provider, f.Verdict, f.Rated, got, c)
		}
	}
	if got, want := *w.field("unheard-of", "sound").Score, *w.field("", "sound").Score; got != want {
		t.Errorf("an unrated provider moved the score from %v to %v", want, got)
	}
}

func TestOldBadExperiencesAreWordedSo(t *testing.T) {
	a := worldOf(slices.Concat(repeat(8, ann, 180, bad), repeat(12, ann, 0, good))).assess(ann)
	if got := a.Reasons()[0].Text; a.Verdict != schemas.Reliable || !strings.HasSuffix(got, "recent ones count for more.") {
		t.Errorf("got %s: %q", a.Verdict, got)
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
	t, now := fiveYears().tally(ann), today.Start()
	for i := 0; b.Loop(); i++ {
		if t.AddAt(now.Add(-time.Duration(i%60*730)*time.Hour), good); i%1000 == 0 {
			t.fillCells()
		}
	}
}

func BenchmarkAssess(b *testing.B) {
	w := fiveYears()
	for b.Loop() {
		w.assess(ann)
	}
}
