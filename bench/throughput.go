package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// A contender lives through all the runs, so its JIT is warm and its state
// grows. It is suspended while the topics fill and while the others work.
type contender struct {
	*process
	name           string
	served         *namespace // for a build of Credence
	results        string     // its topic; none for the floor
	ingest, assess []cost
}

// throughput times evidence and then records, on prefilled topics.
func (env *environment) throughput(ctx context.Context) error {
	all, err := env.contenders(ctx)
	if err != nil {
		return err
	}
	builds, floor, streams := all[:len(env.builds)], all[len(env.builds)], all[len(env.builds)+1:]
	ours, in := builds[0], newInput(env.now, env.patients)
	fill := func(n int, next func() schemas.Event) (err error) {
		events := slices.Collect(take(n, next))
		for _, c := range builds {
			err = errors.Join(err, env.fill(ctx, c.served.Namespace, slices.Values(events), true))
		}
		return err
	}
	// Credence is done when all its results are out and read back. A baseline is
	// done with its last message, whatever it has yet to flush.
	race := func(c *contender, costs *[]cost, baselineDone func() (bool, error)) error {
		took, err := env.measure(func() error {
			if c.served == nil {
				return until(ctx, baselineDone)
			}
			_, err := env.settle(ctx, *c.served)
			return err
		}, c.process)
		log.Printf("%s: %.2f s, %.2f s of CPU", c.name, took.wall, took.cpu)
		*costs = append(*costs, took)
		return err
	}

	for run := range env.runs + 1 {
		if err := fill(env.evidence, in.evidence); err != nil {
			return err
		}
		for _, c := range all {
			if err := race(c, &c.ingest, c.reached(0, (run+1)*env.evidence)); err != nil {
				return err
			}
		}
	}
	// Kafka Streams has no barrier, so its scorer is given time to hear of all evidence.
	live, err := env.livePieces(ctx, *ours.served)
	for _, c := range streams {
		if err == nil {
			_, err = env.measure(func() error { return until(ctx, c.reached(1, live)) }, c.process)
		}
	}
	if err != nil {
		return err
	}
	for run := range env.runs + 1 {
		if err := fill(env.records, in.record); err != nil {
			return err
		}
		for _, c := range slices.Concat(builds, streams) {
			if err := race(c, &c.assess, env.holds(ctx, c.results, (run+1)*env.records)); err != nil {
				return err
			}
		}
	}
	for _, c := range slices.Concat(builds[1:], streams) {
		if err := env.mustAgree(ctx, ours.results, c.results); err != nil {
			return err
		}
	}
	env.reportThroughput(builds, floor, streams)
	return nil
}

// contenders returns the builds, the floor and both forms of Kafka Streams, ready and suspended.
func (env *environment) contenders(ctx context.Context) (all []*contender, err error) {
	classPath, err := env.buildStreams(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range env.builds {
		k, err := env.newNamespace(ctx, b)
		if err != nil {
			return nil, err
		}
		workers, err := env.group(ctx, k, 1)
		if err != nil {
			return nil, err
		}
		all = append(all, &contender{process: workers[0], name: b.name + " with Redis", served: &k, results: k.Namespace + ".reliability"})
	}
	input := all[0].served.Namespace
	baselines := []*contender{
		{name: "Consume and decode only"},
		{name: "Kafka Streams, in memory", results: "memory.reliability"},
		{name: "Kafka Streams, RocksDB", results: "rocksdb.reliability"},
	}
	starts := []func() (*process, error){
		func() (*process, error) { return env.startFloor("decode", input) },
		func() (*process, error) { return env.startStreams(ctx, classPath, input, "memory", "memory") },
		func() (*process, error) { return env.startStreams(ctx, classPath, input, "rocksdb", "rocksdb") },
	}
	for i, c := range baselines {
		if c.process, err = starts[i](); err != nil {
			return nil, err
		}
		if err := until(ctx, c.reached(0, 0)); err != nil {
			return nil, err
		}
		c.signal(syscall.SIGSTOP)
	}
	return append(all, baselines...), nil
}

// livePieces adds up the vectors that Credence shows in Redis.
func (env *environment) livePieces(ctx context.Context, k namespace) (live int, err error) {
	keys, err := env.redis[0].Keys(ctx, k.Namespace+":pr*").Result()
	for _, key := range keys {
		for _, vector := range env.redis[0].HVals(ctx, key).Val() {
			for count := range strings.FieldsSeq(vector) {
				n, _ := strconv.Atoi(count)
				live += n
			}
		}
	}
	return live, err
}

// mustAgree compares every result's scores, to 1e-6, and its verdict.
func (env *environment) mustAgree(ctx context.Context, ours, theirs string) error {
	type outcome struct {
		Score   float64         `json:"score"`
		Verdict schemas.Verdict `json:"verdict"`
		Fields  []struct {
			Fused float64 `json:"fused_score"`
		} `json:"fields"`
	}
	total, want := (env.runs+1)*env.records, map[string]outcome{}
	var problem error
	each := func(topic string, visit func(key string, o outcome)) error {
		left := total
		return env.read(ctx, topic, func(m *kgo.Record) bool {
			var o outcome
			if problem = json.Unmarshal(m.Value, &o); problem == nil {
				visit(string(m.Key), o)
			}
			left--
			return left > 0 && problem == nil
		})
	}
	if err := each(ours, func(key string, o outcome) { want[key] = o }); err != nil || problem != nil {
		return errors.Join(err, problem)
	}
	err := each(theirs, func(key string, got outcome) {
		w := want[key]
		if got.Verdict != w.Verdict || len(got.Fields) != len(w.Fields) || math.Abs(got.Score-w.Score) > 1e-6 || math.Abs(got.Fields[0].Fused-w.Fields[0].Fused) > 1e-6 {
			problem = fmt.Errorf("%s says %v of %s, and %s says %v", theirs, got, key, ours, w)
		}
		delete(want, key)
	})
	return errors.Join(err, problem)
}

func (env *environment) reportThroughput(builds []*contender, floor *contender, streams []*contender) {
	ours, earlier := builds[0], builds[1:]
	row := func(c *contender, costs []cost, events int) cost {
		m, n := medianCost(costs), float64(events)
		env.report.printf("| %s | %.0f | %.0f | %.2f | %.2f |", c.name, n/m.cpu, n/m.wall, m.cpu/n*1e6, m.broker/n*1e6)
		return m
	}
	// best takes the better of Kafka Streams' two stores, for each figure on its own.
	best := func(a, b cost) cost { return cost{wall: min(a.wall, b.wall), cpu: min(a.cpu, b.cpu)} }
	columns := []string{"", "Per CPU-second", "Per second", "CPU, µs each", "Broker's CPU, µs each"}

	env.report.table(fmt.Sprintf("Evidence, %d a run", env.evidence), columns...)
	us := row(ours, ours.ingest, env.evidence)
	for _, c := range earlier {
		env.report.ratio("ingest_per_cpu_vs_earlier_build", row(c, c.ingest, env.evidence).cpu/us.cpu)
	}
	least := row(floor, floor.ingest, env.evidence)
	them := best(row(streams[0], streams[0].ingest, env.evidence), row(streams[1], streams[1].ingest, env.evidence))
	env.report.ratio("ingest_per_cpu_vs_kafka_streams", them.cpu/us.cpu)
	env.report.ratio("ingest_rate_vs_kafka_streams", them.wall/us.wall)
	env.report.ratio("ingest_per_cpu_vs_decode_only", least.cpu/us.cpu)

	env.report.table(fmt.Sprintf("Records, %d a run", env.records), columns...)
	us = row(ours, ours.assess, env.records)
	for _, c := range earlier {
		row(c, c.assess, env.records)
	}
	them = best(row(streams[0], streams[0].assess, env.records), row(streams[1], streams[1].assess, env.records))
	env.report.ratio("assess_per_cpu_vs_kafka_streams", them.cpu/us.cpu)

	env.report.table("Peak memory after all runs, without Redis", "", "MiB")
	for _, c := range slices.Concat(builds, streams) {
		env.report.printf("| %s | %.0f |", c.name, c.peakMemory()/mebibyte)
	}
}
