package consumers

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/progress"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
)

type (
	// Status is what a pipeline holds and how far behind it is. It names no patient.
	Status = progress.Status
	// TopicStatus is the state of one topic.
	TopicStatus = progress.TopicStatus
	// A Wait is an input partition that holds up all answers.
	Wait = progress.Wait
	// A WaitCause says why it does.
	WaitCause = progress.WaitCause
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

// The causes of a [Wait].
const (
	WaitOpenTransaction = progress.WaitOpenTransaction
	WaitUnread          = progress.WaitUnread
)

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

const notePeriod = progress.NotePeriod

func leaveNote(ctx context.Context, r *replica, worker string, status Status, settled settlement) error {
	status.Topics, status.Refusals = nil, nil
	n := progress.Note{Worker: worker, Time: time.Now(), Status: status, Shards: settled.shards, Settled: progress.ListOffsets(settled.offsets), Since: settled.since}
	r.with(func(s *state.State) { n.Applied = progress.ListOffsets(s.Offsets()) })
	text, err := json.Marshal(n)
	if err != nil {
		return fmt.Errorf("write a progress note: %w", err)
	}
	return r.journal.SetNote(ctx, worker, text)
}
