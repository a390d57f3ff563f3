//go:build unix

package consumers_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// BenchmarkBackup gives each patient a record and five accesses.
func BenchmarkBackup(b *testing.B) {
	for _, patients := range []int{50_000, 500_000} {
		dir, path := b.TempDir(), filepath.Join(b.TempDir(), "export")
		pipeline, err := consumers.Open(b.Context(), dir, consumers.Settings{Now: today})
		check(b, err)
		check(b, pipeline.Ingest(b.Context(), func(yield func(schemas.Event) bool) {
			for n := range patients {
				patient := fmt.Sprint("p", n)
				yield(&schemas.Record{ID: "r", Patient: patient, Practitioner: "tony", Fields: []schemas.Field{{Name: fmt.Sprint("field ", n*7919)}}})
				for i := range 5 {
					yield(&schemas.Access{Time: today.Add(-time.Duration(n*5+i) * time.Second), Doctor: fmt.Sprint("d", n%500), Patient: patient})
				}
			}
		}))
		file, err := os.Create(path)
		check(b, err)
		measure := func(name string, do func() error) {
			b.Run(fmt.Sprint(name, "/", patients), func(b *testing.B) {
				peak, began := watchHeap(b), processorTime(b)
				for b.Loop() {
					check(b, do())
				}
				b.ReportMetric(float64((processorTime(b)-began).Microseconds())/float64(b.N*patients), "CPU-µs/patient")
				b.ReportMetric(peak(), "MiB-more-heap")
			})
		}
		measure("export", func() error {
			_, err := file.Seek(0, io.SeekStart)
			if err = cmp.Or(err, file.Truncate(0)); err == nil {
				_, err = pipeline.Export(b.Context(), file)
			}
			return err
		})
		measure("import", func() error { _, err := consumers.Import(b.Context(), b.TempDir(), file); return err })
		measure("trim", func() error { _, err := pipeline.Trim(b.Context()); return err })
		check(b, errors.Join(file.Close(), pipeline.Close()))
	}
}

func processorTime(b *testing.B) time.Duration {
	var used syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// watchHeap returns a function that tells by how many MiB the live heap has grown at most.
func watchHeap(b *testing.B) (peak func() float64) {
	live := func() int64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	runtime.GC()
	before := live()
	var most atomic.Int64
	go func() {
		for ; b.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			most.Store(max(most.Load(), live()-before))
		}
	}()
	return func() float64 { return float64(most.Load()) / (1 << 20) }
}
