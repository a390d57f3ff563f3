package ledger

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// Kafka returns a store that keeps each log in the topic of its name. It
// connects to nothing until it is used.
func Kafka(k connect.Kafka) (Store, error) {
	options, err := k.Franz()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(options, []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.RecordDeliveryTimeout(kafkaTimeout),
		// A repeated entry is harmless, and an idempotent write cannot be given up.
		kgo.DisableIdempotentWrite(),
		kgo.MetadataMinAge(250 * time.Millisecond),
	})...)
	if err != nil {
		return nil, fmt.Errorf("connect to Kafka: %w", err)
	}
	k.Partitions = 1
	return &topics{kafka: k, options: options, client: client}, nil
}

// kafkaTimeout bounds each step, so that an outage gives errors and no queue.
const kafkaTimeout = 10 * time.Second

// On Kafka, a line's position is its offset in partition 0. One partition gives
// the one order, however many an administrator has made.
type topics struct {
	kafka   connect.Kafka
	options []kgo.Opt
	client  *kgo.Client
	exist   sync.Map // by log
}

// topic returns the name of a log's topic, which it creates if need be.
func (t *topics) topic(ctx context.Context, log string) (string, error) {
	topic := schemas.Topic{Name: log}
	if _, known := t.exist.Load(log); !known {
		if err := t.kafka.EnsureTopics(ctx, topic); err != nil {
			return "", err
		}
		t.exist.Store(log, true)
	}
	return topic.In(t.kafka.Namespace), nil
}

func (t *topics) append(ctx context.Context, log string, lines [][]byte) error {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	topic, err := t.topic(ctx, log)
	if err != nil {
		return err
	}
	records := make([]*kgo.Record, len(lines))
	for i, line := range lines {
		records[i] = &kgo.Record{Topic: topic, Value: line}
	}
	// The client fails a whole partition's queue with the context of its first
	// record, so one caller's hanging up must not reach it.
	return t.client.ProduceSync(context.WithoutCancel(ctx), records...).FirstErr()
}

func (t *topics) end(ctx context.Context, log string) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	topic, err := t.topic(ctx, log)
	if err != nil {
		return 0, err
	}
	return t.offset(ctx, topic, latest)
}

// The timestamps that ask Kafka for a partition's bounds.
const latest, earliest = -1, -2

func (t *topics) offset(ctx context.Context, topic string, timestamp int64) (int64, error) {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, kerr.UnknownTopicOrPartition
	}
	answer := response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// read uses a client of its own, so that readers at different offsets do not
// take turns. Reading is rare: new tokens, and an officer's pages.
func (t *topics) read(ctx context.Context, log string, from, to int64) (lines []Entry[[]byte], err error) {
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	topic, err := t.topic(ctx, log)
	if err != nil {
		return nil, err
	}
	// An administrator may have given the topic a retention.
	start, err := t.offset(ctx, topic, earliest)
	if err != nil || start >= to {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(t.options, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().At(max(from, start))}}),
		kgo.DisableFetchSessions(),
		kgo.FetchMaxWait(50 * time.Millisecond),
	})...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for record := range fetches.RecordsAll() {
			if record.Offset < to {
				lines = append(lines, Entry[[]byte]{record.Offset, record.Value})
			}
			if record.Offset >= to-1 {
				return lines, nil
			}
		}
	}
}

func (*topics) stride() int64 { return 512 }

func (t *topics) Close() { t.client.Close() }
