package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A broker is Kafka as a session sees it. The fault simulation has another.
type broker interface {
	// list returns one end of every partition that the topics have now.
	list(ctx context.Context, topics []schemas.Topic, which edge) (extents, error)
	// join enters the consumer group. Whenever partitions are assigned, they are
	// read from the offsets that applied then returns.
	join(applied func() state.Offsets, rebalanced func())
	// poll returns the next committed messages of the assigned partitions,
	// transaction markers included.
	poll(ctx context.Context) ([]fetched, error)
	// replay reads partitions from some offsets, outside the group, until visit
	// says that it has had enough.
	replay(ctx context.Context, from state.Offsets, visit func([]fetched) (enough bool, err error)) error
	// share returns the results that go with the assigned partitions.
	share() state.Share
	// produce returns once Kafka has acknowledged all the records, and has set
	// their partitions and offsets.
	produce(ctx context.Context, records []*kgo.Record) error
	// maxBytes returns the size of the largest message that a topic takes.
	maxBytes(topic string) int
	// report tells lag tools how far the assigned partitions are.
	report(ctx context.Context, applied state.Offsets)
	close()
}

// fetched is a run of one partition's messages.
type fetched struct {
	state.Partition
	records []*kgo.Record
	unread  *schemas.InvalidError // why the messages could not be read, if so
}

// kafkaBroker is a [broker] on franz-go.
type kafkaBroker struct {
	*kafkaTopics
	limits   map[string]int // by full topic name
	dial     []kgo.Opt
	unpacker *unpacker
	abort    func() // ends whatever the client is waiting for

	mu         sync.Mutex
	assigned   map[string][]int32
	applied    func() state.Offsets
	rebalanced func()
}

// dialKafka creates missing topics and connects. No message that it sends is
// larger than ceiling, whatever the topics claim to take.
func dialKafka(ctx context.Context, o WorkerOptions, kafka Kafka, ceiling int, log *slog.Logger) (*kafkaBroker, error) {
	options, err := kafka.Franz()
	if err != nil {
		return nil, err
	}
	if err := kafka.EnsureTopics(ctx, schemas.Topics()...); err != nil {
		return nil, err
	}
	unpacker, err := newUnpacker()
	if err != nil {
		return nil, err
	}
	lifetime, abort := context.WithCancel(context.WithoutCancel(ctx))
	b := &kafkaBroker{limits: map[string]int{}, dial: slices.Clip(options), unpacker: unpacker, abort: abort}
	client, err := kgo.NewClient(append(b.dial,
		kgo.WithContext(lifetime),
		kgo.ConsumerGroup(kafka.Namespace),
		// Every topic is spread over all workers. The sticky balancers even out only
		// the total, and could leave one worker with all the records.
		kgo.Balancers(kgo.RoundRobinBalancer()),
		kgo.SessionTimeout(o.SessionTimeout),
		kgo.HeartbeatInterval(min(time.Second, o.SessionTimeout/3)),
		kgo.MetadataMaxAge(10*time.Second), // for the group to take up new partitions
		kgo.MetadataMinAge(250*time.Millisecond),
		kgo.OnPartitionsAssigned(b.assign),
		kgo.OnPartitionsRevoked(b.unassign),
		kgo.OnPartitionsLost(b.unassign),

		// The journal holds the offsets, and none is ever reset silently.
		kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(b.seek),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a marker may be the last offset that a barrier waits for
		kgo.FetchMaxBytes(4<<20),
		kgo.WithDecompressor(unpacker),
		kgo.WithHooks(unpacker),
		kgo.FetchMaxWait(time.Second),

		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerLinger(10*time.Millisecond), // ProduceSync ends it once all its records are batched
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return int32(cmp.Or(b.limits[topic], defaultMaxBytes)) }),
		kgo.AllowIdempotentProduceCancellation(), // or a stop would wait for a broker that is down
	)...)
	if err != nil {
		abort()
		return nil, fmt.Errorf("%w: %w", errStop, err)
	}
	b.kafkaTopics = newKafkaTopics(client, kafka.Namespace)
	b.learnLimits(ctx, ceiling)
	b.warnOfRetention(ctx, log)
	return b, nil
}

// defaultMaxBytes is a little under what Kafka takes unless it is told otherwise.
const defaultMaxBytes = 1_000_000

// learnLimits reads each topic's max.message.bytes, or assumes Kafka's default
// where we may not.
func (b *kafkaBroker) learnLimits(ctx context.Context, ceiling int) {
	var names []string
	for _, topic := range append(schemas.ResultTopics(), schemas.DeadLetterTopic()) {
		names = append(names, b.prefix+topic.Name)
		b.limits[b.prefix+topic.Name] = min(defaultMaxBytes, ceiling)
	}
	topics, _ := kadm.NewClient(b.client).DescribeTopicConfigs(ctx, names...)
	for _, topic := range topics {
		for _, config := range topic.Configs {
			if limit, err := strconv.Atoi(config.MaybeValue()); err == nil && config.Key == "max.message.bytes" {
				b.limits[topic.Name] = min(limit, ceiling, connect.MaxBatchBytes)
			}
		}
	}
}

// batchOverhead is room for the framing of a batch and its one record.
const batchOverhead = 512

func (b *kafkaBroker) maxBytes(topic string) int { return b.limits[topic] - batchOverhead }

func (b *kafkaBroker) join(applied func() state.Offsets, rebalanced func()) {
	b.applied, b.rebalanced = applied, rebalanced
	b.client.AddConsumeTopics(b.inputNames()...)
}

func (b *kafkaBroker) assign(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	b.mu.Lock()
	b.assigned = partitions
	b.mu.Unlock()
	b.rebalanced()
}

func (b *kafkaBroker) unassign(context.Context, *kgo.Client, map[string][]int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.assigned = nil
}

func (b *kafkaBroker) seek(_ context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	applied := b.applied()
	for topic, partitions := range assigned {
		for p := range partitions {
			partitions[p] = kgo.NewOffset().At(applied[b.partition(topic, p)])
		}
	}
	return assigned, nil
}

func (b *kafkaBroker) partition(topic string, number int32) state.Partition {
	return state.Partition{Topic: strings.TrimPrefix(topic, b.prefix), Number: number}
}

// share follows the partitions of the records topic.
func (b *kafkaBroker) share() state.Share {
	const topic = "records"
	partitions := b.partitionsOf(topic)
	b.mu.Lock()
	defer b.mu.Unlock()
	return state.ShareOf(b.assigned[b.prefix+topic], partitions)
}

func (b *kafkaBroker) poll(ctx context.Context) ([]fetched, error) {
	return b.runs(b.client.PollRecords(ctx, maxPollMessages))
}

func (b *kafkaBroker) replay(ctx context.Context, from state.Offsets, visit func([]fetched) (bool, error)) error {
	partitions := map[string]map[int32]kgo.Offset{}
	for p, offset := range from {
		if partitions[b.prefix+p.Topic] == nil {
			partitions[b.prefix+p.Topic] = map[int32]kgo.Offset{}
		}
		partitions[b.prefix+p.Topic][p.Number] = kgo.NewOffset().At(offset)
	}
	client, err := kgo.NewClient(append(b.dial, kgo.ConsumePartitions(partitions),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.KeepControlRecords(), kgo.FetchMaxBytes(4<<20))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		runs, err := b.runs(client.PollFetches(ctx))
		if err != nil {
			return err
		}
		if enough, err := visit(runs); enough || err != nil {
			return err
		}
	}
}

func (b *kafkaBroker) runs(fetches kgo.Fetches) ([]fetched, error) {
	b.unpacker.unpacked.Store(0)
	var runs []fetched
	for _, e := range fetches.Errors() {
		var lost *kgo.ErrGroupSession
		var tooLarge *kgo.ErrDecompressTooLarge
		switch {
		case errors.As(e.Err, &lost) && !isRefusal(e.Err): // the client joins again by itself
		case errors.Is(e.Err, errPollFull):
		case errors.As(e.Err, &tooLarge):
			runs = append(runs, b.unreadBatch(tooLarge))
		default:
			return nil, fmt.Errorf("fetch %s/%d: %w", e.Topic, e.Partition, e.Err)
		}
	}
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) > 0 {
			runs = append(runs, fetched{Partition: b.partition(p.Topic, p.Partition), records: p.Records})
		}
	})
	return runs, nil
}

// isRefusal reports whether Kafka has said no to who we are or what we ask,
// which no retry will change.
func isRefusal(err error) bool {
	for _, refusal := range []error{
		kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.InvalidSessionTimeout, kerr.InvalidReplicationFactor, kerr.PolicyViolation,
	} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return false
}

func (b *kafkaBroker) produce(ctx context.Context, records []*kgo.Record) error {
	if err := b.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("produce: %w", err)
	}
	return nil
}

// report commits group offsets, which nothing of ours reads. So a failure is of no consequence.
func (b *kafkaBroker) report(ctx context.Context, applied state.Offsets) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	b.mu.Lock()
	for topic, partitions := range b.assigned {
		offsets[topic] = map[int32]kgo.EpochOffset{}
		for _, p := range partitions {
			offsets[topic][p] = kgo.EpochOffset{Epoch: -1, Offset: applied[b.partition(topic, p)]}
		}
	}
	b.mu.Unlock()
	if len(offsets) > 0 {
		b.client.CommitOffsets(ctx, offsets, func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error) {})
	}
}

// close leaves the group, so that the others take over at once.
func (b *kafkaBroker) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = b.client.LeaveGroupContext(ctx) // failing that, our session times out
	b.abort()
	b.client.Close()
}
