package cli

import (
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

type simulateCommand struct {
	Hospital simulate.Config `embed:""`
}

func (*simulateCommand) Help() string {
	return `Makes up evidence, records, accesses and audit commands as JSON Lines, in constant memory at any size.

	credence simulate --patients 10000 | credence run -`
}

func (c *simulateCommand) Run(app *app) error {
	hospital, err := simulate.New(c.Hospital)
	if err != nil {
		return usageError{err}
	}
	out := app.jsonLines()
	var written int64
	for event := range hospital.Events() {
		line, err := schemas.AppendEvent(out.out.AvailableBuffer(), event)
		if err != nil {
			return err
		}
		if err := out.line(line); err != nil {
			return err
		}
		// Into a pipe, the next command is drawing its own progress.
		if written++; written%4096 == 0 && isFile(app.Stdout) {
			app.progress.show("Simulating", written, 0, func(n int64) string { return counted(n, "event") })
		}
	}
	return out.close()
}
