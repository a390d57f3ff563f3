package cli

import (
	"context"
	"os"
	"path/filepath"

	"github.com/credence-health/credence/internal/evaluate"
)

type evaluateCommand struct {
	Experiments evaluate.Config `embed:""`
	Plots       string          `placeholder:"DIR" help:"Folder to write the plots to, as SVG."`
}

func (*evaluateCommand) Help() string {
	return `Runs simulated hospitals through the pipeline, with the default model, and holds the results against their known truth. A missed target is named on standard error.

	credence evaluate --only doctors --seeds 5`
}

func (c *evaluateCommand) Run(ctx context.Context, app *app) error {
	report, err := evaluate.Run(ctx, c.Experiments, func(done, total int) {
		app.progress.show("Evaluating", int64(done), int64(total), number)
	})
	if err != nil {
		return err
	}
	for _, target := range report.Missed() {
		app.notef("missed: %s (%s)", target.Claim, target.Measured)
	}
	if app.wantsTable() {
		app.progress.clear()
		err = report.WriteText(app.Stdout)
	} else {
		err = app.printJSON(report)
	}
	if err != nil || c.Plots == "" {
		return err
	}
	if err := os.MkdirAll(c.Plots, 0o700); err != nil {
		return err
	}
	for _, plot := range report.Plots() {
		if err := os.WriteFile(filepath.Join(c.Plots, plot.Name), plot.SVG, 0o600); err != nil {
			return err
		}
	}
	return nil
}
