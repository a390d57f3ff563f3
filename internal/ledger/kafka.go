package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// Kafka returns a store that keeps each log in the topic of its name.
//
// Each use of a topic that can lose entries, or has lost some, fails with
// [ErrUnfit]. So does this call if a topic in checkNow is such a one. If Kafka is
// away it succeeds, so that a server can start.
func Kafka(k connect.Kafka, checkNow ...schemas.Topic) (Store, error) {
	options, err := k.Franz()
	if err != nil {
		return nil, err
	}
	k.Partitions = 1
	t := &topics{kafka: k, options: options, byName: map[string]*topic{}}
	t.client, err = kgo.NewClient(slices.Concat(options, []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytesFn(func(name string) int32 { return t.named(name).batchBytes() }),
		kgo.RecordDeliveryTimeout(kafkaTimeout),
		// A repeated entry is harmless, and an idempotent write cannot be given up.
		kgo.DisableIdempotentWrite(),
		kgo.MetadataMinAge(250 * time.Millisecond),
	})...)
	if err != nil {
		return nil, fmt.Errorf("connect to Kafka: %w", err)
	}
	if err := t.refuseUnfit(checkNow); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// kafkaTimeout bounds each step, so that an outage gives errors and no queue.
const kafkaTimeout = 10 * time.Second

// On Kafka, a line's position is its offset in partition 0. One partition gives
// the one order, however many an administrator has made.
type topics struct {
	kafka   connect.Kafka
	options []kgo.Opt
	client  *kgo.Client

	mu     sync.Mutex
	byName map[string]*topic
}

func (t *topics) named(name string) *topic {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName[name] == nil {
		t.byName[name] = &topic{name: name, admin: kadm.NewClient(t.client), options: t.options}
	}
	return t.byName[name]
}

// refuseUnfit checks those of the ledgers that exist, and creates none.
func (t *topics) refuseUnfit(ledgers []schemas.Topic) error {
	ctx, cancel := context.WithTimeout(context.Background(), kafkaTimeout)
	defer cancel()
	if len(ledgers) == 0 || t.client.Ping(ctx) != nil {
		return nil
	}
	var refusals []error
	for _, ledger := range ledgers {
		if err := t.named(ledger.In(t.kafka.Namespace)).check(ctx); errors.Is(err, ErrUnfit) {
			refusals = append(refusals, err)
		}
	}
	return errors.Join(refusals...)
}

// open returns a log's topic, which it creates if need be, unless that is unfit.
// Creating it is a step of its own, with a longer bound: a cluster that objects
// to our settings is asked dozens of times.
func (t *topics) open(ctx context.Context, log string) (*topic, error) {
	wanted := schemas.Topic{Name: log}
	topic := t.named(wanted.In(t.kafka.Namespace))
	if topic.recentlyChecked() {
		return topic, nil
	}
	if !topic.hasExisted() {
		if err := t.kafka.EnsureTopics(ctx, wanted); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	return topic, topic.awaitCheck(ctx)
}

func (t *topics) append(ctx context.Context, log string, lines [][]byte) error {
	records := make([]*kgo.Record, len(lines))
	for i, line := range lines {
		records[i] = &kgo.Record{Value: line}
	}
	return t.produce(ctx, log, records...)
}

func (t *topics) produce(ctx context.Context, log string, records ...*kgo.Record) error {
	topic, err := t.open(ctx, log)
	if err != nil {
		return err
	}
	for _, record := range records {
		record.Topic = topic.name
	}
	// The client fails a whole partition's queue with the context of its first
	// record, so one caller's hanging up must not reach it.
	return t.client.ProduceSync(context.WithoutCancel(ctx), records...).FirstErr()
}

func (t *topics) extent(ctx context.Context, log string) (extent, error) {
	topic, err := t.open(ctx, log)
	if err != nil {
		return extent{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	return topic.extent(ctx)
}

func (t *topics) read(ctx context.Context, log string, of extent, from, to int64) (lines []Entry[[]byte], err error) {
	topic, err := t.open(ctx, log)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, kafkaTimeout)
	defer cancel()
	records, err := topic.fetch(ctx, from, to)
	current := rewriteAt(of.start)
	for _, record := range records {
		if rewrite := rewriteOf(record); !record.Attrs.IsControl() && (rewrite == "" || rewrite == current) {
			lines = append(lines, Entry[[]byte]{record.Offset, record.Value, rewrite != ""})
		}
	}
	return lines, err
}

func (*topics) stride() int64 { return 512 }

func (t *topics) Close() { t.client.Close() }
