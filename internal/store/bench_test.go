package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/store"
)

func BenchmarkMemory(b *testing.B) { benchmarkTables(b, new(store.Memory)) }

func BenchmarkPebble(b *testing.B) { benchmarkTables(b, tempPebble(b)) }

// benchmarkTables calls with 10,240 cells of 150 bytes over all shards, which have
// a key each or share one in tens.
func benchmarkTables(b *testing.B, tables store.Tables) {
	version := 0
	for _, perKey := range []int{1, 10} {
		commits, cells, scans := make([]store.Commit, store.Shards), []store.Cell(nil), []store.Scan(nil)
		for s := range commits {
			commits[s].Shard = store.Shard(s)
			for i := range 40 {
				c := store.Cell{Shard: store.Shard(s), Key: fmt.Sprint("patient/", perKey, "/", i/perKey), Field: fmt.Sprint("record/", i)}
				commits[s].Writes = append(commits[s].Writes, store.Write{Key: c.Key, Field: c.Field, Value: strings.Repeat("v", 150)})
				cells, scans = append(cells, c), append(scans, store.Scan{Shard: c.Shard, Key: c.Key})
			}
		}
		scans = slices.Compact(scans)
		write := func() error {
			for s := range commits {
				commits[s].OldHead, commits[s].NewHead = strings.TrimPrefix(fmt.Sprint(version), "0"), fmt.Sprint(version+1)
			}
			version++
			commit(b, tables, commits...)
			return nil
		}
		check(b, write())
		for _, op := range []struct {
			name string
			call func() error
		}{
			{"get", func() error { _, err := tables.Get(b.Context(), cells, nil); return err }},
			{"scan", func() error { _, err := tables.Scan(b.Context(), scans, nil); return err }},
			{"commit", write},
		} {
			b.Run(fmt.Sprint(op.name, "/", perKey, "-a-key"), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					check(b, op.call())
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(cells)), "ns/cell")
			})
		}
	}
}
