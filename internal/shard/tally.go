package shard

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/credence-health/credence/internal/store"
)

// A Tally is a set of counters whose sums over all shards every worker needs.
//
// Each commit adds a row with its changes to the counters, which a [Follower] picks
// up. Now and then the owner adds the changes up into one row, the sum, from which
// a new follower starts.
type Tally uint8

// The values are stored.
const (
	Authors    Tally = iota // how many records name each agent
	Reads                   // patients by indicator and day of its last read
	FirstReads              // the same by the day of its first read
	Marks                   // what the finding of cases has yet to look at
	tallies
)

// A Counter is one number of a tally.
type Counter struct {
	Name string
	Slot int32 // such as a day; counters that differ only in it are stored compactly
}

// A rowID names a row of changes. Its token tells it from a row that had the
// same number before a rollback.
type rowID struct{ number, token int64 }

// A tallyHead says which rows a shard has of a tally.
type tallyHead struct {
	sum    int64 // the number of the last row of changes that is in the sum
	last   rowID
	oldest int64 // the rows up to this number are deleted

	sumBytes, changeBytes int64 // of the sum, and of the changes after it
}

// The sum is made afresh once the changes are half its size, or this many. A new follower reads both.
const (
	maxChangeRows  = 1024
	minChangeBytes = 16 << 10
)

func (t Tally) sumCell(s store.Shard) store.Cell {
	return store.Cell{Shard: s, Key: "tally" + strconv.Itoa(int(t)), Field: "sum"}
}

func (t Tally) changeCell(s store.Shard, number int64) store.Cell {
	c := t.sumCell(s)
	c.Field = strconv.FormatInt(number, 10)
	return c
}

// Count changes a counter. Followers are told even if the changes add up to zero.
func (tx *Tx) Count(s store.Shard, t Tally, c Counter, by int64) {
	counts := &tx.shards[s].counts[t]
	if *counts == nil {
		*counts = tallyCounts{}
	}
	tx.bytes += counts.add(c, by)
	tx.dirty.Add(s)
}

func (tx *Tx) writeTallies(ctx context.Context, s store.Shard) error {
	d := &tx.shards[s]
	for t := range tallies {
		if len(d.counts[t]) == 0 {
			continue
		}
		h := &d.head.tallies[t]
		next := rowID{h.last.number + 1, int64(d.head.token >> 24)}
		row := d.counts[t].pack(h.last, next, true)
		tx.Set(t.changeCell(s, next.number), row)
		h.last, h.changeBytes = next, h.changeBytes+int64(len(row))
		if h.changeBytes > max(h.sumBytes/2, minChangeBytes) || h.last.number-h.sum >= maxChangeRows {
			if err := tx.sumUp(ctx, s, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// sumUp keeps the changes that it adds up until the next time, for followers
// that have not seen them yet.
func (tx *Tx) sumUp(ctx context.Context, s store.Shard, t Tally) error {
	h := &tx.shards[s].head.tallies[t]
	cells := []store.Cell{t.sumCell(s)}
	for n := h.sum + 1; n <= h.last.number; n++ {
		cells = append(cells, t.changeCell(s, n))
	}
	rows, err := tx.Get(ctx, cells)
	if err != nil {
		return err
	}
	for i, row := range rows {
		_, _, rows[i] = splitTallyRow(row)
	}
	sums := tallyCounts{}
	if err := readCounts(rows, func(c Counter, by int64) { sums.add(c, by) }); err != nil {
		return err
	}
	sum := sums.pack(rowID{}, h.last, false)
	tx.Set(t.sumCell(s), sum)
	for n := h.oldest + 1; n <= h.sum; n++ {
		tx.Set(t.changeCell(s, n), "")
	}
	h.oldest, h.sum, h.sumBytes, h.changeBytes = h.sum, h.last.number, int64(len(sum)), 0
	return nil
}

// Squash leaves nothing of a shard's tally but its sum, so that no row names a counter that
// is now zero. Followers have to start over, and so forget those names too.
func (tx *Tx) Squash(ctx context.Context, s store.Shard, t Tally) error {
	h := &tx.Change(s).tallies[t]
	if h.last.number == 0 {
		return nil
	}
	h.last = rowID{h.last.number + 1, rand.Int64N(1 << 40)} // an empty row that no follower has seen
	err := tx.sumUp(ctx, s, t)
	for ; h.oldest < h.sum; h.oldest++ {
		tx.Set(t.changeCell(s, h.oldest+1), "")
	}
	return err
}
