package consumers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// chartsOf yields ten records and twenty accesses for each of some patients.
func chartsOf(prefix string, patients int) func(func(schemas.Event, struct{}) bool) {
	return func(yield func(schemas.Event, struct{}) bool) {
		for n := range patients {
			patient := fmt.Sprint(prefix, n)
			for i := range 30 {
				at, doctor := today.Add(-time.Duration(n%500*24+i)*time.Hour), fmt.Sprint("doctor", (n+i/10)%200)
				var e schemas.Event = &schemas.Access{Time: at, Doctor: doctor, Patient: patient, Indicators: []string{fmt.Sprint("test", i%7)}}
				if i < 10 {
					e = &schemas.Record{ID: fmt.Sprint(i), Patient: patient, Time: at, Practitioner: doctor, Fields: []schemas.Field{{Name: "diagnosis"}}}
				}
				if !yield(e, struct{}{}) {
					return
				}
			}
		}
	}
}

// BenchmarkCorrections times each order until its results are out, in a folder and in one ten times as large.
func BenchmarkCorrections(b *testing.B) {
	for _, patients := range []int{5_000, 50_000} {
		ctx, next := b.Context(), 0
		pipeline, err := consumers.Open(ctx, b.TempDir(), consumers.Settings{Now: today})
		check(b, err)
		check(b, consumers.IngestFrom(ctx, pipeline, schemas.Load{}, chartsOf("p", patients), func(*struct{}) {}))
		step(b, pipeline, nil)
		view, err := pipeline.View(ctx)
		check(b, err)
		run := func(name string, once func(b *testing.B)) {
			b.Run(fmt.Sprintf("%s/patients=%d", name, patients), func(b *testing.B) {
				for b.Loop() {
					next++
					once(b)
				}
			})
		}
		// admit loads n new patients, off the clock. Their ids are the load's, followed by 0, 1 and so on.
		admit := func(b *testing.B, n int) (id string) {
			b.StopTimer()
			defer b.StartTimer()
			load := schemas.NewLoad("new patients", "")
			check(b, consumers.IngestFrom(ctx, pipeline, load, chartsOf(load.ID, n), func(*struct{}) {}))
			step(b, pipeline, nil)
			return load.ID
		}
		run("merge", func(b *testing.B) {
			load := admit(b, 2)
			survivor := load + "0"
			step(b, pipeline, []schemas.Event{&schemas.Alias{Kind: schemas.PatientKind, ID: survivor, SameAs: []string{load + "1"}, Time: today}})
			if records, _, err := view.Records(ctx, survivor, "", 100); err != nil || len(records) != 20 {
				b.Fatalf("got %d records, with error %v", len(records), err)
			}
		})
		run("undo", func(b *testing.B) {
			check(b, pipeline.Undo(ctx, admit(b, 10), "olive"))
			if withdrawals := step(b, pipeline, nil); len(withdrawals) != 100 {
				b.Fatalf("got %d results", len(withdrawals))
			}
		})
		run("erase", func(b *testing.B) {
			had, err := pipeline.Erase(ctx, admit(b, 1)+"0", schemas.EraseLogs, "olive")
			if notices := step(b, pipeline, nil); err != nil || had.Records == 0 || len(notices) != len(had.IDs) {
				b.Fatalf("erased %+v with %d results, and error %v", had, len(notices), err)
			}
		})
		run("sweep", func(b *testing.B) {
			_, err := pipeline.Erase(ctx, fmt.Sprint("nobody", next), schemas.EraseLogs, "olive")
			check(b, err)
			check(b, view.AwaitSwept(ctx))
		})
		check(b, pipeline.Close())
	}
}
