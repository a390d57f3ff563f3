// Package progress is what a pipeline reports of itself: its status, and the notes
// that its processes leave in the store for whoever watches from outside.
package progress

import (
	"fmt"
	"time"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// Status is what a pipeline holds and how far behind it is. It names no patient.
type Status struct {
	Totals   state.Totals                     `json:"totals"`
	Coverage map[schemas.Kind]agents.Coverage `json:"coverage"`
	Store    store.Size                       `json:"store"`
	Topics   []TopicStatus                    `json:"topics"` // none when embedded
	Sources  []SourceStatus                   `json:"sources,omitempty"`
	Refusals []state.Refusal                  `json:"refusals"`         // the latest hundred, newest first
	Waits    []Wait                           `json:"waits,omitempty"`  // the partitions that hold up all answers
	Losses   []state.Loss                     `json:"losses,omitempty"` // no worker runs until these are accepted
}

// TopicStatus is the state of one topic.
type TopicStatus struct {
	Name       string `json:"name"` // without the namespace
	Input      bool   `json:"input"`
	Partitions int    `json:"partitions"`
	End        int64  `json:"end"` // the sum of the partitions' end offsets
	Lag        int64  `json:"lag"` // for input: how much of that the journal lacks
}

// SourceStatus is the state of a topic that events are copied from.
type SourceStatus struct {
	Name       string `json:"name"`
	Topic      string `json:"topic"`
	Partitions int    `json:"partitions"` // 0 if there is no such topic
	End        int64  `json:"end"`
	Lag        int64  `json:"lag"` // how much of that has not been copied
}

// TopicStatuses compares the topics' ends with what the journal holds.
func TopicStatuses(e broker.Extents, applied state.Offsets) []TopicStatus {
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

// A Wait is an input partition that holds up all answers: it has messages that
// Kafka acknowledged a while ago and that the journal still lacks.
type Wait struct {
	Topic     string    `json:"topic"` // without the namespace
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"` // where the transaction begins, or else the first that is unread
	Seconds   float64   `json:"seconds"`
	Cause     WaitCause `json:"cause"`
	Remedy    string    `json:"remedy"`
}

// String completes a sentence that begins with "waiting".
func (w Wait) String() string {
	var what string
	switch w.Cause {
	case WaitOpenTransaction:
		what = "an open transaction"
	case WaitUncopied:
		what = "the copy of messages"
	default:
		what = "unread messages"
	}
	return fmt.Sprintf("%s for %s on %s/%d, from offset %d", time.Duration(w.Seconds)*time.Second, what, w.Topic, w.Partition, w.Offset)
}

// A WaitCause says why a partition holds up the answers.
type WaitCause string

// The causes of a [Wait].
const (
	WaitOpenTransaction WaitCause = "open_transaction"
	WaitUnread          WaitCause = "unread"   // a backlog, or a partition that no worker is reading
	WaitUncopied        WaitCause = "uncopied" // the same for a source, or its registry is away
)
