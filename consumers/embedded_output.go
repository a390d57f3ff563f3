package consumers

import (
	"context"

	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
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

// Answer emits every result that is needed: one for each question taken since the
// last answers, a revision for each record whose verdicts have changed, and last
// the reputation of each agent that new evidence named or whose verdict changed.
//
// A result counts as given once emit returns. An emit that buffers should pass
// its flush, which is called before that is recorded; otherwise flush is nil.
// After an error, close the pipeline: what was not recorded is given after the next Open.
func (e *Embedded) Answer(ctx context.Context, emit func(schemas.Result) error, flush func() error) error {
	return e.AnswerTo(ctx, emitter{emit, flush})
}

// AnswerTo is [Embedded.Answer] for an [Output]. A result counts as given only if
// it was included and then received. The others are given again after the next Open.
func (e *Embedded) AnswerTo(ctx context.Context, out Output) error {
	e.delivery = delivery{out: out}
	if err := e.fileAll(ctx); err != nil {
		return err
	}
	if err := e.extendHolds(ctx); err != nil {
		return err
	}
	var expiring bool
	if e.replica.with(func(s *state.State) { expiring = s.Unswept() && len(s.Rules().Cutoffs()) > 0 }); expiring {
		if err := e.sweep(ctx); err != nil {
			return err
		}
	}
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
	receipts []publication.Receipt // of results that were included, and are not known to be received
	batch    state.Batch           // reused
}

// deliver cannot read its results back as a worker does. So it first stores
// provisional receipts, in case the process dies with the results half out.
func (e *Embedded) deliver(ctx context.Context, answers []publication.Answer) (withheld func(int) bool, err error) {
	d := &e.delivery
	for _, a := range answers {
		if provisional, needed := a.Provisional(); needed && e.replica.journal != nil {
			d.batch.Confirm(provisional)
		}
	}
	if err := e.replica.commit(ctx, &d.batch); err != nil {
		return nil, err
	}

	included := make([]bool, len(answers))
	for i, a := range answers {
		if included[i], err = d.out.Write(a.Result); err != nil {
			return nil, err
		}
		if included[i] {
			d.receipts = append(d.receipts, a.Receipt)
		}
	}
	received, err := d.out.Flush(false)
	if err != nil {
		return nil, err
	}
	withheld = func(i int) bool { return !received || !included[i] }
	e.replica.lend(func(side *patients.Assessor) {
		for i, a := range answers {
			if withheld(i) {
				side.Withheld[a.Receipt.Subject] = a.Receipt.Published
			}
		}
	})
	if !received {
		return withheld, nil
	}
	return withheld, e.recordReceipts(ctx)
}

// recordReceipts writes to the journal that the results included so far are given.
func (e *Embedded) recordReceipts(ctx context.Context) error {
	d := &e.delivery
	for _, r := range d.receipts {
		if d.batch.Confirm(r); d.batch.Len() < entryBytes {
			continue
		}
		if err := e.replica.commit(ctx, &d.batch); err != nil {
			return err
		}
	}
	d.receipts = d.receipts[:0]
	return e.replica.commit(ctx, &d.batch)
}
