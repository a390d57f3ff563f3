package consumers

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
)

// Casework keeps the cases current, in the process that owns their shard. It works beside
// the rounds and holds the owner only to commit, so no answer waits for it.
type casework struct {
	filer  *filer
	reads  *readSide
	driver driver
	outlet caseOutlet

	stepping *semaphore.Weighted            // held from a step's first read to its commit
	sentBy   atomic.Pointer[patients.Owner] // who has sent all revisions, or nil
}

func newCasework(f *filer, reads *readSide, d driver, outlet caseOutlet) *casework {
	return &casework{filer: f, reads: reads, driver: d, outlet: outlet, stepping: semaphore.NewWeighted(1)}
}

const (
	// casePause is how often an idle pipeline looks for work.
	casePause = 100 * time.Millisecond
	// caseRest is how many times as long as a look at new facts takes the next one waits. Each look
	// judges the last days again, so a steady stream of accesses would else take a whole core.
	// The quicker of the last two looks counts, so that one behind a backlog or an outage delays no other.
	caseRest                 = 10
	minCaseRest, maxCaseRest = 500 * time.Millisecond, 10 * time.Minute
)

// run works until ctx ends.
func (w *casework) run(ctx context.Context) error {
	var nextLook time.Time
	var lastTook time.Duration
	var readBack readBack
	lastLook := time.Now()
	for {
		owner, err := w.owner(ctx)
		began := time.Now()
		looks := owner != nil && (began.After(nextLook) || owner != readBack.by) && !w.yieldsToBackfill(began, lastLook)
		if owner != nil {
			err = w.work(ctx, looks)
		}
		if err == nil && looks {
			err = w.checkSent(ctx, &readBack)
		}
		if err != nil {
			return err
		}
		if looks {
			took := time.Since(began)
			rest := min(max(caseRest*min(took, lastTook), minCaseRest), maxCaseRest)
			lastLook, lastTook, nextLook = began.Add(took), took, began.Add(took+rest)
		}
		if err := sleep(ctx, casePause); err != nil {
			return err
		}
	}
}

// yieldsToBackfill reports whether a look should wait for a backfill to end. A look makes every
// owner fold its inbox, which costs less when it is done once.
func (w *casework) yieldsToBackfill(now, lastLook time.Time) bool {
	return now.Sub(time.UnixMilli(w.filer.bulkAt.Load())) < time.Second && now.Sub(lastLook) < maxCaseRest
}

// work deals with all that is due. Only if it looks does that include the new facts.
func (w *casework) work(ctx context.Context, looks bool) error {
	lookedAt := time.Now()
	for {
		owner, err := w.owner(ctx)
		if owner == nil {
			return err
		}
		marks, err := w.reads.caseMarks(ctx)
		if err != nil {
			return err
		}
		// A long history is judged from its end, and must not keep today's reads waiting.
		looks = looks || time.Since(lookedAt) > maxCaseRest
		switch {
		case owner != w.sentBy.Load():
			err = w.send(ctx, owner)
		case marks.HasReviews():
			_, err = w.step(ctx, owner, func(c *cases.Clerk) error { return c.Regroup(ctx, time.Now()) })
		case looks && (marks.HasNews() || marks.HasRenamed(w.reads.readerGroups(marks))):
			err, looks, lookedAt = w.spread(ctx, owner), false, time.Now()
		case marks.HasDays():
			_, err = w.step(ctx, owner, func(c *cases.Clerk) error { return c.JudgeNext(ctx, time.Now()) })
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// A readBack says who last read the outlet back, and when.
type readBack struct {
	by *patients.Owner
	at time.Time
}

// readBackPeriod is how often an owner looks for revisions that a paused one has sent late.
const readBackPeriod = 5 * time.Second

// checkSent has the cases outbid any revision that is out, and that the store has lost.
func (w *casework) checkSent(ctx context.Context, last *readBack) error {
	owner, err := w.owner(ctx)
	if owner == nil || owner == last.by && time.Since(last.at) < readBackPeriod {
		return err
	}
	var since *time.Time
	if owner != last.by {
		checked, err := retried(ctx, w.reads.replica.retry, "get", func() (time.Time, error) { return cases.CheckedUntil(ctx, w.reads.shards()) })
		if since = &checked; err != nil {
			return err
		}
	}
	*last = readBack{owner, time.Now()}
	sent, err := w.outlet.readBack(ctx, since)
	if err != nil || len(sent) == 0 {
		return err
	}
	// In a rebuild, a case that has yet to be found again must not be withdrawn.
	if err := w.awaitInput(ctx); err != nil {
		return err
	}
	if err := w.work(ctx, true); err != nil {
		return err
	}
	_, err = w.step(ctx, owner, func(c *cases.Clerk) error { return c.Outbid(ctx, sent, last.at, time.Now()) })
	return err
}

// owner returns nil unless this process owns the cases.
func (w *casework) owner(ctx context.Context) (owner *patients.Owner, err error) {
	if !w.filer.owned().Has(cases.Shard) {
		return nil, nil
	}
	if err := w.filer.with(ctx, func(o *patients.Owner) error { owner = o; return nil }); err != nil || !owner.Shards().Has(cases.Shard) {
		return nil, err
	}
	return owner, nil
}

// awaitInput returns once the shards have all that was acknowledged before the call.
func (w *casework) awaitInput(ctx context.Context) error {
	if err := w.driver.barrier(ctx, false); err != nil {
		return err
	}
	return w.reads.replica.awaitAll(ctx, w.driver.awaitShards, shard.All, true)
}

// spread waits first. A read whose note or encounter is still on its way would else make a case.
func (w *casework) spread(ctx context.Context, owner *patients.Owner) error {
	if err := w.awaitInput(ctx); err != nil {
		return err
	}
	_, err := w.step(ctx, owner, func(c *cases.Clerk) error { return c.Spread(ctx, w.reads.readerGroups(c.Marks())) })
	return err
}

// forget is a sweep's part in the cases. Held are the ids that are joined to one under a legal hold.
func (w *casework) forget(ctx context.Context, held []string) error {
	for {
		owner, err := w.owner(ctx)
		if owner == nil {
			return err
		}
		if idle, err := w.step(ctx, owner, func(c *cases.Clerk) error { return c.Forget(ctx, held, time.Now()) }); idle || err != nil {
			return err
		}
	}
}

// send gives out the revisions that are committed. One that a paused owner sends late is below its successor's.
func (w *casework) send(ctx context.Context, owner *patients.Owner) error {
	_, err := w.step(ctx, owner, func(c *cases.Clerk) error {
		unsent, err := c.TakeUnsent(ctx)
		if err == nil && len(unsent) == 0 {
			w.sentBy.Store(owner)
		}
		if err != nil || len(unsent) == 0 {
			return err
		}
		return w.outlet.send(ctx, unsent)
	})
	return err
}

// step commits what a clerk has worked out, unless the owner has been replaced meanwhile.
// The work is then still due. Idle says that there was none.
func (w *casework) step(ctx context.Context, owner *patients.Owner, work func(*cases.Clerk) error) (idle bool, err error) {
	if err := w.stepping.Acquire(ctx, 1); err != nil {
		return false, context.Cause(ctx)
	}
	defer w.stepping.Release(1)
	var clerk *cases.Clerk
	err = w.reads.read(ctx, func(r *patients.Reader) error {
		marks, err := r.Marks(ctx)
		if err != nil {
			return err
		}
		clerk = cases.NewClerk(r.Cases(), marks)
		return work(clerk)
	})
	if errors.Is(err, shard.ErrBehind) { // a log changed faster than it could be read
		return false, sleep(ctx, casePause)
	}
	if err != nil || clerk.Idle() {
		return err == nil, err
	}
	w.sentBy.Store(nil)
	return false, w.filer.with(ctx, func(o *patients.Owner) error {
		if o != owner {
			return nil
		}
		o.WriteCases(clerk)
		return w.filer.commit(ctx)
	})
}

func (rs *readSide) caseMarks(ctx context.Context) (*cases.Marks, error) {
	return retried(ctx, rs.replica.retry, "get", func() (*cases.Marks, error) { return rs.shared.Marks.Marks(ctx, rs.shards()) })
}

// readerGroups returns a digest of the ids of each practitioner who has several. They matter only once there is a log.
func (rs *readSide) readerGroups(marks *cases.Marks) (groups map[string]int64) {
	if marks.HasLog() {
		rs.replica.lend(func(side *patients.Assessor) { groups = side.Agents.PractitionerGroups() })
	}
	return groups
}

// FindCases returns once the cases are those of all that has been ingested.
// [Embedded.Run] does the same by itself, at a pace that leaves room for other work.
func (e *Embedded) FindCases(ctx context.Context) error {
	if err := e.replica.awaitAll(ctx, e.awaitShards, shard.All, true); err != nil {
		return err
	}
	return e.casework.work(ctx, true)
}

func (e *Embedded) findCasesUnlessRunning(ctx context.Context) error {
	if e.running.Load() {
		return nil
	}
	return e.FindCases(ctx)
}
