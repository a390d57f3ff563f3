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
func (l *lab) restart(ctx context.Context) error {
	k, err := l.newNamespace(ctx)
	if err != nil {
		return err
	}
	in, accesses := newInput(l.now, l.patients), l.patients*accessesEach
	if err := errors.Join(l.fill(ctx, k.Namespace, take(accesses, in.access), true), l.fill(ctx, k.Namespace, in.commands, false)); err != nil {
		return err
	}
	asked := 0
	// answer starts a worker and returns how long its first result takes.
	answer := func() (*process, float64, error) {
		asked++
		request := &schemas.RecommendationRequest{ID: fmt.Sprint(asked), Patient: patientID(asked)}
		if err := l.fill(ctx, k.Namespace, slices.Values([]schemas.Event{request}), false); err != nil {
			return nil, 0, err
		}
		start := time.Now()
		worker, err := l.serve(k)
		if err == nil {
			err = until(ctx, l.holds(ctx, k.Namespace+".recommendations", asked))
		}
		return worker, time.Since(start).Seconds(), err
	}
	worker, ingest, err := answer()
	if err != nil {
		return err
	}
	err = until(ctx, func() (bool, error) { // the store is at rest once its journal is in the checkpoint
		status, err := l.settle(ctx, k)
		return status.Store.Journal < status.Store.Checkpoint/8, err
	})
	if err != nil {
		return err
	}
	time.Sleep(2 * time.Second) // for the trim that follows a checkpoint
	held, ingestMemory := l.redisBytes(ctx, "used_memory"), worker.peakMemory()
	var restarts []float64
	for range l.runs + 1 {
		worker.stop(syscall.SIGTERM)
		var took float64
		if worker, took, err = answer(); err != nil {
			return err
		}
		restarts = append(restarts, took)
	}
	l.report.table(fmt.Sprintf("%d patients, %d accesses", l.patients, accesses), "", "Measured", "Target")
	l.report.printf("| Redis at rest, bytes an access | %.1f | at most 48 |", held/float64(accesses))
	l.report.printf("| Ingesting, s | %.1f | |", ingest)
	l.report.printf("| Restart to first answer, s | %.2f | under %.2f |", median(restarts), ingest/10)
	l.report.printf("| Worker's peak memory, ingesting and restarted, MiB | %.0f and %.0f | |", ingestMemory/mebibyte, worker.peakMemory()/mebibyte)
	return nil
}

func (l *lab) redisBytes(ctx context.Context, name string) (bytes float64) {
	_, after, _ := strings.Cut(l.redis.Info(ctx, "memory").Val(), name+":")
	_, _ = fmt.Sscan(after, &bytes)
	return bytes
}

// A shape is how mixed input is spread.
type shape struct {
	name       string
	hot, keyed bool
}

// fresh returns the median CPU seconds that new workers take for mixed input.
func (l *lab) fresh(ctx context.Context, workers, events int, s shape) (float64, error) {
	var cpu []float64
	for range l.runs + 1 {
		k, err := l.newNamespace(ctx)
		if err != nil {
			return 0, err
		}
		group, err := l.group(ctx, k, workers)
		if err != nil {
			return 0, err
		}
		in := newInput(l.now, events/50)
		in.hot = s.hot
		if err := l.fill(ctx, k.Namespace, take(events, in.mixed), s.keyed); err != nil {
			return 0, err
		}
		took, err := l.measure(func() error { _, err := l.settle(ctx, k); return err }, group...)
		if err := errors.Join(err, l.tidy(ctx)); err != nil {
			return 0, err
		}
		cpu = append(cpu, took.cpu)
	}
	return median(cpu), nil
}

// group starts workers, and suspends them once they have shared out the partitions.
func (l *lab) group(ctx context.Context, k consumers.Kafka, count int) (workers []*process, err error) {
	for range count {
		worker, err := l.serve(k)
		if err != nil {
			return nil, err
		}
		workers = append(workers, worker)
	}
	err = until(ctx, func() (bool, error) {
		groups, _ := kadm.NewClient(l.kafka).DescribeGroups(ctx, k.Namespace) // it fails until there is one
		return groups[k.Namespace].State == "Stable" && len(groups[k.Namespace].Members) == count, nil
	})
	if err == nil {
		_, err = l.settle(ctx, k)
	}
	signalAll(syscall.SIGSTOP, workers)
	return workers, err
}

// growth compares the CPU of one input with that of ten times as much.
func (l *lab) growth(ctx context.Context) error {
	l.report.table(fmt.Sprintf("CPU seconds for %d mixed events and for ten times as many", l.tenth), "", "Small", "Large", "Ratio (at most 13)")
	for _, s := range []shape{{"Even", false, true}, {"Half for one agent and one patient", true, true}, {"No keys", false, false}} {
		small, err := l.fresh(ctx, 1, l.tenth, s)
		if err != nil {
			return err
		}
		large, err := l.fresh(ctx, 1, 10*l.tenth, s)
		if err != nil {
			return err
		}
		l.report.printf("| %s | %.2f | %.2f | %.1f |", s.name, small, large, large/small)
	}
	return nil
}

// workers measures what sharing the work adds to its cost.
func (l *lab) workers(ctx context.Context) error {
	events := 5 * l.tenth
	l.report.table(fmt.Sprintf("%d mixed events", events), "Workers", "CPU of all of them and Redis, µs an event")
	for _, count := range []int{1, 2, 4} {
		cpu, err := l.fresh(ctx, count, events, shape{keyed: true})
		if err != nil {
			return err
		}
		l.report.printf("| %d | %.2f |", count, cpu/float64(events)*1e6)
	}
	return nil
}
