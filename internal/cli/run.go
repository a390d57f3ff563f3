package cli

import (
	"cmp"
	"context"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/check"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

type runCommand struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Files, folders, or - for standard input."`
	Rows  uint32   `default:"20" placeholder:"N" help:"Rows in each section of the table."`
}

func (*runCommand) Help() string {
	return `Takes in all evidence, then answers all questions, then gives the reputation of each agent that the evidence named. With --data the state is kept, and a later run also revises the records whose verdicts have changed. Without it nothing stays on disk.

With --data, a table that is cut short or a format that leaves results out does not use them up. The next run prints them, and needs no path for that.

	credence run examples/story
	credence run --format csv export/ board-actions.csv > verdicts.csv`
}

func (c *runCommand) Run(ctx context.Context, app *app) error {
	if len(c.Paths) == 0 && (app.Data == "" || !store.PebbleExists(app.Data)) {
		return usagef("name files, folders, or - for standard input\nsee credence run --help")
	}
	reader, err := app.reader(app.Data != "")
	if err != nil {
		return err
	}
	pipeline, err := consumers.Open(ctx, app.Data, app.pipelineSettings())
	if err != nil {
		return err
	}
	in, given, held, err := c.assess(ctx, app, pipeline, reader)
	if err := cmp.Or(err, pipeline.Close()); err != nil {
		return err
	}

	s := app.screenOn(app.Stderr)
	if app.wantsTable() {
		s.line("")
	}
	switch {
	case len(c.Paths) > 0:
		s.reading("Read", reader.Summary())
		s.load(in.load, reader.Summary())
	case given.all == 0:
		s.fact("Owed", "nothing: every result has been delivered")
	}
	s.superseded(in)
	s.verdicts("Records", given.records)
	if given.withdrawn > 0 {
		s.fact("Withdrawn", counted(given.withdrawn, "record"))
	}
	if given.revised > 0 {
		s.fact("Revised", counted(given.revised, "record")+" in which a verdict has changed")
	}
	s.verdicts("Reputations", given.agents)
	s.audits(given)
	s.unplaced(held.Totals)
	s.joins(held.Status, "credence check lists the ids")
	s.doubtfulIDs(held.Mismatches)
	if err := s.Flush(); err != nil {
		return err
	}
	return outcome(reader.Summary())
}

func (c *runCommand) assess(ctx context.Context, app *app, pipeline *consumers.Embedded, reader *producers.Reader) (in *intake, given tally, held check.Holdings, err error) {
	if in = new(intake); app.Data != "" {
		in.load = newLoad(c.Paths)
	}
	if err := in.ingest(ctx, app, pipeline, reader, c.Paths); err != nil {
		return in, given, held, err
	}
	app.progress.clear()
	_, onTerminal := terminalWidth(app.Stdout)
	out := &runOutput{
		Output: app.resultWriter(int(c.Rows), in.periods), app: app, tally: newTally(),
		showProgress: app.wantsTable() || !onTerminal, // or else the results themselves are scrolling by
	}
	if err := pipeline.AnswerTo(ctx, out); err != nil {
		return in, given, held, err
	}
	held, err = check.HoldingsOf(ctx, pipeline)
	return in, out.tally, held, err
}

// A tally counts results.
type tally struct {
	all                              int64
	records, agents                  map[schemas.Verdict]int64
	revised, withdrawn               int
	strangers                        int // audits of a patient who is not known
	audits, unusual, recommendations int
}

func newTally() tally {
	return tally{records: map[schemas.Verdict]int64{}, agents: map[schemas.Verdict]int64{}}
}

func (t *tally) add(result schemas.Result) {
	t.all++
	switch r := result.(type) {
	case *schemas.Reliability:
		if r.Withdrawn {
			t.withdrawn++
			return
		}
		t.records[r.Verdict]++
		if r.PreviousVerdict != "" {
			t.revised++
		}
	case *schemas.Reputation:
		t.agents[r.Verdict]++
	case *schemas.AuditResult:
		t.audits++
		t.unusual += unusualReads(r)
		if !r.PatientKnown {
			t.strangers++
		}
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
