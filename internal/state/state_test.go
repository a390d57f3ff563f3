package state

import (
	"fmt"
	"maps"
	"regexp"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

var today = time.Date(2026, 12, 31, 0, 0, 0, 0, time.UTC)

func defaultModel() Model {
	return Model{assessment.DefaultParams(), auditrec.DefaultParams(), fhir.DefaultOptions()}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A published event has its stamp, so its place among versions is fixed
// whatever the order of arrival.
type published struct {
	schemas.Event
	stamp schemas.Stamp
}

// A bench is a state with a reader of its results.
type bench struct {
	t      failer
	state  *State
	now    time.Time
	newest map[string]schemas.Result
}

func newBench(t failer) *bench {
	b := &bench{t: t, state: New(defaultModel()), now: today, newest: map[string]schemas.Result{}}
	b.state.SetShare(Everything)
	return b
}

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%v", err)
	}
}

func (b *bench) apply(batch *Batch) {
	entry, _ := batch.Entry()
	b.check(b.state.Apply(string(entry)))
}

func (b *bench) take(events ...published) {
	var batch Batch
	for _, e := range events {
		b.check(batch.Add(e.Event, e.stamp))
	}
	b.apply(&batch)
}

// answer gives all that is owed, as a worker does, and returns the results.
func (b *bench) answer() (results []schemas.Result) {
	for b.state.Asked() || b.state.Unswept(b.now) {
		round := b.state.Begin()
		round.Sweep = true
		for more := true; more; {
			var answers []Answer
			answers, more = b.state.Answer(round, b.now, today)
			results = append(results, b.read(answers)...)
			b.confirm(answers)
		}
	}
	return results
}

func (b *bench) read(answers []Answer) (results []schemas.Result) {
	for _, a := range answers {
		results = append(results, a.Result)
		b.newest[string(a.Result.Type())+" "+a.Result.Key()] = a.Result
	}
	return results
}

func (b *bench) confirm(answers []Answer) {
	var batch Batch
	b.state.Confirm(answers, &batch)
	b.apply(&batch)
}

// restart replaces the state by what its checkpoint loads to.
func (b *bench) restart(m Model) {
	loaded := New(m)
	b.check(b.state.Save(func(part []byte) error { return loaded.Load(string(part)) }))
	b.state = loaded
	b.state.SetShare(Everything)
}

var history = regexp.MustCompile(`"revision":\d+,?|"previous_verdict":"\w+",?`)

func (b *bench) text(r schemas.Result) string {
	text, err := schemas.AppendResult(nil, r)
	b.check(err)
	return history.ReplaceAllString(string(text), "")
}

// fresh assesses everything that the generators can name.
func (b *bench) fresh() map[string]string {
	all := map[string]string{"totals": fmt.Sprint(b.state.Totals().UnmatchedWithdrawals, b.state.Coverage(), b.state.Mismatches())}
	add := func(r schemas.Result) { all[string(r.Type())+" "+r.Key()] = b.text(r) }
	for _, patient := range patients {
		records, _ := b.state.Records(b.now, patient, "", 100)
		for _, r := range records {
			add(r)
		}
		add(b.state.Audit(&schemas.AuditCommand{ID: "all", Patient: patient}))
		add(b.state.Recommend(&schemas.RecommendationRequest{ID: "all", Patient: patient}))
	}
	agents, _ := b.state.Agents(b.now, AgentFilter{}, 100)
	for _, r := range agents {
		add(r)
	}
	return all
}

func mustEqual(t failer, got, want map[string]string) {
	t.Helper()
	for key := range maps.Keys(want) {
		if got[key] != want[key] {
			t.Fatalf("%s is\n%s\nwant\n%s", key, got[key], want[key])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d results, want %d", len(got), len(want))
	}
}

// The names are few, so that versions, links and flips are common.
var (
	patients = []string{"sara", "sam", "s/m", "zoe"}

	anID       = rapid.SampledFrom([]string{"1", "2", "3", "4", "5", "6"})
	aPatient   = rapid.SampledFrom(patients)
	aDoctor    = rapid.SampledFrom([]string{"tony", "karen", "login", "licence", "1999000011", "1999000022"})
	aProvider  = rapid.SampledFrom([]string{"", "", "clinic", "lab"})
	indicators = rapid.SliceOfN(rapid.SampledFrom([]string{"glucose", "Glucose", "weight", "cd4"}), 0, 2)
	aTime      = rapid.Map(rapid.SampledFrom([]int{0, 1, 2, 400, 720}), func(days int) time.Time { return today.AddDate(0, 0, -days) })
	rarely     = rapid.SampledFrom([]bool{false, false, false, true})
)

func anEvent(t *rapid.T) schemas.Event {
	id, at := anID.Draw(t, "id"), aTime.Draw(t, "time")
	evidence := func() schemas.Evidence {
		return schemas.Evidence{ID: id, Time: at, Provider: aProvider.Draw(t, "provider"), Practitioner: aDoctor.Draw(t, "doctor"), Withdrawn: rarely.Draw(t, "withdrawn")}
	}
	resource := func(format string, args ...any) schemas.Event {
		resources, _, err := fhir.Decode(fmt.Appendf(nil, format, args...))
		if err != nil {
			t.Fatal(err)
		}
		return resources[0]
	}
	var recorded time.Time
	if rarely.Draw(t, "says when") {
		recorded = aTime.Draw(t, "recorded")
	}
	switch rapid.IntRange(0, 12).Draw(t, "type") {
	case 0:
		return &schemas.Rating{Evidence: evidence(), Level: rapid.SampledFrom([]float64{1, 2.5, 5}).Draw(t, "level"), Rater: aProvider.Draw(t, "rater")}
	case 1:
		return &schemas.Report{Evidence: evidence(), Severity: rapid.SampledFrom([]schemas.Severity{schemas.Extreme, schemas.Low, schemas.None}).Draw(t, "severity")}
	case 2:
		return &schemas.Alias{ID: aDoctor.Draw(t, "doctor"), Time: at, Kind: schemas.Practitioner, SameAs: rapid.SliceOfN(aDoctor, 1, 2).Draw(t, "ids"), Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 3, 4:
		fields := []schemas.Field{{Name: "diagnosis", Display: "Diagnosis"}}
		if rarely.Draw(t, "second field") {
			fields = append(fields, schemas.Field{Name: "pulse", Practitioner: aDoctor.Draw(t, "its doctor")})
		}
		return &schemas.Record{ID: id, Patient: aPatient.Draw(t, "patient"), Provider: aProvider.Draw(t, "provider"), Practitioner: aDoctor.Draw(t, "doctor"), Fields: fields,
			Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 5:
		return &schemas.Access{Time: at, Doctor: aDoctor.Draw(t, "doctor"), Patient: aPatient.Draw(t, "patient"), Indicators: indicators.Draw(t, "indicators"),
			Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 6:
		return &schemas.AuditCommand{ID: id, Time: at, Patient: aPatient.Draw(t, "patient"), Indicators: indicators.Draw(t, "indicators"), History: rarely.Draw(t, "history"),
			Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 7:
		return resource(`{"resourceType":"Observation","id":%q,"status":%q,"code":{"text":"pulse"},"subject":{"reference":"Patient/%s"},"encounter":{"reference":"Encounter/%s"}}`,
			id, rapid.SampledFrom([]string{"final", "final", "entered-in-error"}).Draw(t, "status"), rapid.SampledFrom(patients[:2]).Draw(t, "patient"), anID.Draw(t, "encounter"))
	case 8:
		return resource(`{"resourceType":"Encounter","id":%q,"participant":[{"individual":{"reference":"Practitioner/%s"}},{"individual":{"reference":"Practitioner/%s"}}]}`,
			id, aDoctor.Draw(t, "doctor"), aDoctor.Draw(t, "colleague"))
	}
	return &schemas.Experience{Evidence: evidence(), Outcome: rapid.SampledFrom([]schemas.Outcome{schemas.Good, schemas.Good, schemas.Bad}).Draw(t, "outcome")}
}

func aHistory(t *rapid.T) []published {
	events := rapid.SliceOfN(rapid.Custom(anEvent), 30, 90).Draw(t, "events")
	history := make([]published, len(events))
	for i, e := range events {
		history[i] = published{e, schemas.Stamp{Millis: today.UnixMilli() + int64(i), Partition: int32(i % 2)}}
	}
	return history
}

func onePass(t failer, events []published) *bench {
	b := newBench(t)
	b.take(events...)
	return b
}

func TestOrderRepeatsBatchesAndCheckpointsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := aHistory(t)
		repeats := rapid.SliceOfN(rapid.SampledFrom(events), 0, 20).Draw(t, "repeats")
		for i := range repeats {
			repeats[i].stamp.Millis += 1000 + int64(i) // a producer's retries
		}
		b := newBench(t)
		for left := rapid.Permutation(append(repeats, events...)).Draw(t, "order"); len(left) > 0; {
			n := rapid.IntRange(1, len(left)).Draw(t, "batch")
			b.take(left[:n]...)
			left = left[n:]
			if rarely.Draw(t, "answer") {
				b.answer()
			}
			if rarely.Draw(t, "restart") {
				b.restart(defaultModel())
			}
		}
		mustEqual(t, b.fresh(), onePass(t, events).fresh())
	})
}

func verdicts(r *schemas.Reliability) (all []schemas.Verdict) {
	for _, f := range r.Fields {
		all = append(all, f.Verdict)
	}
	return all
}

func TestNewestResultsHaveTheVerdictsOfAFreshAssessment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := aHistory(t)
		b, model := newBench(t), defaultModel()
		for _, e := range events {
			b.take(e)
			switch rapid.IntRange(0, 9).Draw(t, "then") {
			case 0, 1, 2:
				b.answer()
			case 3: // results go out, and the process dies before their receipts are in
				round := b.state.Begin()
				round.Sweep = true
				answers, _ := b.state.Answer(round, b.now, today)
				var doubts Batch
				for _, a := range answers {
					if doubt, needed := a.Doubt(); needed {
						doubts.Confirm(doubt)
					}
				}
				b.apply(&doubts)
				b.read(answers)
				b.restart(model)
			case 4:
				b.now = b.now.AddDate(0, 7, 0)
			case 5:
				model.Reliability.BaseRate = rapid.SampledFrom([]float64{0.1, 0.5, 0.9}).Draw(t, "base rate")
				b.restart(model)
			}
		}
		b.answer()

		clean := onePass(t, events)
		clean.restart(model)
		got, want := map[string]string{}, map[string]string{}
		for _, patient := range patients {
			records, _ := clean.state.Records(b.now, patient, "", 100)
			for _, r := range records {
				want[r.Key()] = fmt.Sprint(verdicts(r))
			}
		}
		for _, result := range b.newest {
			if r, ok := result.(*schemas.Reliability); ok && !r.Withdrawn {
				got[r.Key()] = fmt.Sprint(verdicts(r))
			}
		}
		mustEqual(t, got, want)

		for _, e := range events {
			switch e.Type() {
			case schemas.TypeExperience, schemas.TypeRating, schemas.TypeReport, schemas.TypeAlias:
				b.take(e)
			}
		}
		b.restart(model)
		if again := b.answer(); len(again) > 0 {
			t.Fatalf("old evidence and a restart caused %s", b.text(again[0]))
		}
	})
}

func aRecord(n int, provider string) published {
	e := &schemas.Record{ID: fmt.Sprint(n), Patient: fmt.Sprint("p", n), Provider: provider, Practitioner: "karen", Fields: []schemas.Field{{Name: "diagnosis"}}}
	return published{e, schemas.Stamp{Offset: int64(n)}}
}

// complaints make a provider unreliable, or take that back.
func complaints(provider string, at time.Time, withdrawn bool) (events []published) {
	for n := range 5 {
		evidence := schemas.Evidence{ID: fmt.Sprint(n), Time: at, Provider: provider, Withdrawn: withdrawn}
		events = append(events, published{Event: &schemas.Report{Evidence: evidence, Severity: schemas.Extreme}})
	}
	return events
}

// hospital has answered some records of the provider "few", and others of "many".
func hospital(t failer, few, many int) *bench {
	b := newBench(t)
	var events []published
	for n := range few + many {
		events = append(events, aRecord(n, map[bool]string{true: "few", false: "many"}[n < few]))
	}
	b.take(events...)
	b.answer()
	return b
}

func TestAFlipLooksOnlyAtItsAgentsRecords(t *testing.T) {
	b := hospital(t, 10, 5000)
	b.take(complaints("few", today, false)...)
	round := b.state.Begin()
	b.state.sweep(false)
	answers := b.state.reviseRecords(round, nil)
	if looked := cap(b.state.records.doubted.items); len(answers) != 10 || looked > 20 {
		t.Errorf("got %d revisions from a queue of %d, want 10 from about as many", len(answers), looked)
	}
}

func TestNewRecordsAreAnsweredDuringALargeFlip(t *testing.T) {
	const many = 20 * reviseFields
	b := hospital(t, 0, many)
	b.take(complaints("many", today, false)...)
	round := b.state.Begin()
	round.Sweep = true
	answers, _ := b.state.Answer(round, today, today)
	b.confirm(answers)
	revised := len(answers)

	b.take(aRecord(many, "few"))
	answers, more := b.state.Answer(round, today, today)
	b.confirm(answers)
	if revised += len(answers); more {
		t.Fatal("the round goes on although a new record is waiting")
	}
	answers, _ = b.state.Answer(b.state.Begin(), today, today)
	b.read(answers)
	if b.newest["reliability "+schemas.JoinKey(fmt.Sprint("p", many), fmt.Sprint(many))] == nil || revised > many/4 {
		t.Errorf("the new record is not answered after %d of %d revisions", revised, many)
	}
}

func TestARoundLeavesLaterQuestionsToTheNext(t *testing.T) {
	b := newBench(t)
	b.take(aRecord(1, "few"))
	round := b.state.Begin()
	again := aRecord(1, "many")
	again.stamp.Offset++
	b.take(again, aRecord(2, "few"))
	if answers, _ := b.state.Answer(round, today, today); len(answers) > 0 {
		t.Errorf("answered ahead of its barrier: %s", b.text(answers[0].Result))
	}
	if round.Whole {
		t.Error("the round counts as whole, although its record has no result")
	}
	if results := b.answer(); len(results) != 2 {
		t.Errorf("the next round gave %d results, want 2", len(results))
	}
}

func TestAnEntryCountsOnlyAtItsOffsets(t *testing.T) {
	b, p := newBench(t), Partition{"records", 2}
	for _, s := range []span{{p, 0, 5}, {p, 0, 5}, {p, 3, 9}, {p, 6, 9}, {p, 5, 7}} {
		var batch Batch
		batch.Cover(s.Partition, s.from, s.to)
		b.check(batch.Add(aRecord(1, "few").Event, schemas.Stamp{}))
		b.apply(&batch)
	}
	if at, taken := b.state.Offsets()[p], b.state.Totals().Taken[schemas.TypeRecord]; at != 7 || taken != 2 {
		t.Errorf("at offset %d with %d events, want 7 and 2", at, taken)
	}
}

func TestHeardSpansJoinInAnyOrder(t *testing.T) {
	b, p := newBench(t), Partition{"reliability", 0}
	for _, step := range []struct{ from, to, want int64 }{{4, 6, 0}, {8, 9, 0}, {0, 2, 2}, {0, 1, 2}, {1, 5, 6}, {6, 8, 9}} {
		var batch Batch
		batch.Heard(p, step.from, step.to)
		b.apply(&batch)
		b.restart(defaultModel())
		if got := b.state.Offsets()[p]; got != step.want {
			t.Fatalf("after [%d, %d) it is at %d, want %d", step.from, step.to, got, step.want)
		}
	}
}

func TestSharesDivideAllSlots(t *testing.T) {
	for partitions := 1; partitions <= 70; partitions++ {
		var all Share
		for p := range partitions {
			share := ShareOf([]int32{int32(p)}, partitions)
			if all&share != 0 {
				t.Fatalf("partition %d of %d overlaps another", p, partitions)
			}
			all |= share
		}
		if all != Everything {
			t.Fatalf("%d partitions leave slots over", partitions)
		}
	}
}

// BenchmarkFlip flips a provider of 1,000 records in stores of two sizes. The
// two should cost the same.
func BenchmarkFlip(b *testing.B) {
	for _, others := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint("others=", others), func(b *testing.B) {
			h := hospital(b, 1000, others)
			h.newest = map[string]schemas.Result{}
			for i := 0; b.Loop(); i++ {
				h.take(complaints("few", today.Add(time.Duration(i)*time.Millisecond), i%2 == 1)...)
				if results := h.answer(); len(results) != 1001 {
					b.Fatalf("got %d results, want 1,000 revisions and a reputation", len(results))
				}
			}
		})
	}
}
