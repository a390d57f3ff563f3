package consumers

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

// takeNow publishes events in order, at the present.
func (b *bench) takeNow(events ...schemas.Event) {
	check(b.t, b.Ingest(b.t.Context(), slices.Values(events)))
}

func (b *bench) expire(retain Retention) {
	b.retain = retain
	b.restart(*DefaultModel())
	check(b.t, b.view().AwaitSwept(b.t.Context()))
}

func (b *bench) eraseAndSweep(patient string, logs schemas.LogsChoice) {
	_, err := b.Erase(b.t.Context(), patient, logs, "olive")
	check(b.t, err)
	b.answer()
	check(b.t, b.view().AwaitSwept(b.t.Context()))
}

func aNote(patient string, written time.Time) *schemas.Record {
	return &schemas.Record{ID: "note", Patient: patient, Time: written, Practitioner: "tony", Fields: []schemas.Field{{Name: "diagnosis"}}}
}

func TestAHoldReachesAnIDThatIsJoinedLater(t *testing.T) {
	b := newBench(t)
	_, err := b.Hold(t.Context(), "held", "case 7", "olive")
	check(t, err)
	b.takeNow(patientAlias("held", "merged"))
	b.idsOf("held") // which waits for the alias to be filed
	check(t, b.extendHolds(t.Context()))
	b.expire(Retention{"records": "6y", "accesses": "6y", "audits": "6y"})
	b.take(aChart(t, "merged", today.AddDate(-7, 0, 0))...)
	b.mustHold("held", 2, 1, 2)
}

func TestARetentionMayReachBackBefore1970(t *testing.T) {
	b := newBench(t)
	b.expire(Retention{"records": "100y"})
	b.takeNow(aNote("sara", today.AddDate(-99, 0, 0)), aNote(marked, today.AddDate(-101, 0, 0)))
	b.mustHold("sara", 1, 0, 0)
	b.mustHold(marked, 0, 0, 0)
	for line := range strings.Lines(b.contents()) {
		if strings.HasPrefix(line, `"r`+marked) {
			t.Errorf("what was kept out has left the row %s", line)
		}
	}
}

func TestUndoingAMisdatedCorrectionRestoresTheRecord(t *testing.T) {
	b := newBench(t)
	b.expire(Retention{"records": "10y"})
	right, misdated := aNote("sara", today), aNote("sara", today.AddDate(-100, 0, 0))
	misdated.Practitioner, misdated.Recorded = "karen", today.Add(time.Hour)
	b.takeNow(right)
	b.load(loaded{stamped{misdated, schemas.Stamp{Millis: time.Now().UnixMilli(), Partition: 9}}, schemas.Load{ID: "two-digit years"}})
	b.expire(Retention{"records": "9y"})
	b.undo("two-digit years", time.Now())
	if records := b.records("sara"); len(records) != 1 || !records[0].Time.Equal(today) {
		t.Errorf("the patient has %v, want the record as it was", records)
	}
}

func TestAnOldEncounterStaysWhileARecordNeedsIt(t *testing.T) {
	const encounter = `{"resourceType":"Encounter","id":%q,"meta":{"lastUpdated":"2001-01-01T00:00:00Z"},"period":{"start":"2001-01-01T00:00:00Z"},
		"subject":{"reference":"Patient/sara"},"participant":[{"individual":{"reference":"Practitioner/%s"}}]}`
	const observation = `{"resourceType":"Observation","id":"o","meta":{"lastUpdated":%q},"code":{"text":%q},
		"subject":{"reference":"Patient/sara"},"encounter":{"reference":"Encounter/needed"}}`
	b := newBench(t)
	b.expire(Retention{"records": "10y", "accesses": "10y"})
	b.takeNow(resourceOf(t, encounter, "needed", "tony"), resourceOf(t, encounter, "idle"+mark, "karen"),
		resourceOf(t, observation, today.Format(time.RFC3339), "pulse"))
	b.expire(Retention{"records": "9y"})
	b.takeNow(resourceOf(t, observation, today.Add(time.Hour).Format(time.RFC3339), "heart rate"))
	if records := b.records("sara"); len(records) != 1 || records[0].Fields[0].Practitioner != "tony" {
		t.Errorf("the patient has %v, want a record by the encounter's doctor", records)
	}
	b.mustLackMark()
}

func TestAnErasureTakesWhatIsDatedAhead(t *testing.T) {
	b, ahead := newBench(t), aChart(t, marked, time.Now().Add(6*time.Hour))
	for i := range ahead {
		ahead[i].stamp.Millis = time.Now().UnixMilli()
	}
	b.take(ahead...)
	b.eraseAndSweep(marked, schemas.EraseLogs)
	b.mustHold(marked, 0, 0, 0)
}

func TestAnErasureTakesWhatNamesThePatientOnlyInPassing(t *testing.T) {
	const url = "urn:uuid:" + marked + "-in-the-bundle"
	resources, _, err := resourceDecoder.Decode([]byte(`{"resourceType":"Bundle","type":"collection","entry":[
		{"fullUrl":"` + url + `","resource":{"resourceType":"Patient","id":"` + marked + `"}},
		{"resource":{"resourceType":"Observation","id":"o","code":{"text":"pulse"},"subject":{"reference":"` + url + `"}}},
		{"resource":{"resourceType":"Provenance","id":"p","recorded":"2026-01-01T00:00:00Z","target":[{"reference":"Patient/` + marked + `"}],
			"agent":[{"who":{"reference":"Practitioner/tony"}}]}}]}`))
	check(t, err)
	b := newBench(t)
	for _, r := range resources {
		b.takeNow(r)
	}
	b.mustHold(marked, 1, 0, 0)
	b.eraseAndSweep(marked, schemas.EraseLogs)
	b.mustLackMark()
}

func TestErasingOneClaimantGivesTheOtherNothing(t *testing.T) {
	claim := func(claimant string, at time.Time) *schemas.Alias {
		alias := patientAlias(claimant, "contested")
		alias.Time = at
		return alias
	}
	b, before := newBench(t), time.Now().Add(-time.Hour)
	b.takeNow(claim(marked, before), claim("rival", before), aNote("contested", before))
	b.eraseAndSweep(marked, schemas.EraseLogs)
	b.mustLackMark()
	b.mustHold("rival", 0, 0, 0)
	b.takeNow(claim(marked, before), claim("rival", before)) // as in a rebuild
	b.mustHold("rival", 0, 0, 0)
	b.takeNow(claim("rival", time.Now().Add(time.Hour)))
	b.mustHold("rival", 1, 0, 0)
}

func TestAKeptLogIsFoundUnderEveryID(t *testing.T) {
	b, before := newBench(t), time.Now().Add(-time.Hour)
	alias := patientAlias("new", "old")
	alias.Time = before
	b.takeNow(alias, aNote("old", before), &schemas.Access{Time: before, Doctor: "tony", Patient: "old"})
	b.eraseAndSweep("new", schemas.KeepLogs)
	b.mustHold("new", 0, 0, 1)
}

func TestAnErasureTakesWhatIsBooked(t *testing.T) {
	b, ahead := newBench(t), time.Now().AddDate(0, 1, 0)
	b.takeNow(resourceOf(t, `{"resourceType":"Encounter","id":"booked","status":"planned","subject":{"reference":"Patient/%s"},"period":{"start":%q}}`, marked, ahead.Format(time.RFC3339)),
		&schemas.Watch{Time: ahead, Patient: marked}, &schemas.Relationship{Time: time.Now().Add(time.Hour), Doctor: "eve", Patient: marked, Kind: schemas.Family})
	b.eraseAndSweep(marked, schemas.EraseLogs)
	b.mustLackMark()
}

func TestAViolationStaysWithItsReadsWhenAMergeIsUndone(t *testing.T) {
	b := newBench(t)
	b.send("", nights("ann", 0, 20)...)
	b.send("a wrong merge", patientAlias("stranger", "ann"))
	b.reviewAll(schemas.CaseViolation)
	b.undo("a wrong merge", today)
	b.mustHaveCases(schemas.CaseViolation, "ann")
	if _, err := b.Erase(t.Context(), "ann", schemas.EraseLogs, "olive"); !errors.Is(err, ErrHeld) {
		t.Errorf("erasing the victim gave %v", err)
	}
}
