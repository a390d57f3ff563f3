package consumers

import (
	"context"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// An Output takes results to their reader, and says which have arrived. It suits
// a format that leaves some out, or a document that is of use only when whole.
type Output interface {
	// Write takes a result, and reports whether the output includes it.
	Write(schemas.Result) (included bool, err error)
	// Flush is called after each batch of results, and with last set after them
	// all. It reports whether the reader has every result that was included so far.
	Flush(last bool) (received bool, err error)
}

// Answer emits every result that is owed: one for each question taken since the
// last answers, a revision for each record whose verdicts have changed, and last
// the reputation of each agent that new evidence named or whose verdict changed.
//
// A result counts as given once emit returns. An emit that buffers should pass
// its flush, which is called before that is recorded; otherwise flush is nil.
// After an error, close the pipeline: what was not recorded is owed at the next Open.
func (e *Embedded) Answer(ctx context.Context, emit func(schemas.Result) error, flush func() error) error {
	return e.AnswerTo(ctx, emitter{emit, flush})
}

// AnswerTo is [Embedded.Answer] for an [Output]. A result counts as given only if
// it was included and then received. The others are owed again at the next Open.
func (e *Embedded) AnswerTo(ctx context.Context, out Output) error {
	e.delivery = delivery{out: out}
	e.replica.with(func(s *state.State) { s.SetShare(state.Everything) })
	for whole := false; !whole; {
		var err error
		if whole, err = e.answerer.round(ctx, true, true); err != nil {
			return err
		}
	}
	if received, err := out.Flush(true); err != nil || !received {
		return err
	}
	return e.recordReceipts(ctx)
}

// An emitter is an [Output] that includes everything, and has delivered it once flushed.
type emitter struct {
	emit  func(schemas.Result) error
	flush func() error // may be nil
}

func (o emitter) Write(result schemas.Result) (bool, error) { return true, o.emit(result) }

func (o emitter) Flush(last bool) (bool, error) {
	if o.flush == nil || last {
		return true, nil
	}
	return true, o.flush()
}

// A delivery is the progress of one call of Answer or Run.
type delivery struct {
	out      Output
	receipts []*state.Batch // of results that were included, and are not known to be received
	saved    bool           // a checkpoint has been made, if one was due
}

// deliver cannot read its results back as a worker does. So it first records
// that they are in doubt, in case the process dies with them half out.
func (e *Embedded) deliver(ctx context.Context, answers []state.Answer) error {
	batch := new(state.Batch)
	for _, a := range answers {
		if doubt, needed := a.Doubt(); needed && e.replica.store != nil {
			batch.Confirm(doubt)
		}
	}
	if err := e.commit(ctx, batch); err != nil {
		return err
	}
	batch.Reset()

	d := &e.delivery
	var leftOut []int
	for i, a := range answers {
		included, err := d.out.Write(a.Result)
		if err != nil {
			return err
		}
		if !included {
			leftOut = append(leftOut, i)
		}
	}
	received, err := d.out.Flush(false)
	if err != nil {
		return err
	}
	if !received || leftOut != nil {
		if err := e.suspendCheckpoints(ctx); err != nil {
			return err
		}
	}

	// The state takes every receipt, or it would give the same results again at once.
	e.replica.with(func(s *state.State) {
		var dropped state.Batch
		from := 0
		for _, i := range leftOut {
			s.Confirm(answers[from:i], batch)
			s.Confirm(answers[i:i+1], &dropped)
			from = i + 1
		}
		s.Confirm(answers[from:], batch)
	})
	e.leftOut = e.leftOut || leftOut != nil
	if batch.Len() > 0 && e.replica.store != nil {
		d.receipts = append(d.receipts, batch)
		e.unrecorded++
	}
	if !received {
		return nil
	}
	return e.recordReceipts(ctx)
}

// recordReceipts writes to the journal that the results included so far are given.
func (e *Embedded) recordReceipts(ctx context.Context) error {
	for _, batch := range e.delivery.receipts {
		if err := e.commit(ctx, batch); err != nil {
			return err
		}
		e.unrecorded--
	}
	e.delivery.receipts = nil
	e.ahead.Store(e.leftOut || e.unrecorded > 0)
	return nil
}

// suspendCheckpoints is called before the state takes receipts that the journal
// may never get, since a checkpoint would then count their results as given. It
// takes the last chance to make one.
func (e *Embedded) suspendCheckpoints(ctx context.Context) (err error) {
	if !e.delivery.saved && e.replica.store != nil {
		e.delivery.saved, err = true, e.compact(ctx, true)
	}
	e.ahead.Store(true)
	return err
}
