package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// restart ingests a year of accesses, and then measures the store and how soon
// a new worker answers a recommendation request.
func (env *environment) restart(ctx context.Context) error {
	k, err := env.newNamespace(ctx)
	if err != nil {
		return err
	}
	in, accesses := newInput(env.now, env.patients), env.patients*accessesEach
	if err := errors.Join(env.fill(ctx, k.Namespace, take(accesses, in.access), true), env.fill(ctx, k.Namespace, in.commands, false)); err != nil {
		return err
	}
	asked := 0
	// answer starts a worker and returns how long its first result takes.
	answer := func() (*process, float64, error) {
		asked++
		request := &schemas.RecommendationRequest{ID: fmt.Sprint(asked), Patient: patientID(asked)}
		if err := env.fill(ctx, k.Namespace, slices.Values([]schemas.Event{request}), false); err != nil {
			return nil, 0, err
		}
		start := time.Now()
		worker, err := env.serve(k)
		if err == nil {
			err = until(ctx, env.holds(ctx, k.Namespace+".recommendations", asked))
		}
		return worker, time.Since(start).Seconds(), err
	}
	worker, ingest, err := answer()
	if err != nil {
		return err
	}
	err = until(ctx, func() (bool, error) { // the store is at rest once its journal is in the checkpoint
		status, err := env.settle(ctx, k)
		return status.Store.Journal < status.Store.Checkpoint/8, err
	})
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // for the trim that follows a checkpoint
	held, ingestMemory := env.redisBytes(ctx, "used_memory"), worker.peakMemory()
	var restarts []float64
	for range env.runs + 1 {
		worker.stop(syscall.SIGTERM)
		var took float64
		if worker, took, err = answer(); err != nil {
			return err
		}
		restarts = append(restarts, took)
	}
	env.report.table(fmt.Sprintf("%d patients, %d accesses", env.patients, accesses), "", "Measured", "Target")
	env.report.printf("| Redis at rest, bytes an access | %.1f | at most 48 |", held/float64(accesses))
	env.report.printf("| Ingesting, s | %.1f | |", ingest)
	env.report.printf("| Restart to first answer, s | %.2f | under %.2f |", median(restarts), ingest/10)
	env.report.printf("| Worker's peak memory, ingesting and restarted, MiB | %.0f and %.0f | |", ingestMemory/mebibyte, worker.peakMemory()/mebibyte)
	return nil
}

func (env *environment) redisBytes(ctx context.Context, name string) (bytes float64) {
	_, after, _ := strings.Cut(env.redis.Info(ctx, "memory").Val(), name+":")
	_, _ = fmt.Sscan(after, &bytes)
	return bytes
}

// A shape is how mixed input is spread.
type shape struct {
	name       string
	hot, keyed bool
}

// fresh returns the median CPU seconds that new workers take for mixed input.
func (env *environment) fresh(ctx context.Context, workers, events int, s shape) (float64, error) {
	var cpu []float64
	for range env.runs + 1 {
		k, err := env.newNamespace(ctx)
		if err != nil {
			return 0, err
		}
		group, err := env.group(ctx, k, workers)
		if err != nil {
			return 0, err
		}
		in := newInput(env.now, events/50)
		in.hot = s.hot
		if err := env.fill(ctx, k.Namespace, take(events, in.mixed), s.keyed); err != nil {
			return 0, err
		}
		took, err := env.measure(func() error { _, err := env.settle(ctx, k); return err }, group...)
		if err := errors.Join(err, env.tidy(ctx)); err != nil {
			return 0, err
		}
		cpu = append(cpu, took.cpu)
	}
	return median(cpu), nil
}

// group starts workers, and suspends them once they have shared out the partitions.
func (env *environment) group(ctx context.Context, k consumers.Kafka, count int) (workers []*process, err error) {
	for range count {
		worker, err := env.serve(k)
		if err != nil {
			return nil, err
		}
		workers = append(workers, worker)
	}
	err = until(ctx, func() (bool, error) {
		groups, _ := kadm.NewClient(env.kafka).DescribeGroups(ctx, k.Namespace) // it fails until there is one
		return groups[k.Namespace].State == "Stable" && len(groups[k.Namespace].Members) == count, nil
	})
	if err == nil {
		_, err = env.settle(ctx, k)
	}
	signalAll(syscall.SIGSTOP, workers)
	return workers, err
}

// growth compares the CPU of one input with that of ten times as much.
func (env *environment) growth(ctx context.Context) error {
	env.report.table(fmt.Sprintf("CPU seconds for %d mixed events and for ten times as many", env.tenth), "", "Small", "Large", "Ratio (at most 13)")
	for _, s := range []shape{{"Even", false, true}, {"Half for one agent and one patient", true, true}, {"No keys", false, false}} {
		small, err := env.fresh(ctx, 1, env.tenth, s)
		if err != nil {
			return err
		}
		large, err := env.fresh(ctx, 1, 10*env.tenth, s)
		if err != nil {
			return err
		}
		env.report.printf("| %s | %.2f | %.2f | %.1f |", s.name, small, large, large/small)
	}
	return nil
}

// workers measures what sharing the work adds to its cost.
func (env *environment) workers(ctx context.Context) error {
	events := 5 * env.tenth
	env.report.table(fmt.Sprintf("%d mixed events", events), "Workers", "CPU of all of them and Redis, µs an event")
	for _, count := range []int{1, 2, 4} {
		cpu, err := env.fresh(ctx, count, events, shape{keyed: true})
		if err != nil {
			return err
		}
		env.report.printf("| %d | %.2f |", count, cpu/float64(events)*1e6)
	}
	return nil
}
