package shard

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/credence-health/credence/internal/store"
)

// A Tx is an owner's hold on some shards, with the writes that it has yet to
// commit. Reads see those writes. It is not safe for concurrent use, and after
// any error it must be dropped.
type Tx struct {
	tables store.Tables
	owned  Set
	shards [store.Shards]draft
	dirty  Set
	bytes  int

	unwritten []store.Cell // reused by Get
	places    []int
}

// A draft is one shard as it will be after the next commit.
type draft struct {
	committed string // the head in the store
	head      Head
	writes    map[cellName]string
	counts    [tallies]tallyCounts
}

type cellName struct{ key, field string }

// Begin reads the heads of some shards.
func Begin(ctx context.Context, tables store.Tables, owned Set) (*Tx, error) {
	tx, shards := &Tx{tables: tables, owned: owned}, slices.Collect(owned.Each())
	heads, err := tables.Heads(ctx, shards)
	if err != nil {
		return nil, err
	}
	for i, s := range shards {
		tx.shards[s].committed = heads[i]
		if tx.shards[s].head, err = unpackHead(heads[i]); err != nil {
			return nil, err
		}
	}
	return tx, nil
}

// Head returns a shard's head as it stands.
func (tx *Tx) Head(s store.Shard) Head { return tx.shards[s].head }

// Change returns a shard's head for the caller to change.
func (tx *Tx) Change(s store.Shard) *Head {
	tx.dirty.Add(s)
	return &tx.shards[s].head
}

// Changed returns the shards that the next commit will write.
func (tx *Tx) Changed() Set { return tx.dirty }

// Dirty reports whether there is anything to commit.
func (tx *Tx) Dirty() bool { return !tx.dirty.Empty() }

// Bytes returns about how much memory the uncommitted writes take.
func (tx *Tx) Bytes() int { return tx.bytes }

// entryOverhead is about what a map spends on an entry.
const entryOverhead = 64

// Set writes a cell. The empty value deletes it.
func (tx *Tx) Set(c store.Cell, value string) {
	d := &tx.shards[c.Shard]
	if d.writes == nil {
		d.writes = map[cellName]string{}
	}
	d.writes[cellName{c.Key, c.Field}] = value
	tx.dirty.Add(c.Shard)
	tx.bytes += len(c.Key) + len(c.Field) + len(value) + entryOverhead
}

func (tx *Tx) check(s store.Shard, head string) error {
	if head != tx.shards[s].committed {
		return fmt.Errorf("%w: shard %d", ErrConflict, s)
	}
	return nil
}

// Verify fails with [ErrConflict] if any shard has changed. An owner with nothing
// to read or write would not notice a rollback otherwise.
func (tx *Tx) Verify(ctx context.Context) error {
	shards := slices.Collect(tx.owned.Each())
	heads, err := tx.tables.Heads(ctx, shards)
	for i := 0; i < len(heads) && err == nil; i++ {
		err = tx.check(shards[i], heads[i])
	}
	return err
}

// Get implements [Source].
func (tx *Tx) Get(ctx context.Context, cells []store.Cell) ([]string, error) {
	values := make([]string, len(cells))
	unwritten, places := tx.unwritten[:0], tx.places[:0]
	defer func() { clear(unwritten); tx.unwritten, tx.places = unwritten, places }()
	for i, c := range cells {
		d := &tx.shards[c.Shard]
		if value, written := d.writes[cellName{c.Key, c.Field}]; written {
			values[i] = value
		} else if d.committed != "" {
			unwritten, places = append(unwritten, c), append(places, i)
		}
	}
	if len(unwritten) == 0 {
		return values, nil
	}
	stored, err := tx.tables.Get(ctx, unwritten, tx.check)
	for i, value := range stored {
		values[places[i]] = value
	}
	return values, err
}

// Peek is Get for cells of any shard. Of another owner's it returns what is committed,
// however far behind the journal that is: two owners must never wait for each other.
func (tx *Tx) Peek(ctx context.Context, cells []store.Cell) ([]string, error) {
	values, err := tx.Get(ctx, cells)
	var foreign []store.Cell
	var places []int
	for i, c := range cells {
		if !tx.owned.Has(c.Shard) {
			foreign, places = append(foreign, c), append(places, i)
		}
	}
	if err != nil || foreign == nil {
		return values, err
	}
	stored, err := tx.tables.Get(ctx, foreign, nil)
	for i, value := range stored {
		values[places[i]] = value
	}
	return values, err
}

// Rows implements [Source]. It costs a pass over the writes to the keys' shards.
func (tx *Tx) Rows(ctx context.Context, keys []store.Scan) ([][]store.Row, error) {
	return tx.rows(ctx, keys, tx.check)
}

func (tx *Tx) rows(ctx context.Context, keys []store.Scan, check store.HeadCheck) ([][]store.Row, error) {
	rows, err := scanAll(ctx, tx.tables, keys, check)
	if err != nil {
		return nil, err
	}
	var shards Set
	written := make(map[store.Scan][]store.Row, len(keys))
	for _, key := range keys {
		shards.Add(key.Shard)
		written[key] = nil
	}
	for s := range shards.Each() {
		for name, value := range tx.shards[s].writes {
			key := store.Scan{Shard: s, Key: name.key}
			if others, wanted := written[key]; wanted {
				written[key] = append(others, store.Row{Field: name.field, Value: value})
			}
		}
	}
	for i, key := range keys {
		if written[key] != nil {
			rows[i] = slices.DeleteFunc(byField(slices.Concat(written[key], rows[i])), func(r store.Row) bool { return r.Value == "" })
		}
	}
	return rows, nil
}

// keptWrites is the size up to which a shard's map of writes is used again.
const keptWrites = 1024

// Commit writes each shard that has changed, under a version that must be above
// those that it has had. The Tx is then ready for more.
func (tx *Tx) Commit(ctx context.Context, version int64) error {
	var commits []store.Commit
	for s := range tx.dirty.Each() {
		d := &tx.shards[s]
		d.head.Version, d.head.token = version, rand.Uint64()
		if err := tx.writeTallies(ctx, s); err != nil {
			return err
		}
		c := store.Commit{Shard: s, OldHead: d.committed, NewHead: d.head.pack(), Writes: make([]store.Write, 0, len(d.writes))}
		for name, value := range d.writes {
			c.Writes = append(c.Writes, store.Write{Key: name.key, Field: name.field, Value: value})
		}
		commits = append(commits, c)
	}
	if commits == nil {
		return nil
	}
	refused, err := tx.tables.Commit(ctx, commits)
	if err != nil {
		return err
	}
	if len(refused) > 0 {
		return fmt.Errorf("%w: shard %d", ErrConflict, refused[0])
	}
	for _, c := range commits {
		d := &tx.shards[c.Shard]
		d.committed, d.counts = c.NewHead, [tallies]tallyCounts{}
		if clear(d.writes); len(c.Writes) > keptWrites {
			d.writes = nil
		}
	}
	tx.dirty, tx.bytes = Set{}, 0
	return nil
}

// Peeking returns a source for rows of any shard, as [Tx.Peek] gives them.
func (tx *Tx) Peeking() Source { return peeker{tx} }

type peeker struct{ tx *Tx }

func (p peeker) Get(ctx context.Context, cells []store.Cell) ([]string, error) {
	return p.tx.Peek(ctx, cells)
}

func (p peeker) Rows(ctx context.Context, keys []store.Scan) ([][]store.Row, error) {
	return p.tx.rows(ctx, keys, func(s store.Shard, head string) error {
		if !p.tx.owned.Has(s) {
			return nil
		}
		return p.tx.check(s, head)
	})
}
