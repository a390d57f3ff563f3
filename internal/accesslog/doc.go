// Package accesslog keeps the patients' accesses in the shards, and answers audits
// and requests for recommendations from there. The mathematics is auditrec's.
//
// A [Packer] turns accesses into facts, and [Fold] files those in three places:
//
//   - The patient's log has each access once, in order of time.
//   - The reader's timeline, in the reader's shard, says whose records they opened
//     when. It is only a hint, and keeps the stops of withdrawn accesses.
//   - The tally [shard.Reads] counts patients by indicator and day of the last read,
//     and tells which of the patients who audit have changed.
//
// Logs and timelines are both cut into pages: see [directory]. An [Auditor] loads the
// few that an audit needs. A [Recommender] follows the tally, and keeps in memory only
// the patients who audit.
//
// Results depend on the set of facts alone, with two exceptions that the
// journal provides for: a patient's derived accesses, and the publications in one
// partition, must come in order.
package accesslog
