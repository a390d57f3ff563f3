package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// A contender lives through all the runs, so its JIT is warm and its state
// grows. It is suspended while the topics fill and while the others work.
type contender struct {
	*process
	name    string
	served  *namespace // for a build of Credence
	results string     // its topic; none for a floor
}

// costs are each contender's, run by run.
type costs map[*contender][]cost

// startBuild returns a build of Credence, ready and suspended. Its results are those of one topic.
func (env *environment) startBuild(ctx context.Context, b build, results string) (*contender, error) {
	k, err := env.newNamespace(ctx, b)
	if err != nil {
		return nil, err
	}
	workers, err := env.group(ctx, k, 1)
	if err != nil {
		return nil, err
	}
	return &contender{process: workers[0], name: b.name + " with Redis", served: &k, results: k.Namespace + "." + results}, nil
}

// suspendOnceReady waits for a baseline's first line of progress.
func (c *contender) suspendOnceReady(ctx context.Context) error {
	defer c.signal(syscall.SIGSTOP)
	return until(ctx, c.reached(0, 0))
}

// give publishes the same events for each build. The baselines read the first one's topics.
func (env *environment) give(ctx context.Context, builds []*contender, events []schemas.Event) (err error) {
	for _, c := range builds {
		err = errors.Join(err, env.fill(ctx, c.served.Namespace, slices.Values(events), true))
	}
	return err
}

// A finish says when a baseline is done: with its last message, whatever it has yet to flush.
type finish func(*contender) func() (bool, error)

func hasTaken(events int) finish {
	return func(c *contender) func() (bool, error) { return c.reached(0, events) }
}

func (env *environment) hasSent(ctx context.Context, results int) finish {
	return func(c *contender) func() (bool, error) { return env.holds(ctx, c.results, results) }
}

// race lets each contender work off its input in turn. Credence is done when all its results are out and read back.
func (env *environment) race(ctx context.Context, all []*contender, done finish, spent costs) error {
	for _, c := range all {
		took, err := env.measure(func() error {
			if c.served == nil {
				return until(ctx, done(c))
			}
			_, err := env.settle(ctx, *c.served)
			return err
		}, c.process)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		log.Printf("%s: %.2f s, %.2f s of CPU", c.name, took.wall, took.cpu)
		spent[c] = append(spent[c], took)
	}
	return nil
}

// newestResults returns a contender's last result for each key.
func newestResults[R any](ctx context.Context, env *environment, c *contender) (map[string]R, error) {
	left, err := env.length(ctx, c.results)
	if err != nil || left == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no results", c.name))
	}
	newest := map[string]R{}
	var problem error
	err = env.read(ctx, c.results, func(m *kgo.Record) bool {
		var result R
		problem = json.Unmarshal(m.Value, &result)
		newest[string(m.Key)] = result
		left--
		return left > 0 && problem == nil
	})
	return newest, errors.Join(err, problem)
}

// mustAgree fails unless each of some contenders has the wanted results, and no others.
func mustAgree[R any](ctx context.Context, env *environment, want map[string]R, others []*contender, same func(a, b R) bool) error {
	for _, c := range others {
		got, err := newestResults[R](ctx, env, c)
		if err != nil {
			return err
		}
		if len(got) != len(want) {
			return fmt.Errorf("%s has results for %d keys, and Credence for %d", c.name, len(got), len(want))
		}
		for key, result := range want {
			if !same(got[key], result) {
				return fmt.Errorf("%s says %v of %s, and Credence says %v", c.name, got[key], key, result)
			}
		}
	}
	return nil
}

// raceTable reports each contender's median run.
func (r *report) raceTable(title string, events int, all []*contender, spent costs) {
	r.table(fmt.Sprintf("%s, %d a run", title, events), "", "Per CPU-second", "Per second", "CPU, µs each", "Broker's CPU, µs each")
	for _, c := range all {
		m, n := medianCost(spent[c]), float64(events)
		r.printf("| %s | %.0f | %.0f | %.2f | %.2f |", c.name, n/m.cpu, n/m.wall, m.cpu/n*1e6, m.broker/n*1e6)
	}
}

func (r *report) memoryTable(all []*contender) {
	r.table("Peak memory after all runs, without Redis", "", "MiB")
	for _, c := range all {
		r.printf("| %s | %.0f |", c.name, c.peakMemory()/mebibyte)
	}
}

// best returns the lowest median of some contenders, for each figure on its own.
func (spent costs) best(of ...*contender) cost {
	best := medianCost(spent[of[0]])
	for _, c := range of[1:] {
		m := medianCost(spent[c])
		best.wall, best.cpu = min(best.wall, m.wall), min(best.cpu, m.cpu)
	}
	return best
}
