package consumers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// intake is the stage that turns messages into journal entries. It looks at no
// state but the offsets, so workers never collide, whatever the messages' keys.
type intake struct {
	*session
	decoder schemas.Decoder
	topics  map[string]schemas.Topic

	decoding *kgo.Record // for warnUnknownKey
	batch    state.Batch
	dead     []*kgo.Record
	load     namedLoad
	orders   batchOrders
	undone   versions.Undone // as of the batch
	guesses  []guess

	reconnects    uint64          // the broker's, when intake last checked for losses
	warnedOfHoles map[string]bool // by topic
}

func newIntake(s *session) *intake {
	in := &intake{session: s, topics: map[string]schemas.Topic{}, warnedOfHoles: map[string]bool{}}
	in.decoder.OnUnknownKey = in.warnUnknownKey
	for _, topic := range schemas.SourceTopics() {
		in.topics[topic.Name] = topic
	}
	return in
}

// warnUnknownKey says where the key is and not what it is: a producer that
// writes {"hiv_status": true} has put an indicator there.
func (in *intake) warnUnknownKey(string) {
	in.log.Warn("ignoring an unknown key; credence check names it", "message", broker.Origin(in.decoding))
}

func (in *intake) run(ctx context.Context) error {
	if err := in.takeOrders(ctx); err != nil {
		return err
	}
	if err := in.retain(ctx); err != nil { // or a rebuild would answer for records that have expired
		return err
	}
	for {
		if err := in.replica.awaitRoom(ctx); err != nil {
			return err
		}
		runs, err := in.broker.Poll(ctx)
		if err != nil {
			return err
		}
		var whole, doubtful []broker.Run
		for _, run := range runs {
			if run.Failure != nil || run.Skips(in.offsetOf(run.Partition)) {
				doubtful = append(doubtful, run)
			} else {
				whole = append(whole, run)
			}
		}
		if err := in.takeChecked(ctx, whole...); err != nil {
			return err
		}
		for _, run := range doubtful {
			if err := in.reread(ctx, run); err != nil {
				return err
			}
		}
		for _, run := range runs {
			run.Recycle()
		}
	}
}

// takeChecked is take, with a check for losses if there may have been one.
//
// The runs may have been fetched before the loss or after it. The check ahead
// finds it in the second case, while the old marks still stand. The check behind
// finds it in the first, by the new marks.
func (in *intake) takeChecked(ctx context.Context, runs ...broker.Run) error {
	reconnects := in.broker.Reconnects()
	if reconnects == in.reconnects && !slices.ContainsFunc(runs, in.hasNewLeader) {
		return in.take(ctx, runs)
	}
	in.reconnects = reconnects
	if err := in.checkLosses(ctx); err != nil {
		return err
	}
	if err := in.take(ctx, runs); err != nil {
		return err
	}
	return in.checkLosses(ctx)
}

// hasNewLeader reports whether a run begins in another leader epoch than its partition's mark.
func (in *intake) hasNewLeader(run broker.Run) (changed bool) {
	in.replica.with(func(s *state.State) {
		mark, marked := s.Marks()[run.Partition]
		changed = marked && mark.Epoch != run.Records[0].LeaderEpoch
	})
	return changed
}

// take returns once the journal covers the messages.
//
// Reading began at the journal's offsets and has skipped nothing, so the journal
// is never behind a run's start. It may be ahead: around a rebalance two workers
// can hold the same messages. Then one entry loses, and its sender tries again
// with what is left.
func (in *intake) take(ctx context.Context, runs []broker.Run) error {
	// An import sends its order before it ends. Reading the journal waits for that end.
	if slices.ContainsFunc(runs, func(run broker.Run) bool { return run.Topic == schemas.OrderTopic().Name }) {
		if err := in.replica.catchUp(ctx); err != nil {
			return err
		}
	}
	for counted := false; ; {
		in.batch.Reset()
		in.dead, in.load, in.orders, in.guesses = in.dead[:0], namedLoad{}, batchOrders{}, in.guesses[:0]
		in.replica.with(func(s *state.State) { in.undone = s.Undone() })
		for _, run := range runs {
			if err := in.pack(run); err != nil {
				return err
			}
		}
		if in.batch.Len() == 0 {
			return nil
		}
		if right, err := in.settleServers(ctx); err != nil {
			return err
		} else if !right {
			continue
		}
		if err := in.registerErasures(ctx); err != nil {
			return err
		}
		// Dead letters go first: after the commit, nobody would come back for them.
		if len(in.dead) > 0 {
			if err := in.broker.Produce(ctx, in.dead); err != nil {
				return err
			}
		}
		in.replica.with(func(s *state.State) { s.RecordOptions(&in.batch) })
		if err := in.replica.send(ctx, &in.batch); err != nil {
			return err
		}
		if !counted {
			counted = true
			in.metrics.committed(&in.batch)
		}
	}
}

// pack adds to the batch the part of a run that the journal lacks.
func (in *intake) pack(run broker.Run) error {
	from, to := in.offsetOf(run.Partition), run.Next()
	if to <= from {
		return nil
	}
	in.batch.Cover(run.Partition, from, to)
	in.batch.SetMark(run.Partition, run.Mark(run.Records[len(run.Records)-1]))
	topic := in.topics[run.Topic]
	for _, m := range run.Records {
		if m.Offset < from || m.Attrs.IsControl() {
			continue
		}
		if flaw, flawed := run.Flaws[m.Offset]; flawed {
			if err := in.stepOver(flaw, m); err != nil {
				return err
			}
			continue
		}
		if err := in.add(topic.Type, m, deadletter.FirstPublished(m, topic.Number)); err != nil {
			return fmt.Errorf("take %s: %w", broker.Origin(m), err)
		}
	}
	return nil
}

func (in *intake) offsetOf(p state.Partition) (next int64) {
	in.replica.with(func(s *state.State) { next = s.Offsets()[p] })
	return next
}

// add packs a message's events, and a dead letter if any of it is refused.
func (in *intake) add(carries schemas.Type, m *kgo.Record, stamp schemas.Stamp) error {
	err := in.joinLoad(m, &stamp)
	switch {
	case err != nil:
	case carries == schemas.TypeOrder && string(m.Key) == serverRecordKey:
		err = in.addServerRecord(m)
	case carries == schemas.TypeOrder:
		err = in.addOrder(m)
	case carries == schemas.TypeFHIR && len(m.Value) <= schemas.MaxMessageBytes:
		err = in.addFHIR(m, stamp)
	default:
		err = in.addEvent(carries, m, stamp)
	}
	if err == nil {
		return nil
	}
	invalid, refused := errors.AsType[*schemas.InvalidError](err)
	if !refused {
		return err
	}
	if in.refuse(m, invalid); stamp.Load != 0 {
		in.load.tally.Refused++
	}
	return nil
}

func (in *intake) refuse(m *kgo.Record, why *schemas.InvalidError) {
	in.batch.Refuse(Refusal{Time: time.Now(), Origin: broker.Origin(m), Cause: why.Cause, Detail: why.Detail})
	topic := schemas.DeadLetterTopic().In(in.namespace)
	in.dead = append(in.dead, deadletter.Of(m, why).Records(topic, in.broker.MaxBytes(topic))...)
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
	resources, skipped, err := fhir.Decoder{SharedIDs: in.settings.SharedIDs, PatientSystems: in.settings.Model.FHIR.PatientSystems}.Decode(m.Value)
	for _, resource := range resources {
		refusal := in.checkServer(resource, m, stamp)
		if refusal == nil {
			refusal = in.addDated(resource, m, stamp)
		}
		err = errors.Join(err, refusal)
	}
	for _, n := range skipped {
		in.batch.Skip(int64(n))
	}
	return err
}

func (in *intake) addDated(event schemas.Event, m *kgo.Record, stamp schemas.Stamp) error {
	if err := schemas.CheckDate(event, m.Timestamp); err != nil {
		return err
	}
	return in.batch.Add(event, stamp)
}
