package main

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
)

// A shape is how mixed input is spread.
type shape struct {
	name       string
	hot, keyed bool
}

// fresh returns the median CPU seconds that new workers take for mixed input.
func (env *environment) fresh(ctx context.Context, workers, events int, s shape) (float64, error) {
	var cpu []float64
	for range env.runs + 1 {
		k, err := env.newNamespace(ctx, env.current())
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
func (env *environment) group(ctx context.Context, k namespace, count int) (workers []*process, err error) {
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
