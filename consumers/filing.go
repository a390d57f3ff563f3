package consumers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A filer is the stage that moves the patients' facts from the journal into the
// shards that this process owns. It is safe for concurrent use. A context that ends
// in the middle of a call leaves the replica in doubt, like any other error.
type filer struct {
	replica *replica
	tables  store.Tables
	owned   func() shard.Set
	// acceptLoss is asked what to do about [shard.ErrLost]. If it returns nil, filing goes on.
	acceptLoss func(ctx context.Context, lost error) error
	// superseded is told at once of events that have lost to another version. If it is nil,
	// those of loads are reported in the journal, for the worker that has their sender waiting.
	superseded func(versions.Superseded)

	lock  *semaphore.Weighted
	owner *patients.Owner // nil until needed, and after any error
	batch state.Batch     // reused

	hurried atomic.Bool  // a reader in this process is waiting
	bulkAt  atomic.Int64 // when accesses last came as in a backfill, in Unix milliseconds
	dropped atomic.Bool  // the owner is not to be used again
}

func newFiler(r *replica, tables store.Tables, owned func() shard.Set) *filer {
	return &filer{
		replica: r, tables: r.keepingSnapshots(retryingTables{tables, r.retry}), owned: owned, lock: semaphore.NewWeighted(1),
		acceptLoss: func(_ context.Context, lost error) error { return lost },
	}
}

// with lends out the owner, which has filed all of the backlog.
//
// Around a rebalance two workers can own a shard, and a shard's server can roll
// back. Either shows as a conflict. Then a new owner starts from what the store
// has, and use is called again.
func (f *filer) with(ctx context.Context, use func(*patients.Owner) error) error {
	if err := f.lock.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer f.lock.Release(1)
	for conflicts := 0; ; conflicts++ {
		err := f.file(ctx)
		if err == nil {
			err = use(f.owner)
		}
		if err == nil {
			if f.superseded != nil {
				f.superseded(f.owner.TakeSuperseded())
			}
			return nil
		}
		if f.owner = nil; !errors.Is(err, shard.ErrConflict) {
			return err
		}
		if err := sleep(ctx, backoff(min(conflicts, 4))); err != nil {
			return err
		}
	}
}

// dropOwner has the next call start with a new owner, who has all unfinished tasks queued.
func (f *filer) dropOwner() { f.dropped.Store(true) }

func (f *filer) own(ctx context.Context) error {
	if f.dropped.Swap(false) {
		f.owner = nil
	}
	shards := f.owned()
	if f.owner != nil && f.owner.Shards() == shards {
		return nil
	}
	o, err := patients.Own(ctx, f.tables, shards, f.replica.lend)
	if err != nil {
		return err
	}
	// The heads came first, so the replica now has every entry that they tell of.
	if err := f.replica.catchUp(ctx); err != nil {
		return err
	}
	f.owner = o
	if f.replica.with(func(s *state.State) { err = o.Resume(&s.Backlog, false) }); !errors.Is(err, shard.ErrLost) {
		return err
	}
	// Another owner may have been at work in between, and then the heads are out of date.
	if err := o.Verify(ctx); err != nil {
		return err
	}
	if err := f.acceptLoss(ctx, err); err != nil {
		return err
	}
	f.replica.with(func(s *state.State) { err = o.Resume(&s.Backlog, true) })
	return err
}

func (f *filer) file(ctx context.Context) error {
	if err := f.own(ctx); err != nil {
		return err
	}
	if err := f.declare(ctx); err != nil {
		return err
	}
	var last uint64
	follow := func(s *state.State) {
		f.owner.Follow(patients.Rules{FHIR: s.FHIROptions(), Undone: s.Undone(), Policy: s.Rules().Policy()})
	}
	if err := f.replica.withPolicy(ctx, func(s *state.State) { follow(s); last = s.Backlog.Last() }); err != nil {
		return err
	}
	for f.owner.Filed() < last {
		var batch patients.Batch
		var conflict error
		err := f.replica.withPolicy(ctx, func(s *state.State) { follow(s); batch, conflict = f.owner.Next(&s.Backlog) })
		if err = cmp.Or(err, conflict); err != nil {
			return err
		}
		if err := f.owner.File(ctx, batch); err != nil {
			return err
		}
		if err := f.makeRoom(ctx); err != nil {
			return err
		}
	}
	return nil
}

// declare appends the verdicts that this process has begun to assess records with.
func (f *filer) declare(ctx context.Context) error {
	f.replica.with(func(s *state.State) {
		for _, d := range s.Agents().TakeUndeclared() {
			f.batch.Declare(d)
		}
	})
	if f.batch.Len() == 0 {
		return nil
	}
	// After a failure they stay in the batch, since the agents hand them out only once.
	if err := f.replica.send(ctx, &f.batch); err != nil {
		return err
	}
	f.batch.Reset()
	return nil
}

// makeRoom commits if the owner holds too much, and folds the inboxes that are overfull.
func (f *filer) makeRoom(ctx context.Context) (err error) {
	if !f.owner.Full() {
		return nil
	}
	for _, overfull := f.owner.Unfolded(); ; {
		if overfull, err = f.owner.Fold(ctx, overfull); err != nil {
			return err
		}
		if overfull.Empty() {
			return f.commit(ctx)
		}
		if err := f.commitIfFull(ctx); err != nil {
			return err
		}
	}
}

func (f *filer) commitIfFull(ctx context.Context) error {
	if !f.owner.Full() {
		return nil
	}
	return f.commit(ctx)
}

// commit writes the shards, and then tells the journal how far they are.
func (f *filer) commit(ctx context.Context) error {
	if err := f.declare(ctx); err != nil {
		return err
	}
	if f.owner.Dirty() {
		if err := f.owner.Commit(ctx); err != nil {
			return err
		}
	}
	var report shard.Report
	f.replica.with(func(s *state.State) { report = f.owner.Report(&s.Backlog) })
	if f.superseded == nil {
		f.batch.Superseded(slices.DeleteFunc(f.owner.TakeSuperseded(), func(s schemas.Stamp) bool { return s.Load == 0 }))
	}
	f.batch.Report(report)
	err := f.replica.commit(ctx, &f.batch)
	if err == nil {
		f.replica.with(func(s *state.State) { err = f.owner.Reported(&s.Backlog, report) })
	}
	return err
}

// fold empties all inboxes, or those that are overfull. Others get their turn at the owner in between.
func (f *filer) fold(ctx context.Context, all bool) error {
	var left shard.Set
	err := f.with(ctx, func(o *patients.Owner) error {
		some, overfull := o.Unfolded()
		if left = overfull; all {
			left = some
		}
		return nil
	})
	for err == nil && !left.Empty() {
		err = f.with(ctx, func(o *patients.Owner) (err error) {
			if left, err = o.Fold(ctx, left); err != nil {
				return err
			}
			return f.commitIfFull(ctx)
		})
	}
	return err
}

// flush files, folds as [filer.fold] does, and commits.
func (f *filer) flush(ctx context.Context, foldAll bool) error {
	if err := f.fold(ctx, foldAll); err != nil {
		return err
	}
	return f.with(ctx, func(*patients.Owner) error { return f.commit(ctx) })
}

// hurry has the next flush come at once, and fold everything.
func (f *filer) hurry() {
	f.hurried.Store(true)
	f.replica.wake()
}

// run files entries as they come, until ctx ends.
func (f *filer) run(ctx context.Context) error {
	var pace commitPace
	var hurries uint64
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		seen := hurries
		var crowded bool // intake will soon have to wait
		changed := f.replica.with(func(s *state.State) {
			hurries, crowded = s.Hurries(), s.Backlog.UnfiledBytes() > shard.MaxUnfiledBytes/2
		})
		hurried, now := f.hurried.Swap(false) || hurries != seen, time.Now()
		var early bool
		err := f.with(ctx, func(o *patients.Owner) error {
			early = o.WantsEarlyCommit()
			if crowded = crowded && o.FiledBytes() > 0; o.InBulk() {
				pace.lastBulk = now
				f.bulkAt.Store(now.UnixMilli())
			}
			if !pace.verifyDue(now) {
				return nil
			}
			return o.Verify(ctx)
		})
		if err == nil && (hurried || crowded || early || pace.commitDue(now)) {
			began := time.Now()
			err = f.flush(ctx, hurried || pace.foldDue(now))
			pace.committed(began, time.Now())
		}
		if err != nil {
			return err
		}
		timer.Reset(min(time.Until(pace.commitAt), minCommitPause))
		select {
		case <-changed:
		case <-timer.C:
			pace.commitAt = time.Time{} // it is due, or the input has paused
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
