package consumers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// Every id and text of the patient who is erased has this in it. Packed lists store what
// neighbours begin with only once, so it comes last.
const mark = "ZQXJ"

const marked, markedBefore = "zoe" + mark, "old" + mark

var resourceDecoder = fhir.Decoder{PatientSystems: []string{"mrn"}}

func resourceOf(t failer, format string, args ...any) schemas.Event {
	resources, _, err := resourceDecoder.Decode(fmt.Appendf(nil, format, args...))
	check(t, err)
	return resources[0]
}

func readEvent(t failer, at time.Time, doctor string, targets ...string) schemas.Event {
	return resourceOf(t, `{"resourceType":"AuditEvent","subtype":[{"code":"read"}],"recorded":%q,"agent":[{"requestor":true,"who":{"reference":"Practitioner/%s"}}],
		"entity":[{"what":{"reference":"%s"}}]}`, at.Format(time.RFC3339), doctor, strings.Join(targets, `"}},{"what":{"reference":"`))
}

// aMarkedEvent is about the marked patient, under either id.
func aMarkedEvent(t *rapid.T) schemas.Event {
	patient, at := rapid.SampledFrom([]string{marked, markedBefore}).Draw(t, "patient"), aTime.Draw(t, "time").AddDate(0, 0, -1)
	id, doctor, text := anID.Draw(t, "id")+mark, aDoctor.Draw(t, "doctor"), rapid.SampledFrom([]string{"hiv" + mark, "glucose"}).Draw(t, "text")
	switch rapid.IntRange(0, 12).Draw(t, "type") {
	case 10, 11:
		return aContext(t, id, patient, text, at)
	case 0, 1:
		return &schemas.Record{ID: id, Patient: patient, Practitioner: doctor, Fields: []schemas.Field{{Name: text, Display: text}}, Recorded: at, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 2, 3:
		return &schemas.Access{Time: at, Doctor: doctor, Patient: patient, Indicators: []string{text}, Purpose: text, Withdrawn: rarely.Draw(t, "withdrawn")}
	case 4:
		return &schemas.AuditCommand{ID: id, Time: at, Patient: patient, Indicators: []string{text, "weight"}}
	case 5:
		return &schemas.RecommendationRequest{ID: id, Patient: patient}
	case 6:
		return resourceOf(t, `{"resourceType":"Observation","id":%q,"code":{"text":%q},"subject":{"reference":"Patient/%s"},"encounter":{"reference":"Encounter/%s"}}`, id, text, patient, id)
	case 7:
		return resourceOf(t, `{"resourceType":"Encounter","id":%q,"identifier":[{"value":"visit%s"}],"subject":{"reference":"Patient/%s"},
			"period":{"start":"2026-12-01"},"participant":[{"individual":{"reference":"Practitioner/%s"}}]}`, id, id, patient, doctor)
	case 8:
		return resourceOf(t, `{"resourceType":"Patient","id":%q,"identifier":[{"system":"mrn","value":"5%s"}]}`, patient, mark)
	case 9:
		return &schemas.Confirmation{Time: at, Patient: patient, Record: id, Field: text, Practitioner: doctor, Withdrawn: rarely.Draw(t, "withdrawn")}
	}
	return readEvent(t, at, doctor, "Patient/"+patient, "Observation/"+id)
}

// contents returns all that the store has: the shards, the checkpoint and the journal.
func (b *bench) contents() string {
	var all strings.Builder
	ctx := b.t.Context()
	check(b.t, b.store.Keys(ctx, "", func(keys []store.Scan) error {
		rows, err := b.reads.shards().Rows(ctx, keys)
		for i := range rows {
			for _, row := range rows[i] {
				fmt.Fprintf(&all, "%q %q %q\n", keys[i].Key, row.Field, row.Value)
			}
		}
		return err
	}))
	at, err := b.store.Load(ctx, func(part string) error { fmt.Fprintf(&all, "checkpoint %q\n", part); return nil })
	check(b.t, err)
	for more := true; more; {
		var entries []store.Entry
		entries, more, err = b.store.Read(ctx, at)
		check(b.t, err)
		for _, e := range entries {
			fmt.Fprintf(&all, "journal %q\n", e.Data)
			at = e.Position
		}
	}
	return all.String()
}

func (b *bench) mustLackMark() {
	check(b.t, b.view().AwaitSwept(b.t.Context()))
	for line := range strings.Lines(b.contents()) {
		if at := strings.Index(line, mark); at >= 0 {
			b.t.Fatalf("the store still has %s … %s", line[:min(len(line), 40)], line[max(0, at-80):min(len(line), at+80)])
		}
	}
}

// eraseMarked gives the order for both ids, whatever joins them so far.
func (b *bench) eraseMarked() {
	check(b.t, b.order(b.t.Context(), schemas.Order{Action: schemas.OrderErase, Patients: []string{marked, markedBefore, "mrn|5" + mark, "5" + mark}, Logs: schemas.EraseLogs, By: "test"}))
}

func inLoads(t *rapid.T, events []schemas.Event) (all []loaded) {
	for i, e := range events {
		load := schemas.Load{ID: rapid.SampledFrom([]string{"", "a load"}).Draw(t, "load")}
		all = append(all, loaded{stamped{e, schemas.Stamp{Millis: today.UnixMilli() + int64(i), Partition: int32(i)}}, load})
	}
	return all
}

// loadInAnyOrder calls between after some of the batches.
func (b *bench) loadInAnyOrder(t *rapid.T, events []loaded, between func()) {
	for left := rapid.Permutation(events).Draw(t, "order"); len(left) > 0; {
		n := rapid.IntRange(1, len(left)).Draw(t, "batch")
		b.load(left[:n]...)
		left = left[n:]
		switch rapid.IntRange(0, 4).Draw(t, "then") {
		case 0:
			b.answer()
		case 1:
			b.restart(*DefaultModel())
		case 2:
			between()
		}
	}
}

func TestErasingAPatientEqualsNeverHavingHadThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		others := rapid.SliceOfN(rapid.OneOf(rapid.Custom(anEvent), rapid.Custom(aFurtherEvent)), 15, 40).Draw(t, "others")
		theirs := append(rapid.SliceOfN(rapid.Custom(aMarkedEvent), 10, 40).Draw(t, "theirs"),
			&schemas.Alias{Kind: schemas.PatientKind, ID: marked, SameAs: []string{markedBefore}, Time: today.AddDate(0, 0, -1)})
		all, never := inLoads(t, slices.Concat(others, theirs)), newBench(t)
		never.load(all[:len(others)]...)

		// The order may come at any time, as it does in a rebuild, and a crash at any time after it.
		b := newBench(t)
		b.loadInAnyOrder(t, all, func() { b.eraseMarked() })
		if b.eraseMarked(); rarely.Draw(t, "crash") {
			b.restart(*DefaultModel())
		}
		b.answer()
		mustEqual(t, b.fresh(), never.fresh())
		if known := b.audit(marked).PatientKnown || b.audit(markedBefore).PatientKnown; known {
			t.Fatal("an audit knows the patient")
		}
		b.mustLackMark()
		mustEqual(t, b.fresh(), never.fresh())

		// Only the register has the erasure: in a rebuild after the orders were trimmed, and in a restored store.
		rebuilt := newBench(t)
		if rarely.Draw(t, "restored") {
			rebuilt.load(all...)
			rebuilt.answer()
		}
		rebuilt.ledgers = b.ledgers
		rebuilt.restart(*DefaultModel())
		rebuilt.loadInAnyOrder(t, all, func() {})
		mustEqual(t, rebuilt.fresh(), never.fresh())
	})
}

func aChart(t failer, patient string, at time.Time) []stamped {
	day := at.Format(time.DateOnly)
	var chart []stamped
	for i, e := range []schemas.Event{
		&schemas.Record{ID: "note " + day, Patient: patient, Time: at, Practitioner: "tony", Fields: []schemas.Field{{Name: "diagnosis"}}},
		&schemas.Access{Time: at, Doctor: "tony", Patient: patient, Indicators: []string{"glucose"}},
		&schemas.AuditCommand{ID: "audit " + day, Time: at, Patient: patient, Indicators: []string{"glucose"}},
		resourceOf(t, `{"resourceType":"Observation","id":"%s-%s","meta":{"lastUpdated":%q},"code":{"text":"pulse"},"subject":{"reference":"Patient/%s"}}`,
			patient, day, at.Format(time.RFC3339), patient),
		readEvent(t, at.Add(time.Hour), "karen", "Observation/"+patient+"-"+day),
	} {
		chart = append(chart, stamped{e, schemas.Stamp{Millis: max(time.Now().UnixMilli(), at.UnixMilli()), Offset: int64(i), Partition: int32(at.YearDay())}})
	}
	return chart
}

func (b *bench) mustHold(patient string, records, questions, accesses int) {
	h, err := b.view().Holdings(b.t.Context(), patient)
	check(b.t, err)
	if got, want := [...]int{h.Records, h.Questions, h.Accesses}, [...]int{records, questions, accesses}; got != want {
		b.t.Fatalf("%s has %d records, questions and accesses, want %d", patient, got, want)
	}
}

func TestAnErasureKeepsRepeatsOutAndLaterCareIn(t *testing.T) {
	for logs, accessesLeft := range map[schemas.LogsChoice]int{schemas.KeepLogs: 2, schemas.EraseLogs: 0} {
		t.Run(string(logs), func(t *testing.T) {
			b, old := newBench(t), aChart(t, marked, today.AddDate(0, -1, 0))
			b.take(old...)
			last := b.answer()
			if !strings.Contains(b.contents(), mark) {
				t.Fatal("the search does not find the patient before the erasure")
			}
			if had, err := b.Erase(t.Context(), marked, logs, "olive"); err != nil || had.Records != 2 || had.Accesses != 2 {
				t.Fatalf("the erasure took %+v, with error %v", had, err)
			}
			results := b.answer()
			notice, told := results[0].(*schemas.Erasure)
			if !told || len(results) != 1 || notice.Patient != marked || notice.Logs != logs || notice.Revision <= last[0].(*schemas.Reliability).Revision {
				t.Fatalf("the erasure gave %v, want one notice above the earlier results", results)
			}
			check(t, b.view().AwaitSwept(t.Context()))
			b.mustHold(marked, 0, 0, accessesLeft)

			b.restart(*DefaultModel())
			b.take(old...)
			if b.mustHold(marked, 0, 0, accessesLeft); len(b.answer()) > 0 {
				t.Error("a repeat was answered")
			}
			if status, err := b.Status(t.Context()); err != nil || status.Totals.KeptOut < 3 {
				t.Errorf("the status counts %d repeats as kept out, with error %v", status.Totals.KeptOut, err)
			}
			b.take(aChart(t, marked, time.Now().Add(time.Minute))...)
			b.mustHold(marked, 2, 1, accessesLeft+2)

			rebuilt := newBench(t)
			rebuilt.ledgers = b.ledgers
			rebuilt.restart(*DefaultModel())
			rebuilt.take(old...)
			rebuilt.mustHold(marked, 0, 0, accessesLeft)
		})
	}
}

func TestAnErasureLeavesOtherPatientsWhatWasTheirs(t *testing.T) {
	const observation = `{"resourceType":"Observation","id":"moved","meta":{"versionId":"%d"},"code":{"text":"pulse"},"subject":{"reference":"Patient/%s"}}`
	var events []stamped
	for i, e := range []schemas.Event{
		resourceOf(t, observation, 1, "sara"), resourceOf(t, observation, 2, marked),
		readEvent(t, today, "karen", "Patient/sara", "Patient/"+marked),
		&schemas.Alias{Kind: schemas.PatientKind, ID: "sara", SameAs: []string{marked}, Time: today.AddDate(0, 0, -2)},
		&schemas.Alias{Kind: schemas.PatientKind, ID: "sara", Time: today.AddDate(0, 0, -1), Withdrawn: true},
	} {
		events = append(events, stamped{e, schemas.Stamp{Millis: today.UnixMilli(), Offset: int64(i)}})
	}
	b := onePass(t, events)
	_, err := b.Erase(t.Context(), marked, schemas.EraseLogs, "olive")
	check(t, err)
	b.answer()
	b.mustLackMark()
	b.mustHold("sara", 0, 0, 1)

	rebuilt := newBench(t)
	rebuilt.ledgers = b.ledgers
	rebuilt.restart(*DefaultModel())
	rebuilt.take(events...)
	rebuilt.mustHold("sara", 0, 0, 1) // and not the record that was misfiled under her
}

func TestAStoreWithoutItsRegisterStops(t *testing.T) {
	b := newBench(t)
	b.eraseMarked()
	e, err := open(t.Context(), completed(t, Settings{}), b.store, b.store, ledger.Memory(), false)
	if err == nil {
		err = e.Ingest(t.Context(), slices.Values([]schemas.Event{aChart(t, marked, today)[0].Event}))
	}
	if !errors.Is(err, errNoKey) {
		t.Errorf("got %v, want it to ask for the register", err)
	}
}

func TestRetentionSparesWhatIsNewAndWhoIsHeld(t *testing.T) {
	b, old, recent := newBench(t), today.AddDate(-6, -2, 0), today.AddDate(-5, -11, 0)
	for _, patient := range []string{"sara", "held", "merged"} {
		b.take(slices.Concat(aChart(t, patient, old), aChart(t, patient, recent))...)
	}
	b.take(aChart(t, marked, old)...)
	b.answer()
	_, err := b.Hold(t.Context(), "held", "case 7", "olive")
	check(t, err)
	b.take(stamped{Event: &schemas.Alias{Kind: schemas.PatientKind, ID: "held", SameAs: []string{"merged"}, Time: today}})
	if _, err := b.Erase(t.Context(), "merged", schemas.EraseLogs, "olive"); !errors.Is(err, ErrHeld) {
		t.Fatalf("erasing a held patient under another id gave %v", err)
	}
	expire := func(retain Retention) {
		b.expire(retain)
		if results := b.answer(); len(results) > 0 {
			t.Errorf("an expiry gave %v", results)
		}
	}

	expire(Retention{"accesses": "6y"})
	b.mustHold("sara", 4, 2, 2)
	b.mustHold("held", 8, 4, 4) // two ids' logs have each access twice
	begins := time.Date(today.Year()-6, today.Month(), 1, 0, 0, 0, 0, time.UTC)
	if from, heldFrom := b.audit("sara").LogFrom, b.audit("held").LogFrom; !from.Equal(begins) || !heldFrom.Equal(old) {
		t.Errorf("the log begins at %v, and at %v under the hold; want %v and %v", from, heldFrom, begins, old)
	}

	expire(Retention{"records": "72m", "audits": "2192d"}) // accesses keep their cut-off
	b.take(aChart(t, "sara", old)...)
	b.mustHold("sara", 2, 1, 2)
	b.mustHold("held", 8, 4, 4)
	b.mustHold(marked, 0, 0, 0)
	b.mustLackMark()

	_, err = b.Release(t.Context(), "held", "case 7", "olive")
	check(t, err)
	expire(nil)
	b.mustHold("held", 4, 2, 2)
	if from := b.audit("sara").LogFrom; !from.Equal(recent) {
		t.Errorf("the log begins at %v, want %v", from, recent)
	}
}

func TestRetentionNamesABadSetting(t *testing.T) {
	for kind, period := range map[string]string{"acesses": "6y", "accesses": "6", "records": "0d", "audits": "-1y", "identity": "1y"} {
		if _, err := Open(t.Context(), "", Settings{Retain: Retention{erasure.Kind(kind): period}}); err == nil || !strings.Contains(err.Error(), kind) {
			t.Errorf("%s=%s gave %v", kind, period, err)
		}
	}
}
