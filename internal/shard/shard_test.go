package shard_test

import (
	"slices"
	"testing"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// The published XXH64 values of these are ef46db3751d8e999 and 44bc2cf5ad770999,
// and of "a" d24ec4f1a98c6e5b.
func TestAnIDKeepsItsShard(t *testing.T) {
	for id, want := range map[string]store.Shard{"": 0x99, "abc": 0x99, "a": 0x5b} {
		if got := shard.Of(id); got != want {
			t.Errorf("%q is in shard %d, want %d", id, got, want)
		}
	}
}

func TestEachShardFallsToOnePartition(t *testing.T) {
	for _, partitions := range []int{1, 3, 12, 256, 300} {
		left := shard.All
		for p := range int32(partitions) {
			set := shard.OfPartitions([]int32{p}, partitions)
			count := len(slices.Collect(set.Each()))
			if set.Intersect(left) != set || count < store.Shards/partitions || count > store.Shards/partitions+1 || set.HasAgents() != (p == 0) {
				t.Errorf("partition %d of %d has the shards %v", p, partitions, slices.Collect(set.Each()))
			}
			left = left.Without(set)
		}
		if !left.Empty() {
			t.Errorf("%d partitions leave shards without an owner", partitions)
		}
	}
}

func TestSectionsSortFactsByShardAndLane(t *testing.T) {
	var s shard.Sections
	for range 2 {
		if s.Len() != 0 || s.List() != nil {
			t.Fatalf("empty sections have %d bytes and %v", s.Len(), s.List())
		}
		s.To(shard.Accesses, 0).Byte('a')
		s.To(shard.Records, 255).Byte('b')
		s.To(shard.Records, 7).Byte('c')
		s.To(shard.Receipts, 7)
		s.To(shard.Records, 255).Byte('d')
		want := []shard.Section{{Lane: shard.Accesses, Facts: "a"}, {Shard: 7, Lane: shard.Records, Facts: "c"}, {Shard: 255, Lane: shard.Records, Facts: "bd"}}
		if got := s.List(); !slices.Equal(got, want) || s.Len() != 4 {
			t.Errorf("got %v of %d bytes, want %v", got, s.Len(), want)
		}
		s.Reset()
	}
}
