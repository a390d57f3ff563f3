package store_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/store/storetest"
)

var someCell = store.Cell{Shard: 1, Key: "k", Field: "f"}

// fillShard makes the first commit to someCell's shard.
func fillShard(t *testing.T, tables store.Tables, value string) {
	t.Helper()
	commit(t, tables, store.Commit{Shard: 1, NewHead: value, Writes: []store.Write{{Key: "k", Field: "f", Value: value}}})
}

func commit(t testing.TB, tables store.Tables, commits ...store.Commit) {
	t.Helper()
	if refused, err := tables.Commit(t.Context(), commits); err != nil || len(refused) > 0 {
		t.Fatalf("the commit gave error %v and refused shards %v", err, refused)
	}
}

func wantCell(t *testing.T, tables store.Tables, want string) {
	t.Helper()
	values, err := tables.Get(t.Context(), []store.Cell{someCell}, nil)
	if check(t, err); values[0] != want {
		t.Fatalf("the cell has %q, want %q", values[0], want)
	}
}

func wantTableKeys(t *testing.T, server *miniredis.Miniredis, want int) {
	t.Helper()
	keys := slices.DeleteFunc(server.Keys(), func(key string) bool { return !strings.HasPrefix(key, "test:t:") })
	if len(keys) != want {
		t.Fatalf("the tables have the keys %q, want %d", keys, want)
	}
}

// loseJournal is a flush of the journal's node in a cluster.
func loseJournal(server *miniredis.Miniredis) {
	for _, key := range server.Keys() {
		if strings.Contains(key, "{journal}") {
			server.Del(key)
		}
	}
}

func TestAResetEmptiesTheTablesEvenIfTheClockStands(t *testing.T) {
	server := miniredis.RunT(t)
	server.SetTime(time.Now())
	s := claimed(t, server)
	storetest.Generations(t, s)
	wantTableKeys(t, server, 2)

	fillShard(t, s, "old")
	check(t, s.Reset(t.Context(), store.Position{}))
	wantCell(t, claimed(t, server), "")
}

func TestAWorkerOfAnOlderGenerationChangesNothing(t *testing.T) {
	server, start := miniredis.RunT(t), time.Now()
	server.SetTime(start)
	slow := claimed(t, server)
	fillShard(t, slow, "old")
	loseJournal(server)
	server.SetTime(start.Add(time.Second))
	fresh := claimed(t, server)
	wantCell(t, fresh, "")
	fillShard(t, fresh, "new")
	at, err := fresh.Append(t.Context(), store.Position{}, []byte("rebuilt"))
	check(t, err)

	_, appendErr := slow.Append(t.Context(), store.Position{}, nil)
	_, _, readErr := slow.Read(t.Context(), store.Position{})
	_, loadErr := slow.Load(t.Context(), nil)
	for i, err := range []error{appendErr, readErr, loadErr, slow.Trim(t.Context()), slow.SetNote(t.Context(), "slow", nil), slow.Sweep(t.Context())} {
		if !errors.Is(err, store.ErrDiverged) {
			t.Errorf("step %d gave %v, want ErrDiverged", i, err)
		}
	}
	check(t, errors.Join(slow.Reset(t.Context(), store.Position{}), slow.Reset(t.Context(), at)))
	if entries, _, err := fresh.Read(t.Context(), store.Position{}); err != nil || len(entries) != 1 {
		t.Errorf("the rebuilt journal has %v and gave %v", entries, err)
	}
	wantCell(t, fresh, "new")
	check(t, slow.Claim(t.Context()))
	wantCell(t, slow, "new")
}

func TestSweepDeletesOlderGenerationsAndThenRests(t *testing.T) {
	server, start := miniredis.RunT(t), time.Now()
	var generations []*store.Redis
	for _, age := range []time.Duration{time.Hour, -time.Hour, 0} { // the second is from a clock that was ahead
		loseJournal(server)
		server.SetTime(start.Add(-age))
		generations = append(generations, claimed(t, server))
		fillShard(t, generations[len(generations)-1], age.String())
	}
	old, later, ours := generations[0], generations[1], generations[2]
	check(t, errors.Join(server.Set("test:t:1:not ours", "x"), server.Set("other:t:1:{0}k", "x")))
	check(t, ours.Sweep(t.Context()))
	wantCell(t, old, "")
	wantCell(t, later, "-1h0m0s")
	wantCell(t, ours, "0s")
	if !server.Del("test:t:1:not ours") || !server.Del("other:t:1:{0}k") {
		t.Error("the sweep deleted another program's key")
	}
	wantTableKeys(t, server, 4)

	joiner, before := claimed(t, server), server.CommandCount()
	if check(t, joiner.Sweep(t.Context())); server.CommandCount() != before+1 {
		t.Errorf("a sweep with nothing to do sent %d commands", server.CommandCount()-before)
	}

	fillShard(t, old, "written after the sweep")
	check(t, errors.Join(old.Claim(t.Context()), ours.Sweep(t.Context())))
	wantTableKeys(t, server, 4)
}

func TestAReaderLearnsTheGenerationAsItLoads(t *testing.T) {
	server := miniredis.RunT(t)
	server.HSet("test:{journal}:head", "format", "1")
	reader := openRedis(t, server, "")
	if _, err := reader.Heads(t.Context(), []store.Shard{1}); err == nil {
		t.Error("a reader that has not loaded was shown tables")
	}
	_, err := reader.Load(t.Context(), nil)
	check(t, err)
	wantCell(t, reader, "")

	fillShard(t, claimed(t, server), "first")
	if _, _, err := reader.Read(t.Context(), store.Position{}); !errors.Is(err, store.ErrDiverged) {
		t.Errorf("once the store has a generation: got %v, want ErrDiverged", err)
	}
	_, err = reader.Load(t.Context(), nil)
	check(t, err)
	wantCell(t, reader, "first")
	if _, err := reader.Commit(t.Context(), []store.Commit{{Shard: 2, NewHead: "h"}}); err == nil {
		t.Error("a reader could commit")
	}
}
