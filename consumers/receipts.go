package consumers

import (
	"context"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// Nothing can fence Kafka: after a crash, a rollback or a pause, a result topic
// may hold a result that the journal has no receipt of. So the journal accounts for
// every offset of the result topics. A sender records the offsets of its own
// messages with their receipts. Any other offsets are read back.

// confirm appends the receipts of answers, with the offsets that their messages got.
func (s *session) confirm(ctx context.Context, answers []publication.Answer, sent []*kgo.Record) error {
	batch := &s.receipts
	if err := s.markResults(ctx, batch, sent); err != nil {
		return err
	}
	for _, a := range answers {
		batch.Confirm(a.Receipt)
	}
	for _, topic := range schemas.ResultTopics() {
		recordOffsets(batch, topic.Name, topic.In(s.namespace), sent)
	}
	return s.replica.commit(ctx, batch)
}

// recordOffsets adds each run of offsets that the messages of one topic got.
func recordOffsets(batch *state.Batch, name, topic string, sent []*kgo.Record) {
	type run struct{ from, to int64 }
	var runs []run // by partition
	end := func(number int) {
		if r := runs[number]; r.from < r.to {
			batch.ReceiptsKnown(state.Partition{Topic: name, Number: int32(number)}, r.from, r.to)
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

// readReceipts returns once the replica has the receipts of all results so far.
func (s *session) readReceipts(ctx context.Context) error {
	ends, err := s.listEnds(ctx, schemas.ResultTopics())
	if err != nil {
		return err
	}
	return s.readBack(ctx, ends)
}

// withoutReceipts returns where the journal stands in each result partition that goes on past that.
func (s *session) withoutReceipts(ends broker.Extents) state.Offsets {
	return ends.Unread(schemas.ResultTopics(), s.applied())
}

// readBack reads the receipts that the journal lacks from the results' headers.
func (s *session) readBack(ctx context.Context, ends broker.Extents) error {
	if len(s.withoutReceipts(ends)) == 0 {
		return nil
	}
	if err := s.replica.catchUp(ctx); err != nil {
		return err
	}
	from := s.withoutReceipts(ends)
	if len(from) == 0 {
		return nil
	}
	var batch state.Batch
	return s.broker.Replay(ctx, maps.Clone(from), func(runs []broker.Run) (bool, error) {
		for _, run := range runs {
			for receipt := range run.Receipts() {
				batch.Confirm(receipt)
			}
			batch.ReceiptsKnown(run.Partition, from[run.Partition], run.Next())
			from[run.Partition] = run.Next()
		}
		if err := s.replica.awaitRoom(ctx); err != nil {
			return false, err
		}
		err := s.replica.commit(ctx, &batch)
		return len(s.withoutReceipts(ends)) == 0, err
	})
}
