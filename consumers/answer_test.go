package consumers

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

func aRecord(n int, provider string) stamped {
	e := &schemas.Record{ID: fmt.Sprint(n), Patient: fmt.Sprint("p", n), Provider: provider, Practitioner: "karen", Fields: []schemas.Field{{Name: "diagnosis"}}}
	return stamped{e, schemas.Stamp{Offset: int64(n)}}
}

// complaints make a provider unreliable, or take that back.
func complaints(provider string, at time.Time, withdrawn bool) (events []stamped) {
	for n := range 5 {
		evidence := schemas.Evidence{ID: fmt.Sprint(n), Time: at, Provider: provider, Withdrawn: withdrawn}
		events = append(events, stamped{Event: &schemas.Report{Evidence: evidence, Severity: schemas.Extreme}})
	}
	return events
}

// unanswered has taken some records of the provider "few", and others of "many".
func unanswered(t failer, few, many int) *bench {
	b := newBench(t)
	var events []stamped
	for n := range few + many {
		events = append(events, aRecord(n, map[bool]string{true: "few", false: "many"}[n < few]))
	}
	for some := range slices.Chunk(events, 10_000) {
		b.take(some...)
	}
	return b
}

func answered(t failer, few, many int) *bench {
	b := unanswered(t, few, many)
	b.answer()
	check(t, b.filer.flush(t.Context(), true))
	return b
}

func TestAFlipReadsOnlyItsAgentsRecords(t *testing.T) {
	b, rows := answered(t, 10, 5000), 0
	b.restart(*DefaultModel())
	b.filer.tables = countingTables{b.filer.tables, &rows}
	b.take(complaints("few", today, false)...)
	if results := b.answer(); len(results) != 11 || rows > 50 {
		t.Errorf("got %d results from %d rows, want 10 revisions and a reputation from a few rows each", len(results), rows)
	}
}

func TestAFlipGoesOnAfterACrash(t *testing.T) {
	const many = 3000
	b := answered(t, 0, many)
	b.take(complaints("many", today, false)...)
	steps := 0
	_, _, _ = b.round(func() error {
		if steps++; steps < 3 {
			return b.filer.flush(t.Context(), true)
		}
		return errDead
	})
	b.restart(*DefaultModel())
	if left := len(b.answer()); left == 0 || left > many-100 {
		t.Errorf("%d of %d revisions came after the crash, want the rest alone", left, many)
	}
	for key, result := range b.newest {
		if r, ok := result.(*schemas.Reliability); ok && r.Verdict != schemas.Unreliable {
			t.Fatalf("%s is still %s", key, r.Verdict)
		}
	}
}

func TestNewRecordsAreAnsweredDuringALargeFlip(t *testing.T) {
	const many = 10_000
	b := answered(t, 0, many)
	b.take(complaints("many", today, false)...)
	revised, whole, err := b.round(func() error {
		b.take(aRecord(many, "few"))
		return nil
	})
	if check(t, err); whole {
		t.Fatal("the round went on although a new record was waiting")
	}
	results := b.answer()
	place := slices.IndexFunc(results, func(r schemas.Result) bool {
		return r.Key() == schemas.JoinKey(fmt.Sprint("p", many), fmt.Sprint(many))
	})
	if place < 0 || len(revised)+place > many/4 {
		t.Errorf("the new record came after %d of %d revisions", len(revised)+place, many)
	}
}

// More records than an owner queues wait in the store, also through a crash.
func TestEveryRecordOfALargeLoadIsAnsweredOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	const many = 110_000
	for _, crash := range []bool{false, true} {
		b := unanswered(t, 0, many)
		if crash {
			b.restart(*DefaultModel())
		}
		if results := b.answer(); len(results) != many || len(b.newest) != many {
			t.Errorf("with crash %v, got %d results for %d records, want %d", crash, len(results), len(b.newest), many)
		}
	}
}

// A dead letter that is resent has the stamp of its first publication.
func TestAResentCommandThatWinsIsAnswered(t *testing.T) {
	b := newBench(t)
	b.take(stamped{&schemas.AuditCommand{ID: "c", Patient: "sara", Time: today, Recorded: today}, schemas.Stamp{Millis: 2, Offset: 2}})
	b.answer()
	resent := &schemas.AuditCommand{ID: "c", Patient: "sara", Time: today, Recorded: today.Add(time.Hour), Indicators: []string{"weight"}}
	b.take(stamped{resent, schemas.Stamp{Millis: 1, Offset: 1}})
	if results := b.answer(); len(results) != 2 {
		t.Errorf("got %d results, want an audit and a recommendation", len(results))
	}
}

// lateInput is a driver whose input goes on while a round waits at its barrier.
type lateInput struct {
	driver
	arrive func()
}

func (d lateInput) barrier(context.Context, bool) error {
	d.arrive()
	return nil
}

func TestARoundLeavesLaterQuestionsToTheNext(t *testing.T) {
	b := newBench(t)
	b.take(aRecord(1, "few"))
	again := aRecord(1, "many")
	again.stamp.Offset++
	b.answerer.driver = lateInput{b.Embedded, func() { b.take(again, aRecord(2, "few")) }}
	results, whole, err := b.round(nil)
	if check(t, err); len(results) > 0 {
		t.Errorf("answered ahead of its barrier: %s", b.text(results[0]))
	}
	if whole {
		t.Error("the round counts as whole, although its record has no result")
	}
	b.answerer.driver = b.Embedded
	if results := b.answer(); len(results) != 2 {
		t.Errorf("the next round gave %d results, want 2", len(results))
	}
}

// BenchmarkFlip flips a provider of 1,000 records in stores of two sizes. The
// two should cost the same.
func BenchmarkFlip(b *testing.B) {
	for _, others := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint("others=", others), func(b *testing.B) {
			h := answered(b, 1000, others)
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

func TestRecordsAreAnsweredBesideASlowAudit(t *testing.T) {
	b := newBench(t)
	release, results := make(chan struct{}), make(chan schemas.Type, 8)
	reading := make(chan struct{}, 1)
	b.reads.tables = stalledScans{b.store, reading, release}
	b.take(stamped{&schemas.AuditCommand{ID: "slow", Time: today, Patient: "sara"}, schemas.Stamp{Millis: 1, Offset: 1}})
	b.delivery = delivery{out: emitter{emit: func(r schemas.Result) error { results <- r.Type(); return nil }}}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	running.Go(func() { _ = b.answerer.run(ctx); close(results) })
	defer running.Wait()
	defer stop()

	<-reading
	b.take(aRecord(2, "few"))
	first := <-results
	close(release)
	if got := []schemas.Type{first, <-results}; !slices.Equal(got, []schemas.Type{schemas.TypeReliability, schemas.TypeAuditResult}) {
		t.Errorf("got %q, want the record and then the audit", got)
	}
}

// stalledScans holds up every scan until it is released.
type stalledScans struct {
	store.Tables
	reading chan<- struct{}
	release <-chan struct{}
}

func (s stalledScans) Scan(ctx context.Context, scans []store.Scan, check store.HeadCheck) ([]store.Page, error) {
	select {
	case s.reading <- struct{}{}:
	default:
	}
	select {
	case <-s.release:
		return s.Tables.Scan(ctx, scans, check)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
