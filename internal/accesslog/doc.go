// Package accesslog keeps the patients' accesses in the shards, and answers audits
// and requests for recommendations from there. The mathematics is auditrec's.
//
// A [Packer] turns accesses into facts, and [Fold] files those in four places:
//
//   - The patient's log has each access once, in order of time.
//   - The reader's timeline, in the reader's shard, says whose records they opened
//     when. It is only a hint, and keeps the stops of undone accesses.
//   - The tallies [shard.Reads] and [shard.FirstReads] count patients by indicator,
//     and by the day of its last and of its first read.
//   - The shard's rosters have the commands and the profile of each patient who audits.
//
// Logs and timelines are both cut into pages: see [directory]. An [Auditor] lists one
// patient's log, and [Logs] and [Timelines] load what judging a read takes. A [Recommender] keeps the tallies and the rosters in memory.
//
// A shard has these keys, each a hash:
//
//	ld00 to ld63    by patient: the directory of a log, with its newest page
//	lp00 to lp63    by patient and hash: an older page
//	wd…, wp…        by reader: the same for timelines
//	index           the list of rosters, and each by its id
//
// Results depend on the set of facts alone, with two exceptions. The publications in
// one partition must come in order, as the journal has them. And derived accesses come
// as differences, once and in order, so an owner puts them straight into its own inbox.
package accesslog
