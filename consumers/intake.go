package consumers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// intake is the stage that turns messages into journal entries. It looks at no
// state but the offsets, so workers never collide, whatever the messages' keys.
type intake struct {
	*session
	decoder schemas.Decoder
	topics  map[string]intakeTopic

	decoding *kgo.Record // for warnUnknownKey
	batch    state.Batch
	dead     []*kgo.Record
}

type intakeTopic struct {
	carries schemas.Type
	rank    uint8 // among the topics' names
}

func newIntake(s *session) *intake {
	in := &intake{session: s, topics: map[string]intakeTopic{}}
	in.decoder.OnUnknownKey = in.warnUnknownKey
	byName := slices.SortedFunc(slices.Values(schemas.InputTopics()), func(a, b schemas.Topic) int { return strings.Compare(a.Name, b.Name) })
	for i, topic := range byName {
		in.topics[topic.Name] = intakeTopic{carries: topic.Type, rank: uint8(i + 1)}
	}
	return in
}

// warnUnknownKey says where the key is and not what it is: a producer that
// writes {"hiv_status": true} has put an indicator there.
func (in *intake) warnUnknownKey(string) {
	in.log.Warn("ignoring an unknown key; credence check names it", "message", origin(in.decoding))
}

func (in *intake) run(ctx context.Context) error {
	for {
		runs, err := in.broker.poll(ctx)
		if err != nil {
			return err
		}
		if err := in.take(ctx, runs); err != nil {
			return err
		}
		if slices.ContainsFunc(runs, func(run fetched) bool { return run.unread != nil }) {
			return errSteppedOver
		}
	}
}

// take returns once the journal covers the messages.
//
// Reading began at the journal's offsets and has skipped nothing, so the journal
// is never behind a run's start. It may be ahead: around a rebalance two workers
// can hold the same messages. Then one entry loses, and its sender tries again
// with what is left.
func (in *intake) take(ctx context.Context, runs []fetched) error {
	for attempt := 0; ; attempt++ {
		in.batch.Reset()
		in.dead = in.dead[:0]
		for _, run := range runs {
			if err := in.pack(run); err != nil {
				return err
			}
		}
		if in.batch.Len() == 0 {
			return nil
		}
		// Dead letters go first: after the commit, nobody would come back for them.
		if len(in.dead) > 0 {
			if err := in.broker.produce(ctx, in.dead); err != nil {
				return err
			}
		}
		if err := in.replica.commit(ctx, &in.batch); err != nil {
			return err
		}
		if attempt == 0 {
			in.metrics.committed(&in.batch)
		}
	}
}

// pack adds to the batch the part of a run that the journal lacks.
func (in *intake) pack(run fetched) error {
	var from int64
	in.replica.with(func(s *state.State) { from = s.Offsets()[run.Partition] })
	to := run.records[len(run.records)-1].Offset + 1
	if to <= from {
		return nil
	}
	in.batch.Cover(run.Partition, from, to)
	topic := in.topics[run.Topic]
	for _, m := range run.records {
		if m.Offset < from || m.Attrs.IsControl() {
			continue
		}
		if run.unread != nil {
			in.refuse(m, run.unread)
			continue
		}
		stamp := schemas.Stamp{Millis: m.Timestamp.UnixMilli(), Topic: topic.rank, Partition: m.Partition, Offset: m.Offset}
		if err := in.add(topic.carries, m, stamp); err != nil {
			return fmt.Errorf("take %s: %w", origin(m), err)
		}
	}
	return nil
}

func origin(m *kgo.Record) string { return fmt.Sprintf("%s/%d@%d", m.Topic, m.Partition, m.Offset) }

// add packs a message's events, and a dead letter if any of it is refused.
func (in *intake) add(carries schemas.Type, m *kgo.Record, stamp schemas.Stamp) error {
	var err error
	if carries == schemas.TypeFHIR && len(m.Value) <= schemas.MaxMessageBytes {
		err = in.addFHIR(m, stamp)
	} else {
		err = in.addEvent(carries, m, stamp)
	}
	if err == nil {
		return nil
	}
	invalid, refused := errors.AsType[*schemas.InvalidError](err)
	if !refused {
		return err
	}
	in.refuse(m, invalid)
	return nil
}

func (in *intake) refuse(m *kgo.Record, why *schemas.InvalidError) {
	in.batch.Refuse(Refusal{Time: time.Now(), Origin: origin(m), Cause: why.Cause, Detail: why.Detail})
	topic := schemas.DeadLetterTopic().In(in.namespace)
	in.dead = append(in.dead, deadLetterOf(m, why).records(topic, in.broker.maxBytes(topic))...)
}

func (in *intake) addEvent(carries schemas.Type, m *kgo.Record, stamp schemas.Stamp) error {
	in.decoding = m
	event, err := in.decoder.Decode(m.Value, carries)
	if errors.Is(err, schemas.ErrResource) {
		return in.addFHIR(m, stamp)
	}
	if err != nil {
		return err
	}
	return in.addDated(event, m, stamp)
}

// addFHIR takes all that is good in a Bundle, and returns the errors of the rest.
func (in *intake) addFHIR(m *kgo.Record, stamp schemas.Stamp) error {
	resources, _, err := fhir.Decode(m.Value)
	for _, resource := range resources {
		err = errors.Join(err, in.addDated(resource, m, stamp))
	}
	return err
}

func (in *intake) addDated(event schemas.Event, m *kgo.Record, stamp schemas.Stamp) error {
	if err := schemas.CheckDate(event, m.Timestamp); err != nil {
		return err
	}
	return in.batch.Add(event, stamp)
}
