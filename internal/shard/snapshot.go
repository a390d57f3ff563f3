package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A Snapshot holds all shards as they were at one entry of the journal, while their
// owners go on.
//
// An entry opens it, and gives every shard a section. An owner whose replica has that
// entry saves the old value of each cell before it first overwrites it, in the same
// commit. So once all shards have filed the entry, their rows with the saved values on top
// rest on nothing later in the journal. That is how a crash just before the entry would
// have left them, and owners recover from it in the same way. Another entry ends the
// snapshot, and the owners then drop the saved values.
type Snapshot struct {
	ID    uint64 // 0 while none is open
	Entry uint64 // the number, in the [Backlog], of the last entry that opened or ended one
}

// savedKey has a shard's saved values. A field is the key and field of the cell, where
// the empty key stands for the head. A value is the snapshot's id and the cell's old value.
const savedKey = "~"

func savedField(key, field string) string {
	var w pack.Writer
	w.Text(key)
	return string(w) + field
}

func (s Snapshot) savedValue(old string) string {
	var w pack.Writer
	w.Hash(s.ID)
	return string(w) + old
}

// oldValue is the reverse of savedValue. It reports whether this snapshot saved the value.
func (s Snapshot) oldValue(saved string) (old string, ours bool) {
	r := pack.NewReader(saved)
	ours = r.Hash() == s.ID && s.ID != 0
	return r.All(), ours
}

// Touch returns an empty section for each shard, which makes its owner commit it.
func Touch() (sections []Section) {
	for s := range All.Each() {
		sections = append(sections, Section{Shard: s})
	}
	return sections
}

// KeepingSnapshots returns tables for an owner, whose commits save and drop old values.
// Current returns the snapshot as the owner's replica has it at the moment.
func KeepingSnapshots(tables store.Tables, current func() Snapshot) store.Tables {
	return snapshotTables{tables, current}
}

type snapshotTables struct {
	store.Tables
	current func() Snapshot
}

// shardsAtOnce bounds the old values that a commit holds in memory.
const shardsAtOnce = 16

func (t snapshotTables) Commit(ctx context.Context, commits []store.Commit) (refused []store.Shard, err error) {
	snapshot := t.current()
	if snapshot.ID == 0 && !slices.ContainsFunc(commits, snapshot.isNewTo) {
		return t.Tables.Commit(ctx, commits)
	}
	for some := range slices.Chunk(commits, shardsAtOnce) {
		changes, err := t.savedChanges(ctx, snapshot, some)
		if err != nil {
			return nil, err
		}
		some = slices.Clone(some)
		for i, c := range some {
			some[i].Writes = slices.Clip(c.Writes)
			for field, value := range changes[c.Shard] {
				some[i].Writes = append(some[i].Writes, store.Write{Key: savedKey, Field: field, Value: value})
			}
		}
		lost, err := t.Tables.Commit(ctx, some)
		if err != nil {
			return nil, err
		}
		refused = append(refused, lost...)
	}
	return refused, nil
}

// isNewTo reports whether a commit's shard may still have values that an earlier snapshot saved.
func (s Snapshot) isNewTo(c store.Commit) bool {
	return ReadProgress(pack.NewReader(c.OldHead)).Filed.Seq < s.Entry
}

// savedChanges returns what some commits must write under savedKey, by shard and field.
func (t snapshotTables) savedChanges(ctx context.Context, snapshot Snapshot, commits []store.Commit) (map[store.Shard]map[string]string, error) {
	changes, heads := map[store.Shard]map[string]string{}, map[store.Shard]string{}
	var stale []store.Scan
	var cells []store.Cell // in pairs: where a value is saved, and where it is
	for _, c := range commits {
		changes[c.Shard], heads[c.Shard] = map[string]string{}, c.OldHead
		if snapshot.isNewTo(c) {
			stale = append(stale, store.Scan{Shard: c.Shard, Key: savedKey})
		}
		if snapshot.ID == 0 {
			continue
		}
		for _, w := range append(slices.Clip(c.Writes), store.Write{}) {
			cells = append(cells,
				store.Cell{Shard: c.Shard, Key: savedKey, Field: savedField(w.Key, w.Field)},
				store.Cell{Shard: c.Shard, Key: cmp.Or(w.Key, savedKey), Field: w.Field}) // a head is no cell
		}
	}
	unchanged := func(s store.Shard, head string) error {
		if head != heads[s] {
			return fmt.Errorf("%w: shard %d", ErrConflict, s)
		}
		return nil
	}
	err := eachRow(ctx, t.Tables, stale, unchanged, func(c store.Cell, saved string) error {
		if _, ours := snapshot.oldValue(saved); !ours {
			changes[c.Shard][c.Field] = ""
		}
		return nil
	})
	if err != nil || cells == nil {
		return changes, err
	}
	values, err := t.Get(ctx, cells, unchanged)
	for i := 0; i < len(values); i += 2 {
		saved, old := cells[i], values[i+1]
		if saved.Field == savedHead {
			old = heads[saved.Shard]
		}
		if _, ours := snapshot.oldValue(values[i]); !ours {
			changes[saved.Shard][saved.Field] = snapshot.savedValue(old)
		}
	}
	return changes, err
}

var savedHead = savedField("", "")

// ErrSnapshotLost means that a shard no longer has all that it saved for a snapshot.
var ErrSnapshotLost = errors.New("the snapshot has lapsed, or the store has rolled back")

// Read visits the rows of the snapshot, and returns the heads. A cell may be visited again, and
// then the later value is the right one, where the empty value means that there was no such row.
//
// Opened is what the journal said of the shards as the snapshot opened, and filed what it
// said once all had filed that entry. The caller must see afterwards that it is still open.
func (s Snapshot) Read(ctx context.Context, tables store.Tables, opened, filed *[store.Shards]Progress, visit func(store.Cell, string) error) (heads []string, err error) {
	reader := NewReader(tables, filed, nil)
	err = tables.Keys(ctx, "", func(keys []store.Scan) error {
		keys = slices.DeleteFunc(keys, func(key store.Scan) bool { return key.Key == savedKey })
		return eachRow(ctx, tables, keys, reader.check, visit)
	})
	if err != nil {
		return nil, err
	}
	// These come last, so that they have every cell that changed before it was read.
	heads, missing := make([]string, store.Shards), All
	err = tables.Keys(ctx, savedKey, func(keys []store.Scan) error {
		return eachRow(ctx, tables, keys, reader.check, func(c store.Cell, saved string) error {
			name := pack.NewReader(c.Field)
			switch old, ours := s.oldValue(saved); {
			case !ours:
			case c.Field != savedHead:
				return visit(store.Cell{Shard: c.Shard, Key: name.Text(), Field: name.All()}, old)
			case ReadProgress(pack.NewReader(old)).Reached(opened[c.Shard]):
				var found Set
				found.Add(c.Shard)
				heads[c.Shard], missing = old, missing.Without(found)
			}
			return nil
		})
	})
	if err == nil && !missing.Empty() {
		err = ErrSnapshotLost
	}
	return heads, err
}

// keysAtOnce bounds the pages that eachRow holds in memory.
const keysAtOnce = 32

// eachRow visits the rows of some keys, a few pages at a time.
func eachRow(ctx context.Context, tables store.Tables, keys []store.Scan, check store.HeadCheck, visit func(store.Cell, string) error) error {
	for scans := range slices.Chunk(slices.Clone(keys), keysAtOnce) {
		for len(scans) > 0 {
			pages, err := tables.Scan(ctx, scans, check)
			if err != nil {
				return err
			}
			for i, page := range pages {
				for _, row := range page.Rows {
					if err := visit(store.Cell{Shard: scans[i].Shard, Key: scans[i].Key, Field: row.Field}, row.Value); err != nil {
						return err
					}
				}
				scans[i].Cursor = page.Next
			}
			scans = slices.DeleteFunc(scans, func(s store.Scan) bool { return s.Cursor == "" })
		}
	}
	return nil
}
