package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A scoringRace has the contenders that take evidence and answer records.
type scoringRace struct {
	*environment
	in        *input
	builds    []*contender
	streams   []*contender // which do the same job
	stateless *contender   // which keeps no record
	floor     *contender   // which only decodes evidence
}

// throughput times evidence, then records, and then their revisions, on prefilled topics.
func (env *environment) throughput(ctx context.Context) error {
	r := &scoringRace{environment: env, in: newInput(env.now, env.patients)}
	for _, stage := range []func(context.Context) error{r.lineUp, r.takeEvidence, r.answerRecords, r.revise} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	env.report.memoryTable(r.scorers())
	return nil
}

func (r *scoringRace) scorers() []*contender {
	return slices.Concat(r.builds, r.streams, []*contender{r.stateless})
}

// lineUp starts all contenders.
func (r *scoringRace) lineUp(ctx context.Context) (err error) {
	for _, b := range r.environment.builds {
		c, err := r.startBuild(ctx, b, "reliability")
		if err != nil {
			return err
		}
		r.builds = append(r.builds, c)
	}
	input := r.builds[0].served.Namespace
	if r.streams, err = r.startStreams(ctx, input, "records", "memory", "rocksdb"); err != nil {
		return err
	}
	stateless, err := r.startStreams(ctx, input, "stateless", "memory")
	if err != nil {
		return err
	}
	r.stateless, r.floor = stateless[0], &contender{name: "Consume and decode only"}
	r.stateless.name += ", keeping no record"
	if r.floor.process, err = r.startFloor("decode", input); err != nil {
		return err
	}
	return r.floor.suspendOnceReady(ctx)
}

func (r *scoringRace) takeEvidence(ctx context.Context) error {
	all, spent := append(r.scorers(), r.floor), costs{}
	for run := range r.runs + 1 {
		if err := r.give(ctx, r.builds, slices.Collect(take(r.evidence, r.in.evidence))); err != nil {
			return err
		}
		if err := r.race(ctx, all, hasTaken((run+1)*r.evidence), spent); err != nil {
			return err
		}
	}
	r.report.raceTable("Evidence", r.evidence, all, spent)
	// On evidence, the job that keeps no record does the same as the others.
	us, them := spent.best(r.builds[0]), spent.best(r.scorers()[len(r.builds):]...)
	r.report.ratio("ingest_per_cpu_vs_kafka_streams", them.cpu/us.cpu)
	r.report.ratio("ingest_rate_vs_kafka_streams", them.wall/us.wall)
	r.report.ratio("ingest_per_cpu_vs_decode_only", spent.best(r.floor).cpu/us.cpu)
	for _, c := range r.builds[1:] {
		r.report.ratio("ingest_per_cpu_vs_earlier_build", spent.best(c).cpu/us.cpu)
	}

	// Kafka Streams has no barrier, so its scorer is given time to hear of all evidence.
	live, err := r.livePieces(ctx, *r.builds[0].served)
	if err != nil {
		return err
	}
	return r.race(ctx, r.scorers()[len(r.builds):], func(c *contender) func() (bool, error) { return c.reached(1, live) }, costs{})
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

// A scored record is what the contenders must agree on.
type scored struct {
	Score    float64         `json:"score"`
	Verdict  schemas.Verdict `json:"verdict"`
	Previous schemas.Verdict `json:"previous_verdict"`
	Fields   []struct {
		Fused float64 `json:"fused_score"`
	} `json:"fields"`
}

func sameVerdict(a, b scored) bool { return a.Verdict == b.Verdict && len(a.Fields) == len(b.Fields) }

func sameScores(a, b scored) bool {
	return sameVerdict(a, b) && math.Abs(a.Score-b.Score) <= 1e-6 && math.Abs(a.Fields[0].Fused-b.Fields[0].Fused) <= 1e-6
}

// answerRecords holds only the baselines to Credence's answers, since an earlier build may have another model.
func (r *scoringRace) answerRecords(ctx context.Context) error {
	spent := costs{}
	for run := range r.runs + 1 {
		if err := r.give(ctx, r.builds, slices.Collect(take(r.records, r.in.record))); err != nil {
			return err
		}
		if err := r.race(ctx, r.scorers(), r.hasSent(ctx, (run+1)*r.records), spent); err != nil {
			return err
		}
	}
	r.report.raceTable("Records", r.records, r.scorers(), spent)
	r.report.ratio("assess_per_cpu_vs_kafka_streams", spent.best(r.streams...).cpu/spent.best(r.builds[0]).cpu)
	want, err := newestResults[scored](ctx, r.environment, r.builds[0])
	if err != nil {
		return err
	}
	return mustAgree(ctx, r.environment, want, r.scorers()[len(r.builds):], sameScores)
}

// revise gives each tenth practitioner a run of bad experiences. It compares only verdicts,
// since a revision's scores depend on how much of that evidence had come.
func (r *scoringRace) revise(ctx context.Context) error {
	var runs []schemas.Event
	for doctor := 0; doctor < practitioners; doctor += 10 {
		for n := range 5 {
			about := schemas.Evidence{ID: fmt.Sprint("run-", n), Time: r.now, Practitioner: practitionerID(doctor)}
			runs = append(runs, &schemas.Experience{Evidence: about, Outcome: schemas.Bad})
		}
	}
	ours, spent := r.builds[:1], costs{}
	if err := r.give(ctx, ours, runs); err != nil {
		return err
	}
	if err := r.race(ctx, ours, nil, spent); err != nil {
		return err
	}
	want, err := newestResults[scored](ctx, r.environment, ours[0])
	if err != nil {
		return err
	}
	revised := 0
	for _, result := range want {
		if result.Previous != "" {
			revised++
		}
	}
	if err := r.race(ctx, r.streams, r.hasSent(ctx, len(want)+revised), spent); err != nil {
		return err
	}
	r.report.table(fmt.Sprintf("%d revisions (one run)", revised), "", "CPU, µs each")
	for _, c := range slices.Concat(ours, r.streams) {
		r.report.printf("| %s | %.2f |", c.name, spent[c][0].cpu/float64(revised)*1e6)
	}
	return mustAgree(ctx, r.environment, want, r.streams, sameVerdict)
}
