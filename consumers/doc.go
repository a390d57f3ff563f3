// Package consumers runs Credence's stages, embedded or on Kafka with Redis.
//
// There are two stages. Intake packs events into an entry and appends it to a
// journal; it never waits for anything but the store. Answering works in rounds:
// it notes which results are owed, passes a barrier, assesses, sends, and only
// then takes the receipts. Between the two stands a replica, the state that
// every process derives from the same journal.
//
// The two drivers differ only at the edges. [Embedded] is handed its events,
// keeps the journal in a folder or nowhere, and has no barrier to pass. A [Worker]
// polls its events from Kafka, shares the journal with other workers in Redis,
// and waits at the barrier until the journal has caught up with the topics.
//
// Nothing that this package logs, counts or returns as an error names a patient,
// an indicator or a rater.
package consumers
