package producers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

const (
	pollInterval   = 200 * time.Millisecond
	requestTimeout = 10 * time.Second
	outageLimit    = time.Minute
	fetchBytes     = 4 << 20
)

// A Message is one record of a topic.
type Message struct {
	Topic      string // with its namespace
	Partition  int
	Offset     int64
	Time       time.Time
	Key, Value []byte
	Headers    []Header
}

// A Header has a Key, which is a string, and a Value, which is bytes.
type Header = kgo.RecordHeader

// Tail yields the committed messages of topics from their start, a partition at
// a time, up to where they end now. With follow it goes on until ctx is done,
// and then yields the context's error. A topic's name may leave out the namespace.
//
// It joins no consumer group, and gives up on an outage after a minute.
func Tail(ctx context.Context, k Kafka, topics []string, follow bool) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		t := tail{follow: follow, yield: yield, next: map[partition]int64{}, decompressor: connect.Decompressor{Strict: kgo.DefaultDecompressor()}}
		if err := t.run(ctx, k, topics); err != nil && !errors.Is(err, errEnough) {
			yield(Message{}, err)
		}
	}
}

var errEnough = errors.New("the caller wants no more messages")

func fullNames(namespace string, topics []string) ([]string, error) {
	var known, full []string
	for _, topic := range schemas.Topics() {
		known = append(known, topic.Name)
	}
	for _, name := range topics {
		name = strings.TrimPrefix(name, namespace+".")
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no topic %q: the topics are %s", name, strings.Join(known, ", "))
		}
		full = append(full, schemas.Topic{Name: name}.In(namespace))
	}
	return full, nil
}

type partition struct {
	topic string
	id    int32
}

// A tail follows by asking again and again where the partitions end. That costs
// a little latency, and needs no goroutine a partition nor care for new ones.
//
// It sends its own fetches for kgo to parse, because kgo's consumer does not tell
// its position. Where a partition ends in aborted or compacted offsets, no message
// marks the end, and a consumer would wait there for good.
type tail struct {
	client       *kgo.Client
	decompressor kgo.Decompressor
	follow       bool
	yield        func(Message, error) bool

	next      map[partition]int64
	described kmsg.MetadataResponseTopic // the id and the leaders of the topic being read
}

func (t *tail) run(ctx context.Context, k Kafka, names []string) error {
	options, err := k.Franz()
	if err != nil {
		return err
	}
	topics, err := fullNames(k.Namespace, names)
	if err != nil {
		return err
	}
	// The retries are in [persist]. kadm lists offsets from cached metadata, which must not hide a new partition.
	if t.client, err = kgo.NewClient(append(options, kgo.RequestRetries(0), kgo.MetadataMinAge(pollInterval))...); err != nil {
		return err
	}
	defer t.client.Close()
	// Not retried, so that a wrong address or password shows at once.
	if err := t.client.Ping(ctx); err != nil {
		return fmt.Errorf("reach Kafka at %s: %w", strings.Join(k.Brokers, ","), err)
	}
	for {
		for _, topic := range topics {
			if err := t.catchUp(ctx, topic); err != nil && (!t.follow || !errors.Is(err, errNoTopic)) {
				return fmt.Errorf("read %s: %w", topic, err)
			}
		}
		if !t.follow {
			return nil
		}
		if err := connect.Pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// catchUp yields what a topic has gained, up to its last stable offsets.
func (t *tail) catchUp(ctx context.Context, topic string) error {
	var starts, ends kadm.ListedOffsets
	err := persist(ctx, func(ctx context.Context) error {
		if err := t.describe(ctx, topic); err != nil {
			return err
		}
		var startErr, endErr error
		admin := kadm.NewClient(t.client)
		starts, startErr = admin.ListStartOffsets(ctx, topic)
		ends, endErr = admin.ListCommittedOffsets(ctx, topic)
		return cmp.Or(startErr, endErr, starts.Error(), ends.Error())
	})
	if err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(ends[topic])) {
		if err := t.read(ctx, partition{topic, id}, starts[topic][id].Offset, ends[topic][id].Offset); err != nil {
			return err
		}
	}
	return nil
}

// read yields the messages in [start, end) that it has not yielded before.
func (t *tail) read(ctx context.Context, p partition, start, end int64) error {
	for t.next[p] = max(t.next[p], start); t.next[p] < end; {
		var reply *kmsg.FetchResponseTopicPartition
		attempts := 0
		err := persist(ctx, func(ctx context.Context) (err error) {
			if attempts++; attempts > 1 { // the leader may have moved
				if err := t.describe(ctx, p.topic); err != nil {
					return err
				}
			}
			reply, err = t.fetch(ctx, p)
			return err
		})
		if err != nil {
			return err
		}
		parsed, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
			Topic: p.topic, Partition: p.id, Offset: t.next[p], IsolationLevel: kgo.ReadCommitted(),
		}, reply, t.decompressor, nil)
		for _, r := range parsed.Records {
			if r.Offset < end && !t.yield(Message{r.Topic, int(r.Partition), r.Offset, r.Timestamp, r.Key, r.Value, r.Headers}, nil) {
				return errEnough
			}
		}
		if next < end && (parsed.Err != nil || next == t.next[p]) {
			return fmt.Errorf("partition %d, offset %d: %w", p.id, next, cmp.Or(parsed.Err, errNoRecords))
		}
		t.next[p] = min(next, end)
	}
	return nil
}

var (
	errNoTopic   = errors.New("the topic does not exist yet, or this user may not be allowed to read it: check --namespace and the ACLs, or start credence serve")
	errNoRecords = errors.New("the broker sends no records where it says there are some")
)

func (t *tail) describe(ctx context.Context, topic string) error {
	described, err := connect.DescribeTopics(ctx, t.client, topic)
	if err != nil {
		return err
	}
	if len(described) == 0 {
		return errNoTopic
	}
	t.described = described[0]
	err = kerr.ErrorForCode(t.described.ErrorCode)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return errNoTopic
	}
	return err
}

// fetch asks a partition's leader for the batches from its next offset on.
func (t *tail) fetch(ctx context.Context, p partition) (*kmsg.FetchResponseTopicPartition, error) {
	reply, err := connect.Fetch{Topic: t.described, Partition: p.id, From: t.next[p], MaxBytes: fetchBytes, Committed: true}.Send(ctx, t.client)
	if err == nil && len(reply.RecordBatches) == 0 { // as from a new leader that is catching up
		return nil, errNoRecords
	}
	return reply, err
}

// persist repeats a request through an outage, but not one that Kafka has
// turned down for good.
func persist(ctx context.Context, request func(context.Context) error) error {
	for start := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		err := request(attempt)
		cancel()
		code, answered := errors.AsType[*kerr.Error](err)
		final := errors.Is(err, errNoTopic) || answered && !code.Retriable && code != kerr.UnknownServerError
		if err == nil || final || time.Since(start) > outageLimit {
			return err
		}
		if err := connect.Pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}
