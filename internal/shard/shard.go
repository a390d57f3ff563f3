// Package shard divides the patients' data into shards, and reads and writes them.
//
// The journal is the shards' write-ahead log. Intake sorts each batch of facts into
// [Sections], one for each shard. A shard's owner files its sections in a [Tx], and
// commits them with a [Head] that says how far into the journal the shard is.
// Any worker may read any shard through a [Reader], which holds each head against
// what the journal says of it, and so notices a server that has rolled back.
//
// After a crash or a rollback a section is filed again, so filing a fact twice
// must do no more than filing it once.
package shard

import (
	"iter"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// Of returns the shard of a patient or a reader. Stores depend on it.
func Of(id string) store.Shard { return store.Shard(xxhash.Sum64String(id)) }

// A Set holds shards. The zero value is empty.
type Set [store.Shards / 64]uint64

// All has every shard.
var All = Set{^uint64(0), ^uint64(0), ^uint64(0), ^uint64(0)}

// OfPartitions deals the shards out to a topic's partitions, and returns those
// that fall to some of them. That is how the consumer group chooses the owners.
func OfPartitions(held []int32, partitions int) (set Set) {
	for _, p := range held {
		for s := int(p); s < store.Shards; s += max(partitions, 1) {
			set.Add(store.Shard(s))
		}
	}
	return set
}

// Add puts a shard in the set.
func (set *Set) Add(s store.Shard) { set[s/64] |= 1 << (s % 64) }

// Has reports whether a shard is in the set.
func (set Set) Has(s store.Shard) bool { return set[s/64]>>(s%64)&1 == 1 }

// HasAgents reports whether the owner of these shards also answers for the agents.
func (set Set) HasAgents() bool { return set.Has(0) }

// Empty reports whether the set has no shard.
func (set Set) Empty() bool { return set == Set{} }

// Without returns the shards that are not in the other set.
func (set Set) Without(other Set) Set {
	for i := range set {
		set[i] &^= other[i]
	}
	return set
}

// Union returns the shards that are in either set.
func (set Set) Union(other Set) Set {
	for i := range set {
		set[i] |= other[i]
	}
	return set
}

// Intersect returns the shards that are in both sets.
func (set Set) Intersect(other Set) Set {
	for i := range set {
		set[i] &= other[i]
	}
	return set
}

// Each yields the shards in ascending order.
func (set Set) Each() iter.Seq[store.Shard] {
	return func(yield func(store.Shard) bool) {
		for i, word := range set {
			for ; word != 0; word &= word - 1 {
				if !yield(store.Shard(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Write appends the set, in a byte for each shard.
func (set Set) Write(w *pack.Writer) {
	var list []byte
	for s := range set.Each() {
		list = append(list, byte(s))
	}
	w.Text(string(list))
}

// ReadSet takes what [Set.Write] appended.
func ReadSet(r *pack.Reader) (set Set) {
	for _, s := range []byte(r.Text()) {
		set.Add(store.Shard(s))
	}
	return set
}
