package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// A contender lives through all the runs, so its JIT is warm and its state
// grows. It is suspended while the topics fill and while the others work.
type contender struct {
	*process
	name           string
	results        string // its topic; none for the floor
	ingest, assess []cost
}

// throughput times evidence and then records, on prefilled topics.
func (l *lab) throughput(ctx context.Context) error {
	k, err := l.newNamespace(ctx)
	if err != nil {
		return err
	}
	all, err := l.contenders(ctx, k)
	if err != nil {
		return err
	}
	ours, floor, streams := all[0], all[1], all[2:]
	in := newInput(l.now, l.patients)
	// Credence is done when all its results are out and read back. A baseline is
	// done with its last message, whatever it has yet to flush.
	race := func(c *contender, costs *[]cost, baselineDone func() (bool, error)) error {
		took, err := l.measure(func() error {
			if c != ours {
				return until(ctx, baselineDone)
			}
			_, err := l.settle(ctx, k)
			return err
		}, c.process)
		log.Printf("%s: %.2f s, %.2f s of CPU", c.name, took.wall, took.cpu)
		*costs = append(*costs, took)
		return err
	}

	for run := range l.runs + 1 {
		if err := l.fill(ctx, k.Namespace, take(l.evidence, in.evidence), true); err != nil {
			return err
		}
		for _, c := range all {
			if err := race(c, &c.ingest, c.reached(0, (run+1)*l.evidence)); err != nil {
				return err
			}
		}
	}
	worker, redis := ours.peakMemory(), l.redisPID.peakMemory()
	// Kafka Streams has no barrier, so its scorer is given time to hear of all evidence.
	live, err := l.livePieces(ctx, k)
	for _, c := range streams {
		if err == nil {
			_, err = l.measure(func() error { return until(ctx, c.reached(1, live)) }, c.process)
		}
	}
	if err != nil {
		return err
	}
	for run := range l.runs + 1 {
		if err := l.fill(ctx, k.Namespace, take(l.records, in.record), true); err != nil {
			return err
		}
		for _, c := range append([]*contender{ours}, streams...) {
			if err := race(c, &c.assess, l.holds(ctx, c.results, (run+1)*l.records)); err != nil {
				return err
			}
		}
	}
	for _, c := range streams {
		if err := l.mustAgree(ctx, ours.results, c.results); err != nil {
			return err
		}
	}
	l.reportThroughput(ours, floor, streams)
	pieces, records := float64((l.runs+1)*l.evidence), float64((l.runs+1)*l.records)
	l.report.table("What each item added to peak memory, bytes", "", "Worker", "Redis")
	l.report.printf("| A piece of evidence | %.0f | %.0f |", worker/pieces, redis/pieces)
	l.report.printf("| A record | %.0f | %.0f |", (ours.peakMemory()-worker)/records, (l.redisPID.peakMemory()-redis)/records)
	return nil
}

// contenders returns Credence, the floor and both forms of Kafka Streams, ready and suspended.
func (l *lab) contenders(ctx context.Context, k consumers.Kafka) ([]*contender, error) {
	classPath, err := l.buildStreams(ctx)
	if err != nil {
		return nil, err
	}
	all := []*contender{
		{name: "Credence with Redis", results: k.Namespace + ".reliability"},
		{name: "Consume and decode only"},
		{name: "Kafka Streams, in memory", results: "memory.reliability"},
		{name: "Kafka Streams, RocksDB", results: "rocksdb.reliability"},
	}
	starts := []func() (*process, error){
		func() (*process, error) { return l.serve(k) },
		func() (*process, error) { return l.startFloor("decode", k.Namespace) },
		func() (*process, error) { return l.startStreams(ctx, classPath, k.Namespace, "memory", "memory") },
		func() (*process, error) { return l.startStreams(ctx, classPath, k.Namespace, "rocksdb", "rocksdb") },
	}
	for i, c := range all {
		if c.process, err = starts[i](); err != nil {
			return nil, err
		}
		if i == 0 {
			_, err = l.settle(ctx, k)
		} else {
			err = until(ctx, c.reached(0, 0))
		}
		if err != nil {
			return nil, err
		}
		c.signal(syscall.SIGSTOP)
	}
	return all, nil
}

// livePieces adds up the vectors that Credence shows in Redis.
func (l *lab) livePieces(ctx context.Context, k consumers.Kafka) (live int, err error) {
	keys, err := l.redis.Keys(ctx, k.Namespace+":pr*").Result()
	for _, key := range keys {
		for _, vector := range l.redis.HVals(ctx, key).Val() {
			for count := range strings.FieldsSeq(vector) {
				n, _ := strconv.Atoi(count)
				live += n
			}
		}
	}
	return live, err
}

// mustAgree compares every result's scores, to 1e-6, and its verdict.
func (l *lab) mustAgree(ctx context.Context, ours, theirs string) error {
	type outcome struct {
		Score   float64         `json:"score"`
		Verdict schemas.Verdict `json:"verdict"`
		Fields  []struct {
			Fused float64 `json:"fused_score"`
		} `json:"fields"`
	}
	total, want := (l.runs+1)*l.records, map[string]outcome{}
	var problem error
	each := func(topic string, visit func(key string, o outcome)) error {
		left := total
		return l.read(ctx, topic, func(m *kgo.Record) bool {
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

func (l *lab) reportThroughput(ours, floor *contender, streams []*contender) {
	row := func(c *contender, costs []cost, events int) cost {
		m, n := medianCost(costs), float64(events)
		l.report.printf("| %s | %.0f | %.0f | %.2f | %.2f |", c.name, n/m.cpu, n/m.wall, m.cpu/n*1e6, m.broker/n*1e6)
		return m
	}
	// best takes the better of Kafka Streams' two stores, for each figure on its own.
	best := func(a, b cost) cost { return cost{wall: min(a.wall, b.wall), cpu: min(a.cpu, b.cpu)} }
	columns := []string{"", "Per CPU-second", "Per second", "CPU, µs each", "Broker's CPU, µs each"}

	l.report.table(fmt.Sprintf("Evidence, %d a run", l.evidence), columns...)
	us, least := row(ours, ours.ingest, l.evidence), row(floor, floor.ingest, l.evidence)
	them := best(row(streams[0], streams[0].ingest, l.evidence), row(streams[1], streams[1].ingest, l.evidence))
	l.report.ratio("ingest_per_cpu_vs_kafka_streams", them.cpu/us.cpu)
	l.report.ratio("ingest_rate_vs_kafka_streams", them.wall/us.wall)
	l.report.ratio("ingest_per_cpu_vs_decode_only", least.cpu/us.cpu)

	l.report.table(fmt.Sprintf("Records, %d a run", l.records), columns...)
	us = row(ours, ours.assess, l.records)
	them = best(row(streams[0], streams[0].assess, l.records), row(streams[1], streams[1].assess, l.records))
	l.report.ratio("assess_per_cpu_vs_kafka_streams", them.cpu/us.cpu)

	l.report.table("Peak memory after all runs", "", "MiB")
	l.report.printf("| %s | %.0f + %.0f |", ours.name, ours.peakMemory()/mebibyte, l.redisPID.peakMemory()/mebibyte)
	for _, c := range streams {
		l.report.printf("| %s | %.0f |", c.name, c.peakMemory()/mebibyte)
	}
}
