package consumers

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

type (
	// Totals counts what the state holds.
	Totals = state.Totals
	// Coverage says how many of the ids that records name have any evidence.
	Coverage = agents.Coverage
	// Refusal is a dead letter without its content.
	Refusal = state.Refusal
	// Loss is a partition's loss of messages that the store has read.
	Loss = state.Loss
	// StoreSize is in bytes.
	StoreSize = store.Size
)

// Status is what a pipeline holds and how far behind it is. It names no patient.
type Status struct {
	Totals   Totals                    `json:"totals"`
	Coverage map[schemas.Kind]Coverage `json:"coverage"`
	Store    StoreSize                 `json:"store"`
	Topics   []TopicStatus             `json:"topics"`           // none when embedded
	Refusals []Refusal                 `json:"refusals"`         // the latest hundred, newest first
	Waits    []Wait                    `json:"waits,omitempty"`  // the partitions that hold up all answers
	Losses   []Loss                    `json:"losses,omitempty"` // no worker runs until these are accepted
}

// TopicStatus is the state of one topic.
type TopicStatus struct {
	Name       string `json:"name"` // without the namespace
	Input      bool   `json:"input"`
	Partitions int    `json:"partitions"`
	End        int64  `json:"end"` // the sum of the partitions' end offsets
	Lag        int64  `json:"lag"` // for input: how much of that the journal lacks
}

// topicStatuses compares the topics' ends with what the journal holds.
func topicStatuses(e broker.Extents, applied state.Offsets) []TopicStatus {
	var topics []TopicStatus
	for _, topic := range schemas.Topics() {
		extent, listed := e[topic.Name]
		if !listed {
			continue
		}
		t := TopicStatus{Name: topic.Name, Input: broker.IsInput(topic.Name), Partitions: len(extent.Ends)}
		for p, end := range extent.Ends {
			t.End += end
			if t.Input {
				t.Lag += max(0, end-applied[state.Partition{Topic: topic.Name, Number: int32(p)}])
			}
		}
		topics = append(topics, t)
	}
	return topics
}

// statusOf counts what the shards have committed.
func statusOf(ctx context.Context, rs *readSide) (status Status, err error) {
	shards, err := rs.census(ctx)
	if err != nil {
		return status, err
	}
	rs.replica.with(func(s *state.State) {
		status = Status{Totals: s.Totals(shards), Coverage: s.Agents().Coverage(), Refusals: s.Refusals(), Losses: s.Losses()}
	})
	if rs.replica.journal != nil {
		status.Store, err = rs.replica.journal.Size(ctx)
	}
	return status, err
}

// followPeriod is how often a running process brings its index of recommendations up to date.
const followPeriod = 5 * time.Second

// notePeriod is how often a running process leaves a note.
const notePeriod = 250 * time.Millisecond

// A note is a process's word on its progress, for the status command.
type note struct {
	Worker string    `json:"worker"`
	Time   time.Time `json:"time"`
	Status Status    `json:"status"`

	// The results of Shards are out for all input below Settled, or from before Since.
	Shards  shard.Set   `json:"shards"`
	Settled noteOffsets `json:"settled"`
	Since   time.Time   `json:"since"`

	Applied noteOffsets `json:"applied"`
}

// noteOffsets lists each topic's offsets by partition.
type noteOffsets map[string][]int64

func toNote(offsets state.Offsets) noteOffsets {
	lists := noteOffsets{}
	for p, next := range offsets {
		list := lists[p.Topic]
		list = append(list, make([]int64, max(0, int(p.Number)+1-len(list)))...)
		list[p.Number] = next
		lists[p.Topic] = list
	}
	return lists
}

func (lists noteOffsets) offsets() state.Offsets {
	offsets := state.Offsets{}
	for topic, list := range lists {
		for p, next := range list {
			offsets[state.Partition{Topic: topic, Number: int32(p)}] = next
		}
	}
	return offsets
}

func leaveNote(ctx context.Context, r *replica, worker string, status Status, settled settlement) error {
	status.Topics, status.Refusals = nil, nil
	n := note{Worker: worker, Time: time.Now(), Status: status, Shards: settled.shards, Settled: toNote(settled.offsets), Since: settled.since}
	r.with(func(s *state.State) { n.Applied = toNote(s.Offsets()) })
	text, err := json.Marshal(n)
	if err != nil {
		return fmt.Errorf("write a progress note: %w", err)
	}
	return r.journal.SetNote(ctx, worker, text)
}
