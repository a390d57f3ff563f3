package credencetest

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// waitTimeout bounds each call, so that a stuck test fails with a cause.
const waitTimeout = time.Minute

// Credence is a worker that runs in the test's process, in a namespace of its
// own. Its methods fail the test on any error, so call them from the test's goroutine.
type Credence struct {
	// Kafka and Redis are the worker's settings, to hand to the code under test.
	Kafka consumers.Kafka
	Redis consumers.Redis

	tb        testing.TB
	running   context.Context // ends, with the cause, if the worker stops
	publisher *producers.Publisher
	monitor   *monitor.Monitor
}

// Start runs a worker on the [SharedServers] until the test ends. Its topics
// exist when Start returns. The zero settings give the default model and the
// real clock, and log to the test.
func Start(tb testing.TB, settings consumers.Settings) *Credence {
	tb.Helper()
	servers := SharedServers(tb)
	running, stopped := context.WithCancelCause(tb.Context())
	c := &Credence{
		Kafka: consumers.Kafka{Brokers: servers.Brokers, Namespace: Namespace(), Partitions: 1},
		Redis: consumers.Redis{URL: consumers.Secret(servers.Redis)},
		tb:    tb, running: running,
	}
	if settings.Log == nil {
		settings.Log = slog.New(slog.NewTextHandler(tb.Output(), nil))
	}
	worker, err := consumers.NewWorker(c.Kafka, c.Redis, consumers.WorkerOptions{}, settings)
	c.check(err)
	done := make(chan error, 1)
	go func() {
		err := worker.Run(running)
		stopped(err)
		done <- err
	}()
	tb.Cleanup(func() {
		if err := <-done; err != nil {
			tb.Errorf("credencetest: the worker stopped: %v", err)
		}
	})

	c.monitor, err = monitor.Workers(running, c.Kafka, c.Redis)
	c.check(err)
	tb.Cleanup(func() { c.monitor.Close() })
	c.publisher, err = producers.NewPublisher(running, c.Kafka)
	c.check(err)
	tb.Cleanup(func() { c.publisher.Close() })
	return c
}

// Publish sends events, evidence before questions.
func (c *Credence) Publish(events ...schemas.Event) {
	c.tb.Helper()
	ctx, cancel := context.WithTimeout(c.running, waitTimeout)
	defer cancel()
	c.check(c.publisher.PublishAll(ctx, slices.Values(events)))
}

// Results waits until all that was published, by anyone, has been answered, and
// returns every result so far. A revision comes after the result that it revises.
func (c *Credence) Results() []schemas.Result {
	c.tb.Helper()
	ctx, cancel := context.WithTimeout(c.running, waitTimeout)
	defer cancel()
	c.check(c.monitor.Wait(ctx))

	var topics []string
	for _, topic := range schemas.ResultTopics() {
		topics = append(topics, topic.Name)
	}
	var results []schemas.Result
	for message, err := range producers.Tail(ctx, c.Kafka, topics, false) {
		c.check(err)
		result, err := schemas.DecodeResult(message.Value)
		c.check(err)
		results = append(results, result)
	}
	return results
}

func (c *Credence) check(err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatalf("credencetest: %v", err)
	}
}
