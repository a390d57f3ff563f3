package consumers

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A brokerClient is Kafka as a session sees it. The fault simulation has another.
type brokerClient interface {
	groupMember
	logInspector
	// List returns one end of every partition that the topics have now.
	List(ctx context.Context, topics []schemas.Topic, which broker.Edge) (broker.Extents, error)
	// Replay reads partitions from some offsets, outside the group, until visit
	// says that it has had enough.
	Replay(ctx context.Context, from state.Offsets, visit func([]broker.Run) (enough bool, err error)) error
	// Produce returns once Kafka has acknowledged all the records, and has set
	// their partitions and offsets.
	Produce(ctx context.Context, records []*kgo.Record) error
	// MaxBytes returns the size of the largest message that a topic takes.
	MaxBytes(topic string) int
	Close()
}

// A groupMember consumes its part of the input.
type groupMember interface {
	// Join enters the consumer group. Whenever partitions are assigned, they are
	// Read from the offsets that applied then returns.
	Join(applied func() state.Offsets, rebalanced func())
	// Poll returns the next committed messages of the assigned partitions,
	// transaction markers included. It does not say why an offset is left out.
	Poll(ctx context.Context) ([]broker.Run, error)
	// Owns reports whether a partition is assigned.
	Owns(p state.Partition) bool
	// Shards returns those that go with the assigned partitions.
	Shards() shard.Set
	// Report tells lag tools how far the assigned partitions are.
	Report(ctx context.Context, applied state.Offsets)
}

// A logInspector finds out what is wrong with a partition.
type logInspector interface {
	// Read returns about maxBytes of a partition, or nothing at its end. The run
	// has a flaw for every offset that it leaves out, but those that were aborted.
	Read(ctx context.Context, p state.Partition, from int64, maxBytes int32) (broker.Run, error)
	// MarkAt says what it can of the message that is now at an offset.
	MarkAt(ctx context.Context, p state.Partition, offset int64) (state.Mark, error)
	// Divergence returns an offset before which a partition that has lost the
	// marked message is still as it was. That is 0 if there is no telling.
	Divergence(ctx context.Context, p state.Partition, mark state.Mark) (int64, error)
	// OffsetsSince returns, for each partition of a topic, the first offset whose
	// timestamp is not before a time, or else its end.
	OffsetsSince(ctx context.Context, topic string, since time.Time) (state.Offsets, error)
	// Reconnects grows with every connection to Kafka.
	Reconnects() uint64
	// StableOffsets returns where each input partition's oldest open transaction
	// begins, or else its end. It leaves out those that cannot be listed.
	StableOffsets(ctx context.Context) state.Offsets
	// RefuseCompaction fails if an input topic is set to be compacted.
	RefuseCompaction(ctx context.Context) error
}
