// Package consumers runs Credence's stages, embedded or on Kafka with Redis.
//
// There are three stages, around a journal from which every process derives the same
// replica. Intake packs events into an entry and appends it. Filing moves the entry's
// facts about patients into the store's shards, each of which one process owns.
// Answering works in rounds: it notes which results may be needed, passes a barrier,
// assesses, sends, and only then appends the receipts. docs/architecture.md has a
// glossary, and follows a crash through the stages.
//
// The two drivers differ only at the edges. [Embedded] is handed its events, keeps
// the store in a folder or in memory, owns every shard, and has no barrier to pass.
// A [Worker] polls its events from Kafka, shares the store with other workers in Redis,
// and waits at the barrier until the journal has caught up with the topics.
//
// Nothing that this package logs, counts or returns as an error names a patient,
// an indicator or a rater.
package consumers
