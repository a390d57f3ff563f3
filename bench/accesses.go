package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// accesses races on a year's log, a part in each run, and then compares audits. Job is the
// baseline's name for that kind of log, and key that of the ratio.
func accesses(f feed, job, key string) func(*environment, context.Context) error {
	return func(env *environment, ctx context.Context) error {
		ours, err := env.startBuild(ctx, env.current(), "audit-results")
		if err != nil {
			return err
		}
		streams, err := env.startStreams(ctx, ours.served.Namespace, job, "memory", "rocksdb")
		if err != nil {
			return err
		}
		all, spent := append([]*contender{ours}, streams...), costs{}
		next := withRepeats(f.open(newInput(env.now, env.patients), (env.runs+1)*env.evidence))
		for run := range env.runs + 1 {
			if err := env.give(ctx, all[:1], slices.Collect(take(env.evidence, next))); err != nil {
				return err
			}
			if err := env.race(ctx, all, hasTaken((run+1)*env.evidence), spent); err != nil {
				return err
			}
		}
		env.report.raceTable("Taking "+f.name, env.evidence, all, spent)
		env.report.ratio(key, spent.best(streams...).cpu/spent.best(ours).cpu)
		env.report.memoryTable(all)
		return env.compareAudits(ctx, all)
	}
}

// withRepeats sends each fiftieth event again, as a producer's retry would.
func withRepeats(next func() schemas.Event) func() schemas.Event {
	var last schemas.Event
	sent := 0
	return func() schemas.Event {
		if sent++; sent%50 != 0 {
			last = next()
		}
		return last
	}
}

// An audit is what the contenders must agree on.
type audit struct {
	Accesses []struct {
		Time   time.Time `json:"time"`
		Doctor string    `json:"doctor"`
	} `json:"accesses"`
}

// compareAudits is not timed, since Credence also judges each read and recommends. It comes first in all.
func (env *environment) compareAudits(ctx context.Context, all []*contender) error {
	var commands []schemas.Event
	for patient := range env.queries {
		commands = append(commands, &schemas.AuditCommand{
			ID: "audit", Time: env.now, Patient: patientID(patient), Indicators: audited(patient),
			From: env.now.AddDate(0, -9, 0), To: env.now.AddDate(0, -1, 0),
		})
	}
	if err := env.give(ctx, all[:1], commands); err != nil {
		return err
	}
	if err := env.race(ctx, all, env.hasSent(ctx, len(commands)), costs{}); err != nil {
		return err
	}
	want, err := newestResults[audit](ctx, env, all[0])
	if err != nil {
		return err
	}
	for _, a := range want {
		if len(a.Accesses) > 0 {
			return mustAgree(ctx, env, want, all[1:], func(a, b audit) bool { return slices.Equal(a.Accesses, b.Accesses) })
		}
	}
	return errors.New("all audits are empty")
}
