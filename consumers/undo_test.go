package consumers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A loaded event is part of a load, unless that has no id.
type loaded struct {
	stamped
	load schemas.Load
}

func (b *bench) load(events ...loaded) {
	var batch state.Batch
	for _, e := range events {
		if e.stamp.Load = e.load.Key(); e.stamp.Load != 0 {
			batch.Load(e.load, time.UnixMilli(e.stamp.Millis))
		}
		check(b.t, batch.Add(e.Event, e.stamp))
	}
	check(b.t, b.ingest(b.t.Context(), &batch, true))
}

// undo gives the order whether or not any of the load has come.
func (b *bench) undo(id string, at time.Time) {
	var batch state.Batch
	batch.Undo(schemas.Order{Action: schemas.OrderUndo, Load: id, By: "test"}, at)
	check(b.t, b.replica.commit(b.t.Context(), &batch))
}

// aFurtherEvent has what anEvent leaves out, and an undo must also take back.
func aFurtherEvent(t *rapid.T) schemas.Event {
	id, doctor, at := anID.Draw(t, "id"), aDoctor.Draw(t, "doctor"), aTime.Draw(t, "time")
	var text string
	switch rapid.IntRange(0, 8).Draw(t, "type") {
	case 4, 5:
		return aContext(t, id, aPatient.Draw(t, "patient"), "ICU", at)
	case 6:
		return &schemas.Staff{
			ID: doctor, Time: at, Department: rapid.SampledFrom([]string{"", "ICU"}).Draw(t, "department"), Service: rarely.Draw(t, "service"),
			OwnPatient: rapid.SampledFrom([]string{"", "sara"}).Draw(t, "own chart"), Ended: rapid.SampledFrom([]time.Time{{}, at}).Draw(t, "ended"), Withdrawn: rarely.Draw(t, "withdrawn"),
		}
	case 7:
		return &schemas.Access{Time: at, Doctor: doctor, Patient: aPatient.Draw(t, "patient"), Purpose: rapid.SampledFrom([]string{"", "BTG"}).Draw(t, "purpose")}
	case 8:
		text = fmt.Sprintf(`{"resourceType":"Encounter","id":%q,"subject":{"reference":"Patient/%s"},"period":{"start":%q},
			"participant":[{"individual":{"reference":"Practitioner/%s"}}]}`, id, rapid.SampledFrom(somePatients[:2]).Draw(t, "patient"), at.Format(time.RFC3339), doctor)
	case 0:
		return &schemas.Access{
			Time: today, Doctor: "tony", DoctorName: rapid.SampledFrom([]string{"", "Tony", "Dr Tony"}).Draw(t, "name"), Patient: "sara",
			Indicators: []string{rapid.SampledFrom([]string{"glucose", "Glucose"}).Draw(t, "spelling")}, Withdrawn: rarely.Draw(t, "withdrawn"),
		}
	case 1:
		text = fmt.Sprintf(`{"resourceType":"Practitioner","id":%q,"identifier":[{"value":%q}],"name":[{"text":"Dr %s"}]}`, doctor, aDoctor.Draw(t, "other id"), id)
	case 2:
		text = fmt.Sprintf(`{"resourceType":"Bundle","type":"transaction","entry":[{"request":{"method":"DELETE","url":"Observation/%s"}}]}`, id)
	default:
		text = fmt.Sprintf(`{"resourceType":"AuditEvent","subtype":[{"code":"read"}],"recorded":%q,"agent":[{"requestor":true,"who":{"reference":"Practitioner/%s"}}],
			"entity":[{"what":{"reference":"Observation/%s"}}]}`, at.Format(time.RFC3339), doctor, id)
	}
	resources, _, err := fhir.Decode([]byte(text))
	check(t, err)
	return resources[0]
}

func TestUndoingALoadEqualsNeverLoadingIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		undone := []string{"wrong", "also wrong"}
		aLoad := rapid.SampledFrom([]string{"wrong", "wrong", "also wrong", "right", "also right", ""})
		events := rapid.SliceOfN(rapid.OneOf(rapid.Custom(anEvent), rapid.Custom(anEvent), rapid.Custom(aFurtherEvent)), 30, 70).Draw(t, "events")
		events = append(events, rapid.SliceOfN(rapid.SampledFrom(events), 0, 25).Draw(t, "repeats")...)
		var all []loaded
		var kept []stamped
		for i, e := range events {
			all = append(all, loaded{stamped{e, schemas.Stamp{Millis: today.UnixMilli() + int64(i), Partition: int32(i)}}, schemas.Load{ID: aLoad.Draw(t, "load")}})
			if !slices.Contains(undone, all[i].load.ID) {
				kept = append(kept, all[i].stamped)
			}
		}

		b := newBench(t)
		for left := rapid.Permutation(all).Draw(t, "order"); len(left) > 0; {
			n := rapid.IntRange(1, len(left)).Draw(t, "batch")
			b.load(left[:n]...)
			left = left[n:]
			switch rapid.IntRange(0, 5).Draw(t, "then") {
			case 0:
				b.answer()
			case 1:
				b.restart(*DefaultModel())
			case 2:
				b.undo(rapid.SampledFrom(undone).Draw(t, "undone"), today.Add(time.Hour))
			}
		}
		for _, id := range undone {
			if b.undo(id, today.Add(time.Hour)); rarely.Draw(t, "crash") {
				check(t, b.filer.flush(t.Context(), false))
				b.restart(*DefaultModel())
			}
		}
		b.answer()
		never := onePass(t, kept)
		mustEqual(t, b.fresh(), never.fresh())
		mustEqual(t, b.standingVerdicts(), never.freshVerdicts())
	})
}

// loadOfRecords has one record for each of some patients.
func loadOfRecords(id string, from, to int, at time.Time) (events []loaded) {
	for n := from; n < to; n++ {
		e := aRecord(n, "clinic")
		e.stamp.Millis = at.UnixMilli()
		events = append(events, loaded{e, schemas.Load{ID: id}})
	}
	return events
}

func TestAnUndoReadsOnlyWhatItsLoadTouched(t *testing.T) {
	const wrong, right = 10, 20_000 // the second has several pages in each shard
	b, rows := newBench(t), 0
	b.load(loadOfRecords("wrong", 0, wrong, time.Now())...)
	b.load(loadOfRecords("right", wrong, wrong+right, time.Now())...)
	b.answer()
	check(t, b.filer.flush(t.Context(), true))
	b.restart(*DefaultModel())
	b.filer.tables = countingTables{b.filer.tables, &rows}

	check(t, b.Undo(t.Context(), "wrong", "test"))
	if results := b.answer(); len(results) != wrong || rows > 10*wrong {
		t.Errorf("got %d results from %d rows, want %d withdrawals from a few rows each", len(results), rows, wrong)
	}
	check(t, b.Undo(t.Context(), "right", "test"))
	if results, left := b.answer(), totalsOf(t, b.Embedded).Records; len(results) != right || left != 0 {
		t.Errorf("got %d results and have %d records left, want %d and none", len(results), left, right)
	}
}

func TestAnOldLoadCannotBeUndoneAndLeavesNoLists(t *testing.T) {
	b := newBench(t)
	b.load(loadOfRecords("old", 0, 100, time.Now().Add(-schemas.UndoWindow-time.Hour))...)
	lists := func() (keys int) {
		check(t, b.filer.flush(t.Context(), true))
		tables := b.store.redis.nodes[0].tablesOf(b.store.generation)
		check(t, tables.Keys(t.Context(), "u", func(some []store.Scan) error { keys += len(some); return nil }))
		return keys
	}
	before := lists()
	if err := b.Undo(t.Context(), "old", "test"); !errors.Is(err, ErrUnknownLoad) {
		t.Errorf("undoing it gives %v", err)
	}
	check(t, b.expireLoads(t.Context()))
	if after, records := lists(), totalsOf(t, b.Embedded).Records; before == 0 || after != 0 || records != 100 || len(b.view().Loads()) != 0 {
		t.Errorf("%d of %d lists are left, %d records and the loads %v", after, before, records, b.view().Loads())
	}
}

func TestAnUndoFinishesAlthoughItsLoadExpires(t *testing.T) {
	b := newBench(t)
	var events []loaded
	for n := range 200 { // of one patient, so that their shard lists them on several pages
		record := &schemas.Record{ID: fmt.Sprint(n), Patient: "sara", Practitioner: "tony", Fields: []schemas.Field{{Name: "pulse"}}}
		stamp := schemas.Stamp{Millis: time.Now().Add(-schemas.UndoWindow - time.Hour).UnixMilli(), Offset: int64(n)}
		events = append(events, loaded{stamped{record, stamp}, schemas.Load{ID: "wrong"}})
	}
	b.load(events...)
	b.undo("wrong", time.Now().Add(-2*time.Hour)) // and then nothing ran for two hours

	check(t, b.expireLoads(t.Context()))
	if left := totalsOf(t, b.Embedded).Records; left != 0 {
		t.Errorf("%d records are left", left)
	}
	if check(t, b.expireLoads(t.Context())); len(b.view().Loads()) != 0 {
		t.Error("the load does not expire once it is undone")
	}
}

func TestALoadDoesNotExpireAheadOfAnOrderThatCameInTime(t *testing.T) {
	b := newBench(t)
	b.load(loadOfRecords("wrong", 0, 3, time.Now().Add(-schemas.UndoWindow-time.Hour))...)
	check(t, b.replica.expireLoads(t.Context(), func(context.Context) error {
		b.undo("wrong", time.Now().Add(-2*time.Hour)) // it has waited on its topic while no worker ran
		return nil
	}))
	if left := totalsOf(t, b.Embedded).Records; left != 0 {
		t.Errorf("%d records are left", left)
	}
}

func TestUndoingACorrectedCommandRevisesItsAudit(t *testing.T) {
	b := newBench(t)
	inLoad := func(id string, offset int64, e schemas.Event) loaded {
		return loaded{stamped{e, schemas.Stamp{Millis: today.UnixMilli(), Offset: offset}}, schemas.Load{ID: id}}
	}
	command := func(indicator string) schemas.Event {
		return &schemas.AuditCommand{ID: "c", Patient: "sara", Time: today, Indicators: []string{indicator}}
	}
	b.load(inLoad("right", 1, &schemas.Access{Time: today.Add(-time.Hour), Doctor: "tony", Patient: "sara", Indicators: []string{"glucose"}}),
		inLoad("right", 2, command("glucose")))
	want := b.answer()[0]
	b.load(inLoad("a repeat", 3, command("glucose")), inLoad("wrong", 4, command("weight")))
	b.answer()

	b.undo("a repeat", today)
	if results := b.answer(); len(results) > 0 {
		t.Errorf("undoing a version that had lost gave %s", b.text(results[0]))
	}
	b.undo("wrong", today)
	if b.answer(); b.text(b.newest[keyOf(want)]) != b.text(want) {
		t.Errorf("the newest audit is\n%s\nwant\n%s", b.text(b.newest[keyOf(want)]), b.text(want))
	}
}

func TestAnAccessOfAsManyLoadsAsAreRememberedCanBeUndone(t *testing.T) {
	b, access := newBench(t), &schemas.Access{Time: today, Doctor: "tony", Patient: "sara", Indicators: []string{"glucose"}}
	var events []loaded
	for n := range 2 * versions.MaxLoads { // each load has it twice
		stamp := schemas.Stamp{Millis: today.UnixMilli(), Offset: int64(n)}
		events = append(events, loaded{stamped{access, stamp}, schemas.Load{ID: fmt.Sprint(n / 2)}})
	}
	b.load(events...)
	for n := range versions.MaxLoads {
		b.undo(fmt.Sprint(n), today)
	}
	if left := totalsOf(t, b.Embedded).Accesses; left != 0 {
		t.Errorf("%d accesses are left", left)
	}
}

func TestUndoingALongLogRevisesItsAudit(t *testing.T) {
	const reads = 5000 // several pages of a log
	b := newBench(t)
	stamp := func(n int) schemas.Stamp { return schemas.Stamp{Millis: today.UnixMilli(), Offset: int64(n)} }
	var events []loaded
	for n := range reads {
		read := &schemas.Access{Time: today.Add(-time.Duration(n) * time.Hour), Doctor: "tony", Patient: "sara", Indicators: []string{"glucose"}}
		events = append(events, loaded{stamped{read, stamp(n)}, schemas.Load{ID: "wrong"}})
	}
	b.load(events...)
	b.take(stamped{&schemas.AuditCommand{ID: "c", Patient: "sara", Time: today}, stamp(reads)})
	audit := b.answer()[0]
	b.undo("wrong", today)
	b.answer()
	before, after := len(audit.(*schemas.AuditResult).Accesses), len(b.newest[keyOf(audit)].(*schemas.AuditResult).Accesses)
	if before != reads || after != 0 {
		t.Errorf("the audit shows %d reads before the undo and %d after it, want %d and none", before, after, reads)
	}
}

func TestUndoingCommandsTakesThemOutOfOthersRecommendations(t *testing.T) {
	text, err := os.ReadFile("../testdata/cases/audit.jsonl")
	check(t, err)
	b, never := newBench(t), newBench(t)
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		e := stamped{parse(t, line), schemas.Stamp{Millis: today.UnixMilli(), Offset: int64(i)}}
		if command, ok := e.Event.(*schemas.AuditCommand); ok && command.Patient != "alice" {
			b.load(loaded{e, schemas.Load{ID: "wrong"}})
		} else {
			b.take(e)
			never.take(e)
		}
	}
	before, want := b.text(b.recommend("alice")), never.text(never.recommend("alice"))
	b.undo("wrong", today)
	if after := b.text(b.recommend("alice")); before == want || after != want {
		t.Errorf("before the undo and after it, the recommendation is\n%s\n%s\nwant it to change to\n%s", before, after, want)
	}
}
