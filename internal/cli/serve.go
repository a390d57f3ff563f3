package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/daily"
	"github.com/credence-health/credence/internal/listeners"
	"github.com/credence-health/credence/internal/memo"
	"github.com/credence-health/credence/internal/web"
	"github.com/credence-health/credence/internal/web/dashboard"
	"github.com/credence-health/credence/producers"
)

type serveCommand struct {
	HTTP   web.Options             `embed:""`
	Feeds  listeners.Options       `embed:""`
	Worker consumers.WorkerOptions `embed:""`
}

func (*serveCommand) Help() string {
	return `Runs as one of any number of workers on --brokers and --redis, or alone on --data. It logs JSON to standard error and prints no results. The settings for reading files hold for what is posted or uploaded, unless its query gives others. At SIGTERM it answers what it has taken and exits 0.

	credence serve --brokers localhost:9092 --redis redis://localhost:6379
	credence serve --data /var/lib/credence
	credence serve --data /var/lib/credence --mllp.listen 127.0.0.1:2575 --syslog.listen 127.0.0.1:6514`
}

func (c *serveCommand) Run(ctx context.Context, app *app) error {
	embedded, err := app.embedded()
	if err != nil {
		return err
	}
	if embedded && app.Sources.File != "" {
		return usagef("--sources copies from topic to topic, and needs --brokers and --redis in place of --data")
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	s := app.service(c.HTTP, slog.LevelInfo)
	s.web.Dashboard, s.web.Reading = dashboard.Handler(), app.Files
	s.feeds, s.reading = c.Feeds, app.Files
	if _, terminal := terminalWidth(app.Stderr); terminal {
		s.web.Terminal = app.Stderr
	}
	if embedded {
		pipeline, err := openWhenFree(ctx, app.Data, s.pipeline)
		if err != nil {
			return err
		}
		commands := func(ctx context.Context) error { return control.Serve(ctx, app.Data, pipeline) }
		memos, sweep := memo.InFolder(app.Data)
		s.web.Memos = memos
		return cmp.Or(s.run(ctx, web.Embedded(pipeline, app.Data), pipeline.Run, commands, sweep), pipeline.Close())
	}
	if err := app.needServers(); err != nil {
		return err
	}
	if _, err := app.loadSources(); err != nil {
		return err
	}
	c.Worker.Sources = app.Sources
	worker, err := consumers.NewWorker(app.Kafka, app.Redis, c.Worker, s.pipeline)
	if err != nil {
		return err
	}
	redis, err := app.Redis.Client() // it connects at first use
	if err != nil {
		return err
	}
	defer redis.Close()
	s.web.Memos = memo.InRedis(redis, app.Kafka.Namespace)
	return s.run(ctx, web.Kafka(worker, app.Kafka), worker.Run)
}

// openWhenFree gives way for a moment to a status command, which may have got
// to the folder first when a script starts the two together.
func openWhenFree(ctx context.Context, dir string, settings consumers.Settings) (*consumers.Embedded, error) {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(50 * time.Millisecond) {
		pipeline, err := consumers.Open(ctx, dir, settings)
		if !errors.Is(err, consumers.ErrLocked) || time.Now().After(deadline) {
			return pipeline, err
		}
	}
}

// A service is a pipeline with its HTTP server and its listeners, with one log and one set of metrics.
type service struct {
	options  web.Options
	pipeline consumers.Settings
	web      web.Settings
	feeds    listeners.Options
	reading  producers.Options // of the feeds
}

func (a *app) service(options web.Options, level slog.Level) service {
	log := slog.New(slog.NewJSONHandler(a.Stderr, &slog.HandlerOptions{Level: level}))
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s := service{options: options, pipeline: a.pipelineSettings(), web: web.Settings{Log: log, Metrics: registry, Model: &a.Model}}
	s.pipeline.Log, s.pipeline.Metrics = log, registry
	return s
}

// A loggedError has been reported in a service's log, which stays all JSON.
type loggedError struct{ error }

// run serves until ctx ends or one of the tasks fails.
func (s service) run(ctx context.Context, backend web.Backend, tasks ...func(context.Context) error) error {
	feeds, err := listeners.Listen(s.feeds, listeners.Settings{
		Take: web.Intake(backend), Loads: daily.New(backend.Undone), Reading: s.reading, Log: s.web.Log, Metrics: s.web.Metrics,
	})
	if err != nil {
		return err
	}
	defer feeds.Close()
	server, err := web.Listen(s.options, backend, s.web)
	if err != nil {
		return err
	}
	s.web.Log.Info("starting", "version", version())
	group, ctx := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return task(ctx) })
	}
	// The HTTP server closes the backend, so it stops once the listeners have stored what had arrived.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error { return server.Serve(serving) })
	feeds.Serve(ctx)
	stopServing()
	if err := group.Wait(); err != nil {
		s.web.Log.Error("stopped", "error", err)
		return loggedError{err}
	}
	s.web.Log.Info("stopped")
	return nil
}
