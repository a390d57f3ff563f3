package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/schemas"
)

// served gives a worker a backlog of a feed, and another worker one of ten times the
// length. Each is then restarted, and timed to its first results.
func served(f feed) func(*environment, context.Context) error {
	return func(env *environment, ctx context.Context) error {
		env.report.table(fmt.Sprintf("One worker on %s, %d patients (each figure is one run)", f.name, env.patients),
			"Events", "Worker and Redis: CPU, µs each", "Worker's peak, MiB", "Redis, bytes each", "Redis's peak, bytes each", "Ingesting, s",
			"Restart to a verdict: s, CPU s", "To a recommendation: s, CPU s", "Restarted worker's peak, MiB")
		for _, events := range []int{env.served / f.weight, 10 * env.served / f.weight} {
			if err := env.fillRedis(ctx, f, events); err != nil {
				return err
			}
			if err := env.tidy(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

func (env *environment) fillRedis(ctx context.Context, f feed, events int) error {
	k, err := env.newNamespace(ctx, env.current())
	if err != nil {
		return err
	}
	workers, err := env.group(ctx, k, 1)
	if err != nil {
		return err
	}
	in := newInput(env.now, env.patients)
	if err := env.publish(ctx, k, f, in, events); err != nil {
		return err
	}
	empty := usedMemory(ctx, env.redis[0])
	peak := watchPeak(func() float64 { return usedMemory(ctx, env.redis[0]) })
	ingest, err := env.measure(func() error {
		totals, err := env.settle(ctx, k)
		if err != nil {
			return err
		}
		return f.check(totals, events)
	}, workers...)
	if err != nil {
		peak()
		return err
	}
	workers[0].signal(syscall.SIGCONT)
	time.Sleep(10 * time.Second) // for the journal to be trimmed and the index of recommendations to catch up
	memory, most, held := workers[0].peakMemory(), peak()-empty, usedMemory(ctx, env.redis[0])-empty
	workers[0].stop(syscall.SIGTERM)

	restarts, restartedMemory := "", 0.0
	questions := []struct {
		event schemas.Event
		topic string
	}{
		{in.record(), ".reliability"},
		{&schemas.RecommendationRequest{ID: "restarted", Patient: patientID(0)}, ".recommendations"},
	}
	for _, q := range questions {
		worker, took, err := env.restart(ctx, k, q.event, k.Namespace+q.topic)
		if err != nil {
			return err
		}
		restarts += fmt.Sprintf(" %.2f, %.2f |", took, worker.cpu())
		restartedMemory = max(restartedMemory, worker.peakMemory())
		worker.stop(syscall.SIGTERM)
	}
	n := float64(events)
	env.report.printf("| %d | %.2f | %.0f | %.1f | %.1f | %.1f |%s %.0f |",
		events, ingest.cpu/n*1e6, memory/mebibyte, held/n, most/n, ingest.wall, restarts, restartedMemory/mebibyte)
	return nil
}

// publish sends the first events of a feed to a namespace's topics.
func (env *environment) publish(ctx context.Context, k namespace, f feed, in *input, count int) error {
	events := take(count, f.open(in, count))
	if f.fhir {
		_, err := k.call(ctx, stream(asFHIR, events), nil, "publish", "--brokers", env.brokers, "--namespace", k.Namespace, "-")
		return err
	}
	if f.log {
		if err := env.fill(ctx, k.Namespace, in.commands, false); err != nil {
			return err
		}
	}
	return env.fill(ctx, k.Namespace, events, true)
}

// restart publishes a question, starts a worker, and returns the seconds until a topic has one more result.
func (env *environment) restart(ctx context.Context, k namespace, question schemas.Event, topic string) (*process, float64, error) {
	results, err := env.length(ctx, topic)
	if err == nil {
		err = env.fill(ctx, k.Namespace, just(question), false)
	}
	if err != nil {
		return nil, 0, err
	}
	start := time.Now()
	worker, err := env.serve(k)
	if err == nil {
		err = until(ctx, env.holds(ctx, topic, results+1))
	}
	return worker, time.Since(start).Seconds(), err
}

func usedMemory(ctx context.Context, node *redis.Client) (bytes float64) {
	_, after, _ := strings.Cut(node.Info(ctx, "memory").Val(), "used_memory:")
	_, _ = fmt.Sscan(after, &bytes)
	return bytes
}

// watchPeak samples a figure until stop is called, which returns the highest.
func watchPeak(sample func() float64) (stop func() float64) {
	highest := make(chan float64)
	go func() {
		for peak := sample(); ; {
			select {
			case highest <- peak:
				return
			case <-time.After(100 * time.Millisecond):
				peak = max(peak, sample())
			}
		}
	}()
	return func() float64 { return <-highest }
}
