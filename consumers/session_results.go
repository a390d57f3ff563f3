package consumers

import (
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A result partition can lose messages as an input partition can. That needs no
// operator: the state has all that it takes to give those results again.

// clockSlack bounds how far a result's revision, which is a worker's clock, is
// from the timestamp of its message.
const clockSlack = 5 * time.Minute

// unconfirmLost makes the results that a partition has lost needed again. It
// returns an offset before which the partition is as it was.
func (s *session) unconfirmLost(ctx context.Context, p state.Partition) (intact int64, err error) {
	topic := broker.ResultTopic(p.Topic)

	// Whatever was written after the loss is newer than the journal's last result.
	// So an older message came before the loss, and the lost ones are newer than it.
	var latest time.Time
	s.replica.with(func(st *state.State) { latest = st.Witnessed() })
	recent, err := s.offsetsSince(ctx, p.Topic, latest.Add(-clockSlack))
	if err != nil {
		return 0, err
	}
	var survivor state.Mark
	if intact = recent[p]; intact > 0 {
		if survivor, err = s.markAt(ctx, p, intact-1); err != nil {
			return 0, err
		}
	}
	since := time.UnixMilli(survivor.Millis).Add(-clockSlack)

	missing, err := s.receiptsSince(ctx, publication.KindOf(topic.Type), since)
	if err != nil {
		return 0, err
	}
	if err := s.visitReceipts(ctx, topic, since.Add(-clockSlack), func(r publication.Receipt) { delete(missing, r) }); err != nil {
		return 0, err
	}
	var batch state.Batch
	for r := range missing {
		if batch.Confirm(r.Lost()); batch.Len() >= entryBytes {
			if err := s.replica.commit(ctx, &batch); err != nil {
				return 0, err
			}
		}
	}
	return intact, s.replica.commit(ctx, &batch)
}

// receiptsSince returns the receipts that we have of results given after a time. It
// costs a pass over the store.
func (s *session) receiptsSince(ctx context.Context, kind publication.Kind, since time.Time) (map[publication.Receipt]bool, error) {
	receipts, after := map[publication.Receipt]bool{}, max(0, since.UnixMicro())
	add := func(r publication.Receipt) {
		if r.Kind == kind && r.Revision > after {
			receipts[r] = true
		}
	}
	s.replica.with(func(st *state.State) {
		patients.ReceiptsIn(st.Backlog.After(0), add)
		for _, r := range st.Agents().ReceiptsAfter(after) {
			add(r)
		}
	})
	if kind == publication.Agent {
		return receipts, nil
	}
	// No owner may be running yet to mend a shard that has rolled back. What such a
	// shard lacks is in the backlog, so it is read as it is.
	anyProgress := shard.NewReader(s.store, new([store.Shards]shard.Progress), new(shard.HeadCache))
	return receipts, s.outages.retry(ctx, "get", func() error { return patients.ReceiptsAfter(ctx, anyProgress, kind, after, add) })
}

func (s *session) offsetsSince(ctx context.Context, topic string, since time.Time) (offsets state.Offsets, err error) {
	err = s.outages.retry(ctx, "list", func() (err error) {
		offsets, err = s.broker.OffsetsSince(ctx, topic, since)
		return err
	})
	return offsets, err
}

// visitReceipts reads the receipts on a result topic, from a time to its present end.
func (s *session) visitReceipts(ctx context.Context, topic schemas.Topic, since time.Time, visit func(publication.Receipt)) error {
	from, err := s.offsetsSince(ctx, topic.Name, since)
	if err != nil {
		return err
	}
	listed, err := s.listEnds(ctx, []schemas.Topic{topic})
	ends := listed.Offsets()
	if err != nil || from.Reached(ends) {
		return err
	}
	return s.broker.Replay(ctx, maps.Clone(from), func(runs []broker.Run) (bool, error) {
		for _, run := range runs {
			for r := range run.Receipts() {
				visit(r)
			}
			from[run.Partition] = run.Next()
		}
		return from.Reached(ends), nil
	})
}

// markResults moves the marks of the result partitions to messages that were just sent.
func (s *session) markResults(ctx context.Context, batch *state.Batch, sent []*kgo.Record) error {
	type extremes struct{ first, last *kgo.Record }
	runs := map[state.Partition]*extremes{}
	for _, m := range sent {
		p := state.Partition{Topic: m.Topic[len(s.namespace)+1:], Number: m.Partition}
		if run := runs[p]; run != nil {
			run.last = m
		} else if m.Offset >= 0 { // Kafka gives no offset for a retry that it had already
			runs[p] = &extremes{m, m}
		}
	}
	// An offset that the journal has already is being used again, unless another
	// worker was quick to read the message back.
	reused := false
	s.replica.with(func(st *state.State) {
		for p, run := range runs {
			reused = reused || run.first.Offset < st.Offsets()[p]
		}
	})
	if err := s.checkLossesIf(ctx, reused); err != nil {
		return err
	}
	for p, run := range runs {
		batch.SetMark(p, state.Mark{Offset: run.last.Offset, Epoch: -1, Digest: broker.ContentDigest(run.last)})
	}
	return nil
}
