package consumers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
)

// A partition can lose messages that Kafka had acknowledged: a replica that was
// behind becomes its leader, or its only broker loses power or is restored from
// a snapshot. Producers then fill the same offsets with other messages.
//
// So the journal keeps a [state.Mark] for each partition, and a worker looks
// whether the marked messages are still there. It must do so before it moves a
// mark past a loss. Each cause above shows as a new connection or a new leader
// epoch, so it looks then, and at every start.

// recheckPeriod bounds how long a loss goes unnoticed where nothing hints at it.
const recheckPeriod = time.Minute

// checkLosses ends the session if a partition has lost messages. The next
// session looks again with fresh connections, and decides.
func (s *session) checkLosses(ctx context.Context) error {
	reconnects := s.broker.Reconnects()
	losses, err := s.findLosses(ctx)
	if err != nil {
		return err
	}
	if len(losses) > 0 {
		return fmt.Errorf("%w: %s", broker.ErrTopicChanged, s.describeLosses(losses))
	}
	s.checkedAt.Store(reconnects)
	return nil
}

// checkLossesIf is checkLosses where the caller suspects one, or the broker has
// reconnected since the last check.
func (s *session) checkLossesIf(ctx context.Context, suspected bool) error {
	due := func() bool { return suspected || s.checkedAt.Load() != s.broker.Reconnects() }
	if !due() {
		return nil
	}
	if err := s.checking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.checking.Release(1)
	if !due() {
		return nil
	}
	return s.checkLosses(ctx)
}

// findLosses holds every partition against its offset and its mark.
func (s *session) findLosses(ctx context.Context) (losses []state.Loss, err error) {
	// Other workers are moving the journal. In this order that cannot put it past an end.
	applied, marks := s.position()
	listed, err := s.listEnds(ctx, broker.ConsumedTopics())
	if err != nil {
		return nil, err
	}
	for p, end := range listed.Offsets() {
		mark, marked := marks[p]
		loss := state.Loss{Topic: p.Topic, Partition: p.Number, To: applied[p]}
		if marked {
			loss.To = max(loss.To, mark.Offset+1)
		}
		lost := loss.To > end
		if marked && !lost {
			found, err := s.markAt(ctx, p, mark.Offset)
			if err != nil {
				return nil, err
			}
			lost = found.Contradicts(mark)
		}
		if !lost {
			continue
		}
		if marked && broker.IsInput(p.Topic) {
			err := s.outages.retry(ctx, "fetch", func() (err error) {
				loss.From, err = s.broker.Divergence(ctx, p, mark)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		losses = append(losses, loss)
	}
	return losses, nil
}

// position returns the journal's offsets and marks as of one moment.
func (s *session) position() (applied state.Offsets, marks map[state.Partition]state.Mark) {
	s.replica.with(func(st *state.State) { applied, marks = maps.Clone(st.Offsets()), maps.Clone(st.Marks()) })
	return applied, marks
}

// markAt returns a mark that contradicts nothing if retention has removed the message.
func (s *session) markAt(ctx context.Context, p state.Partition, offset int64) (mark state.Mark, err error) {
	err = s.outages.retry(ctx, "fetch", func() (err error) {
		if mark, err = s.broker.MarkAt(ctx, p, offset); !errors.Is(err, broker.ErrTopicChanged) {
			return err
		}
		starts, listErr := s.broker.List(ctx, broker.ConsumedTopics(), broker.Start)
		if listErr != nil || offset < starts.Offsets()[p] {
			return listErr
		}
		return err
	})
	return mark, err
}

// settleLosses records the losses, and stops the worker while any of input is
// on record. Those that are accepted, and those of results, have their
// partitions read again from where they began.
func (s *session) settleLosses(ctx context.Context, starts state.Offsets) error {
	found, err := s.findLosses(ctx)
	if err != nil {
		return err
	}
	var batch state.Batch
	for _, loss := range found {
		batch.RecordLoss(loss)
	}
	if err := s.replica.commit(ctx, &batch); err != nil {
		return err
	}

	losses := s.losses()
	if len(losses) == 0 {
		return s.markUnmarked(ctx)
	}
	if ofInput := inputLosses(losses); len(ofInput) > 0 && !s.acceptGaps {
		brief, cancel := context.WithTimeout(ctx, broker.ListTimeout)
		defer cancel()
		_ = s.leaveNote(brief, settlement{}) // for the status command; the error says it all
		return fmt.Errorf("%w: %s; %s", broker.ErrStop, s.describeLosses(ofInput), LossRemedy)
	}
	applied := s.applied()
	for _, loss := range losses {
		p := loss.Where()
		if !broker.IsInput(p.Topic) {
			if loss.From, err = s.unconfirmLost(ctx, p); err != nil {
				return err
			}
		}
		from := min(applied[p], max(loss.From, starts[p]))
		batch.Rewind(p, applied[p], from)
		s.log.Warn("a partition has lost messages; reading it again", "partition", s.nameOf(p), "from", from, "had", loss.To)
	}
	if err := s.replica.commit(ctx, &batch); err != nil {
		return err
	}
	return s.settleLosses(ctx, starts) // another worker may have got in first
}

// LossRemedy says what to do about a [Loss].
const LossRemedy = "start once with --accept-gaps, which keeps what the store has and reads what producers have written at those offsets since; " +
	"have them publish the lost events again, since the topic and any rebuild lack them"

func (s *session) losses() (losses []state.Loss) {
	s.replica.with(func(st *state.State) { losses = st.Losses() })
	return losses
}

func inputLosses(losses []state.Loss) []state.Loss {
	return slices.DeleteFunc(slices.Clone(losses), func(l state.Loss) bool { return !broker.IsInput(l.Topic) })
}

func (s *session) describeLosses(losses []state.Loss) string {
	texts := make([]string, len(losses))
	for i, l := range losses {
		texts[i] = fmt.Sprintf("the topic %s.%s has lost messages: partition %d no longer has all of offsets %d to %d as the store read them",
			s.namespace, l.Topic, l.Partition, l.From, l.To-1)
	}
	return strings.Join(texts, "; ")
}

// nameOf returns a partition as logs show it, such as "credence.ratings/2".
func (s *session) nameOf(p state.Partition) string {
	return fmt.Sprintf("%s.%s/%d", s.namespace, p.Topic, p.Number)
}

// markUnmarked marks the partitions that have an offset alone, as format 1 and a
// rewind leave them. It has to trust what they hold now.
func (s *session) markUnmarked(ctx context.Context) error {
	var batch state.Batch
	applied, marks := s.position()
	for p, next := range applied {
		if _, marked := marks[p]; marked || next == 0 {
			continue
		}
		mark, err := s.markAt(ctx, p, next-1)
		if err != nil {
			return err
		}
		batch.SetMark(p, mark)
	}
	return s.replica.commit(ctx, &batch)
}
