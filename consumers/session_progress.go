package consumers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/progress"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

func (s *session) status(ctx context.Context) (Status, error) {
	status, err := statusOf(ctx, s.reads)
	if ends := s.ends.Load(); ends != nil {
		status.Topics = progress.TopicStatuses(*ends, s.applied())
	}
	if waits := s.waits.Load(); waits != nil {
		status.Waits = *waits
	}
	s.describeSources(&status)
	return status, err
}

// publishProgress writes to Redis what is there for others to read: the rating vectors
// and then the note, so that the vectors are current when a wait for it ends.
func (s *session) publishProgress(ctx context.Context) error {
	settled := s.answerer.settlement()
	ended := s.outages.ended.Load()
	failedOver := s.store.Clustered() && ended != s.outlasted
	if settled.shards.Intersect(s.broker.Shards()).HasAgents() && (settled.since != s.shown || failedOver) {
		if err := s.showVectors(ctx, s.regrouped.Swap(false) || failedOver); err != nil {
			return err
		}
		s.shown, s.outlasted = settled.since, ended
	}
	return s.outages.retry(ctx, "note", func() error { return s.leaveNote(ctx, settled) })
}

func (s *session) leaveNote(ctx context.Context, settled settlement) error {
	status, err := s.status(ctx)
	if err != nil {
		return err
	}
	s.metrics.show(status)
	return leaveNote(ctx, s.replica, s.name, status, settled)
}

// showVectors writes those that have changed, or all. That is needed after a rebalance,
// since a worker that was paused may have woken and put old ones over them, and
// after an outage on a cluster, since a replica that was behind may have taken over.
func (s *session) showVectors(ctx context.Context, all bool) error {
	var vectors map[schemas.Agent]schemas.Vectors
	s.replica.with(func(st *state.State) { vectors = st.At(s.settings.now()).Agents.DirtyVectors(all) })
	if len(vectors) == 0 {
		return nil
	}
	return s.outages.retry(ctx, "vectors", func() error {
		err := s.store.ShowAgents(ctx, vectors)
		for _, kind := range []schemas.Kind{schemas.Provider, schemas.Practitioner} {
			var experiences [2]int64
			var baseRate float64
			s.replica.with(func(st *state.State) { experiences, baseRate = st.At(s.settings.now()).Agents.Community(kind) })
			err = errors.Join(err, s.store.ShowCommunity(ctx, kind, experiences, baseRate))
		}
		return err
	})
}

// watchTopics keeps the lag up to date, here and in the group's offsets. It also
// notices a recreated topic, a loss, and results that nobody has a receipt for.
func (s *session) watchTopics(ctx context.Context) error {
	if losses := s.losses(); len(losses) > 0 { // another worker has found them
		return fmt.Errorf("%w: %s", broker.ErrTopicChanged, s.describeLosses(losses))
	}
	applied := s.applied()
	ends, err := s.listEnds(ctx, schemas.Topics())
	if err != nil {
		return err
	}
	if err := s.checkLossesIf(ctx, ends.FallShortOf(applied)); err != nil {
		return err
	}
	before := s.ends.Swap(&ends)
	s.broker.Report(ctx, s.applied())
	if before == nil || !s.broker.Shards().HasAgents() {
		return nil
	}
	// Their senders have had a second to commit the receipts of those results.
	return s.readBack(ctx, *before)
}

// dropOldShards deletes the shards of journals that are gone.
func (s *session) dropOldShards(ctx context.Context) error {
	return s.outages.retry(ctx, "checkpoint", func() error { return s.store.Sweep(ctx) })
}

// trimDelay lets the other workers read the entries that a new checkpoint
// covers. One that is slower has to load the checkpoint instead.
const trimDelay = 500 * time.Millisecond

// compact is the job of the worker that answers for the agents.
func (s *session) compact(ctx context.Context) error {
	if !s.broker.Shards().HasAgents() {
		return nil
	}
	return s.outages.retry(ctx, "checkpoint", func() error {
		saved, err := s.replica.checkpoint(ctx, s.replica.resting())
		if !saved {
			return err
		}
		if err := sleep(ctx, trimDelay); err != nil {
			return err
		}
		return s.store.Trim(ctx)
	})
}
