package sources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/publisher"
	"github.com/credence-health/credence/schemas"
)

const (
	stepBytes = 1 << 20
	// recommitPeriod keeps the position of an idle partition alive. Kafka forgets an offset a week after its commit.
	recommitPeriod = time.Hour
)

// headerOrigin is on each copy, and says which message it comes from.
const headerOrigin = "credence_origin"

// run looks at the source beside copying it, so that the lag stays true while a step waits out an outage.
func (s *sourceCopy) run(ctx context.Context) error {
	reader, err := producers.NewReader(producers.Options{})
	if err != nil {
		return err
	}
	reader.Durable, reader.HideKeys = true, true
	reader.Notice = func(text string) { s.Log.Warn(text, "source", s.source.Name) }
	t, err := newTranslator(s.source, reader, s.Retry)
	if err != nil {
		return err
	}
	steps := stepper{sourceCopy: s, translator: t, warnings: rate.NewLimiter(1, 100), committed: map[int32]time.Time{}}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return steps.run(ctx) })
	group.Go(func() (err error) {
		for err == nil {
			if err = connect.Pause(ctx, time.Second); err == nil {
				_, err = s.look(ctx)
			}
		}
		return err
	})
	return group.Wait()
}

// A stepper takes the steps of one source's partitions in turn.
type stepper struct {
	*sourceCopy
	translator *translator
	warnings   *rate.Limiter
	committed  map[int32]time.Time // by partition
}

func (s *stepper) run(ctx context.Context) error {
	for pause := shortestPause; ; pause = longer(pause) {
		moved, err := s.round(ctx)
		if err != nil {
			return err
		}
		if moved {
			pause = shortestPause
			continue
		}
		select {
		case <-s.wake:
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// owns spreads the partitions over the workers as the shards are, so that no second group is needed.
func (s *stepper) owns(partition int32) bool {
	return s.Home.Shards().Has(shard.Of(s.source.Name) + store.Shard(partition))
}

// round takes one step on each partition of this worker that is behind.
func (s *stepper) round(ctx context.Context) (moved bool, err error) {
	now, err := s.look(ctx)
	if err != nil {
		return false, err
	}
	now.positions = slices.Clone(now.positions) // others read those of the last look
	for number, at := range now.positions {
		partition, next := int32(number), at
		if !s.owns(partition) {
			continue
		}
		if at.next < now.Ends[number] {
			if next, err = s.step(ctx, partition, now.positions); errors.Is(err, errOvertaken) {
				continue
			}
		}
		if err == nil && (next != at || at.next > 0 && time.Since(s.committed[partition]) > recommitPeriod) {
			err = s.Retry(ctx, "commit", func() error { return s.tracker.commit(ctx, s.source.Ref, now.ID, partition, next) })
			s.committed[partition] = time.Now()
		}
		if err != nil {
			return false, err
		}
		moved, now.positions[number] = moved || next != at, next
	}
	return moved, nil
}

// step copies one run, and returns the position after it.
func (s *stepper) step(ctx context.Context, partition int32, positions []position) (position, error) {
	at := positions[partition]
	var run broker.Run
	err := s.Retry(ctx, "fetch", func() (err error) {
		run, err = s.reader.Read(ctx, state.Partition{Topic: s.source.Topic, Number: partition}, at.next, stepBytes)
		return err
	})
	if errors.Is(err, broker.ErrTopicChanged) {
		return s.skipExpired(ctx, partition, at)
	}
	if err != nil || len(run.Records) == 0 { // a transaction is open
		return at, err
	}
	rows := s.storedRows(s.source, partition, positions)
	tr, err := s.translator.translate(ctx, run, at.clock, rows)
	if err != nil {
		return at, err
	}
	copies, err := s.publish(ctx, tr.outputs, rows)
	if err != nil {
		return at, err
	}
	s.Messages.WithLabelValues(s.source.Name, "skipped").Add(float64(tr.skipped))
	if s.source.indexed() {
		err = rows.save(ctx, tr, copies)
	}
	return position{run.Next(), tr.clock}, err
}

// skipExpired moves a position up to the start of its partition. That is no loss for the first copy.
func (s *stepper) skipExpired(ctx context.Context, partition int32, at position) (position, error) {
	var starts broker.Extent
	err := s.Retry(ctx, "list", func() (err error) {
		starts, err = s.tracker.list(ctx, s.source.Ref, broker.Start)
		return err
	})
	if err != nil || int(partition) >= len(starts.Ends) || starts.Ends[partition] <= at.next {
		return at, err
	}
	start := starts.Ends[partition]
	if at.next > 0 {
		_, err = s.publish(ctx, []output{{
			message: &kgo.Record{Topic: s.source.Topic, Partition: partition, Offset: at.next},
			refusal: &schemas.InvalidError{Cause: schemas.CauseMissing, Detail: fmt.Sprintf(
				"offsets %d to %d expired before they were copied: have them sent again, and keep the topic for longer", at.next, start-1)},
		}}, nil)
	}
	return position{start, at.clock}, err
}

// publish returns the copies once Kafka has acknowledged them and the dead letters. A letter
// says where its message is and no more, since that may hold anything about a patient.
func (s *stepper) publish(ctx context.Context, outputs []output, rows *storedRows) (copies []*kgo.Record, err error) {
	load, letterTopic := s.Loads.For(s.source.Label(), s.source.Topic), schemas.DeadLetterTopic().In(s.namespace)
	var letters []*kgo.Record
	var refusals []state.Refusal
	copied, refused := map[int64]bool{}, map[int64]bool{} // by offset
	for _, out := range outputs {
		var m *kgo.Record
		if out.refusal == nil {
			m, out.refusal = s.encode(out, load, len(copies) == 0, rows)
		}
		if out.refusal == nil {
			copies, copied[out.message.Offset] = append(copies, m), true
			continue
		}
		if refused[out.message.Offset] { // as on our own topics, a message gets one letter
			continue
		}
		refused[out.message.Offset] = true
		place := &kgo.Record{Topic: out.message.Topic, Partition: out.message.Partition, Offset: out.message.Offset, Timestamp: out.message.Timestamp}
		letters = append(letters, deadletter.Of(place, out.refusal).Records(letterTopic, s.Home.MaxBytes(letterTopic))...)
		refusals = append(refusals, state.Refusal{Time: time.Now(), Origin: broker.Origin(place), Cause: out.refusal.Cause, Detail: out.refusal.Detail})
		if s.warnings.Allow() {
			s.Log.Warn("message refused", "origin", broker.Origin(place), "cause", out.refusal.Cause, "detail", out.refusal.Detail)
		}
	}
	if err := s.Home.Produce(ctx, append(letters, copies...)); err != nil {
		return nil, err
	}
	s.Messages.WithLabelValues(s.source.Name, "copied").Add(float64(len(copied)))
	s.Messages.WithLabelValues(s.source.Name, "refused").Add(float64(len(refused)))
	if len(refusals) > 0 {
		err = s.Refused(ctx, refusals)
	}
	return copies, err
}

// encode has the first copy of a step describe its load.
func (s *stepper) encode(out output, load schemas.Load, first bool, rows *storedRows) (*kgo.Record, *schemas.InvalidError) {
	key, value, refusal := publisher.Encode(nil, out.event)
	if refusal != nil {
		return nil, refusal
	}
	m := &kgo.Record{Topic: s.topicOf[out.event.Type()], Key: key, Value: value, Headers: []kgo.RecordHeader{
		broker.Header(schemas.HeaderLoad, load.ID), broker.Header(headerOrigin, broker.Origin(out.message)),
	}}
	if first {
		m.Headers = append(m.Headers, broker.Header(schemas.HeaderLoadName, load.Name), broker.Header(schemas.HeaderLoadSender, load.Sender))
	}
	if out.key != (rowKey{}) {
		m.Headers = append(m.Headers, rows.header(out.key, out.row))
	}
	const headerRoom = 2 << 10
	if size := len(key) + len(value) + headerRoom; size > s.Home.MaxBytes(m.Topic) {
		return nil, &schemas.InvalidError{Cause: schemas.CauseLimit, Detail: fmt.Sprintf("its event takes %d bytes: raise max.message.bytes of the topic %s", size, m.Topic)}
	}
	return m, nil
}
