// Package sources copies the events of topics that exist already into Credence's own.
//
// Such a topic may be compacted or expire, so no state could be rebuilt from it. It is only
// read. Each of its partitions is copied by the worker that owns a certain shard, in steps:
//
//  1. Read messages from the partition's position, and translate them into events.
//  2. Publish those, and a dead letter for each message that is refused.
//  3. Note in the row index where each row's event now is.
//  4. Commit the new position as an offset of the source's consumer group.
//
// A step that is cut short is repeated, and two workers may both take one around a
// rebalance. Neither does harm, since the copies are versions of the same events. The
// barrier waits until the positions have reached the topics' ends: see [Copier.Await].
package sources
