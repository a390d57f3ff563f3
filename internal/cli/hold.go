package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
)

type holdCommand struct {
	Patient string `once:"" placeholder:"ID" help:"Any of the patient's ids."`
	Name    string `once:"" placeholder:"TEXT" help:"What tells this hold from their others, such as a case number."`
	Release bool   `once:"" help:"End the hold of that name."`
	List    bool   `once:"" help:"List all holds, oldest first."`
	Yes     bool   `once:"" short:"y" help:"Do not ask before a release."`
}

func (*holdCommand) Help() string {
	return `A legal hold keeps erasure and retention off a patient, under all their ids, until it is released.

	credence hold --data DIR --patient zoe --name "case 2027-014"
	credence hold --data DIR --list
	credence hold --data DIR --patient zoe --name "case 2027-014" --release`
}

func (c *holdCommand) Run(ctx context.Context, app *app) error {
	if c.List && (c.Patient != "" || c.Name != "" || c.Release) {
		return usagef("--list lists all holds, and goes with none of --patient, --name and --release")
	}
	if c.List {
		return app.asAdmin(ctx, func(operator admin.Admin) error { return listHolds(ctx, app, operator) })
	}
	patient, err := patientFlag(c.Patient)
	if err != nil {
		return err
	}
	return app.asAdmin(ctx, func(operator admin.Admin) error {
		if c.Release {
			return c.release(ctx, app, operator, patient)
		}
		if err := operator.Hold(ctx, patient, c.Name); err != nil {
			return err
		}
		app.notef("the patient %q is under a hold", patient)
		return nil
	})
}

func (c *holdCommand) release(ctx context.Context, app *app, operator admin.Admin, patient string) error {
	if !c.Yes && !app.confirm("Release the hold? Unless the patient has another, what is past its retention then goes for good.") {
		return errors.New("nothing was released: answer yes, or pass --yes")
	}
	err := operator.Release(ctx, patient, c.Name)
	if errors.Is(err, admin.ErrNoSuchHold) {
		return fmt.Errorf("%w: see credence hold --list", err)
	}
	if err == nil {
		app.notef("released the hold on the patient %q", patient)
	}
	return err
}

func listHolds(ctx context.Context, app *app, operator admin.Admin) error {
	holds, err := operator.Holds(ctx)
	if err != nil {
		return err
	}
	if app.wantsTable() {
		g := newGrid("Patient", "Name", "Time", "By")
		for _, h := range holds {
			g.add(h.Patient, h.Name, h.Time.Format(loadTime), h.By)
		}
		return g.write(app.screen())
	}
	for _, h := range holds {
		if err := app.printJSON(h); err != nil {
			return err
		}
	}
	return nil
}

func describeHold(h consumers.Hold) string {
	return fmt.Sprintf("%q on %q, placed at %s by %s", h.Name, h.Patient, h.Time.Format(loadTime), h.By)
}
