package shard

import (
	"context"
	"errors"
	"slices"

	"github.com/credence-health/credence/internal/store"
)

// A Follower keeps up with one tally in all shards, at a cost that follows the
// changes. It is not safe for concurrent use.
type Follower struct {
	Tally Tally
	// Add takes a change to a counter.
	Add func(c Counter, by int64)
	// Reset sets all counters to zero, when the follower has to start over.
	Reset func()

	at     [store.Shards]rowID
	tokens [store.Shards]uint64 // of the heads that it last followed
}

var errOvertaken = errors.New("the rows of a tally do not go on from where its follower is")

// CatchUp takes the changes up to at least the reader's progress.
func (f *Follower) CatchUp(ctx context.Context, r *Reader) error {
	heads, err := r.Heads(ctx)
	if err != nil {
		return err
	}
	if err = f.follow(ctx, r, heads); !errors.Is(err, errOvertaken) {
		return err
	}
	// The heads may be older than the follower, or from before a rollback.
	if heads, err = r.readHeads(ctx, true); err != nil {
		return err
	}
	// It was left alone for so long that its next rows are gone, or a shard rolled back.
	if err = f.follow(ctx, r, heads); errors.Is(err, errOvertaken) {
		f.startOver()
		err = f.follow(ctx, r, heads)
	}
	if errors.Is(err, errOvertaken) { // the heads themselves are out of date
		return ErrBehind
	}
	return err
}

func (f *Follower) follow(ctx context.Context, r *Reader, heads *[store.Shards]Head) error {
	var cells []store.Cell
	var summed Set
	for s := range All.Each() {
		if f.at[s].number == 0 && heads[s].tallies[f.Tally].sum > 0 {
			cells = append(cells, f.Tally.sumCell(s))
			summed.Add(s)
		}
	}
	if err := f.take(ctx, r, cells, 32); err != nil {
		return err
	}
	cells = cells[:0]
	for s := range All.Each() {
		at, h := f.at[s], heads[s].tallies[f.Tally]
		if heads[s].token == f.tokens[s] {
			continue // it has been this far already, or further
		}
		// A sum that was read just now can be newer than the head.
		if at.number < h.oldest || at.number >= h.last.number && at != h.last && !summed.Has(s) {
			return errOvertaken
		}
		for n := at.number + 1; n <= h.last.number; n++ {
			cells = append(cells, f.Tally.changeCell(s, n))
		}
	}
	if err := f.take(ctx, r, cells, 256); err != nil {
		return err
	}
	for s := range heads {
		f.tokens[s] = heads[s].token
	}
	return nil
}

// take reads rows, so many at a time.
func (f *Follower) take(ctx context.Context, r *Reader, cells []store.Cell, atOnce int) error {
	for some := range slices.Chunk(cells, atOnce) {
		rows, err := r.Get(ctx, some)
		if err != nil {
			return err
		}
		taken := 0
		for ; taken < len(rows); taken++ {
			at := &f.at[some[taken].Shard]
			from, to, counts := splitTallyRow(rows[taken])
			if rows[taken] == "" || from != *at {
				break
			}
			*at, rows[taken] = to, counts
		}
		if err := readCounts(rows[:taken], f.Add); err != nil {
			f.startOver() // it is not known which counts were taken
			return err
		}
		if taken < len(rows) {
			return errOvertaken
		}
	}
	return nil
}

func (f *Follower) startOver() {
	f.at, f.tokens = [store.Shards]rowID{}, [store.Shards]uint64{}
	f.Reset()
}
