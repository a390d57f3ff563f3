package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type casesCommand struct {
	Paths   []string `arg:"" optional:"" name:"path" help:"Files, folders, or - for standard input."`
	State   string   `once:"" default:"open" enum:"open,proper,violation,explained,all" help:"open, proper, violation, explained or all."`
	Doctor  string   `once:"" placeholder:"ID" help:"Only this reader's cases."`
	Patient string   `once:"" placeholder:"ID" help:"Only the cases about this patient."`
	Rows    uint32   `default:"20" placeholder:"N" help:"Rows in the table."`
}

func (*casesCommand) Help() string {
	return `Lists the reads that nothing explains, as cases, the riskiest first. Files are read as run reads them: with --data they are kept, and without it nothing stays on disk. Officers review cases in the dashboard or the HTTP API.

	credence cases access-log.csv staff.csv encounters.csv
	credence cases --data DIR --state all --format csv > cases.csv`
}

// A worklister is a folder, the server that holds one, or the workers.
type worklister func(ctx context.Context, filter consumers.CaseFilter, limit int) (consumers.Worklist, error)

func (c *casesCommand) Run(ctx context.Context, app *app) error {
	if len(c.Paths) > 0 {
		return c.fromFiles(ctx, app)
	}
	embedded, err := app.embedded()
	switch {
	case err != nil:
		return err
	case !embedded:
		return c.fromWorkers(ctx, app)
	}
	return app.withFolder(ctx,
		func(pipeline *consumers.Embedded) error { return c.list(ctx, app, pipeline.Cases) },
		func(server *control.Client) error { return c.list(ctx, app, server.Cases) })
}

func (c *casesCommand) fromFiles(ctx context.Context, app *app) error {
	if app.ranks["brokers"] == fromFlag || app.ranks["redis"] == fromFlag {
		return usagef("files cannot be added to the workers' state here: publish them first")
	}
	reader, err := app.reader(app.Data != "")
	if err != nil {
		return err
	}
	pipeline, err := consumers.Open(ctx, app.Data, app.pipelineSettings())
	if err != nil {
		return err
	}
	in := new(intake)
	if app.Data != "" {
		in.load = newLoad(c.Paths)
	}
	if err = in.ingest(ctx, app, pipeline, reader, c.Paths); err == nil {
		err = c.list(ctx, app, pipeline.Cases)
	}
	if err := cmp.Or(err, pipeline.Close()); err != nil {
		return err
	}
	s := app.screenOn(app.Stderr)
	s.reading("Read", reader.Summary())
	s.load(in.load, reader.Summary())
	s.superseded(in)
	return cmp.Or(s.Flush(), outcome(reader.Summary()))
}

func (c *casesCommand) fromWorkers(ctx context.Context, app *app) error {
	if err := app.needServers(); err != nil {
		return err
	}
	return c.list(ctx, app, func(ctx context.Context, filter consumers.CaseFilter, limit int) (list consumers.Worklist, err error) {
		err = app.inspect(false)(ctx, func(view *consumers.View) (err error) {
			list, err = view.Cases(ctx, filter, limit)
			return err
		})
		return list, err
	})
}

func (c *casesCommand) list(ctx context.Context, app *app, from worklister) error {
	filter, limit := consumers.CaseFilter{Doctor: c.Doctor, Patient: c.Patient}, math.MaxInt32
	if c.State != "all" {
		filter.States = []schemas.CaseState{schemas.CaseState(c.State)}
	}
	if app.wantsTable() {
		limit = int(c.Rows)
	}
	list, err := from(ctx, filter, limit)
	for deadline := time.Now().Add(statusTimeout); err == nil && list.Pending && time.Now().Before(deadline); {
		time.Sleep(time.Second / 4)
		list, err = from(ctx, filter, limit)
	}
	if app.progress.clear(); err != nil {
		return err
	}
	if list.Pending {
		app.notef("some of the newest facts have not been judged yet")
	}
	switch {
	case app.wantsTable():
		return app.screen().worklist(list, filter.States)
	case app.Format == formatCSV:
		return app.printCSV(sheet.Cases(list.Cases))
	}
	out := app.jsonLines()
	for _, one := range list.Cases {
		if _, err := out.Write(one); err != nil {
			return err
		}
	}
	return out.close()
}

func (s *screen) worklist(list consumers.Worklist, states []schemas.CaseState) error {
	var counts []string
	leftOut := -len(list.Cases)
	for _, state := range schemas.CaseStates() {
		if states == nil || slices.Contains(states, state) {
			leftOut += list.Counts[state]
		}
		counts = append(counts, number(list.Counts[state])+" "+string(state))
	}
	if len(list.Cases) > 0 {
		g := newGrid("Risk", "State", "Last read (UTC)", "Reader", "Patients", "ID")
		for _, c := range list.Cases {
			reader := cmp.Or(c.DoctorName, c.Doctor)
			if c.Role != "" {
				reader += " (" + c.Role + ")"
			}
			g.add(fmt.Sprintf("%.2f", c.Risk), string(c.State), c.To.UTC().Format(minute), reader, firstFew(c.Patients, 2), c.ID).note = sheet.Sentences(c.Reasons)
		}
		g.dropIfAll("State", string(schemas.CaseOpen))
		g.layOut(s)
		s.line("")
	}
	s.fact("Cases", strings.Join(counts, ", "))
	if leftOut > 0 {
		s.fact("Left out", counted(leftOut, "case")+": raise --rows, or use --format csv")
	}
	return s.Flush()
}
