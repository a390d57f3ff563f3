package consumers

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// The names are few, so that versions, links and flips are common.
var (
	somePatients = []string{"sara", "sam", "s/m", "zoe"}

	anID       = rapid.SampledFrom([]string{"1", "2", "3", "4", "5", "6"})
	aPatient   = rapid.SampledFrom(somePatients)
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
	switch rapid.IntRange(0, 15).Draw(t, "type") {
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
			Time: rapid.SampledFrom([]time.Time{{}, at}).Draw(t, "written"), Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 5:
		return &schemas.Access{Time: at, Doctor: aDoctor.Draw(t, "doctor"), Patient: aPatient.Draw(t, "patient"), Indicators: indicators.Draw(t, "indicators"),
			Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 6:
		return &schemas.AuditCommand{ID: id, Time: at, Patient: aPatient.Draw(t, "patient"), Indicators: indicators.Draw(t, "indicators"), History: rarely.Draw(t, "history"),
			Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 7:
		return resource(`{"resourceType":"Observation","id":%q,"status":%q,"code":{"text":"pulse"},"subject":{"reference":"Patient/%s"},"encounter":{"reference":"Encounter/%s"}}`,
			id, rapid.SampledFrom([]string{"final", "final", "entered-in-error"}).Draw(t, "status"), rapid.SampledFrom(somePatients[:2]).Draw(t, "patient"), anID.Draw(t, "encounter"))
	case 9:
		status := rapid.SampledFrom([]schemas.SanctionStatus{schemas.Suspended, schemas.Restricted, schemas.Reinstated}).Draw(t, "status")
		until := rapid.SampledFrom([]time.Time{{}, at.Add(time.Hour), today.AddDate(0, 9, 10)}).Draw(t, "until")
		return &schemas.Sanction{Evidence: evidence(), Status: status, Until: until}
	case 10, 11:
		return &schemas.Confirmation{Time: at, Patient: aPatient.Draw(t, "patient"), Record: id, Practitioner: aDoctor.Draw(t, "doctor"),
			Field: rapid.SampledFrom([]string{"", "diagnosis"}).Draw(t, "field"), Recorded: recorded, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 8:
		return resource(`{"resourceType":"Encounter","id":%q,"participant":[{"individual":{"reference":"Practitioner/%s"}},{"individual":{"reference":"Practitioner/%s"}}]}`,
			id, aDoctor.Draw(t, "doctor"), aDoctor.Draw(t, "colleague"))
	}
	return &schemas.Experience{Evidence: evidence(), Outcome: rapid.SampledFrom([]schemas.Outcome{schemas.Good, schemas.Good, schemas.Bad}).Draw(t, "outcome")}
}

func aHistory(t *rapid.T) []stamped {
	events := rapid.SliceOfN(rapid.Custom(anEvent), 30, 90).Draw(t, "events")
	history := make([]stamped, len(events))
	for i, e := range events {
		history[i] = stamped{e, schemas.Stamp{Millis: today.UnixMilli() + int64(i), Partition: int32(i % 2)}}
	}
	return history
}

func onePass(t failer, events []stamped) *bench {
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
				b.restart(*DefaultModel())
			}
		}
		mustEqual(t, b.fresh(), onePass(t, events).fresh())
	})
}

func verdicts(r *schemas.Reliability) (all []string) {
	for _, f := range r.Fields {
		var confirmer string
		if f.Confirmed != nil {
			confirmer = f.Confirmed.Practitioner
		}
		all = append(all, fmt.Sprint(f.Verdict, f.Rated, confirmer))
	}
	return all
}

// standingVerdicts returns those that a reader of the results has for each record.
func (b *bench) standingVerdicts() map[string]string {
	all := map[string]string{}
	for _, result := range b.newest {
		if r, ok := result.(*schemas.Reliability); ok && !r.Withdrawn {
			all[r.Key()] = fmt.Sprint(verdicts(r))
		}
	}
	return all
}

func (b *bench) freshVerdicts() map[string]string {
	all := map[string]string{}
	for _, patient := range somePatients {
		for _, r := range b.records(patient) {
			all[r.Key()] = fmt.Sprint(verdicts(r))
		}
	}
	return all
}

func TestNewestResultsHaveTheVerdictsOfAFreshAssessment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := aHistory(t)
		b, model := newBench(t), *DefaultModel()
		for _, e := range events {
			b.take(e)
			switch rapid.IntRange(0, 9).Draw(t, "then") {
			case 0, 1, 2:
				b.answer()
			case 3: // results go out, and the process dies before their receipts are in
				b.answerAndDie()
				b.restart(model)
			case 4:
				b.now = b.now.AddDate(0, 7, 0)
			case 5:
				model.Reliability.PriorScore = rapid.SampledFrom([]float64{0.1, 0.5, 0.9}).Draw(t, "prior")
				b.restart(model)
			}
		}
		b.answer()

		clean := onePass(t, events)
		clean.now = b.now
		clean.restart(model)
		mustEqual(t, b.standingVerdicts(), clean.freshVerdicts())

		for _, e := range events {
			switch e.Type() {
			case schemas.TypeExperience, schemas.TypeRating, schemas.TypeReport, schemas.TypeSanction, schemas.TypeAlias:
				b.take(e)
			}
		}
		b.restart(model)
		if again := b.answer(); len(again) > 0 {
			t.Fatalf("old evidence and a restart caused %s", b.text(again[0]))
		}
	})
}
