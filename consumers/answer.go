package consumers

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/credence-health/credence/internal/state"
)

// An outlet is what a driver lends the answering stage.
type outlet interface {
	// barrier returns once the replica holds all input that was acknowledged
	// before the call. With results, it has also heard every result that was.
	barrier(ctx context.Context, results bool) error
	// deliver returns once the answers are out and the state has their receipts.
	deliver(ctx context.Context, answers []state.Answer) error
	// share returns the results that this process answers for.
	share() state.Share
}

// An answerer is the answering stage.
type answerer struct {
	replica *replica
	outlet  outlet
	now     func() time.Time
	metrics *metrics

	unheard   bool      // the share has grown, and others may have spoken for it
	nextSweep time.Time // see run

	mu      sync.Mutex
	settled settlement
}

// A settlement says that a share's results are out for all input below some offsets.
type settlement struct {
	share   state.Share
	offsets state.Offsets
	since   time.Time // when the state had all that input
}

// run answers whatever becomes owed, until ctx ends.
//
// A question starts a round at once. Sweeps are paced to a tenth of the time,
// which also coalesces the reputation results of an agent in the news.
func (a *answerer) run(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		var asked, unswept bool
		next := settlement{share: a.outlet.share(), since: time.Now()}
		changed := a.replica.with(func(s *state.State) {
			a.unheard = s.SetShare(next.share) || a.unheard
			asked, unswept, next.offsets = s.Asked(), s.Unswept(a.now()), maps.Clone(s.Offsets())
		})
		sweep := unswept && !next.since.Before(a.nextSweep)
		whole := true
		if asked || sweep {
			var err error
			if whole, err = a.round(ctx, sweep, false); err != nil {
				return err
			}
		}
		if whole && sweep == unswept {
			a.settle(next)
		}
		if asked || sweep {
			continue
		}
		wait := time.Second // for the month to turn
		if unswept {
			wait = time.Until(a.nextSweep)
		}
		timer.Reset(wait)
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// round gives what is owed, and reports whether that was all.
func (a *answerer) round(ctx context.Context, sweep, named bool) (whole bool, err error) {
	var round *state.Round
	a.replica.with(func(s *state.State) { round = s.Begin() })
	round.Sweep, round.Named = sweep, named

	began := time.Now()
	if err := a.outlet.barrier(ctx, a.unheard); err != nil {
		return false, err
	}
	a.unheard = false
	passed := time.Now()
	a.metrics.barrierWait.Observe(passed.Sub(began).Seconds())

	for more := true; more; {
		var answers []state.Answer
		a.replica.with(func(s *state.State) {
			clock := time.Now()
			answers, more = s.Answer(round, a.now(), clock)
			a.metrics.assessment.Observe(time.Since(clock).Seconds())
		})
		if len(answers) == 0 {
			continue
		}
		if err := a.outlet.deliver(ctx, answers); err != nil {
			return false, err
		}
		a.metrics.delivered(answers)
	}
	if sweep {
		a.nextSweep = time.Now().Add(min(max(10*time.Since(passed), 200*time.Millisecond), 5*time.Second))
	}
	return round.Whole, nil
}

func (a *answerer) settle(s settlement) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settled = s
}

func (a *answerer) settlement() settlement {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settled
}
