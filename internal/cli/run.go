package cli

import (
	"cmp"
	"context"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

type runCommand struct {
	Paths []string `arg:"" name:"path" help:"Files, folders, or - for standard input."`
	Rows  uint     `default:"20" placeholder:"N" help:"Rows in each section of the table."`
}

func (*runCommand) Help() string {
	return `Takes in all evidence, then answers all questions, then gives the reputation of each agent that the evidence named. With --data the state is kept, and a later run also revises the records whose verdicts have changed. Without it nothing stays on disk.

	credence run examples/story
	credence run --format csv export/ board-actions.csv > verdicts.csv`
}

func (c *runCommand) Run(ctx context.Context, app *app) error {
	reader, err := app.reader(app.Data != "")
	if err != nil {
		return err
	}
	pipeline, err := consumers.Open(ctx, app.Data, app.pipelineSettings())
	if err != nil {
		return err
	}
	var given tally
	var status consumers.Status
	if err = app.ingest(ctx, pipeline, reader, c.Paths); err == nil {
		given, err = c.answer(ctx, app, pipeline)
	}
	if err == nil {
		status, err = pipeline.Status(ctx)
	}
	if err := cmp.Or(err, pipeline.Close()); err != nil {
		return err
	}

	s := app.screenOn(app.Stderr)
	if app.wantsTable() {
		s.line("")
	}
	s.reading("Read", reader.Summary())
	s.verdicts("Records", given.records)
	if given.revised > 0 {
		s.fact("Revised", counted(given.revised, "record")+" in which a verdict has changed")
	}
	s.verdicts("Reputations", given.agents)
	s.audits(given)
	s.joins(status, "credence check lists the ids")
	if err := s.Flush(); err != nil {
		return err
	}
	return outcome(reader.Summary())
}

func (c *runCommand) answer(ctx context.Context, app *app, pipeline *consumers.Embedded) (tally, error) {
	out, given := app.resultWriter(int(c.Rows)), newTally()
	_, onTerminal := terminalWidth(app.Stdout)
	emit := func(result schemas.Result) error {
		given.add(result)
		return out.write(result)
	}
	flush := func() error {
		if app.wantsTable() || !onTerminal { // or else the results themselves are scrolling by
			app.progress.show("Answering", given.all, 0, func(n int64) string { return counted(n, "result") })
		}
		return out.flush()
	}
	app.progress.clear()
	if err := pipeline.Answer(ctx, emit, flush); err != nil {
		return given, err
	}
	return given, out.close()
}

// A tally counts results.
type tally struct {
	all                              int64
	records, agents                  map[schemas.Verdict]int64
	revised                          int
	audits, unusual, recommendations int
}

func newTally() tally {
	return tally{records: map[schemas.Verdict]int64{}, agents: map[schemas.Verdict]int64{}}
}

func (t *tally) add(result schemas.Result) {
	t.all++
	switch r := result.(type) {
	case *schemas.Reliability:
		t.records[r.Verdict]++
		if r.PreviousVerdict != "" {
			t.revised++
		}
	case *schemas.Reputation:
		t.agents[r.Verdict]++
	case *schemas.AuditResult:
		t.audits++
		t.unusual += unusualReads(r)
	case *schemas.Recommendation:
		t.recommendations++
	}
}

func isUnusual(access schemas.AuditedAccess) bool { return access.Unusual != nil && *access.Unusual }

func unusualReads(audit *schemas.AuditResult) (n int) {
	for _, access := range audit.Accesses {
		if isUnusual(access) {
			n++
		}
	}
	return n
}
