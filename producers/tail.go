package producers

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/credence-health/credence/schemas"
)

const (
	pollInterval   = 200 * time.Millisecond
	requestTimeout = 10 * time.Second
	outageLimit    = time.Minute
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
type Header = kafka.Header

// Tail yields the committed messages of topics from their start, a partition at
// a time, up to where they end now. With follow it goes on until ctx is done,
// and then yields the context's error. A topic's name may leave out the namespace.
//
// It joins no consumer group, and gives up on an outage after a minute.
func Tail(ctx context.Context, k Kafka, topics []string, follow bool) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		transport, err := k.Transport()
		if err != nil {
			yield(Message{}, err)
			return
		}
		defer transport.CloseIdleConnections()
		t := tail{
			client: &kafka.Client{Addr: kafka.TCP(k.Brokers...), Transport: transport, Timeout: requestTimeout},
			follow: follow,
			next:   map[partition]int64{},
			yield:  yield,
		}
		if t.topics, err = fullNames(k.Namespace, topics); err == nil {
			err = t.run(ctx)
		}
		if err != nil && !errors.Is(err, errEnough) {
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
	id    int
}

// A span is the offsets that a partition has committed: [first, end).
type span struct {
	partition
	first, end int64
}

// A tail follows by asking again and again where the partitions end. That costs
// a little latency, and needs no goroutine a partition nor care for new ones.
type tail struct {
	client *kafka.Client
	topics []string
	follow bool
	next   map[partition]int64
	yield  func(Message, error) bool
}

func (t *tail) run(ctx context.Context) error {
	// Not retried, so that a wrong address or password shows at once.
	if _, err := t.client.Metadata(ctx, &kafka.MetadataRequest{Topics: t.topics}); err != nil {
		return fmt.Errorf("reach Kafka at %s: %w", t.client.Addr, err)
	}
	for {
		for _, topic := range t.topics {
			if err := t.catchUp(ctx, topic); err != nil {
				return fmt.Errorf("read %s: %w", topic, err)
			}
		}
		if !t.follow {
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (t *tail) catchUp(ctx context.Context, topic string) error {
	spans, err := persist(ctx, func() ([]span, error) { return t.spans(ctx, topic) })
	if err != nil {
		return err
	}
	for _, s := range spans {
		offset := max(t.next[s.partition], s.first)
		for offset < s.end {
			page, err := persist(ctx, func() (page, error) { return fetchPage(ctx, t.client, s.partition, offset) })
			if err != nil {
				return err
			}
			for _, m := range page.messages {
				if m.Offset < s.end && !t.yield(m, nil) {
					return errEnough
				}
			}
			offset = min(page.next, s.end)
		}
		t.next[s.partition] = offset
	}
	return nil
}

// A broker with ACLs leaves out of its list the topics that the user has no right to.
var errNoTopic = errors.New("the topic does not exist yet, or this user may not be allowed to read it: check --namespace and the ACLs, or start credence serve")

func (t *tail) spans(ctx context.Context, topic string) ([]span, error) {
	metadata, err := t.client.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return nil, err
	}
	if len(metadata.Topics) == 0 || errors.Is(metadata.Topics[0].Error, kafka.UnknownTopicOrPartition) {
		if t.follow {
			return nil, nil
		}
		return nil, errNoTopic
	}
	if err := metadata.Topics[0].Error; err != nil {
		return nil, err
	}
	var asked []kafka.OffsetRequest
	for _, p := range metadata.Topics[0].Partitions {
		asked = append(asked, kafka.FirstOffsetOf(p.ID), kafka.LastOffsetOf(p.ID))
	}
	listed, err := t.client.ListOffsets(ctx, &kafka.ListOffsetsRequest{
		Topics:         map[string][]kafka.OffsetRequest{topic: asked},
		IsolationLevel: kafka.ReadCommitted,
	})
	if err != nil {
		return nil, err
	}
	var spans []span
	for _, p := range listed.Topics[topic] {
		if p.Error != nil {
			return nil, p.Error
		}
		spans = append(spans, span{partition{topic, p.Partition}, p.FirstOffset, p.LastOffset})
	}
	slices.SortFunc(spans, func(a, b span) int { return a.id - b.id })
	return spans, nil
}

// persist repeats a request through an outage, but not one that Kafka has
// turned down for good.
func persist[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for start := time.Now(); ; {
		result, err := request()
		code, answered := errors.AsType[kafka.Error](err)
		final := errors.Is(err, errNoTopic) || answered && !code.Temporary() && code != kafka.Unknown
		if err == nil || final || time.Since(start) > outageLimit {
			return result, err
		}
		if err := pause(ctx); err != nil {
			return result, err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}
