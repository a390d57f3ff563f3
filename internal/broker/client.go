// Package broker is Kafka as a worker needs it, on franz-go: membership of the consumer
// group, the partitions' ends for the barrier, producing, and a way of reading that says
// why an offset gave no message.
//
// It never resets an offset or skips one silently. The journal holds the offsets.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

var (
	// ErrStop marks a fault that only an operator can mend.
	ErrStop = errors.New("the worker cannot go on")

	// ErrTopicChanged means that a topic was recreated, trimmed or has lost messages.
	ErrTopicChanged = errors.New("a topic no longer fits the store's offsets")
)

// A Retrier calls try until it succeeds or is not worth another call.
type Retrier = func(ctx context.Context, operation string, try func() error) error

// A Client is one worker's connection.
type Client struct {
	*Topics
	*LogReader
	limits   map[string]int // by full topic name
	retry    Retrier
	connects connectCounter
	unpacker *unpacker
	abort    func() // ends whatever the client is waiting for

	mu         sync.Mutex
	assigned   map[string][]int32
	applied    func() state.Offsets
	rebalanced func()
}

// Dial creates missing topics and connects. No message that it sends is
// larger than ceiling, whatever the topics claim to take.
func Dial(ctx context.Context, kafka connect.Kafka, sessionTimeout time.Duration, ceiling int, log *slog.Logger, retry Retrier) (*Client, error) {
	options, err := kafka.Franz()
	if err != nil {
		return nil, err
	}
	if err := kafka.EnsureTopics(ctx, schemas.Topics()...); err != nil {
		return nil, err
	}
	lifetime, abort := context.WithCancel(context.WithoutCancel(ctx))
	b := &Client{limits: map[string]int{}, retry: retry, abort: abort}
	options = slices.Clip(append(options, kgo.WithContext(lifetime), kgo.WithHooks(&b.connects),
		kgo.ConnIdleTimeout(5*time.Minute))) // each new connection costs a check for losses
	if b.LogReader, err = NewLogReader(kafka.Namespace, options...); err != nil {
		abort()
		return nil, fmt.Errorf("%w: %w", ErrStop, err)
	}
	b.unpacker = &unpacker{decompressor: b.decompressor}
	client, err := kgo.NewClient(append(options,
		kgo.ConsumerGroup(kafka.Namespace),
		// Every topic is spread over all workers. The sticky balancers even out only
		// the total, and could leave one worker with all the records.
		kgo.Balancers(kgo.RoundRobinBalancer()),
		kgo.SessionTimeout(sessionTimeout),
		kgo.HeartbeatInterval(min(time.Second, sessionTimeout/3)),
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
		kgo.FetchMaxBytes(MaxFetchBytes),
		kgo.WithDecompressor(b.unpacker),
		kgo.WithHooks(b.unpacker),
		kgo.WithPools(new(recordPool)),
		kgo.FetchMaxWait(time.Second),

		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerLinger(10*time.Millisecond), // ProduceSync ends it once all its records are batched
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return int32(cmp.Or(b.limits[topic], DefaultMaxBytes)) }),
		kgo.AllowIdempotentProduceCancellation(), // or a stop would wait for a broker that is down
	)...)
	if err != nil {
		abort()
		b.Inspector.Close()
		return nil, fmt.Errorf("%w: %w", ErrStop, err)
	}
	b.Topics = NewTopics(client, kafka.Namespace)
	b.learnLimits(ctx, ceiling)
	b.warnOfRetention(ctx, log)
	kafka.WarnOfWeakTopics(ctx, log)
	return b, nil
}

// DefaultMaxBytes is a little under what Kafka takes unless it is told otherwise.
const DefaultMaxBytes = 1_000_000

// learnLimits reads each topic's max.message.bytes, or assumes Kafka's default
// where we may not.
func (b *Client) learnLimits(ctx context.Context, ceiling int) {
	var names []string
	for _, topic := range schemas.Topics() {
		names = append(names, b.prefix+topic.Name)
	}
	settings := connect.ReadableConfigs(ctx, kadm.NewClient(b.client), names...)
	for _, name := range names {
		b.limits[name] = min(cmp.Or(settings[name].MaxMessageBytes(), DefaultMaxBytes), ceiling, connect.MaxBatchBytes)
	}
}

// batchOverhead is room for the framing of a batch and its one record.
const batchOverhead = 512

// MaxBytes returns the size of the largest message that a topic takes.
func (b *Client) MaxBytes(topic string) int { return b.limits[topic] - batchOverhead }

// Join enters the consumer group. Assigned partitions are read from the offsets that applied then returns.
func (b *Client) Join(applied func() state.Offsets, rebalanced func()) {
	b.applied, b.rebalanced = applied, rebalanced
	b.client.AddConsumeTopics(b.inputNames()...)
}

func (b *Client) assign(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	b.mu.Lock()
	b.assigned = partitions
	b.mu.Unlock()
	b.rebalanced()
}

func (b *Client) unassign(context.Context, *kgo.Client, map[string][]int32) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.assigned = nil
}

func (b *Client) seek(_ context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	applied := b.applied()
	for topic, partitions := range assigned {
		for p := range partitions {
			partitions[p] = kgo.NewOffset().At(applied[b.partition(topic, p)])
		}
	}
	return assigned, nil
}

func (b *Client) partition(topic string, number int32) state.Partition {
	return state.Partition{Topic: strings.TrimPrefix(topic, b.prefix), Number: number}
}

// Owns reports whether a partition is assigned.
func (b *Client) Owns(p state.Partition) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Contains(b.assigned[b.prefix+p.Topic], p.Number)
}

// Shards returns those that go with the assigned partitions of the records topic.
func (b *Client) Shards() shard.Set {
	const topic = "records"
	partitions := b.partitionsOf(topic)
	b.mu.Lock()
	defer b.mu.Unlock()
	return shard.OfPartitions(b.assigned[b.prefix+topic], partitions)
}

// IsRefusal reports whether Kafka has said no to who we are or what we ask,
// which no retry will change.
func IsRefusal(err error) bool {
	for _, refusal := range []error{
		kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState,
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.InvalidSessionTimeout,
	} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return connect.IsObjection(err)
}

// Produce returns once Kafka has acknowledged all the records.
func (b *Client) Produce(ctx context.Context, records []*kgo.Record) error {
	if err := b.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("produce: %w", err)
	}
	return nil
}

// Report commits group offsets, which nothing of ours reads. So a failure is of no consequence.
func (b *Client) Report(ctx context.Context, applied state.Offsets) {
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

// Close leaves the group, so that the others take over at once.
func (b *Client) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = b.client.LeaveGroupContext(ctx) // failing that, our session times out
	b.abort()
	b.client.Close()
	b.Inspector.Close()
}
