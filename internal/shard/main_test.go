package shard_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s gave %v, want %v", what, got, want)
	}
}

var errOutage = errors.New("the server is down")

// A server is tables in memory that behave as Redis may: they show heads to a
// check, give a key a row at a time and some rows twice, fail, and roll back.
type server struct {
	*store.Memory
	log [store.Shards][]store.Commit

	headsRead, cellsRead int
	fails                func() bool // asked at each Get
}

func newServer() *server {
	return &server{Memory: new(store.Memory), fails: func() bool { return false }}
}

func (s *server) show(ctx context.Context, check store.HeadCheck, which store.Shard) error {
	heads, err := s.Memory.Heads(ctx, []store.Shard{which})
	if err != nil || check == nil {
		return err
	}
	return check(which, heads[0])
}

func (s *server) Heads(ctx context.Context, shards []store.Shard) ([]string, error) {
	s.headsRead += len(shards)
	return s.Memory.Heads(ctx, shards)
}

func (s *server) Get(ctx context.Context, cells []store.Cell, check store.HeadCheck) ([]string, error) {
	if s.fails() {
		return nil, errOutage
	}
	for _, c := range cells {
		if err := s.show(ctx, check, c.Shard); err != nil {
			return nil, err
		}
	}
	s.cellsRead += len(cells)
	return s.Memory.Get(ctx, cells, nil)
}

// Scan goes backwards, and each page repeats the first row of the next.
func (s *server) Scan(ctx context.Context, scans []store.Scan, check store.HeadCheck) ([]store.Page, error) {
	pages, err := s.Memory.Scan(ctx, scans, nil)
	for i, scan := range scans {
		err = errors.Join(err, s.show(ctx, check, scan.Shard))
		rows := slices.DeleteFunc(pages[i].Rows, func(r store.Row) bool { return scan.Cursor != "" && r.Field >= scan.Cursor })
		slices.SortFunc(rows, func(a, b store.Row) int { return slices.Compare([]byte(b.Field), []byte(a.Field)) })
		if pages[i].Rows = rows[:min(len(rows), 2)]; len(rows) > 1 {
			pages[i].Next = rows[0].Field
		}
	}
	return pages, err
}

func (s *server) Commit(ctx context.Context, commits []store.Commit) ([]store.Shard, error) {
	refused, err := s.Memory.Commit(ctx, commits)
	for _, c := range commits {
		if !slices.Contains(refused, c.Shard) {
			s.log[c.Shard] = append(s.log[c.Shard], c)
		}
	}
	return refused, err
}

// rollBack undoes the last commits of one shard.
func (s *server) rollBack(t *testing.T, which store.Shard, commits int) {
	log := s.log[which]
	kept, undone := log[:len(log)-commits], log[len(log)-commits:]
	s.log[which] = kept
	was := map[store.Write]string{}
	for _, c := range undone {
		for _, w := range c.Writes {
			was[store.Write{Key: w.Key, Field: w.Field}] = ""
		}
	}
	for _, c := range kept {
		for _, w := range c.Writes {
			was[store.Write{Key: w.Key, Field: w.Field}] = w.Value
		}
	}
	undo := store.Commit{Shard: which, OldHead: undone[commits-1].NewHead, NewHead: undone[0].OldHead}
	for w, value := range was {
		w.Value = value
		undo.Writes = append(undo.Writes, w)
	}
	_, err := s.Memory.Commit(t.Context(), []store.Commit{undo})
	check(t, err)
}

func begin(t *testing.T, tables store.Tables) *shard.Tx {
	t.Helper()
	tx, err := shard.Begin(t.Context(), tables, shard.All)
	check(t, err)
	return tx
}

// progressOf is what an owner would tell the journal.
func progressOf(tx *shard.Tx) (progress *[store.Shards]shard.Progress) {
	progress = new([store.Shards]shard.Progress)
	for s := range shard.All.Each() {
		progress[s] = tx.Head(s).Progress
	}
	return progress
}

func readerOf(tables store.Tables, tx *shard.Tx) *shard.Reader {
	return shard.NewReader(tables, progressOf(tx), new(shard.HeadCache))
}

func cell(s store.Shard, field string) store.Cell {
	return store.Cell{Shard: s, Key: "k", Field: field}
}
