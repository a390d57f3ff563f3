package consumers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// consumedTopics lists all that the journal keeps offsets for.
func consumedTopics() []schemas.Topic {
	return append(schemas.InputTopics(), schemas.ResultTopics()...)
}

func isInput(name string) bool {
	return slices.ContainsFunc(schemas.InputTopics(), func(t schemas.Topic) bool { return t.Name == name })
}

// extents gives one end of each partition, by the topic's name without the namespace.
type extents map[string]extent

type extent struct {
	id      state.TopicID
	offsets []int64 // by partition
}

// An edge is which end of a partition to list. The values are Kafka's.
type edge int64

const (
	startOffset edge = -2
	endOffset   edge = -1 // the high watermark, open transactions included
)

func (e extents) offsets() state.Offsets {
	lists := make(noteOffsets, len(e))
	for name, topic := range e {
		lists[name] = topic.offsets
	}
	return lists.offsets()
}

// status compares the topics' ends with what the journal holds.
func (e extents) status(applied state.Offsets) []TopicStatus {
	var topics []TopicStatus
	for _, topic := range schemas.Topics() {
		ends, listed := e[topic.Name]
		if !listed {
			continue
		}
		t := TopicStatus{Name: topic.Name, Input: isInput(topic.Name), Partitions: len(ends.offsets)}
		for p, end := range ends.offsets {
			t.End += end
			if t.Input {
				t.Lag += max(0, end-applied[state.Partition{Topic: topic.Name, Number: int32(p)}])
			}
		}
		topics = append(topics, t)
	}
	return topics
}

// kafkaTopics asks the brokers about a namespace's topics.
type kafkaTopics struct {
	client *kgo.Client
	prefix string

	mu         sync.Mutex
	partitions map[string]int // as last seen
}

func newKafkaTopics(client *kgo.Client, namespace string) *kafkaTopics {
	return &kafkaTopics{client: client, prefix: namespace + ".", partitions: map[string]int{}}
}

// list returns one end of every partition that the topics have at the time of
// the call.
//
// It is on the path of every answer, so it asks for the offsets of the
// partitions it knows while it asks whether there are more.
func (k *kafkaTopics) list(ctx context.Context, topics []schemas.Topic, which edge) (extents, error) {
	for {
		var described extents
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
			described[name] = extent{topic.id, offsets[name]}
		}
		return described, nil
	}
}

// learn remembers the partition counts, and reports whether any differs from what was listed.
func (k *kafkaTopics) learn(described extents, listed map[string][]int64) (changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for name, topic := range described {
		k.partitions[name] = len(topic.offsets)
		changed = changed || len(topic.offsets) != len(listed[name])
	}
	return changed
}

func (k *kafkaTopics) partitionsOf(name string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.partitions[name]
}

// describe asks a broker, and not the client's cache, for ids and partition counts.
func (k *kafkaTopics) describe(ctx context.Context, topics []schemas.Topic) (extents, error) {
	names := make([]string, len(topics))
	for i, topic := range topics {
		names[i] = k.prefix + topic.Name
	}
	answers, err := connect.DescribeTopics(ctx, k.client, names...)
	if err != nil {
		return nil, fmt.Errorf("describe the topics: %w", err)
	}
	described := make(extents, len(topics))
	for _, t := range answers {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return nil, fmt.Errorf("describe %s: %w", *t.Topic, err)
		}
		described[strings.TrimPrefix(*t.Topic, k.prefix)] = extent{t.TopicID, make([]int64, len(t.Partitions))}
	}
	return described, nil
}

// errUnlisted is what stands in the way of taking a silent partition for an empty one.
var errUnlisted = errors.New("list offsets: a broker left out a partition")

// listKnown builds its own request. kadm would first look the partitions up in a
// cache, and the barrier must not miss one that was added a moment ago.
func (k *kafkaTopics) listKnown(ctx context.Context, topics []schemas.Topic, which edge) (map[string][]int64, error) {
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
