package consumers

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// batchOrders has what the orders of the batch at hand have done.
type batchOrders struct {
	holds    *erasure.Rules // the replica's, with those of the batch; nil until an order needs them
	erasures []givenOrder   // that the register must have before the journal
}

type givenOrder struct {
	schemas.Order
	time time.Time
}

func (in *intake) addOrder(m *kgo.Record) error {
	order, err := schemas.DecodeOrder(m.Value)
	if err != nil {
		return err
	}
	for i, id := range order.Patients {
		order.Patients[i] = schemas.CleanID(id)
	}
	switch given := m.Timestamp.UTC(); order.Action {
	case schemas.OrderUndo:
		in.batch.Undo(order, given)
	case schemas.OrderImport:
		return in.checkImport(order)
	case schemas.OrderErase:
		// Its time is the cut-off. One in 1970 would erase nothing, and one far ahead all later care.
		if given.Year() < 2000 || time.Until(given) > maxErasureLead || order.Until.Sub(given) > maxErasureLead+time.Minute {
			return &schemas.InvalidError{Cause: schemas.CauseInvalid, Detail: `the timestamp of an erasure must be the present, and "until" at most a day later`}
		}
		if len(in.holds().HoldsOn(order.Patients)) > 0 {
			return &schemas.InvalidError{Cause: schemas.CauseInvalid, Detail: ErrHeld.Error()}
		}
		// It also takes what came within its own millisecond.
		in.orders.erasures = append(in.orders.erasures, givenOrder{order, given.Add(time.Millisecond)})
	case schemas.OrderHold, schemas.OrderRelease:
		in.batch.Hold(order, given)
		in.noteHold(order)
	case schemas.OrderReview:
		in.batch.Review(order, given)
		if hold, ok := order.HoldOfReview(); ok {
			in.noteHold(hold)
		}
	}
	return nil
}

// noteHold takes an order to hold or to release, for the erasures later in the batch.
func (in *intake) noteHold(order schemas.Order) {
	for _, id := range order.Patients {
		id = schemas.CleanID(id)
		if in.holds().Release(id, order.Hold); order.Action == schemas.OrderHold {
			in.holds().Hold(erasure.Hold{Patient: id, Name: order.Hold})
		}
	}
}

func (in *intake) holds() *erasure.Rules {
	if in.orders.holds == nil {
		in.orders.holds = new(erasure.Rules)
		in.replica.with(func(s *state.State) {
			for _, h := range s.Rules().Holds() {
				in.orders.holds.Hold(h)
			}
		})
	}
	return in.orders.holds
}

// registerErasures puts the batch's erasures on record, and then in the batch.
func (in *intake) registerErasures(ctx context.Context) error {
	for _, order := range in.orders.erasures {
		entry, err := retried(ctx, in.outages.retry, "erasures", func() (erasure.Entry, error) { return in.replica.register.Add(ctx, order.Order, order.time) })
		if err != nil {
			return err
		}
		in.batch.Erase(entry.Erasure(), order.Patients)
	}
	return nil
}

// takeOrders reads the orders to their end. That comes before any input, since a rebuild
// would otherwise take a load for good that was undone long ago, or expire what is under a hold.
func (in *intake) takeOrders(ctx context.Context) error {
	orders := []schemas.Topic{schemas.OrderTopic()}
	listed, err := in.listEnds(ctx, orders)
	if err != nil {
		return err
	}
	ends, from := listed.Offsets(), listed.Unread(orders, in.applied())
	if len(from) == 0 {
		return nil
	}
	return in.broker.Replay(ctx, from, func(runs []broker.Run) (bool, error) {
		err := in.take(ctx, runs)
		return in.applied().Reached(ends), err
	})
}
