package cli

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/internal/web"
	"github.com/credence-health/credence/internal/web/dashboard"
	"github.com/credence-health/credence/schemas"
)

type demoCommand struct {
	HTTP web.Options `embed:""`
}

func (*demoCommand) Help() string {
	return `Serves the dashboard on a made-up hospital in which events keep coming, and prints a link to sign in with. It stores nothing.`
}

// demoPace is slow enough to watch.
const demoPace = time.Second / 8

func (c *demoCommand) Run(ctx context.Context, app *app) error {
	config := simulate.DefaultConfig()
	config.End = time.Now()
	hospital, err := simulate.New(config)
	if err != nil {
		return err
	}
	s := app.service(c.HTTP, slog.LevelWarn)
	pipeline, err := consumers.Open(ctx, "", s.pipeline)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	app.notef("simulating a hospital with %s; Ctrl-C stops it", counted(config.Patients, "patient"))
	view, err := pipeline.View(ctx)
	if err := errors.Join(err, pipeline.Ingest(ctx, hospital.Events())); err != nil {
		return err
	}
	s.web.Dashboard, s.web.Terminal = dashboard.Demo(ctx, view, hospital), app.Stderr

	ctx, stop := untilSignal(ctx)
	defer stop()
	return s.run(ctx, web.Embedded(pipeline, ""), pipeline.Run, func(ctx context.Context) error {
		pace := time.Tick(demoPace)
		for event := range hospital.Live(time.Now) {
			<-pace
			if err := pipeline.Ingest(context.WithoutCancel(ctx), slices.Values([]schemas.Event{event})); err != nil || ctx.Err() != nil {
				return err
			}
		}
		return nil
	})
}
