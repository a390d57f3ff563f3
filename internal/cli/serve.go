package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/web"
	"github.com/credence-health/credence/internal/web/dashboard"
)

type serveCommand struct {
	HTTP   web.Options             `embed:""`
	Worker consumers.WorkerOptions `embed:""`
}

func (c *serveCommand) Run(ctx context.Context, app *app) error {
	embedded, err := app.embedded()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	settings := app.pipelineSettings()
	settings.Log, settings.Metrics = slog.New(slog.NewJSONHandler(app.Stderr, nil)), registry
	serve := func(backend web.Backend, run func(context.Context) error) error {
		server, err := web.Listen(c.HTTP, backend, web.Settings{Log: settings.Log, Metrics: registry, Dashboard: dashboard.Handler()})
		if err != nil {
			return err
		}
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return run(ctx) })
		group.Go(func() error { return server.Serve(ctx) })
		return group.Wait()
	}
	if embedded {
		pipeline, err := consumers.Open(ctx, app.Data, settings)
		if err != nil {
			return err
		}
		return errors.Join(serve(web.Embedded(pipeline, app.Data), pipeline.Run), pipeline.Close())
	}
	if err := app.needServers(); err != nil {
		return err
	}
	worker, err := consumers.NewWorker(app.Kafka, app.Redis, c.Worker, settings)
	if err != nil {
		return err
	}
	return serve(web.Kafka(worker, app.Kafka), worker.Run)
}
