package store

import (
	"cmp"
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A keyspace names the keys of one generation of the tables. A key is
// "namespace:t:generation:{tag}key", and a shard's head has the empty key.
type keyspace string

var errNoGeneration = errors.New("the store must be claimed or loaded before its tables are used")

func (r *Redis) tablesPrefix() string { return r.namespace + ":t:" }

func (r *Redis) keyspaceOf(generation int64) keyspace {
	return keyspace(r.tablesPrefix() + strconv.FormatInt(generation, 36) + ":")
}

func (r *Redis) keyspace() (keyspace, error) {
	generation := r.generation.Load()
	if generation == unknownGeneration {
		return "", errNoGeneration
	}
	return r.keyspaceOf(generation), nil
}

func (k keyspace) head(s Shard) string { return k.key(s, "") }

func (k keyspace) key(s Shard, key string) string { return string(k) + shardTags()[s] + key }

// parse is the reverse of key.
func (k keyspace) parse(name string) (key Scan, ok bool) {
	name, ok = strings.CutPrefix(name, string(k))
	end := strings.IndexByte(name, '}')
	if !ok || end < 1 {
		return key, false
	}
	s := shardOfTag(name[1:end])
	return Scan{Shard: s, Key: name[end+1:]}, shardTags()[s] == name[:end+1]
}

// generationOf returns the generation in the name of a key of the tables.
func (r *Redis) generationOf(name string) (generation int64, ok bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(name, r.tablesPrefix()), ":")
	generation, err := strconv.ParseInt(digits, 36, 64)
	_, ok = r.keyspaceOf(generation).parse(name)
	return generation, ok && err == nil
}

// shardTags returns each shard's hash tag, with its braces. Shard s has the least
// number in base 36 that falls in the 64 slots from 64·s on, so nodes with equal
// ranges of slots have equal numbers of shards. The tags are part of the [Format].
var shardTags = sync.OnceValue(func() *[Shards]string {
	var tags [Shards]string
	for n := int64(0); slices.Contains(tags[:], ""); n++ {
		tag := strconv.FormatInt(n, 36)
		s := shardOfTag(tag)
		tags[s] = cmp.Or(tags[s], "{"+tag+"}")
	}
	return &tags
})

// shardOfTag finds the slot as the Redis Cluster specification does: CRC-16/XMODEM
// modulo 16,384. go-redis does not export its own.
func shardOfTag(tag string) Shard {
	const slots, polynomial = 16384, 0x1021
	var crc uint16
	for _, b := range []byte(tag) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ polynomial*(crc>>15)
		}
	}
	return Shard(crc % slots / (slots / Shards))
}

// acrossNodes orders shards so that neighbours are far apart in slots. Each
// pipeline of a long call then keeps all nodes of a cluster busy.
func acrossNodes(a, b Shard) int {
	return cmp.Compare(bits.Reverse8(uint8(a)), bits.Reverse8(uint8(b)))
}
