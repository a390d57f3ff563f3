package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/internal/admin"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/schemas"
)

// asAdmin lends out the operator, at a folder, the server that holds one, or the workers.
func (a *app) asAdmin(ctx context.Context, do func(admin.Admin) error) error {
	embedded, err := a.embedded()
	if err != nil {
		return err
	}
	at := func(site admin.Site, ledgers ledger.Store, kafka *consumers.Kafka) error {
		defer ledgers.Close()
		who := auth.Caller{ID: "command", Name: operator()}
		return do(admin.Admin{Site: site, Who: who, Reads: auth.NewReads(ledgers), Folder: embedded, Kafka: kafka})
	}
	if !embedded {
		if err := a.needServers(); err != nil {
			return err
		}
		ledgers, err := ledger.Kafka(a.Kafka)
		if err != nil {
			return err
		}
		return at(workersSite{a.inspect(false), a}, ledgers, &a.Kafka)
	}
	return a.withFolder(ctx,
		func(pipeline *consumers.Embedded) error {
			return at(folderSite{admin.Local(pipeline), pipeline}, ledger.Folder(a.Data), nil)
		},
		func(server *control.Client) error { return at(server, ledger.Folder(a.Data), nil) })
}

// A folderSite has no running pipeline.
type folderSite struct {
	admin.Site
	pipeline *consumers.Embedded
}

// Swept does the sweep, since nobody else would.
func (f folderSite) Swept(ctx context.Context) (bool, error) {
	view, err := f.pipeline.View(ctx)
	if err == nil {
		err = view.AwaitSwept(ctx)
	}
	return err == nil, err
}

type workersSite struct {
	admin.Views
	app *app
}

var errBehind = errors.New("the workers are behind or not running")

// inspect gives the workers a moment for what was just published, and then reads their store.
// If they need longer, that is an error where the view must be current.
func (a *app) inspect(current bool) admin.Views {
	return func(ctx context.Context, look func(*consumers.View) error) error {
		waiting, cancel := context.WithTimeout(ctx, statusTimeout)
		defer cancel()
		workers, err := monitor.Workers(waiting, a.Kafka, a.Redis)
		if err != nil {
			return err
		}
		defer workers.Close()
		if behind := workers.Wait(waiting) != nil; behind && current {
			return fmt.Errorf("%w: see credence status", errBehind)
		} else if behind {
			a.notef("%v, so the newest changes may be missing: see credence status", errBehind)
		}
		view, err := consumers.Inspect(ctx, a.Redis, a.Kafka.Namespace, a.pipelineSettings())
		if err != nil {
			return err
		}
		return cmp.Or(look(view), view.Close())
	}
}

// Holdings must be current, or an erasure could miss an id or a hold.
func (w workersSite) Holdings(ctx context.Context, patient string) (consumers.Holdings, error) {
	return w.app.inspect(true).Holdings(ctx, patient)
}

// Give places a hold even while the workers are away. It then also covers the ids that they have yet to join.
func (w workersSite) Give(ctx context.Context, order schemas.Order) error {
	if len(order.Patients) > 0 {
		held, err := w.app.inspect(order.Action != schemas.OrderHold).Holdings(ctx, order.Patients[0])
		if err != nil {
			return err
		}
		order.Patients = held.IDs
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return orders.Send(ctx, w.app.Kafka, order)
}

// patientFlag returns the id that --patient gives, as ids are compared.
func patientFlag(id string) (string, error) {
	if id = schemas.CleanID(id); !auth.IsID(id) {
		return "", usagef("--patient must give the patient's id, in 1 to %d bytes", schemas.MaxNameBytes)
	}
	return id, nil
}
