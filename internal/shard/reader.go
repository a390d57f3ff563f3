package shard

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A Source is where rows are read from: a [Reader] or a [Tx].
type Source interface {
	// Get returns the value of each cell, which is empty if there is none.
	Get(ctx context.Context, cells []store.Cell) ([]string, error)
	// Rows returns all rows of each key, by field.
	Rows(ctx context.Context, keys []store.Scan) ([][]store.Row, error)
}

// A Reader reads what the owners have committed. It fails with [ErrBehind] rather
// than show a shard that is short of some progress. It is safe for concurrent use.
type Reader struct {
	tables  store.Tables
	atLeast [store.Shards]Progress
	heads   *HeadCache
}

// A HeadCache spares the readers of one journal the heads that have not changed.
// The zero value is empty.
type HeadCache struct {
	mu    sync.Mutex
	heads [store.Shards]Head
	// known has the journal's version of each shard when its head was read. The head
	// may be further, by a commit that a rollback then undoes.
	known [store.Shards]int64
}

// NewReader reads shards that have made at least some progress.
func NewReader(tables store.Tables, atLeast *[store.Shards]Progress, heads *HeadCache) *Reader {
	return &Reader{tables, *atLeast, heads}
}

func (r *Reader) check(s store.Shard, head string) error {
	if !ReadProgress(pack.NewReader(head)).Reached(r.atLeast[s]) {
		return fmt.Errorf("%w: shard %d", ErrBehind, s)
	}
	return nil
}

// Get implements [Source].
func (r *Reader) Get(ctx context.Context, cells []store.Cell) ([]string, error) {
	if len(cells) == 0 {
		return nil, nil
	}
	return r.tables.Get(ctx, cells, r.check)
}

// Rows implements [Source].
func (r *Reader) Rows(ctx context.Context, keys []store.Scan) ([][]store.Row, error) {
	return scanAll(ctx, r.tables, keys, r.check)
}

// Keys visits every key with a prefix, at the cost of a pass over the store.
func (r *Reader) Keys(ctx context.Context, prefix string, visit func([]store.Scan) error) error {
	return r.tables.Keys(ctx, prefix, visit)
}

// Heads returns every shard's head.
func (r *Reader) Heads(ctx context.Context) (*[store.Shards]Head, error) {
	return r.readHeads(ctx, false)
}

func (r *Reader) readHeads(ctx context.Context, afresh bool) (*[store.Shards]Head, error) {
	r.heads.mu.Lock()
	heads, known := r.heads.heads, r.heads.known
	r.heads.mu.Unlock()

	var stale []store.Shard
	for s := range All.Each() {
		if afresh || known[s] < r.atLeast[s].Version || !heads[s].Reached(r.atLeast[s]) {
			stale, known[s] = append(stale, s), max(known[s], r.atLeast[s].Version)
		}
	}
	if stale == nil {
		return &heads, nil
	}
	packed, err := r.tables.Heads(ctx, stale)
	if err != nil {
		return nil, err
	}
	for i, s := range stale {
		if err := r.check(s, packed[i]); err != nil {
			return nil, err
		}
		if heads[s], err = unpackHead(packed[i]); err != nil {
			return nil, err
		}
	}
	r.heads.mu.Lock()
	defer r.heads.mu.Unlock()
	r.heads.heads, r.heads.known = heads, known
	return &heads, nil
}

// Totals sums the totals of all shards.
func (r *Reader) Totals(ctx context.Context) (sum Totals, err error) {
	heads, err := r.Heads(ctx)
	if err != nil {
		return sum, err
	}
	for i := range heads {
		sum.Add(heads[i].Totals)
	}
	return sum, nil
}

// scanAll reads keys to their ends, with one round trip for each page of the longest.
func scanAll(ctx context.Context, tables store.Tables, keys []store.Scan, check store.HeadCheck) ([][]store.Row, error) {
	rows, scans, places := make([][]store.Row, len(keys)), slices.Clone(keys), make([]int, len(keys))
	for i := range places {
		places[i] = i
	}
	for len(scans) > 0 {
		pages, err := tables.Scan(ctx, scans, check)
		if err != nil {
			return nil, err
		}
		unfinished := 0
		for i, page := range pages {
			rows[places[i]] = append(rows[places[i]], page.Rows...)
			if page.Next != "" {
				scans[unfinished], places[unfinished] = scans[i], places[i]
				scans[unfinished].Cursor = page.Next
				unfinished++
			}
		}
		scans = scans[:unfinished]
	}
	for i := range rows {
		rows[i] = byField(rows[i])
	}
	return rows, nil
}

// byField sorts rows. Of those with the same field it keeps the first.
func byField(rows []store.Row) []store.Row {
	slices.SortStableFunc(rows, func(a, b store.Row) int { return strings.Compare(a.Field, b.Field) })
	return slices.CompactFunc(rows, func(a, b store.Row) bool { return a.Field == b.Field })
}
