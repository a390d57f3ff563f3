package consumers

import (
	"context"
	"errors"
	"time"

	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

type (
	// A Load is a [schemas.Load] with the counts of what a pipeline has taken of it.
	Load = state.Load
	// An Undoing says who took a load back, and when.
	Undoing = state.Undoing
)

// ErrUnknownLoad means that no load that can be undone has some id.
var ErrUnknownLoad = errors.New("no load of the last 90 days has that id")

// Loads lists the loads that can be undone or have been, the newest last.
func (v *View) Loads() (list []Load) {
	v.reads.replica.with(func(s *state.State) { list = s.Loads() })
	return list
}

// Load returns the load with an id if its time to be undone is not over, or else [ErrUnknownLoad].
func (v *View) Load(id string) (Load, error) { return v.reads.replica.findLoad(id) }

func (r *replica) findLoad(id string) (load Load, err error) {
	found := false
	r.with(func(s *state.State) { load, found = s.FindLoad(id) })
	if !found || time.Since(load.Time) > schemas.UndoWindow {
		return load, ErrUnknownLoad
	}
	return load, nil
}

// expiryPeriod is how often a pipeline looks for loads that can no longer be undone.
const expiryPeriod = 10 * time.Second

// expireLoads ends the loads that can no longer be undone. It first waits for the orders that
// the journal lacks, since one of them may have been given in time and needs its load's lists.
func (r *replica) expireLoads(ctx context.Context, awaitOrders func(context.Context) error) error {
	var batch state.Batch
	if r.with(func(s *state.State) { s.ExpireLoads(&batch, time.Now()) }); batch.Len() == 0 {
		return nil
	}
	if err := awaitOrders(ctx); err != nil {
		return err
	}
	return r.commit(ctx, &batch)
}

// Undo leaves things as if a load had never come, and by is who asks for that. It returns once
// the order is durable, and so bound to be carried out. Answers and views wait for it.
// Undoing a load twice changes nothing.
func (e *Embedded) Undo(ctx context.Context, id, by string) error {
	order := schemas.Order{Action: schemas.OrderUndo, Load: id, By: by}
	if _, err := e.replica.findLoad(id); err != nil {
		return err
	}
	if err := order.Validate(); err != nil {
		return err
	}
	var batch state.Batch
	batch.Undo(order, time.Now().UTC())
	return e.replica.commit(ctx, &batch)
}

// Undo is [Embedded.Undo] for all workers. The order goes to [schemas.OrderTopic].
func (w *Worker) Undo(ctx context.Context, id, by string) error {
	view, err := w.View(ctx)
	if err == nil {
		_, err = view.Load(id)
	}
	if err != nil {
		return err
	}
	return orders.Send(ctx, w.kafka, schemas.Order{Action: schemas.OrderUndo, Load: id, By: by})
}

// expireLoads has no orders to wait for: [Embedded.Undo] puts them straight into the journal.
func (e *Embedded) expireLoads(ctx context.Context) error {
	return e.replica.expireLoads(ctx, func(context.Context) error { return nil })
}

// expireLoads is the job of the worker that answers for the agents.
func (s *session) expireLoads(ctx context.Context) error {
	if !s.broker.Shards().HasAgents() {
		return nil
	}
	return s.replica.expireLoads(ctx, s.awaitOrders)
}

// awaitOrders returns once the replica has all orders that Kafka had acknowledged before the call.
func (s *session) awaitOrders(ctx context.Context) error {
	listed, err := s.listEnds(ctx, []schemas.Topic{schemas.OrderTopic()})
	if err != nil {
		return err
	}
	ends := listed.Offsets()
	return s.replica.await(ctx, func(st *state.State) bool { return st.Offsets().Reached(ends) })
}
