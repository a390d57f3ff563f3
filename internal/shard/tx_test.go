package shard_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

func wantRows(t *testing.T, source shard.Source, want string, keys ...store.Scan) {
	t.Helper()
	rows, err := source.Rows(t.Context(), keys)
	if check(t, err); fmt.Sprint(rows) != want {
		t.Errorf("the rows are %v, want %s", rows, want)
	}
}

func wantValues(t *testing.T, source shard.Source, cells []store.Cell, want ...string) {
	t.Helper()
	values, err := source.Get(t.Context(), cells)
	if check(t, err); !slices.Equal(values, want) {
		t.Errorf("the values are %q, want %q", values, want)
	}
}

func TestWritesShowToTheOwnerAtOnceAndToOthersOnCommit(t *testing.T) {
	tables := newServer()
	tx := begin(t, tables)
	cells := []store.Cell{cell(1, "a"), cell(1, "b"), cell(1, "c"), cell(1, "d"), cell(2, "a")}
	keys := []store.Scan{{Shard: 2, Key: "k"}, {Shard: 1, Key: "k"}, {Shard: 1, Key: "none"}}
	for _, c := range cells[1:4] {
		tx.Set(c, "old")
	}
	check(t, tx.Commit(t.Context(), 1))

	tx.Set(cells[0], "first")
	tx.Set(cells[0], "added")
	tx.Set(cells[1], "")
	tx.Set(cells[2], "new")
	tx.Set(cells[4], "other")
	after := func(source shard.Source) {
		wantValues(t, source, cells, "added", "", "new", "old", "other")
		wantRows(t, source, "[[{a other}] [{a added} {c new} {d old}] []]", keys...)
	}
	after(tx)
	wantValues(t, readerOf(tables, tx), cells, "", "old", "old", "old", "")
	wantRows(t, readerOf(tables, tx), "[[] [{b old} {c old} {d old}] []]", keys...)
	if !tx.Dirty() || tx.Bytes() == 0 {
		t.Error("uncommitted writes do not show in Dirty and Bytes")
	}

	check(t, tx.Commit(t.Context(), 2))
	after(tx)
	after(readerOf(tables, tx))
	after(begin(t, tables))
	check(t, tx.Commit(t.Context(), 3))
	if tx.Dirty() || tx.Bytes() != 0 || tx.Head(1).Version != 2 || tx.Head(3).Version != 0 {
		t.Error("a commit left writes behind, or touched a shard that had none")
	}
}

func TestAHeadKeepsAllItsNumbers(t *testing.T) {
	tables := newServer()
	tx := begin(t, tables)
	h := tx.Change(255)
	h.Filed, h.Folded = store.Position{Seq: 1, Token: 1<<64 - 1}, 2
	h.InboxRows, h.InboxBytes, h.NextTaskList = 3, 4, 5
	h.Totals = shard.Totals{Records: 6, Verdicts: [4]int64{7, 8, 9, 10}, Superseded: 11,
		Patients: 12, Accesses: 13, ReadsWithoutPatient: 14, LogFrom: 15, LogTo: 16}
	tx.Count(255, shard.Reads, shard.Counter{Name: "a"}, 1)
	tx.Change(0).Totals = shard.Totals{Records: 100, Verdicts: [4]int64{3: 100}, Accesses: 100, LogFrom: 20, LogTo: 30}
	check(t, tx.Commit(t.Context(), 17))
	if got := begin(t, tables).Head(255); got != tx.Head(255) || got.Version != 17 || got.NextTaskList != 5 {
		t.Errorf("the head came back as %+v, want %+v", got, tx.Head(255))
	}

	got, err := readerOf(tables, tx).Totals(t.Context())
	want := shard.Totals{Records: 106, Verdicts: [4]int64{7, 8, 9, 110}, Superseded: 11,
		Patients: 12, Accesses: 113, ReadsWithoutPatient: 14, LogFrom: 15, LogTo: 30}
	if check(t, err); got != want {
		t.Errorf("the totals are %+v, want %+v", got, want)
	}
}

func TestADamagedHeadIsAnError(t *testing.T) {
	tables := newServer()
	_, err := tables.Commit(t.Context(), []store.Commit{{Shard: 1, NewHead: "\x02short"}})
	check(t, err)
	if _, err := shard.Begin(t.Context(), tables, shard.All); err == nil {
		t.Error("an owner took a head that was cut short")
	}
}

func TestAnOwnerNoticesThatItsShardHasChanged(t *testing.T) {
	c := cell(1, "f")
	for name, disturb := range map[string]func(*server){
		"a rollback": func(tables *server) { tables.rollBack(t, 1, 1) },
		"another owner with the same write": func(tables *server) {
			other := begin(t, tables)
			other.Set(c, "third")
			check(t, other.Commit(t.Context(), 3))
		},
	} {
		tables := newServer()
		tx := begin(t, tables)
		for i, value := range []string{"first", "second"} {
			tx.Set(c, value)
			check(t, tx.Commit(t.Context(), int64(i+1)))
		}
		check(t, tx.Verify(t.Context()))
		disturb(tables)
		_, err := tx.Get(t.Context(), []store.Cell{c})
		wantError(t, "Get after "+name, err, shard.ErrConflict)
		_, err = tx.Rows(t.Context(), []store.Scan{{Shard: 1, Key: "k"}})
		wantError(t, "Rows after "+name, err, shard.ErrConflict)
		wantError(t, "Verify after "+name, tx.Verify(t.Context()), shard.ErrConflict)
		tx.Set(c, "third")
		wantError(t, "Commit after "+name, tx.Commit(t.Context(), 3), shard.ErrConflict)
	}
}

func TestAReaderRefusesAShardThatIsBehind(t *testing.T) {
	tables := newServer()
	tx := begin(t, tables)
	tx.Set(cell(1, "f"), "v")
	tx.Change(1).Filed.Seq, tx.Change(1).Folded = 5, 4
	check(t, tx.Commit(t.Context(), 6))
	for _, c := range []struct {
		version       int64
		filed, folded uint64
		want          error
	}{{6, 5, 4, nil}, {1, 1, 1, nil}, {7, 5, 4, shard.ErrBehind}, {6, 6, 4, shard.ErrBehind}, {6, 5, 5, shard.ErrBehind}} {
		atLeast := [store.Shards]shard.Progress{1: {Version: c.version, Filed: store.Position{Seq: c.filed}, Folded: c.folded}}
		r := shard.NewReader(tables, &atLeast, new(shard.HeadCache))
		_, getErr := r.Get(t.Context(), []store.Cell{cell(1, "f")})
		_, rowsErr := r.Rows(t.Context(), []store.Scan{{Shard: 1, Key: "k"}})
		_, totalsErr := r.Totals(t.Context())
		for _, err := range []error{getErr, rowsErr, totalsErr} {
			wantError(t, fmt.Sprint("a read at ", atLeast[1]), err, c.want)
		}
		wantValues(t, r, []store.Cell{cell(2, "f")}, "") // other shards are not held up
	}

	r := readerOf(tables, tx)
	tables.rollBack(t, 1, 1)
	_, err := r.Get(t.Context(), []store.Cell{cell(1, "f")})
	wantError(t, "a read of a shard that is empty again", err, shard.ErrBehind)
}

func TestReadersFetchOnlyTheHeadsThatHaveChanged(t *testing.T) {
	tables, cache := newServer(), new(shard.HeadCache)
	tx := begin(t, tables)
	var records int64
	for round, changed := range [][]store.Shard{{1, 2, 3}, {}, {2}} {
		for _, s := range changed {
			tx.Change(s).Records++
			records++
		}
		check(t, tx.Commit(t.Context(), int64(round+1)))
		tables.headsRead = 0
		totals, err := shard.NewReader(tables, progressOf(tx), cache).Totals(t.Context())
		if check(t, err); totals.Records != records || tables.headsRead != len(changed) {
			t.Errorf("round %d: %d records from %d heads, want %d from %d", round, totals.Records, tables.headsRead, records, len(changed))
		}
	}
}
