// Package links keeps FHIR resources in the shards, and links them again when
// something that they refer to changes. The rules of linking are package fhir's.
//
// A resource's home is the shard of its id. The owner of that shard links it, reading
// other shards as need be, and hands on the record or the sightings that come of it.
// An owner writes only its own shards, so all that concerns another is a fact for
// the journal, which its caller appends after the commit:
//
//	watch   from a resource's home to that of a name which it has looked up
//	wake    the other way, when what goes by that name has changed
//
// A read of another shard may be out of date. So a watch has a digest of what was
// seen, and is answered by a wake at once if that differs.
//
// A shard has these keys, each a hash:
//
//	f BUCKET    by value: its listing, the shards that watch it, and whom its resources were given to
//	n BUCKET    by name and page: this shard's resources that have looked that name up
package links

import (
	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// bucketOf spreads a shard's rows over a few keys. A key for each would take Redis more
// room than the row, and one for all would be too large to move to another node.
func bucketOf(value string) string {
	const digits = "0123456789abcdef"
	n := xxhash.Sum64String(value) >> 60
	return digits[n : n+1]
}

func homeCell(value string) store.Cell {
	return store.Cell{Shard: shard.Of(value), Key: "f" + bucketOf(value), Field: value}
}

func watchersCell(s store.Shard, name fhir.Name, page uint64) store.Cell {
	var field pack.Writer
	name.Write(&field)
	field.Uint(page)
	return store.Cell{Shard: s, Key: "n" + bucketOf(name.Value), Field: string(field)}
}
