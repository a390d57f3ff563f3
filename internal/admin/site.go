package admin

import (
	"context"
	"fmt"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// A Site is a pipeline in this process, the server that holds a folder, or the workers of a namespace.
// Its answers reflect the orders that were given before.
type Site interface {
	Loads(ctx context.Context) ([]consumers.Load, error)
	Holds(ctx context.Context) ([]consumers.Hold, error)
	Holdings(ctx context.Context, patient string) (consumers.Holdings, error)
	// Swept is [consumers.View.Swept].
	Swept(ctx context.Context) (bool, error)
	// Give returns once an order is durable. One about a patient names one id, and holds for all their others.
	Give(ctx context.Context, order schemas.Order) error
}

// A Pipeline is either driver.
type Pipeline interface {
	View(context.Context) (*consumers.View, error)
	Undo(ctx context.Context, load, by string) error
	Erase(ctx context.Context, patient string, logs schemas.LogsChoice, by string) (consumers.Holdings, error)
	Hold(ctx context.Context, patient, name, by string) (consumers.Holdings, error)
	Release(ctx context.Context, patient, name, by string) (consumers.Holdings, error)
}

// Local is the [Site] of a pipeline in this process.
func Local(p Pipeline) Site {
	return local{Views(func(ctx context.Context, look func(*consumers.View) error) error {
		view, err := p.View(ctx)
		if err != nil {
			return err
		}
		return look(view)
	}), p}
}

type local struct {
	Views
	pipeline Pipeline
}

func (l local) Give(ctx context.Context, o schemas.Order) (err error) {
	if err := o.Validate(); err != nil {
		return err
	}
	switch o.Action {
	case schemas.OrderUndo:
		err = l.pipeline.Undo(ctx, o.Load, o.By)
	case schemas.OrderErase:
		_, err = l.pipeline.Erase(ctx, o.Patients[0], o.Logs, o.By)
	case schemas.OrderHold:
		_, err = l.pipeline.Hold(ctx, o.Patients[0], o.Hold, o.By)
	case schemas.OrderRelease:
		_, err = l.pipeline.Release(ctx, o.Patients[0], o.Hold, o.By)
	default:
		err = fmt.Errorf("an admin cannot give the order %q", o.Action)
	}
	return err
}

// Views answers a [Site]'s questions, each from a view that it lends out.
type Views func(ctx context.Context, look func(*consumers.View) error) error

// Loads is [consumers.View.Loads].
func (with Views) Loads(ctx context.Context) (loads []consumers.Load, err error) {
	err = with(ctx, func(v *consumers.View) error { loads = v.Loads(); return nil })
	return loads, err
}

// Holds is [consumers.View.Holds].
func (with Views) Holds(ctx context.Context) (holds []consumers.Hold, err error) {
	err = with(ctx, func(v *consumers.View) error { holds = v.Holds(); return nil })
	return holds, err
}

// Holdings is [consumers.View.Holdings].
func (with Views) Holdings(ctx context.Context, patient string) (h consumers.Holdings, err error) {
	err = with(ctx, func(v *consumers.View) (err error) { h, err = v.Holdings(ctx, patient); return err })
	return h, err
}

// Swept is [consumers.View.Swept].
func (with Views) Swept(ctx context.Context) (swept bool, err error) {
	err = with(ctx, func(v *consumers.View) error { swept = v.Swept(); return nil })
	return swept, err
}
