package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type explainCommand struct {
	Paths        []string `arg:"" optional:"" name:"path" help:"Files, folders, or - for standard input."`
	Practitioner string   `once:"" placeholder:"ID" help:"The practitioner to explain."`
	Provider     string   `once:"" placeholder:"ID" help:"The provider to explain."`
}

func (*explainCommand) Help() string {
	return `The evidence comes from files, from --data, from both, or from the workers' --redis. Nothing is stored. Give the same model settings as the pipeline has.

	credence explain --practitioner dr-tony examples/story`
}

type explanation struct {
	*schemas.Reputation `json:",inline"`
	Known               bool                   `json:"known"`
	Records             int                    `json:"records"`
	Steps               []assessment.Step      `json:"steps"`
	Months              []consumers.MonthScore `json:"months"`
}

func (c *explainCommand) Run(ctx context.Context, app *app) error {
	agents := slices.DeleteFunc([]schemas.Agent{
		{Kind: schemas.Practitioner, ID: schemas.CleanID(c.Practitioner)},
		{Kind: schemas.Provider, ID: schemas.CleanID(c.Provider)},
	}, func(a schemas.Agent) bool { return a.ID == "" })
	if len(agents) == 0 {
		return usagef("say whom to explain: --practitioner ID or --provider ID")
	}
	return c.withView(ctx, app, func(view *consumers.View) error { return explain(ctx, app, view, agents) })
}

func explain(ctx context.Context, app *app, view *consumers.View, agents []schemas.Agent) error {
	s := app.screen()
	for _, who := range agents {
		standing, err := view.Standing(ctx, who)
		if err != nil {
			return err
		}
		if !standing.Known {
			app.notef("nothing names the %s %q, so this is the score of a stranger; ids are case-sensitive", who.Kind, who.ID)
		}
		e := explanation{standing.Reputation, standing.Known, standing.Records, standing.Assessment.Explain(), standing.Months}
		if app.wantsTable() {
			err = s.explanation(e)
		} else {
			err = app.printJSON(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *explainCommand) withView(ctx context.Context, app *app, use func(*consumers.View) error) error {
	if len(c.Paths) == 0 {
		if app.Data == "" && app.Redis.URL == "" {
			return usagef("say where the evidence is: name files, or give --data DIR or --redis URL")
		}
		embedded, err := app.embedded()
		if err != nil {
			return err
		}
		if !embedded {
			return inspect(ctx, app, use)
		}
	} else if app.ranks["redis"] == fromFlag {
		return usagef("files cannot be added to the state in --redis: publish them first")
	}
	reader, err := app.reader(false)
	if err != nil {
		return err
	}
	pipeline, err := app.openCopy(ctx)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	if err := new(intake).ingest(ctx, app, pipeline, reader, c.Paths); err != nil {
		return err
	}
	view, err := pipeline.View(ctx)
	if err == nil {
		err = use(view)
	}
	if err != nil {
		return err
	}
	return outcome(reader.Summary())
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

func (s *screen) explanation(e explanation) error {
	s.heading(fmt.Sprintf("The %s %s is %s, with a score of %.3f", e.Kind, e.ID, e.Verdict, e.Score))
	s.prose(plain, 0, sheet.Sentences(e.Reasons))
	if len(e.SameAs) > 0 {
		s.prose(plain, 0, "Also known as "+firstFew(e.SameAs, 12)+".")
	}
	s.prose(plain, 0, "Named in "+counted(e.Records, "record")+".")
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
