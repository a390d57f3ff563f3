package consumers

import (
	"context"
	"time"
)

// every calls do at once, and then with a pause of period, until it fails or ctx ends.
func every(ctx context.Context, period time.Duration, do func(context.Context) error) error {
	for {
		if err := do(ctx); err != nil {
			return err
		}
		if err := sleep(ctx, period); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

const (
	// Filed facts wait for a commit between these two, unless a reader is waiting. Each
	// commit costs something for every shard that it touches, so a busy owner spaces
	// them out. Most records have their result by then, and so are written once.
	minCommitPause, maxCommitPause = 100 * time.Millisecond, 2 * time.Second
	pausePerCommitTime             = 30
	// bulkPause is how long a backfill must pause for its accesses to be folded.
	bulkPause = time.Second
	// verifyPeriod is how long an idle shard's rollback can go unnoticed.
	verifyPeriod = time.Second
)

// A commitPace says when an owner does the work that nobody is waiting for.
type commitPace struct{ commitAt, verifyAt, lastBulk time.Time }

func (p *commitPace) commitDue(now time.Time) bool { return !now.Before(p.commitAt) }

func (p *commitPace) foldDue(now time.Time) bool { return now.Sub(p.lastBulk) > bulkPause }

// verifyDue is true once in each period.
func (p *commitPace) verifyDue(now time.Time) bool {
	if now.Before(p.verifyAt) {
		return false
	}
	p.verifyAt = now.Add(verifyPeriod)
	return true
}

func (p *commitPace) committed(began, ended time.Time) {
	p.commitAt = ended.Add(min(max(pausePerCommitTime*ended.Sub(began), minCommitPause), maxCommitPause))
}
