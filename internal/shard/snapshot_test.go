package shard_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// A scribbler is an owner who overwrites and deletes cells at random, and keeps a copy of them.
type scribbler struct {
	t        *testing.T
	random   *rand.Rand
	server   *server
	tx       *shard.Tx
	snapshot shard.Snapshot
	version  int64
	cells    map[store.Cell]string
}

func newScribbler(t *testing.T, seed uint64) *scribbler {
	s := &scribbler{t: t, random: rand.New(rand.NewPCG(seed, 0)), server: newServer(), cells: map[store.Cell]string{}}
	s.tx = begin(t, shard.KeepingSnapshots(s.server, func() shard.Snapshot { return s.snapshot }))
	return s
}

func (s *scribbler) scribble(cells int) {
	s.version++
	for range cells {
		c := store.Cell{Shard: store.Shard(s.random.IntN(3)), Key: fmt.Sprint("k", s.random.IntN(4)), Field: fmt.Sprint(s.random.IntN(6))}
		if delete(s.cells, c); s.random.IntN(3) > 0 {
			s.cells[c] = fmt.Sprint("v", s.version)
		}
		s.tx.Set(c, s.cells[c])
	}
	check(s.t, s.tx.Commit(s.t.Context(), s.version))
}

// mark is an entry that opens or ends a snapshot. One commit comes before the shards have filed it.
func (s *scribbler) mark(id uint64) {
	s.snapshot = shard.Snapshot{ID: id, Entry: s.snapshot.Entry + 1}
	s.scribble(5)
	for which := range shard.All.Each() {
		s.tx.Change(which).Filed.Seq = s.snapshot.Entry
	}
	s.scribble(5)
}

func (s *scribbler) heads() []string {
	heads, err := s.server.Heads(s.t.Context(), slices.Collect(shard.All.Each()))
	check(s.t, err)
	return heads
}

func TestASnapshotHasWhatWasThereAsItOpened(t *testing.T) {
	for seed := range uint64(5) {
		s := newScribbler(t, seed)
		for id := range uint64(3) {
			s.scribble(40)
			want, wantHeads, opened := maps.Clone(s.cells), s.heads(), progressOf(s.tx)
			s.mark(id + 1)
			got := map[store.Cell]string{}
			heads, err := s.snapshot.Read(t.Context(), s.server, opened, progressOf(s.tx), func(c store.Cell, value string) error {
				if got[c] = value; value == "" {
					delete(got, c)
				}
				s.scribble(s.random.IntN(2))
				return nil
			})
			if check(t, err); !maps.Equal(got, want) || !slices.Equal(heads, wantHeads) || maps.Equal(got, s.cells) {
				t.Fatalf("seed %d: snapshot %d has\n%v\nwant\n%v", seed, id+1, got, want)
			}
			if seed%2 == 0 { // otherwise the next opens before an owner has seen this one end
				s.mark(0)
			}
		}
		s.mark(0)
		check(t, s.server.Keys(t.Context(), "", func(keys []store.Scan) error {
			for _, key := range keys {
				if key.Key[0] != 'k' {
					t.Errorf("seed %d: shard %d still has the key %q", seed, key.Shard, key.Key)
				}
			}
			return nil
		}))
	}
}

func TestASnapshotThatHasEndedOrRolledBackIsNotRead(t *testing.T) {
	s := newScribbler(t, 1)
	s.scribble(40)
	opened := progressOf(s.tx)
	s.mark(1)
	snapshot, filed := s.snapshot, progressOf(s.tx)
	read := func() error {
		_, err := snapshot.Read(t.Context(), s.server, opened, filed, func(store.Cell, string) error { return nil })
		return err
	}
	check(t, read())
	s.mark(0)
	wantError(t, "a read after its end", read(), shard.ErrSnapshotLost)
	s.server.rollBack(t, 1, len(s.server.log[1])-1)
	wantError(t, "a read after a rollback", read(), shard.ErrBehind)
}
