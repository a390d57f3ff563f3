package sources

import (
	"context"
	"fmt"
	"iter"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// SampleMessages is how many of each partition's first messages [Sample] reads.
const SampleMessages = 10_000

// Sample yields what a copy of the sources' first messages would give. It writes nothing, not even an
// offset, and fails where a worker would wait. The reader takes on each source's options, and counts.
func Sample(ctx context.Context, kafka connect.Kafka, list []Source, r *producers.Reader) iter.Seq2[producers.Item, error] {
	return func(yield func(producers.Item, error) bool) {
		log, err := dial(kafka)
		if err != nil {
			yield(producers.Item{}, err)
			return
		}
		defer log.Inspector.Close()
		s := sampler{log: log, tracker: NewTracker(log.Inspector, kafka.Namespace), yield: yield}
		for _, source := range list {
			if err := s.sample(ctx, source, r); err != nil {
				yield(producers.Item{}, fmt.Errorf("source %s: %w", source.Name, err))
				return
			}
			if s.stopped {
				return
			}
		}
	}
}

type sampler struct {
	log     *broker.LogReader
	tracker *Tracker
	yield   func(producers.Item, error) bool
	stopped bool
	rows    rowsInMemory // of the source at hand
}

func (s *sampler) sample(ctx context.Context, source Source, r *producers.Reader) error {
	t, err := newTranslator(source, r, func(_ context.Context, _ string, try func() error) error { return try() })
	if err != nil {
		return err
	}
	starts, err := s.tracker.list(ctx, source.Ref, broker.Start)
	if err == nil && len(starts.Ends) == 0 {
		err = fmt.Errorf("there is no topic %s", source.Topic)
	}
	s.rows = rowsInMemory{map[rowKey]row{}, map[rowKey]schemas.Event{}}
	for number := 0; number < len(starts.Ends) && err == nil && !s.stopped; number++ {
		err = s.samplePartition(ctx, t, state.Partition{Topic: source.Topic, Number: int32(number)}, starts.Ends[number])
	}
	return err
}

func (s *sampler) samplePartition(ctx context.Context, t *translator, p state.Partition, from int64) error {
	rows, at := s.rows, position{next: from}
	for left := SampleMessages; left > 0; {
		run, err := s.log.Read(ctx, p, at.next, stepBytes)
		if err != nil || len(run.Records) == 0 {
			return err
		}
		run.Records = run.Records[:min(len(run.Records), left)]
		tr, err := t.translate(ctx, run, at.clock, rows)
		if err != nil {
			return err
		}
		for _, out := range tr.outputs {
			if out.key != (rowKey{}) {
				rows.events[out.key] = out.event
			}
			item := producers.Item{Event: out.event, Err: out.refusal, Origin: producers.Origin{Path: broker.Origin(out.message)}}
			if !out.counted {
				t.reader.Count(item)
			}
			if s.stopped = !s.yield(item, nil); s.stopped {
				return nil
			}
		}
		left, at = left-len(run.Records), position{run.Next(), tr.clock}
	}
	return nil
}

// rowsInMemory is a [memory] that lends its rows to each translation, which keeps them up to date.
type rowsInMemory struct {
	rows   map[rowKey]row
	events map[rowKey]schemas.Event
}

func (m rowsInMemory) lookUp(context.Context, []rowKey) (map[rowKey]row, error) { return m.rows, nil }

func (rowsInMemory) partial() bool { return false }

func (m rowsInMemory) recall(_ context.Context, key rowKey, _ row) (schemas.Event, error) {
	return clone(m.events[key])
}
