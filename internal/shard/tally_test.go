package shard_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/store/storetest"
)

// counts has no counter that is zero.
type counts map[shard.Counter]int64

func (c counts) add(counter shard.Counter, by int64) {
	if c[counter] += by; c[counter] == 0 {
		delete(c, counter)
	}
}

type follower struct {
	shard.Follower
	counts counts
	resets int
}

func follow(tally shard.Tally) *follower {
	f := &follower{counts: counts{}}
	f.Follower = shard.Follower{Tally: tally, Add: f.counts.add, Reset: func() { clear(f.counts); f.resets++ }}
	return f
}

func (f *follower) want(t *testing.T, r *shard.Reader, want counts) {
	t.Helper()
	if check(t, f.CatchUp(t.Context(), r)); !maps.Equal(f.counts, want) {
		t.Fatalf("the follower has %v, want %v", f.counts, want)
	}
}

// An owner adds one to a counter in each commit.
type owner struct {
	*shard.Tx
	version int64
}

func (o *owner) count(t *testing.T, c shard.Counter) {
	o.Count(1, shard.Authors, c, 1)
	o.version++
	check(t, o.Commit(t.Context(), o.version))
}

func TestATallyStaysSmallAndCheapToFollow(t *testing.T) {
	const commits = 5000
	tables, c := newServer(), shard.Counter{Name: "a"}
	o, steady, late := owner{Tx: begin(t, tables)}, follow(shard.Authors), follow(shard.Authors)
	for i := range int64(commits) {
		o.count(t, c)
		if i == 0 {
			late.want(t, readerOf(tables, o.Tx), counts{c: 1})
		}
		if i%10 == 9 {
			tables.cellsRead = 0
			if steady.want(t, readerOf(tables, o.Tx), counts{c: i + 1}); tables.cellsRead != 10 {
				t.Fatalf("following 10 commits read %d rows", tables.cellsRead)
			}
		}
	}
	late.want(t, readerOf(tables, o.Tx), counts{c: commits})
	if steady.resets != 0 || late.resets != 1 {
		t.Errorf("the steady follower started over %d times and the late one %d, want 0 and 1", steady.resets, late.resets)
	}
	if rows := len(storetest.Contents(t, tables.Memory, "")); rows > commits/2 {
		t.Errorf("%d commits left %d rows", commits, rows)
	}
}

func TestAFollowerMakesUpForAFailedRead(t *testing.T) {
	tables, c := newServer(), shard.Counter{Name: "a"}
	o, f := owner{Tx: begin(t, tables)}, follow(shard.Authors)
	o.count(t, c)
	earlier := readerOf(tables, o.Tx)
	_, err := earlier.Heads(t.Context())
	check(t, err)
	o.count(t, c)

	tables.fails = func() bool { return true }
	wantError(t, "catching up", f.CatchUp(t.Context(), readerOf(tables, o.Tx)), errOutage)
	tables.fails = func() bool { return false }
	f.want(t, earlier, counts{c: 1})
}

// An owner commits before it tells the journal, so the sum can be newer than the
// heads that readers have.
func TestAFollowerThatIsAheadOfTheJournalDoesNotStartOver(t *testing.T) {
	tables, c := newServer(), shard.Counter{Name: strings.Repeat("a", 20<<10)}
	o, f := owner{Tx: begin(t, tables)}, follow(shard.Authors)
	o.count(t, c)
	r := readerOf(tables, o.Tx)
	_, err := r.Heads(t.Context())
	check(t, err)
	o.count(t, c)
	o.count(t, c)
	for range 3 {
		f.want(t, r, counts{c: 3})
	}
	if f.resets > 0 {
		t.Errorf("the follower started over %d times", f.resets)
	}
}

// A history is the changes of each commit that a shard has kept, by tally.
type history map[store.Shard][][2]counts

func (h history) sum(tally shard.Tally) counts {
	sum := counts{}
	for _, commits := range h {
		for _, commit := range commits {
			for c, by := range commit[tally] {
				sum.add(c, by)
			}
		}
	}
	return sum
}

// Long names make the owner sum up every few commits.
func randomCounter(random *rand.Rand) shard.Counter {
	slots := []int32{0, 1, 2, -1, 20000, math.MinInt32, math.MaxInt32}
	name := strings.Repeat(string(rune('a'+random.IntN(4))), []int{0, 1, 3000}[random.IntN(3)])
	return shard.Counter{Name: name, Slot: slots[random.IntN(len(slots))]}
}

func TestFollowersAgreeWithWhatWasCommitted(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { followRandomly(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func followRandomly(t *testing.T, random *rand.Rand) {
	tables, cache, kept := newServer(), new(shard.HeadCache), history{}
	tx, shards := begin(t, tables), []store.Shard{0, 77, 255}
	followers := make([]*follower, 6)
	for version := int64(1); version <= 200; version++ {
		s := shards[random.IntN(len(shards))]
		if len(kept[s]) > 0 && random.IntN(12) == 0 {
			undone := 1 + random.IntN(min(len(kept[s]), 12))
			tables.rollBack(t, s, undone)
			kept[s] = kept[s][:len(kept[s])-undone]
			wantError(t, "a new follower", follow(shard.Authors).CatchUp(t.Context(), readerOf(tables, tx)), shard.ErrBehind)
			tx = begin(t, tables)
		}
		changes := [2]counts{{}, {}}
		tx.Change(s) // after a rollback, an owner may have other changes than before, or none
		for range random.IntN(8) {
			tally, c, by := shard.Tally(random.IntN(2)), randomCounter(random), random.Int64N(5)-2
			tx.Count(s, tally, c, by)
			changes[tally].add(c, by)
		}
		check(t, tx.Commit(t.Context(), version))
		kept[s] = append(kept[s], changes)

		r := shard.NewReader(tables, progressOf(tx), cache)
		for i := range followers {
			if followers[i] == nil || random.IntN(100) == 0 {
				followers[i] = follow(shard.Tally(i % 2))
			}
			if random.IntN(1+i*i*2) > 0 { // the first follows each commit, the last one in fifty
				continue
			}
			tables.fails = func() bool { return random.IntN(4) == 0 }
			err := followers[i].CatchUp(t.Context(), r)
			tables.fails = func() bool { return false }
			if !errors.Is(err, errOutage) {
				check(t, err)
				followers[i].want(t, r, kept.sum(followers[i].Tally))
			}
		}
	}
}

// An owner that dies before it tells the journal leaves a commit that readers may have
// seen. If the shard then rolls back, the next owner's versions start below it.
func TestReadersGetOverACommitThatTheJournalNeverHeardOf(t *testing.T) {
	for _, followedIt := range []bool{false, true} {
		tables, cache, lost, kept := newServer(), new(shard.HeadCache), shard.Counter{Name: "lost"}, shard.Counter{Name: "kept"}
		o, f := owner{Tx: begin(t, tables)}, follow(shard.Authors)
		o.count(t, kept)
		r := shard.NewReader(tables, progressOf(o.Tx), cache)
		o.version = 100
		o.count(t, lost)
		_, err := r.Heads(t.Context())
		if check(t, err); followedIt {
			f.want(t, r, counts{kept: 1, lost: 1})
		}

		tables.rollBack(t, 1, 1)
		if !followedIt {
			f.want(t, r, counts{kept: 1})
		}
		o = owner{begin(t, tables), 1}
		o.count(t, kept)
		f.want(t, shard.NewReader(tables, progressOf(o.Tx), cache), counts{kept: 2})
	}
}
