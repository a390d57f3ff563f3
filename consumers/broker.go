package consumers

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A broker is Kafka as a session sees it. The fault simulation has another.
type broker interface {
	groupMember
	logInspector
	// list returns one end of every partition that the topics have now.
	list(ctx context.Context, topics []schemas.Topic, which edge) (extents, error)
	// replay reads partitions from some offsets, outside the group, until visit
	// says that it has had enough.
	replay(ctx context.Context, from state.Offsets, visit func([]fetched) (enough bool, err error)) error
	// produce returns once Kafka has acknowledged all the records, and has set
	// their partitions and offsets.
	produce(ctx context.Context, records []*kgo.Record) error
	// maxBytes returns the size of the largest message that a topic takes.
	maxBytes(topic string) int
	close()
}

// A groupMember consumes its part of the input.
type groupMember interface {
	// join enters the consumer group. Whenever partitions are assigned, they are
	// read from the offsets that applied then returns.
	join(applied func() state.Offsets, rebalanced func())
	// poll returns the next committed messages of the assigned partitions,
	// transaction markers included. It does not say why an offset is left out.
	poll(ctx context.Context) ([]fetched, error)
	// owns reports whether a partition is assigned.
	owns(p state.Partition) bool
	// shards returns those that go with the assigned partitions.
	shards() shard.Set
	// report tells lag tools how far the assigned partitions are.
	report(ctx context.Context, applied state.Offsets)
}

// A logInspector finds out what is wrong with a partition.
type logInspector interface {
	// read returns about maxBytes of a partition, or nothing at its end. The run
	// has a flaw for every offset that it leaves out, but those that were aborted.
	read(ctx context.Context, p state.Partition, from int64, maxBytes int32) (fetched, error)
	// markAt says what it can of the message that is now at an offset.
	markAt(ctx context.Context, p state.Partition, offset int64) (state.Mark, error)
	// divergence returns an offset before which a partition that has lost the
	// marked message is still as it was. That is 0 if there is no telling.
	divergence(ctx context.Context, p state.Partition, mark state.Mark) (int64, error)
	// offsetsSince returns, for each partition of a topic, the first offset whose
	// timestamp is not before a time, or else its end.
	offsetsSince(ctx context.Context, topic string, since time.Time) (state.Offsets, error)
	// reconnects grows with every connection to Kafka.
	reconnects() uint64
	// stableOffsets returns where each input partition's oldest open transaction
	// begins, or else its end. It leaves out those that cannot be listed.
	stableOffsets(ctx context.Context) state.Offsets
	// refuseCompaction fails if an input topic is set to be compacted.
	refuseCompaction(ctx context.Context) error
}
