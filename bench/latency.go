package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const eventsPerSecond = 10_000

// latency times records to their results under a steady load, beside an echo.
func (env *environment) latency(ctx context.Context) error {
	const echoed = "echoed"
	if err := errors.Join(env.createTopic(ctx, echoed+".records", nil), env.createTopic(ctx, echoed+".echo", nil)); err != nil {
		return err
	}
	if _, err := env.startFloor("echo", echoed); err != nil {
		return err
	}
	type path struct {
		name, namespace, results string
		in                       *input
		p50, p99                 []float64
	}
	paths := []path{{name: "Echo", namespace: echoed, results: echoed + ".echo", in: newInput(env.now, env.patients)}}
	for _, b := range env.builds {
		in := newInput(env.now, env.patients)
		k, _, err := env.serveNew(ctx, b)
		if err == nil {
			err = env.fill(ctx, k.Namespace, take(env.evidence/4, in.evidence), true)
		}
		if err == nil {
			_, err = env.settle(ctx, k)
		}
		if err != nil {
			return err
		}
		paths = append(paths, path{name: b.name, namespace: k.Namespace, results: k.Namespace + ".reliability", in: in})
	}
	for range env.runs + 1 {
		for i := range paths {
			p := &paths[i]
			delays, err := env.load(ctx, p.in, p.namespace, p.results)
			if err != nil {
				return err
			}
			p50, p99 := delays[len(delays)/2], delays[len(delays)*99/100]
			log.Printf("%s: p50 %v, p99 %v", p.name, p50, p99)
			p.p50, p.p99 = append(p.p50, p50.Seconds()*1000), append(p.p99, p99.Seconds()*1000)
		}
	}
	env.report.table(fmt.Sprintf("Record to result, at %d records a second", eventsPerSecond), "", "p50, ms", "p99, ms")
	for _, p := range paths {
		env.report.printf("| %s | %.1f | %.1f |", p.name, median(p.p50), median(p.p99))
	}
	env.report.ratio("echo_p99_vs_assess_p99", median(paths[0].p99)/median(paths[1].p99))
	return nil
}

// load publishes records on a fixed schedule and returns their delays in order.
// Each counts from when it was due, so a stalled sender hides nothing.
func (env *environment) load(ctx context.Context, in *input, namespace, results string) ([]time.Duration, error) {
	var messages []*kgo.Record
	numbers := map[string]int{}
	for event := range take((env.seconds+1)*eventsPerSecond, in.record) {
		m, err := message(namespace, event, true)
		if err != nil {
			return nil, err
		}
		numbers[string(m.Key)], messages = len(messages), append(messages, m)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(env.brokers), kgo.ProducerLinger(0),
		kgo.ConsumeTopics(results), kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(time.Now().UnixMilli())))
	if err != nil {
		return nil, err
	}
	defer client.Close()

	start := time.Now().Add(500 * time.Millisecond)
	due := func(n int) time.Time { return start.Add(time.Duration(n*1000/eventsPerSecond) * time.Millisecond) }
	delays := make([]time.Duration, len(messages))
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var group errgroup.Group
	group.Go(func() error {
		for n, m := range messages {
			time.Sleep(time.Until(due(n)))
			client.Produce(ctx, m, nil)
		}
		return client.Flush(ctx)
	})
	group.Go(func() error {
		for len(numbers) > 0 {
			fetches := client.PollFetches(ctx)
			if err := fetches.Err(); err != nil {
				return fmt.Errorf("%d records got no result: %w", len(numbers), err)
			}
			arrived := time.Now()
			for m := range fetches.RecordsAll() {
				if n, ours := numbers[string(m.Key)]; ours {
					delays[n] = arrived.Sub(due(n))
					delete(numbers, string(m.Key))
				}
			}
		}
		return nil
	})
	err = group.Wait()
	delays = delays[eventsPerSecond:] // the first second is for this client to connect
	slices.Sort(delays)
	return delays, err
}
