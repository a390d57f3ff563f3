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
// A third kind of fact, the [reminder], is only needed after a rollback. Each of these has an origin: the
// number of the entry of input that it follows from, so that a reader waits only for what came before it.
//
// A read of another shard may be out of date. So a watch has a digest of what was
// seen, and is answered by a wake at once if that differs.
//
// A shard has these keys, each a hash:
//
//	f BUCKET    by value: its listing, the shards that watch it, and whom its resources were given to
//	n BUCKET    by name and page: this shard's resources that have looked that name up
//	given       by batch: the last reminders, which only a rollback needs
package links

import (
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

const homesPrefix, watchersPrefix, remindersKey = "f", "n", "given"

func homeCell(value string) store.Cell {
	return store.Cell{Shard: shard.Of(value), Key: shard.Bucket(homesPrefix, value), Field: value}
}
