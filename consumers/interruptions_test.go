package consumers

import (
	"context"
	"errors"
	"testing"

	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

func tonysRecord() stamped {
	record := &schemas.Record{ID: "mole", Patient: "sara", Practitioner: "tony", Fields: []schemas.Field{{Name: "diagnosis"}}}
	return stamped{record, schemas.Stamp{Millis: 1, Offset: 1}}
}

func (b *bench) commit() { check(b.t, b.filer.flush(b.t.Context(), true)) }

func TestAVerdictIsDeclaredThoughTheFirstTryIsCancelled(t *testing.T) {
	b := newBench(t)
	b.take(tonysRecord())
	b.replica.lend(func(side *patients.Assessor) { side.Agents.Source(side.Agents.Number(schemas.Practitioner, "tony")) })
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.filer.declare(cancelled); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled call gave %v", err)
	}
	b.answer()
	b.commit()

	b.start(*DefaultModel())
	b.take(stamped{Event: &schemas.Report{Evidence: schemas.Evidence{ID: "case", Time: today, Practitioner: "tony"}, Severity: schemas.Extreme}})
	b.answer()
	if got := b.newest["reliability sara/mole"].(*schemas.Reliability).Verdict; got != schemas.Unreliable {
		t.Errorf("after an extreme report on its author the record is %s", got)
	}
}

func TestARoundThatIsCutShortLeavesItsResultsToTheNext(t *testing.T) {
	b := newBench(t)
	b.take(stamped{&schemas.AuditCommand{ID: "own", Time: today, Patient: "sara"}, schemas.Stamp{Millis: 1, Offset: 1}})
	b.answerAndDie()
	if results := b.answer(); len(results) != 2 {
		t.Errorf("the next round gave %d results, want the audit and its recommendation", len(results))
	}
}

// The word of an owner that was paused can come after its commit was rolled back, and
// after the next owner has started.
func TestAnOwnerOvertakesALateWordOnItsShard(t *testing.T) {
	b := newBench(t)
	b.take(tonysRecord())
	b.commit()
	var late state.Batch
	report := shard.Report{Progress: map[store.Shard]shard.Progress{}}
	for s, progress := range b.replica.state.Backlog.Progress() {
		progress.Version += 100
		report.Progress[store.Shard(s)] = progress
	}
	late.Report(report)
	check(t, b.replica.commit(t.Context(), &late))
	b.commit()
	if records := b.records("sara"); len(records) != 1 {
		t.Errorf("the patient has %d records, want 1", len(records))
	}
}

// watchedTables tells of each read.
type watchedTables struct {
	store.Tables
	reading func()
}

func (w watchedTables) Get(ctx context.Context, cells []store.Cell, check store.HeadCheck) ([]string, error) {
	w.reading()
	return w.Tables.Get(ctx, cells, check)
}

func TestAnAuditIsWholeThoughTheOwnerIsDroppedMeanwhile(t *testing.T) {
	b := newBench(t)
	var interrupt bool
	b.filer.tables = watchedTables{b.store, func() {
		if interrupt {
			interrupt = false
			b.filer.dropOwner()
		}
	}}
	var batch state.Batch
	check(t, batch.Add(&schemas.Access{Time: today, Doctor: "tony", Patient: "sara", Indicators: []string{"pulse"}}, schemas.Stamp{}))
	check(t, b.ingest(t.Context(), &batch, false))
	check(t, b.filer.flush(t.Context(), false))
	interrupt = true
	if accesses := b.audit("sara").Accesses; len(accesses) != 1 {
		t.Errorf("the audit shows %d accesses, want 1", len(accesses))
	}
}

// A replica that takes over may lack the last commit, and yet take the owner's word on it.
func TestOneServerThatLosesItsLastCommitNeedsNoRebuild(t *testing.T) {
	b := newBench(t)
	check(t, b.store.Claim(t.Context()))
	s := &session{register: ledger.Erasures(ledger.Memory()),
		namespace: "sim", settings: b.settings, log: b.settings.Log, metrics: b.metrics, outages: &outages{log: b.settings.Log, metrics: b.metrics},
		store: b.store, broker: &simBroker{process: b.store.process}, keepBytes: keepBytesFor(b.store),
	}
	check(t, s.start(t.Context()))
	s.filer.owned = func() shard.Set { return shard.All }
	var batch state.Batch
	record := tonysRecord()
	check(t, batch.Add(record.Event, record.stamp))
	check(t, s.replica.commit(t.Context(), &batch))
	check(t, s.filer.with(t.Context(), func(o *patients.Owner) error { return o.Commit(t.Context()) }))
	b.store.redis.rollBack(0, 1)
	check(t, s.filer.flush(t.Context(), true))

	check(t, s.filer.with(t.Context(), func(o *patients.Owner) error { return o.Verify(t.Context()) }))
	check(t, s.filer.flush(t.Context(), true))
	totals, err := s.reads.census(t.Context())
	if check(t, err); totals.Records != 1 {
		t.Errorf("the store has %d records, want 1", totals.Records)
	}
}
