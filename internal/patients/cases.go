package patients

import (
	"context"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// This file joins the patients' data to package cases: what an owner tells it, and what it reads.

func (o *Owner) contexts(policy *erasure.Policy) cases.Filer {
	return cases.Filer{
		Tx: o.tx, Undone: o.undone, Policy: policy,
		Loaded:     func(cell store.Cell, load schemas.LoadKey) { o.touchRow(touchedKindOf(cell), cell, load) },
		Superseded: func(s store.Shard, stamp schemas.Stamp) { o.noteSuperseded(s, true, stamp) },
	}
}

func (o *Owner) marker(s store.Shard) cases.Marker { return cases.Marker{Tx: o.tx, Shard: s} }

// markFolded notes the days whose accesses a fold has changed.
func (o *Owner) markFolded(outcome accesslog.Outcome) {
	for at, change := range outcome.Days {
		o.marker(at.Shard).Accesses(at.Day, change.Gained, change.Lost)
	}
	for _, at := range outcome.Stops {
		o.marker(shard.Of(at.Reader)).Stops(at.Reader, at.Day)
	}
}

// markNotes notes that some agents' record with a date has come, or has gone.
func (o *Owner) markNotes(s store.Shard, c Content, agents []schemas.Agent, gone bool) {
	for _, who := range agents {
		if who.Kind == schemas.Practitioner {
			o.marker(s).Note(readrules.Note{Time: c.time(), Author: who.ID}, gone)
		}
	}
}

// markJoined notes, in one of the owner's shards, that the charts of some ids are about to be
// joined or parted, or just have been. That bears on everybody who has opened one of them.
func (o *Owner) markJoined(ctx context.Context, in store.Shard, ids []string) error {
	groups, err := identity.Resolve(ctx, o.tx.Peeking(), o.policy, ids)
	if err != nil {
		return err
	}
	ids = slices.Compact(slices.Sorted(slices.Values(slices.Concat(groups...))))
	return accesslog.Logs(ctx, o.tx.Peeking(), ids, auditrec.Period{Last: auditrec.EndOfTime}, func(_ int, log auditrec.Log) {
		o.marker(in).Readers(log)
	})
}

// WriteCases adds a clerk's step to the next commit. The owner must have [cases.Shard].
func (o *Owner) WriteCases(clerk *cases.Clerk) { clerk.Write(o.tx) }

// Marks returns what the finding of cases has yet to look at.
func (r *Reader) Marks(ctx context.Context) (*cases.Marks, error) {
	return r.shared.Marks.Marks(ctx, r.shards)
}

// Judge returns the reader's judge, which keeps what it has loaded.
func (r *Reader) Judge(ctx context.Context) (*cases.Judge, error) {
	if r.judge == nil {
		marks, err := r.Marks(ctx)
		if err != nil {
			return nil, err
		}
		r.judge = cases.NewJudge(r.Cases(), marks)
	}
	return r.judge, nil
}

// Cases returns the store as package cases reads it.
func (r *Reader) Cases() cases.Source { return caseSource{r.shards, r} }

type caseSource struct {
	shard.Source
	reader *Reader
}

func (s caseSource) Policy() *erasure.Policy { return s.reader.policy }

func (s caseSource) PatientIDs(ctx context.Context, patients []string) ([][]string, error) {
	return s.reader.AllIDs(ctx, patients)
}

func (s caseSource) Logs(ctx context.Context, ids []string, period auditrec.Period, use func(int, auditrec.Log)) error {
	return accesslog.Logs(ctx, s.Source, ids, period, use)
}

func (s caseSource) Timelines(ctx context.Context, readers []string, period auditrec.Period) ([][]auditrec.Stop, error) {
	return accesslog.Timelines(ctx, s.Source, readers, period)
}

func (s caseSource) Notes(ctx context.Context, patients [][]string) (all [][]readrules.Note, err error) {
	var named []schemas.Agent
	for some := range slices.Chunk(patients, chartsAtOnce) {
		if err := s.reader.liveRecords(ctx, some, func(records []*record) {
			var notes []readrules.Note
			for _, r := range records {
				named = r.content().agents(named[:0])
				for _, who := range distinct(named) {
					if who.Kind == schemas.Practitioner {
						notes = append(notes, readrules.Note{Time: r.content().time(), Author: who.ID})
					}
				}
			}
			all = append(all, notes)
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s caseSource) ReaderIDs(reader string) (ids []string) {
	s.reader.lend(func(a *Assessor) { ids = a.Agents.AllIDs(schemas.Agent{Kind: schemas.Practitioner, ID: reader}) })
	if !slices.Contains(ids, reader) {
		return append(slices.Clip(ids), reader)
	}
	return ids
}
