package sources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A position says how far a partition has been copied. It is kept in Kafka and not in the
// journal, since the copies are in Kafka too: a rebuild must not make them a second time.
type position struct {
	next  int64
	clock clock
}

// metadataFormat has the topic's id and the clock, for the metadata of a committed offset.
const metadataFormat = "%x %d"

// A progress is one look at a source.
type progress struct {
	broker.Extent            // with no partitions if there is no such topic
	positions     []position // by partition
}

// reached reports whether all that a topic held at some time has been copied, or is gone.
func (p progress) reached(goal broker.Extent) bool {
	if p.ID != goal.ID {
		return len(goal.Ends) == 0
	}
	for number, end := range goal.Ends {
		if number >= len(p.positions) || p.positions[number].next < end {
			return false
		}
	}
	return true
}

// A Tracker finds out how far sources have been copied, by whichever workers. It is safe for concurrent use.
type Tracker struct {
	namespace string
	admin     *kadm.Client
	topics    *broker.Topics
}

// NewTracker asks through a client.
func NewTracker(client *kgo.Client, namespace string) *Tracker {
	return &Tracker{namespace, kadm.NewClient(client), broker.NewTopics(client, broker.NoNamespace)}
}

// list takes a topic that is missing for an empty one: Debezium creates it with the table's first row.
func (t *Tracker) list(ctx context.Context, source Ref, which broker.Edge) (broker.Extent, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.ListTimeout)
	defer cancel()
	listed, err := t.topics.List(ctx, []schemas.Topic{{Name: source.Topic}}, which)
	if errors.Is(err, broker.ErrNoTopic) {
		return broker.Extent{}, nil
	}
	return listed[source.Topic], err
}

// look reads the positions before the ends. So one that is past its end shows a partition
// that has lost messages, and that starts over like one of a topic that was recreated.
func (t *Tracker) look(ctx context.Context, source Ref) (p progress, err error) {
	committed, err := t.admin.FetchOffsets(ctx, source.group(t.namespace))
	if err == nil {
		err = committed.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return p, fmt.Errorf("fetch the offsets of the group %s: %w", source.group(t.namespace), err)
	}
	if p.Extent, err = t.list(ctx, source, broker.End); err != nil {
		return p, err
	}
	p.positions = make([]position, len(p.Ends))
	for number, end := range p.Ends {
		offset, _ := committed.Lookup(source.Topic, int32(number))
		var id []byte
		if _, err := fmt.Sscanf(offset.Metadata, metadataFormat, &id, &p.positions[number].clock); err != nil {
			id = p.ID[:] // an offset that Kafka's own tools have set has no metadata
		}
		if slices.Equal(id, p.ID[:]) && offset.At <= end {
			p.positions[number].next = max(offset.At, 0)
		}
	}
	return p, nil
}

func (t *Tracker) commit(ctx context.Context, source Ref, id state.TopicID, partition int32, at position) error {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: source.Topic, Partition: partition, At: at.next, LeaderEpoch: -1, Metadata: fmt.Sprintf(metadataFormat, id[:], at.clock)})
	err := t.admin.CommitAllOffsets(ctx, source.group(t.namespace), offsets)
	if err == nil || errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) { // it has just been deleted
		return nil
	}
	return fmt.Errorf("commit an offset of the group %s: %w", source.group(t.namespace), err)
}

// Await returns once a source has been copied as far as Kafka had acknowledged it before the call.
func (t *Tracker) Await(ctx context.Context, source Ref) error {
	goal, err := t.list(ctx, source, broker.End)
	if err != nil {
		return err
	}
	return t.await(ctx, source, goal)
}

func (t *Tracker) await(ctx context.Context, source Ref, goal broker.Extent) error {
	for pause := shortestPause; ; pause = longer(pause) {
		now, err := t.look(ctx, source)
		if err != nil {
			return err
		}
		if now.ID != goal.ID || len(now.Ends) < len(goal.Ends) {
			goal = now.Extent
		}
		for number := range goal.Ends {
			goal.Ends[number] = min(goal.Ends[number], now.Ends[number])
		}
		if now.reached(goal) {
			return nil
		}
		if err := connect.Pause(ctx, pause); err != nil {
			return err
		}
	}
}

// The pause between two looks grows while nothing changes.
const (
	shortestPause = 5 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

func longer(pause time.Duration) time.Duration { return min(pause+pause/2, longestPause) }
