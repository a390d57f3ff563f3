package evaluate

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

func TestPairsCountOnceAndOnlyPeopleAfterTheWarmUp(t *testing.T) {
	warm := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	by := func(reader string) ehr.Pair { return ehr.Pair{Reader: reader, Patient: "p"} }
	l := &ehr.Log{
		WarmedUp: warm,
		Openings: []ehr.Opening{{Pair: by("early"), Time: warm.Add(-time.Second)}},
		Notes:    []ehr.Note{{Pair: by("doctor")}, {Pair: by("forger")}},
		Services: map[string]bool{"robot": true},
		Snooping: map[ehr.Pair]ehr.Snooping{by("stranger"): {Kind: ehr.Dormant, InLog: true}, by("forger"): {Kind: ehr.OwnOrKin}},
	}
	for _, reader := range []string{"doctor", "aide", "aide", "robot", "stranger", "forger"} {
		l.Openings = append(l.Openings, ehr.Opening{Pair: by(reader), Time: warm})
	}
	var got flagging
	got.mark(l, scoredPairs(l), wroteNothing(l))
	if got.proper != (fraction{1, 2}) || got.all != (fraction{1, 2}) || got.inLog != (fraction{1, 1}) {
		t.Errorf("got %+v, want 1 of 2 proper pairs, 1 of 2 snoopers, and the 1 whom the log shows", got)
	}
}

// tinyHospital is quick to play, and has much snooping.
func tinyHospital() ehr.Config {
	c := ehr.DefaultConfig()
	c.Seed, c.Wards, c.Beds, c.Clinics, c.Days, c.WarmUpDays, c.Snooping = 101, 6, 8, 1, 35, 28, 0.03
	return c
}

func generate(tb testing.TB, c ehr.Config) *ehr.Log {
	tb.Helper()
	l, err := ehr.Generate(c)
	if err != nil {
		tb.Fatal(err)
	}
	return l
}

// The bounds only guard against a collapse. The targets need the full experiment.
func TestRulesBeatTheBaseline(t *testing.T) {
	var x snoopers
	trials := &x.trials[0]
	for _, trial := range []func(ehr.Config) error{trials.catch, trials.addReaders, trials.rank} {
		if err := trial(tinyHospital()); err != nil {
			t.Fatal(err)
		}
	}
	var text strings.Builder
	if err := (&Report{Sections: []Section{x.section()}}).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	if trials.byLog.inLog.share() < 0.7 || trials.crowded.inLog.share() < 0.7 || trials.byLog.proper.share() > 0.01 ||
		trials.withContext.all.share() <= trials.byLog.all.share() || trials.wroteNothing.proper.share() < 10*trials.byLog.proper.share() {
		t.Errorf("want 70%% caught at 1%% flagged, more with context, and far fewer flagged than by the baseline; got\n%s", &text)
	}
	if got := len(x.section().Targets); got != 7 || strings.Contains(text.String(), "NaN") {
		t.Errorf("want 7 targets and no NaN; got %d in\n%s", got, &text)
	}
}

func TestRulesHoldOnASparseLog(t *testing.T) {
	l, err := sparseLog(101)
	if err != nil {
		t.Fatal(err)
	}
	var f flagging
	if f.mark(l, scoredPairs(l), flaggedByRules(l, false)); f.inLog.share() < 0.35 || f.proper.share() > 0.025 {
		t.Errorf("caught %v and flagged %v, want a third caught and at most 2.5%% flagged", f.inLog, f.proper)
	}
}

func TestTargetsGoByTheWorstHospital(t *testing.T) {
	table := Table{Columns: []Column{{"Caught", Share}}, Rows: []Row{{"a", []float64{0.9}}, {"b", []float64{0.7}}, {"c", []float64{0.95}}}}
	if got, want := atLeast("", table, 0, 0.8), (Target{Measured: "70.0% (b)"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := atMost("", table, 0, 0.95), (Target{Measured: "95.0% (c)", Met: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// A rebuild gives the same facts in another order, some of them twice.
func TestCasesAndReviewsSurviveARebuild(t *testing.T) {
	l := generate(t, tinyHospital())
	facts := newHospitalFacts(l, true)
	findings := facts.judge(l.WarmedUp, l.End)
	first := readrules.Cases(findings, nil)[0]
	var reviews []readrules.Review
	for _, patient := range first.Patients {
		reviews = append(reviews, readrules.Review{
			Decision: schemas.Decision{Outcome: schemas.CaseViolation}, Reader: first.Doctor, Patient: patient, From: first.From, To: first.To,
		})
	}
	want := readrules.Cases(findings, reviews)

	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range facts.patients {
		p.Openings, p.Notes, p.Encounters = jumble(random, p.Openings), jumble(random, p.Notes), jumble(random, p.Encounters)
	}
	for reader, stops := range facts.timelines {
		stops = jumble(random, stops)
		slices.SortStableFunc(stops, func(a, b readrules.Stop) int { return int(readrules.DayOf(a.Time) - readrules.DayOf(b.Time)) })
		facts.timelines[reader] = stops
	}
	again := facts.judge(l.WarmedUp, l.End)
	if !reflect.DeepEqual(again, findings) {
		t.Error("the findings differ")
	}
	got := readrules.Cases(jumble(random, again), reviews)
	if !reflect.DeepEqual(got, want) || got[0].ID != first.ID || got[0].State != schemas.CaseViolation || got[1].State != schemas.CaseOpen {
		t.Errorf("want the same %d cases, with just the first a violation; got %d, starting with %+v", len(want), len(got), got[:2])
	}
}

// jumble returns a list in random order, with half of it repeated.
func jumble[T any](random *rand.Rand, list []T) []T {
	list = slices.Concat(list, list[:len(list)/2])
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// BenchmarkJudgingAWeek judges every reader's days once, with all habits and
// charts made anew for each day, from facts that are in memory.
func BenchmarkJudgingAWeek(b *testing.B) {
	for _, h := range hospitals[:3] {
		b.Run(h.name, func(b *testing.B) {
			c := ehr.DefaultConfig()
			h.change(&c)
			l := generate(b, c)
			facts, from, until := newHospitalFacts(l, true), l.End.AddDate(0, 0, -14), l.End.AddDate(0, 0, -7)
			accesses := 0
			for _, o := range l.Openings {
				if !o.Time.Before(from) && o.Time.Before(until) {
					accesses += o.Rows
				}
			}
			for b.Loop() {
				facts.judge(from, until)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*accesses), "ns/access")
		})
	}
}
