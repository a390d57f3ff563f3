package consumers

import (
	"context"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A sweeper has this process's shards forget what was erased or has expired: see [patients.Pass].
type sweeper struct {
	replica *replica
	filer   *filer
	reads   *readSide
	cases   *casework
	await   shardBarrier
}

// sweepPeriod is how often a running pipeline looks whether a sweep is due.
const sweepPeriod = notePeriod

// sweep returns once the shards that it owns are swept by the present rules. If all others
// are too, it tells the journal. A sweep that is cut short starts over.
func (sw sweeper) sweep(ctx context.Context) error {
	var edition erasure.Edition
	var unswept bool
	var holds []erasure.Hold
	sw.replica.with(func(s *state.State) {
		if edition, unswept = s.Rules().Edition(), s.Unswept(); edition != 0 {
			holds = s.Rules().Holds()
		}
	})
	if edition == 0 && !unswept {
		return nil
	}
	var due shard.Set
	if err := sw.filer.with(ctx, func(o *patients.Owner) error { due = o.Unswept(edition); return nil }); err != nil {
		return err
	}
	if !due.Empty() {
		if err := sw.sweepShards(ctx, due, edition, holds); err != nil {
			return err
		}
	}
	if !unswept || !sw.filer.owned().HasAgents() {
		return nil
	}
	return sw.declare(ctx, edition)
}

func (sw sweeper) sweepShards(ctx context.Context, due shard.Set, edition erasure.Edition, holds []erasure.Hold) error {
	if err := sw.replica.awaitAll(ctx, sw.await, shard.All, false); err != nil {
		return err
	}
	groups, err := sw.reads.idsUnder(ctx, holds) // their own holds may be on their way
	if err != nil {
		return err
	}
	held := slices.Concat(groups...)
	for pass := range patients.Passes {
		if err := sw.filer.flush(ctx, true); err != nil {
			return err
		}
		if err := sw.replica.retry(ctx, "sweep", func() error {
			return sw.filer.tables.Keys(ctx, "", func(keys []store.Scan) error { return sw.visit(ctx, pass, keys, &due, held) })
		}); err != nil {
			return err
		}
	}
	if err := sw.filer.flush(ctx, true); err != nil {
		return err
	}
	if due.Has(cases.Shard) {
		if err := sw.cases.forget(ctx, held); err != nil {
			return err
		}
	}
	for s := range due.Each() {
		if err := sw.filer.with(ctx, func(o *patients.Owner) error {
			if !o.Shards().Has(s) {
				return nil
			}
			if err := o.EndSweep(ctx, s, edition); err != nil {
				return err
			}
			return sw.filer.commitIfFull(ctx)
		}); err != nil {
			return err
		}
	}
	return sw.filer.flush(ctx, false)
}

// visit gives the owner back after each step, so that answers go on beside a sweep. It commits
// a step's changes within the step, since a new owner would not make them again.
func (sw sweeper) visit(ctx context.Context, pass patients.Pass, keys []store.Scan, due *shard.Set, held []string) (err error) {
	for keys = slices.Clone(keys); len(keys) > 0 && err == nil; {
		err = sw.filer.with(ctx, func(o *patients.Owner) error {
			*due = due.Intersect(o.Shards())
			rest, changed := slices.DeleteFunc(slices.Clone(keys), func(k store.Scan) bool { return !due.Has(k.Shard) }), false
			for began := time.Now(); len(rest) > 0 && !o.Full() && (time.Since(began) < sweepStep); {
				var wrote bool
				if rest, wrote, err = o.Sweep(ctx, pass, rest, held); err != nil {
					return err
				}
				changed = changed || wrote
			}
			if changed || o.Full() {
				if err := sw.filer.commit(ctx); err != nil {
					return err
				}
			}
			keys = rest
			return nil
		})
	}
	return err
}

// sweepStep is about how long a sweep holds the owner at a time.
const sweepStep = 20 * time.Millisecond

// declare tells the journal if all shards are swept. That drops what the backlog has kept, and makes a checkpoint due.
func (sw sweeper) declare(ctx context.Context, edition erasure.Edition) error {
	heads, err := retried(ctx, sw.replica.retry, "get", func() (*[store.Shards]shard.Head, error) { return sw.reads.shards().Heads(ctx) })
	if err != nil || slices.ContainsFunc(heads[:], func(h shard.Head) bool { return erasure.Edition(h.Swept) != edition }) {
		return err
	}
	if err := sw.replica.awaitAll(ctx, sw.await, shard.All, true); err != nil {
		return err
	}
	var batch state.Batch
	batch.Swept(edition)
	return sw.replica.commit(ctx, &batch)
}

// retain moves the cut-offs of retention up to the present. It first waits for the orders that the
// journal lacks, since one of them may be a hold. A clock that is fixed in the future expires nothing early.
func (r *replica) retain(ctx context.Context, settings Settings, awaitOrders func(context.Context) error) (err error) {
	now := settings.now()
	if now.After(time.Now()) {
		now = time.Now()
	}
	var batch state.Batch
	if r.with(func(s *state.State) { err = s.Retain(&batch, settings.Retain, now) }); err != nil || batch.Len() == 0 {
		return err
	}
	if err := awaitOrders(ctx); err != nil {
		return err
	}
	return r.commit(ctx, &batch)
}

// AwaitSwept returns once what was erased or has expired has left
// the shards, the backlog and the journal. That costs a pass over the store, which a running
// pipeline makes by itself. A view from [Inspect] cannot wait, and fails with [ErrUnswept].
func (v *View) AwaitSwept(ctx context.Context) error {
	ctx, cancel := until(ctx, v.lifetime)
	defer cancel()
	if v.sweep != nil {
		return v.sweep(ctx)
	}
	var unswept bool
	if v.reads.replica.with(func(s *state.State) { unswept = s.Unswept() }); unswept {
		return ErrUnswept
	}
	return nil
}

func (e *Embedded) sweeper() sweeper {
	return sweeper{e.replica, e.filer, e.reads, e.casework, e.awaitShards}
}

// sweep is [sweeper.sweep], one call at a time, with the checkpoint that ends it.
func (e *Embedded) sweep(ctx context.Context) error {
	e.sweeping.Lock()
	defer e.sweeping.Unlock()
	for unswept := true; unswept; {
		if err := e.sweeper().sweep(ctx); err != nil {
			return err
		}
		var unsaved bool
		if e.replica.with(func(s *state.State) { unswept, unsaved = s.Unswept(), s.NeedsCheckpoint() }); unsaved {
			if err := e.compact(ctx, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitSwept leaves the work to the owners.
func (s *session) awaitSwept(ctx context.Context) error {
	return s.replica.await(ctx, func(st *state.State) bool { return !st.Unswept() })
}

// retain is the job of any worker, since all have the same setting.
func (s *session) retain(ctx context.Context) error {
	return s.replica.retain(ctx, s.settings, s.awaitOrders)
}

// extendHolds is the job of the worker that answers for the agents.
func (s *session) extendHolds(ctx context.Context) error {
	if !s.broker.Shards().HasAgents() {
		return nil
	}
	return extendHolds(ctx, func(ctx context.Context, order schemas.Order) error {
		return s.outages.retry(ctx, "order", func() error { return s.sendOrder(ctx, order) })
	}, s.reads)
}

func (e *Embedded) extendHolds(ctx context.Context) error { return extendHolds(ctx, e.order, e.reads) }
