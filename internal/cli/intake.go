package cli

import (
	"context"
	"errors"
	"iter"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/check"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// An intake is one command's input on its way into a pipeline, and what became of it.
type intake struct {
	load    schemas.Load                     // with no id where it is not kept
	sample  iter.Seq2[producers.Item, error] // of the sources, to be read after the paths; or nil
	systems *check.SystemFinder              // or nil
	keepAll bool                             // list every refusal and every superseded event

	refusals        []refusal // only with keepAll
	superseded      int
	firstSuperseded []string // their origins
	periods         auditPeriods
}

type refusal struct {
	Origin string        `json:"origin"`
	Cause  schemas.Cause `json:"cause"`
	Detail string        `json:"detail"`
}

// ingest feeds paths to the pipeline, and names what it refuses.
func (in *intake) ingest(ctx context.Context, app *app, pipeline *consumers.Embedded, r *producers.Reader, paths []string) error {
	refusals := refusalPrinter{app: app}
	defer refusals.close()
	in.periods = auditPeriods{}
	r.AdmitServer = func(base string) error { return pipeline.AdmitServer(ctx, in.load, base) }
	var readErr error
	events := func(yield func(schemas.Event, producers.Origin) bool) {
		for item, err := range in.items(ctx, r, paths) {
			switch {
			case err != nil:
				readErr = err
			case item.Err != nil:
				refusals.print(item)
				if in.keepAll {
					in.refusals = append(in.refusals, refusal{item.Origin.String(), item.Err.Cause, item.Err.Detail})
				}
			default:
				if in.periods.note(item.Event); in.systems != nil {
					in.systems.NoteEvent(item.Event)
				}
				if !yield(item.Event, item.Origin) {
					return
				}
			}
		}
	}
	err := consumers.IngestFrom(ctx, pipeline, in.load, events, func(origin *producers.Origin) {
		if in.superseded++; origin != nil && (len(in.firstSuperseded) < aFew || in.keepAll) {
			in.firstSuperseded = append(in.firstSuperseded, origin.String())
		}
	})
	return errors.Join(readErr, err)
}

func (in *intake) items(ctx context.Context, r *producers.Reader, paths []string) iter.Seq2[producers.Item, error] {
	return func(yield func(producers.Item, error) bool) {
		for item, err := range r.Paths(ctx, paths...) {
			if !yield(item, err) || err != nil {
				return
			}
		}
		if in.sample != nil {
			in.sample(yield)
		}
	}
}
