package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/explain"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type explainCommand struct {
	Paths        []string `arg:"" optional:"" name:"path" help:"Files, folders, or - for standard input."`
	Practitioner string   `once:"" placeholder:"ID" help:"The practitioner to explain."`
	Provider     string   `once:"" placeholder:"ID" help:"The provider to explain."`
	Evidence     bool     `once:"" help:"List each piece of evidence, with its id, date, load and weight."`
	Records      bool     `once:"" help:"List the records that name them, to re-check."`
	From         string   `once:"" placeholder:"DATE" help:"With --records, the first day or moment, in UTC unless it has a zone."`
	To           string   `once:"" placeholder:"DATE" help:"With --records, the last one. A record with no date is in every period."`
	Verdict      string   `once:"" placeholder:"WORD" help:"With --records, only those that are unreliable, uncertain or reliable."`
}

func (*explainCommand) Help() string {
	return `The evidence comes from files, from --data, from both, or from the workers' --redis. Nothing is stored. Give the same model settings as the pipeline has; while serve holds --data, it answers with its own. The two lists also take --format csv.

	credence explain --practitioner dr-tony examples/story
	credence explain --practitioner dr-tony --evidence --data DIR
	credence explain --practitioner dr-tony --records --from 2026-01-01 --data DIR --format csv > recheck.csv`
}

// An explainer is a view, or the server that holds a folder.
type explainer func(context.Context, explain.Question) (explain.Answer, error)

func fromView(view *consumers.View) explainer {
	return func(ctx context.Context, q explain.Question) (explain.Answer, error) {
		return explain.From(ctx, view, q)
	}
}

func (c *explainCommand) Run(ctx context.Context, app *app) error {
	agents := slices.DeleteFunc([]schemas.Agent{
		{Kind: schemas.Practitioner, ID: schemas.CleanID(c.Practitioner)},
		{Kind: schemas.Provider, ID: schemas.CleanID(c.Provider)},
	}, func(a schemas.Agent) bool { return a.ID == "" })
	switch lists := c.Evidence || c.Records; {
	case len(agents) == 0:
		return usagef("say whom to explain: --practitioner ID or --provider ID")
	case c.Evidence && c.Records || lists && len(agents) > 1:
		return usagef("ask for one list at a time: --evidence or --records, of one practitioner or provider")
	case !lists && app.Format == formatCSV && app.ranks["format"] == fromFlag:
		return usagef("--format csv is for the lists: add --evidence or --records")
	}
	records, err := c.recordFilter()
	if err != nil {
		return usageError{err}
	}
	return c.withExplainer(ctx, app, func(ask explainer) error {
		for _, who := range agents {
			answer, err := ask(ctx, explain.Question{Who: who, Evidence: c.Evidence, Records: records})
			if err == nil {
				err = c.print(app, answer)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// recordFilter is nil without --records.
func (c *explainCommand) recordFilter() (f *consumers.RecordFilter, err error) {
	if !c.Records {
		if c.From+c.To+c.Verdict != "" {
			err = errors.New("--from, --to and --verdict pick among the records: add --records")
		}
		return nil, err
	}
	f = &consumers.RecordFilter{Verdict: schemas.Verdict(c.Verdict)}
	if !slices.Contains([]schemas.Verdict{"", schemas.Unreliable, schemas.Uncertain, schemas.Reliable}, f.Verdict) {
		return nil, errors.New("--verdict must be unreliable, uncertain or reliable")
	}
	f.From, f.To, err = schemas.ParsePeriod(c.From, c.To)
	return f, err
}

func (c *explainCommand) print(app *app, answer explain.Answer) error {
	e := answer.Explanation
	if app.progress.clear(); !e.Known {
		app.notef("nothing names the %s %q, so this is the score of a stranger; ids are case-sensitive", e.Kind, e.ID)
	}
	switch {
	case c.Evidence:
		return app.printEvidence(answer.Evidence)
	case c.Records:
		return app.printRecords(answer.Records)
	case app.wantsTable():
		return app.screen().explanation(e)
	}
	return app.printJSON(e)
}

func (c *explainCommand) withExplainer(ctx context.Context, app *app, use func(explainer) error) error {
	if len(c.Paths) == 0 {
		if app.Data == "" && app.Redis.URL == "" {
			return usagef("say where the evidence is: name files, or give --data DIR or --redis URL")
		}
		embedded, err := app.embedded()
		if err != nil {
			return err
		}
		if !embedded {
			return inspect(ctx, app, func(view *consumers.View) error { return use(fromView(view)) })
		}
	} else if app.ranks["redis"] == fromFlag {
		return usagef("files cannot be added to the state in --redis: publish them first")
	}
	reader, err := app.reader(false)
	if err != nil {
		return err
	}
	pipeline, err := app.openCopy(ctx)
	if errors.Is(err, consumers.ErrLocked) && len(c.Paths) == 0 {
		if server, absent := control.Dial(app.Data); absent == nil {
			return use(server.Explain)
		}
	}
	if err != nil {
		return err
	}
	defer pipeline.Close()
	if err := new(intake).ingest(ctx, app, pipeline, reader, c.Paths); err != nil {
		return err
	}
	view, err := pipeline.View(ctx)
	if err == nil {
		err = use(fromView(view))
	}
	return cmp.Or(err, outcome(reader.Summary()))
}

func inspect(ctx context.Context, app *app, use func(*consumers.View) error) error {
	if err := app.needRedis(); err != nil {
		return err
	}
	view, err := consumers.Inspect(ctx, app.Redis, app.Kafka.Namespace, app.pipelineSettings())
	if err != nil {
		return err
	}
	defer view.Close()
	return use(view)
}

func (s *screen) explanation(e explain.Explanation) error {
	who := e.ID
	if e.Name != "" {
		who = e.Name + " (" + e.ID + ")"
	}
	verdict, _ := verdictWord(e.Verdict, e.Rated)
	s.heading(fmt.Sprintf("The %s %s is %s, with a score of %.3f", e.Kind, who, verdict, e.Score))
	s.prose(plain, 0, sheet.Sentences(e.Reasons))
	if len(e.SameAs) > 0 {
		s.prose(plain, 0, "Also known as "+firstFew(e.SameAs, 12)+".")
	}
	s.prose(plain, 0, "Named in "+counted(e.Records, "record")+". --records lists them, and --evidence each piece of evidence.")
	for i, step := range e.Steps {
		switch {
		case i == 0:
			s.heading("The steps to the verdict")
		case step.Paper && !e.Steps[i-1].Paper:
			s.heading("The paper's steps to fused_score, which does not decide the verdict")
		}
		s.prose(bold, 2, step.Title)
		s.prose(plain, 4, step.Text)
	}
	return s.Flush()
}
