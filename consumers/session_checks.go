package consumers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// claim waits out the lease of workers with other settings that have just stopped.
//
// Only a claim stops a worker over settings. Within a session, other settings
// may be no more than what an old snapshot of Redis remembers.
func (s *session) claim(ctx context.Context) error {
	for deadline := time.Now().Add(store.Lease + 2*time.Second); ; {
		err := s.store.Claim(ctx)
		var remedy string
		switch {
		case errors.Is(err, store.ErrSettings):
			remedy = "give every worker the same model settings and --now, or stop the others first"
		case errors.Is(err, store.ErrEarlierVersion):
			remedy = "stop them all, then start this version, which upgrades the store"
		default:
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: %w; %s", broker.ErrStop, err, remedy)
		}
		if err := sleep(ctx, notePeriod); err != nil {
			return err
		}
	}
}

// explainLoad deals with a checkpoint that Redis has lost part of.
func (s *session) explainLoad(ctx context.Context, loadErr error) error {
	if !errors.Is(loadErr, store.ErrDamaged) {
		return loadErr
	}
	if _, err := s.canRebuild(ctx, loadErr); err != nil {
		return err
	}
	return errors.Join(loadErr, s.store.Reset(ctx, store.Position{}))
}

// acceptLoss deals with a shard that is further behind than the journal reaches.
func (s *session) acceptLoss(ctx context.Context, lost error) error {
	whole, err := s.canRebuild(ctx, lost)
	if err != nil {
		return err
	}
	if !whole {
		s.log.Warn("going on without what a shard has lost", "error", lost)
		return nil
	}
	return errors.Join(lost, s.store.Reset(ctx, s.replica.position()))
}

// canRebuild reports whether the topics can replace all of a store that has lost
// a part. If not, it stops the worker unless the operator accepts the gap.
func (s *session) canRebuild(ctx context.Context, lost error) (bool, error) {
	starts, err := s.broker.List(ctx, schemas.SourceTopics(), broker.Start)
	if err != nil {
		return false, err
	}
	imported := s.replica != nil && s.replica.meets(func(st *state.State) bool { return len(st.Imports()) > 0 })
	whole := !imported && state.Offsets(nil).Reached(starts.Offsets())
	if !whole && !s.acceptGaps {
		return false, fmt.Errorf("%w: %w, and the input topics do not have all that it had; %s", broker.ErrStop, lost, gapRemedy)
	}
	return whole, nil
}

const gapRemedy = "restore the latest export into an empty Redis with credence import, or restore Redis or Kafka so that the two meet, " +
	"or start once with --accept-gaps to go on without what is missing"

// settingsPeriod is how often a worker reads the settings of the input topics.
const settingsPeriod = 5 * time.Second

// listEnds lists the ends of topics, and makes sure that they are still the
// topics that the journal's offsets belong to.
func (s *session) listEnds(ctx context.Context, topics []schemas.Topic) (ends broker.Extents, err error) {
	err = s.outages.retry(ctx, "list", func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, broker.ListTimeout)
		defer cancel()
		ends, err = s.broker.List(ctx, topics, broker.End)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return fmt.Errorf("%w: %w", broker.ErrTopicChanged, err)
		}
		return err
	})
	s.replica.with(func(st *state.State) {
		for name, topic := range ends {
			if id, known := st.Topic(name); known && id != topic.ID {
				err = broker.ErrTopicChanged
			}
		}
	})
	return ends, err
}

// reconcile makes sure that every topic goes on from where the journal stands.
//
// Input that is missing stops the worker, unless the operator accepts the gap.
// Results that are missing do not: they only told us what need not be said again.
func (s *session) reconcile(ctx context.Context) error {
	if err := s.broker.RefuseCompaction(ctx); err != nil {
		return err
	}
	// Other workers are moving the journal, and retention the starts. In this order
	// neither can make a sound partition look trimmed.
	starts, err := s.broker.List(ctx, broker.ConsumedTopics(), broker.Start)
	if err != nil {
		return err
	}
	if err := s.replica.catchUp(ctx); err != nil {
		return err
	}
	applied := s.applied()

	var batch state.Batch
	for _, topic := range broker.ConsumedTopics() {
		gap := s.bridge(&batch, topic.Name, applied, starts[topic.Name])
		if gap == "" || !broker.IsInput(topic.Name) {
			continue
		}
		if !s.acceptGaps {
			return fmt.Errorf("%w: the topic %s %s; %s", broker.ErrStop, topic.In(s.namespace), gap, gapRemedy)
		}
		s.log.Warn("going on past a gap", "topic", topic.In(s.namespace), "gap", gap)
	}
	if batch.Len() == 0 {
		return s.settleLosses(ctx, starts.Offsets())
	}
	if err := s.replica.commit(ctx, &batch); err != nil {
		return err
	}
	return s.reconcile(ctx) // another worker may have got in first, or a new topic be trimmed already
}

// bridge adds to the batch what would join the journal to the start of a topic, and
// describes the gap between them if there is one.
func (s *session) bridge(batch *state.Batch, name string, applied state.Offsets, starts broker.Extent) (gap string) {
	var id state.TopicID
	var known bool
	s.replica.with(func(st *state.State) { id, known = st.Topic(name) })
	if !known || id != starts.ID {
		batch.SetTopic(name, starts.ID)
		if known {
			return "has been recreated since the store last read it"
		}
		return ""
	}
	for number, start := range starts.Ends {
		p := state.Partition{Topic: name, Number: int32(number)}
		if at := applied[p]; at < start {
			batch.Cover(p, at, start)
			gap = fmt.Sprintf("has been trimmed: partition %d starts at offset %d, and the store has it only up to %d", number, start, at)
		}
	}
	return gap
}
