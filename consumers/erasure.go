package consumers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

type (
	// A Hold protects one id of a patient from erasure and retention.
	Hold = erasure.Hold
	// Retention says how long each kind of data is kept: "records", "accesses" and "audits".
	Retention = erasure.Retention
)

// Holdings is what a pipeline has of one patient, under all their ids.
type Holdings struct {
	patients.Holdings
	Holds []Hold `json:"holds,omitzero"`
}

var (
	// ErrHeld means that a patient cannot be erased.
	ErrHeld = errors.New("the patient is under a legal hold: release it first")
	// ErrUnswept means that the workers have yet to clear the store of something that was erased or has expired.
	ErrUnswept = errors.New("the workers have not finished sweeping the store after an erasure or an expiry")
)

// Holdings counts what an erasure of a patient would take, at the cost of reading it.
func (v *View) Holdings(ctx context.Context, patient string) (h Holdings, err error) {
	err = v.after(ctx, shard.All, true, func(ctx context.Context) error {
		return v.reads.read(ctx, func(r *patients.Reader) (err error) {
			h.Holdings, err = r.Holdings(ctx, patient)
			return err
		})
	})
	v.reads.replica.with(func(s *state.State) { h.Holds = s.Rules().HoldsOn(h.IDs) })
	return h, err
}

// Holds lists all legal holds, oldest first.
func (v *View) Holds() (holds []Hold) {
	v.reads.replica.with(func(s *state.State) { holds = s.Rules().Holds() })
	return holds
}

// An orderTaker is either driver.
type orderTaker interface {
	View(context.Context) (*View, error)
	// order returns once a valid order is durable.
	order(context.Context, schemas.Order) error
}

// orderFor gives an order for all ids of a patient, and returns what was held of them before.
func orderFor(ctx context.Context, pipeline orderTaker, patient string, order schemas.Order) (h Holdings, err error) {
	order.Patients = []string{patient}
	if err := order.Validate(); err != nil {
		return h, err
	}
	view, err := pipeline.View(ctx)
	if err != nil {
		return h, err
	}
	if h, err = view.Holdings(ctx, patient); err != nil {
		return h, err
	}
	if order.Patients = h.IDs; order.Action == schemas.OrderErase && len(h.Holds) > 0 {
		return h, ErrHeld
	}
	if ahead := time.Until(h.Latest); order.Action == schemas.OrderErase && ahead >= 0 {
		order.Until = time.Now().Add(min(ahead+time.Second, maxErasureLead)).UTC()
	}
	return h, pipeline.order(ctx, order)
}

// maxErasureLead is how far an erasure reaches past its order, for data that a wrong time zone has dated ahead.
const maxErasureLead = 24 * time.Hour

// extendHolds gives each hold to the ids that have been joined to its patient since. Those are
// orders too, so that filing spares the ids, and so does a rebuild.
func extendHolds(ctx context.Context, order func(context.Context, schemas.Order) error, rs *readSide) error {
	var holds []Hold
	rs.replica.with(func(s *state.State) { holds = s.Rules().Holds() })
	groups, err := rs.idsUnder(ctx, holds)
	for i := 0; i < len(groups) && err == nil; i++ {
		h := holds[i]
		lacking := slices.DeleteFunc(groups[i], func(id string) bool {
			return slices.ContainsFunc(holds, func(other Hold) bool { return other.Patient == id && other.Name == h.Name })
		})
		if len(lacking) > 0 {
			err = order(ctx, schemas.Order{Action: schemas.OrderHold, Patients: lacking, Hold: h.Name, By: h.By})
		}
	}
	return err
}

// idsUnder returns all ids of the patient under each of some holds.
func (rs *readSide) idsUnder(ctx context.Context, holds []Hold) (groups [][]string, err error) {
	if len(holds) == 0 {
		return nil, nil
	}
	ids := make([]string, len(holds))
	for i, h := range holds {
		ids[i] = h.Patient
	}
	err = rs.read(ctx, func(r *patients.Reader) (err error) {
		groups, err = r.AllIDs(ctx, ids)
		return err
	})
	return groups, err
}

// Erase forgets a patient under all their ids, and by is who asks for that. It returns what was
// held of them, once the order is durable and so bound to be carried out. Answers and views wait for it.
//
// The next results include a [schemas.Erasure] for each id, which the store keeps until it is given.
// What no answer shows goes with the next sweep: see [View.AwaitSwept].
func (e *Embedded) Erase(ctx context.Context, patient string, logs schemas.LogsChoice, by string) (Holdings, error) {
	return orderFor(ctx, e, patient, schemas.Order{Action: schemas.OrderErase, Logs: logs, By: by})
}

// Hold protects a patient from erasure and retention. The name, which may be empty, tells it from their other holds.
func (e *Embedded) Hold(ctx context.Context, patient, name, by string) (Holdings, error) {
	return orderFor(ctx, e, patient, schemas.Order{Action: schemas.OrderHold, Hold: name, By: by})
}

// Release ends a hold.
func (e *Embedded) Release(ctx context.Context, patient, name, by string) (Holdings, error) {
	return orderFor(ctx, e, patient, schemas.Order{Action: schemas.OrderRelease, Hold: name, By: by})
}

func (e *Embedded) order(ctx context.Context, order schemas.Order) error {
	// In order, so that no hold comes between the look at the holds and the erasure.
	return e.replica.inOrder(ctx, func() error {
		var batch state.Batch
		if order.Action == schemas.OrderReview {
			batch.Review(order, e.nextMillisecond().UTC())
			return e.replica.append(ctx, &batch)
		}
		if order.Action != schemas.OrderErase {
			batch.Hold(order, time.Now().UTC())
			return e.replica.append(ctx, &batch)
		}
		if e.folder != nil && e.replica.journal == nil {
			return errors.New("a copy cannot erase: the folder would remember it")
		}
		var held bool
		if e.replica.with(func(s *state.State) { held = len(s.Rules().HoldsOn(order.Patients)) > 0 }); held {
			return ErrHeld
		}
		entry, err := e.replica.register.Add(ctx, order, e.nextMillisecond())
		if err != nil {
			return err
		}
		batch.Erase(entry.Erasure(), order.Patients)
		return e.replica.append(context.WithoutCancel(ctx), &batch)
	})
}

// Erase is [Embedded.Erase] for all workers. The order goes to [schemas.OrderTopic].
func (w *Worker) Erase(ctx context.Context, patient string, logs schemas.LogsChoice, by string) (Holdings, error) {
	return orderFor(ctx, w, patient, schemas.Order{Action: schemas.OrderErase, Logs: logs, By: by})
}

// Hold is [Embedded.Hold] for all workers.
func (w *Worker) Hold(ctx context.Context, patient, name, by string) (Holdings, error) {
	return orderFor(ctx, w, patient, schemas.Order{Action: schemas.OrderHold, Hold: name, By: by})
}

// Release is [Embedded.Release] for all workers.
func (w *Worker) Release(ctx context.Context, patient, name, by string) (Holdings, error) {
	return orderFor(ctx, w, patient, schemas.Order{Action: schemas.OrderRelease, Hold: name, By: by})
}

func (w *Worker) order(ctx context.Context, order schemas.Order) error {
	return orders.Send(ctx, w.kafka, order)
}

// errNoKey stops a pipeline that could not keep erased data out.
var errNoKey = errors.New("the store has erasures whose key is not in the ledger " + erasure.LogName + ": restore that ledger, or import an export that has it")

// recallErasures gives the journal the erasures that only the register has: after a restore,
// after Redis has lost its data, or after a crash between the two.
func (r *replica) recallErasures(ctx context.Context) error {
	entries, err := r.readRegister(ctx)
	if err != nil {
		return err
	}
	var batch state.Batch
	r.with(func(s *state.State) {
		for _, entry := range entries {
			if e := entry.Erasure(); !s.Rules().Has(e) {
				batch.Erase(e, nil)
			}
		}
	})
	return r.commit(ctx, &batch)
}

func (r *replica) readRegister(ctx context.Context) ([]erasure.Entry, error) {
	return retried(ctx, r.retry, "erasures", func() ([]erasure.Entry, error) { return r.register.Entries(ctx) })
}

// withPolicy is [replica.with] for a state whose rules of erasure have their keys.
func (r *replica) withPolicy(ctx context.Context, use func(*state.State)) error {
	for missed := erasure.Edition(0); ; {
		var edition erasure.Edition
		locked := false
		r.with(func(s *state.State) {
			if locked = s.Rules().Locked(); locked {
				edition = s.Rules().Edition()
			} else {
				use(s)
			}
		})
		if !locked {
			return nil
		}
		if edition == missed { // the register always has an erasure before the journal does
			return errNoKey
		}
		entries, err := r.readRegister(ctx)
		if err != nil {
			return err
		}
		r.with(func(s *state.State) { s.Rules().Unlock(entries) })
		missed = edition
	}
}

func (r *replica) edition() (e erasure.Edition) {
	r.with(func(s *state.State) { e = s.Rules().Edition() })
	return e
}
