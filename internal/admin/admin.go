// Package admin gives an admin's orders, alike from a command and over HTTP.
//
// Each order, and each look at a patient, is in the log of reads with who gave it before it takes effect.
package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// An Admin is one person at one site.
type Admin struct {
	Site  Site
	Who   auth.Caller
	Reads auth.Reads

	// Where the site keeps its data, for the receipt of an erasure. One that keeps nothing has neither.
	Folder bool
	Kafka  *consumers.Kafka
}

// ErrNoSuchHold means that there is nothing to release.
var ErrNoSuchHold = errors.New("the patient has no hold of that name")

func (a Admin) log(ctx context.Context, what auth.What, patient string) error {
	return a.Reads.Record(ctx, a.Who, auth.Admin, what, patient)
}

// give logs an order as concerning a patient, who may be "", and then gives it.
func (a Admin) give(ctx context.Context, order schemas.Order, what auth.What, patient string) error {
	order.By = a.Who.Name
	if err := order.Validate(); err != nil {
		return err
	}
	if err := a.log(ctx, what, patient); err != nil {
		return err
	}
	return a.Site.Give(ctx, order)
}

// Load returns the load with an id, or [consumers.ErrUnknownLoad].
func (a Admin) Load(ctx context.Context, id string) (consumers.Load, error) {
	loads, err := a.Site.Loads(ctx)
	if err != nil {
		return consumers.Load{}, err
	}
	i := slices.IndexFunc(loads, func(l consumers.Load) bool { return l.ID == id })
	if i < 0 {
		return consumers.Load{}, consumers.ErrUnknownLoad
	}
	return loads[i], nil
}

// Undo takes back a load that [Admin.Load] has returned.
func (a Admin) Undo(ctx context.Context, load consumers.Load) error {
	return a.give(ctx, schemas.Order{Action: schemas.OrderUndo, Load: load.ID}, auth.OrderUndo, "")
}

// Holds lists the legal holds, oldest first.
func (a Admin) Holds(ctx context.Context) ([]consumers.Hold, error) {
	holds, err := a.Site.Holds(ctx)
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	return holds, a.log(ctx, auth.ReadHolds, "")
}

// Hold protects a patient from erasure and retention. The name may be empty.
func (a Admin) Hold(ctx context.Context, patient, name string) error {
	return a.give(ctx, schemas.Order{Action: schemas.OrderHold, Patients: []string{patient}, Hold: name}, auth.OrderHold, patient)
}

// Release ends a hold, or returns [ErrNoSuchHold].
func (a Admin) Release(ctx context.Context, patient, name string) error {
	held, err := a.Site.Holdings(ctx, patient)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(held.Holds, func(h consumers.Hold) bool { return h.Name == name }) {
		return ErrNoSuchHold
	}
	return a.give(ctx, schemas.Order{Action: schemas.OrderRelease, Patients: []string{patient}, Hold: name}, auth.OrderRelease, patient)
}
