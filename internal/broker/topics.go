package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// IsInput reports whether a topic, named without its namespace, is an input topic or that of orders.
func IsInput(name string) bool {
	return slices.ContainsFunc(schemas.SourceTopics(), func(t schemas.Topic) bool { return t.Name == name })
}

// ResultTopic returns the result topic of a name, which must be one's.
func ResultTopic(name string) schemas.Topic {
	topics := schemas.ResultTopics()
	return topics[slices.IndexFunc(topics, func(t schemas.Topic) bool { return t.Name == name })]
}

// ListTimeout is how long a broker that says nothing takes to show as an outage.
// The client alone would try for half a minute.
const ListTimeout = 10 * time.Second

// Extents gives one end of each partition, by the topic's name without the namespace.
type Extents map[string]Extent

// An Extent is one topic's part of [Extents].
type Extent struct {
	ID   state.TopicID
	Ends []int64 // by partition
}

// An Edge is which end of a partition to list. The values are Kafka's.
type Edge int64

// The edges.
const (
	Start Edge = -2
	End   Edge = -1 // the high watermark, open transactions included
)

// Offsets returns the ends by partition.
func (e Extents) Offsets() state.Offsets {
	offsets := state.Offsets{}
	for name, topic := range e {
		for number, end := range topic.Ends {
			offsets[state.Partition{Topic: name, Number: int32(number)}] = end
		}
	}
	return offsets
}

// Unread returns the applied offset of each partition of some topics that goes on past it.
func (e Extents) Unread(topics []schemas.Topic, applied state.Offsets) state.Offsets {
	from := state.Offsets{}
	for _, topic := range topics {
		for number, end := range e[topic.Name].Ends {
			if p := (state.Partition{Topic: topic.Name, Number: int32(number)}); applied[p] < end {
				from[p] = applied[p]
			}
		}
	}
	return from
}

// FallShortOf reports whether any listed partition ends before its applied offset.
func (e Extents) FallShortOf(applied state.Offsets) bool {
	for p, next := range applied {
		if ends := e[p.Topic].Ends; int(p.Number) < len(ends) && ends[p.Number] < next {
			return true
		}
	}
	return false
}

// Topics asks the brokers about a namespace's topics.
type Topics struct {
	client *kgo.Client
	prefix string

	mu         sync.Mutex
	partitions map[string]int // as last seen
}

// NewTopics asks through a client.
func NewTopics(client *kgo.Client, namespace string) *Topics {
	return &Topics{client: client, prefix: prefixOf(namespace), partitions: map[string]int{}}
}

// List returns one end of every partition that the topics have at the time of
// the call.
//
// It is on the path of every answer, so it asks for the offsets of the
// partitions it knows while it asks whether there are more.
func (k *Topics) List(ctx context.Context, topics []schemas.Topic, which Edge) (Extents, error) {
	for {
		var described Extents
		var describeErr error
		var wg sync.WaitGroup
		wg.Go(func() { described, describeErr = k.describe(ctx, topics) })
		offsets, err := k.listKnown(ctx, topics, which)
		wg.Wait()
		if describeErr != nil {
			return nil, describeErr
		}
		if k.learn(described, offsets) {
			k.client.ForceMetadataRefresh()
			continue
		}
		if err != nil {
			return nil, err
		}
		for name, topic := range described {
			described[name] = Extent{topic.ID, offsets[name]}
		}
		return described, nil
	}
}

// learn remembers the partition counts, and reports whether any differs from what was listed.
func (k *Topics) learn(described Extents, listed map[string][]int64) (changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, topic := range described {
		k.partitions[name] = len(topic.Ends)
		changed = changed || len(topic.Ends) != len(listed[name])
	}
	return changed
}

func (k *Topics) partitionsOf(name string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.partitions[name]
}

// ErrNoTopic tells a topic that does not exist from a partition that a broker has just lost, for which Kafka has the same code.
var ErrNoTopic = errors.New("no such topic")

// describe asks a broker, and not the client's cache, for ids and partition counts.
func (k *Topics) describe(ctx context.Context, topics []schemas.Topic) (Extents, error) {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = k.prefix + topic.Name
	}
	answers, err := connect.DescribeTopics(ctx, k.client, names...)
	if err != nil {
		return nil, fmt.Errorf("describe the topics: %w", err)
	}
	described := make(Extents, len(topics))
	for _, t := range answers {
		if err := kerr.ErrorForCode(t.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil, fmt.Errorf("describe %s: %w: %w", *t.Topic, ErrNoTopic, err)
		} else if err != nil {
			return nil, fmt.Errorf("describe %s: %w", *t.Topic, err)
		}
		described[strings.TrimPrefix(*t.Topic, k.prefix)] = Extent{t.TopicID, make([]int64, len(t.Partitions))}
	}
	return described, nil
}

// errUnlisted is what stands in the way of taking a silent partition for an empty one.
var errUnlisted = errors.New("list offsets: a broker left out a partition")

// listKnown builds its own request. kadm would first look the partitions up in a
// cache, and the barrier must not miss one that was added a moment ago.
func (k *Topics) listKnown(ctx context.Context, topics []schemas.Topic, which Edge) (map[string][]int64, error) {
	request, offsets, unlisted := kmsg.NewPtrListOffsetsRequest(), map[string][]int64{}, 0
	for _, topic := range topics {
		t := kmsg.ListOffsetsRequestTopic{Topic: k.prefix + topic.Name}
		for number := range k.partitionsOf(topic.Name) {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = int32(number), int64(which)
			t.Partitions = append(t.Partitions, p)
		}
		if len(t.Partitions) > 0 {
			request.Topics = append(request.Topics, t)
			offsets[topic.Name] = make([]int64, len(t.Partitions))
			unlisted += len(t.Partitions)
		}
	}
	if unlisted == 0 {
		return offsets, nil
	}
	response, err := request.RequestWith(ctx, k.client)
	if err != nil {
		return offsets, fmt.Errorf("list offsets: %w", err)
	}
	for _, t := range response.Topics {
		list := offsets[strings.TrimPrefix(t.Topic, k.prefix)]
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return offsets, fmt.Errorf("list offsets of %s/%d: %w", t.Topic, p.Partition, err)
			}
			list[p.Partition] = p.Offset
			unlisted--
		}
	}
	if unlisted != 0 {
		return offsets, errUnlisted
	}
	return offsets, nil
}

// ConsumedTopics lists all that the journal keeps offsets for.
func ConsumedTopics() []schemas.Topic {
	return append(schemas.SourceTopics(), schemas.ResultTopics()...)
}
