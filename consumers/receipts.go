package consumers

import (
	"context"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/state"
)

// Nothing can fence Kafka: after a crash, a rollback or a pause, a result topic
// may say what the journal does not know it said. So the journal accounts for
// every offset of the result topics. A sender vouches for its own
// messages, a little later and in bulk. What nobody vouches for is read back.

// receiptPeriod is how long receipts wait for the journal at most.
const receiptPeriod = 100 * time.Millisecond

// withReceipts lends out the receipts that the journal does not have yet.
func (s *session) withReceipts(ctx context.Context, use func(*state.Batch) error) error {
	select {
	case batch := <-s.receipts:
		defer func() { s.receipts <- batch }()
		return use(batch)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// confirm takes the receipts of answers, with the offsets that their messages got.
func (s *session) confirm(ctx context.Context, answers []state.Answer, sent []*kgo.Record) error {
	return s.withReceipts(ctx, func(batch *state.Batch) error {
		s.replica.with(func(st *state.State) { st.Confirm(answers, batch) })
		for _, topic := range heardTopics() {
			vouch(batch, topic.Name, topic.In(s.namespace), sent)
		}
		if batch.Len() < entryBytes {
			return nil
		}
		return s.flush(ctx, batch)
	})
}

// vouch adds each run of offsets that the messages of one topic got.
func vouch(batch *state.Batch, name, topic string, sent []*kgo.Record) {
	type run struct{ from, to int64 }
	var runs []run // by partition
	end := func(number int) {
		if r := runs[number]; r.from < r.to {
			batch.Heard(state.Partition{Topic: name, Number: int32(number)}, r.from, r.to)
		}
	}
	for _, m := range sent {
		if m.Topic != topic || m.Offset < 0 {
			continue
		}
		runs = append(runs, make([]run, max(0, int(m.Partition)+1-len(runs)))...)
		if r := &runs[m.Partition]; r.to != m.Offset {
			end(int(m.Partition))
			r.from = m.Offset
		}
		runs[m.Partition].to = m.Offset + 1
	}
	for number := range runs {
		end(number)
	}
}

func (s *session) commitReceipts(ctx context.Context) error {
	return s.withReceipts(ctx, func(batch *state.Batch) error { return s.flush(ctx, batch) })
}

func (s *session) flush(ctx context.Context, batch *state.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	defer batch.Reset()
	return s.replica.commit(ctx, batch)
}

// hearAll returns once the replica has the receipts of all results so far.
func (s *session) hearAll(ctx context.Context) error {
	ends, err := s.listEnds(ctx, heardTopics())
	if err != nil {
		return err
	}
	return s.readBack(ctx, ends)
}

// unheard returns where the journal stands in each result partition that goes on past that.
func (s *session) unheard(ends extents) state.Offsets {
	from, applied := state.Offsets{}, s.applied()
	for _, topic := range heardTopics() {
		for number, end := range ends[topic.Name].offsets {
			if p := (state.Partition{Topic: topic.Name, Number: int32(number)}); applied[p] < end {
				from[p] = applied[p]
			}
		}
	}
	return from
}

// readBack reads the receipts that the journal lacks from the results' headers.
func (s *session) readBack(ctx context.Context, ends extents) error {
	if len(s.unheard(ends)) == 0 {
		return nil
	}
	if err := s.commitReceipts(ctx); err != nil {
		return err
	}
	if err := s.replica.catchUp(ctx); err != nil {
		return err
	}
	from := s.unheard(ends)
	if len(from) == 0 {
		return nil
	}
	var batch state.Batch
	return s.broker.replay(ctx, maps.Clone(from), func(runs []fetched) (bool, error) {
		for _, run := range runs {
			for receipt := range run.receipts() {
				batch.Confirm(receipt)
			}
			batch.Heard(run.Partition, from[run.Partition], run.next())
			from[run.Partition] = run.next()
		}
		err := s.flush(ctx, &batch)
		return len(s.unheard(ends)) == 0, err
	})
}
