package consumers

import (
	"context"
	"sync"
	"time"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
)

// A driver is what the answering stage needs of Kafka, or of the program that embeds it.
type driver interface {
	// barrier returns once the replica holds all input that was acknowledged before
	// the call. With results, it also holds the receipt of every result that was.
	barrier(ctx context.Context, results bool) error
	// awaitShards is a [shardBarrier].
	awaitShards(ctx context.Context, goal *shard.Goal, shards shard.Set, folded bool) error
	// deliver returns once the answers are out and the journal has their receipts,
	// but for those that it reports as withheld.
	deliver(ctx context.Context, answers []publication.Answer) (withheld func(answer int) bool, err error)
}

// An answerer is the answering stage.
type answerer struct {
	replica *replica
	filer   *filer
	reads   *readSide
	driver  driver
	metrics *metrics

	// informed is the last owner that had every receipt. A new one may not: other
	// workers have been answering for its shards.
	informed  *patients.Owner
	nextSweep time.Time // see run

	replying *replyJob // nil unless questions are being answered
	// patience is how long a round waits for that before it goes on with records. Zero is for ever.
	patience time.Duration

	mu      sync.Mutex
	settled settlement
}

// run answers whatever comes to need a result, until ctx ends.
//
// A question starts a round at once. Sweeps are paced to a tenth of the time,
// which also coalesces the reputation results of an agent in the news.
func (a *answerer) run(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	ctx, stop := context.WithCancel(ctx)
	a.patience = replyPatience
	defer func() {
		stop()
		a.dropReplies()
	}()
	var pending *pendingSettlement
	for ctx.Err() == nil {
		changed := a.replica.with(func(*state.State) {})
		pending = a.settle(pending)
		folded := pending.reached(a.replica, true)

		var asked, unswept bool
		err := a.filer.with(ctx, func(o *patients.Owner) error {
			folded = folded && o.Shards() == pending.shards
			a.replica.lend(func(side *patients.Assessor) {
				asked, unswept = o != a.informed || side.Agents.NeedResults(), side.Agents.Unswept()
			})
			asked = asked || o.HasRecordTasks() || a.replying == nil && o.HasTasks() || a.replying.ready()
			return nil
		})
		whole, sweep := a.replying == nil, unswept && !time.Now().Before(a.nextSweep)
		if err == nil && (asked || sweep) {
			whole, err = a.round(ctx, sweep, false)
		}
		if err != nil {
			return err
		}
		if folded && whole && sweep == unswept && !pending.answered {
			pending.goal, pending.answered = a.replica.goal(), true
			if pending.reached(a.replica, false) {
				a.settle(pending)
				pending = nil
			}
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
		case <-a.replying.ended():
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// A round gives the results that were needed when it began, after one barrier.
type round struct {
	*answerer
	owner  *patients.Owner
	tasks  *patients.Round
	named  bool        // see [agents.Policy]
	goal   *shard.Goal // all input from before the barrier
	reader *patients.Reader
}

// round reports whether it has left nothing that was needed when it began. With
// sweep it also looks for agents whose standing has changed, at a cost that grows
// with their number. Otherwise a change shows only in agents that it assesses anyway.
func (a *answerer) round(ctx context.Context, sweep, named bool) (whole bool, err error) {
	r := round{answerer: a, named: named}
	err = a.filer.with(ctx, func(o *patients.Owner) (err error) {
		if r.owner = o; o.NeedsCommit() {
			if err := a.filer.commit(ctx); err != nil {
				return err
			}
		}
		r.tasks, err = o.Begin(ctx)
		return err
	})
	if err != nil {
		return false, err
	}

	began, newOwner := time.Now(), r.owner != a.informed
	if err := a.driver.barrier(ctx, newOwner); err != nil {
		return false, err
	}
	if err := a.replica.awaitLinks(ctx, a.driver.awaitShards); err != nil {
		return false, err
	}
	passed := time.Now()
	a.metrics.barrierWait.Observe(passed.Sub(began).Seconds())
	a.informed, r.goal = r.owner, a.replica.goal()

	if sweep || newOwner {
		a.replica.lend(func(side *patients.Assessor) { side.Agents.Sweep(r.policy(side), r.owner.Shards().HasAgents()) })
		a.nextSweep = time.Now().Add(min(max(10*time.Since(passed), 200*time.Millisecond), 5*time.Second))
	}
	for more := true; more && err == nil; {
		whole, more, err = r.step(ctx)
	}
	if err != nil {
		a.filer.dropOwner() // the last step's tasks have left its queues
	}
	return whole, err
}

func (r *round) policy(side *patients.Assessor) agents.Policy {
	return agents.Policy{Named: r.named, Withheld: side.Withheld}
}

// withOwner calls use unless the round's owner has been replaced, which ends the round.
func (r *round) withOwner(ctx context.Context, use func(*patients.Owner) error) (ended bool, err error) {
	err = r.filer.with(ctx, func(o *patients.Owner) error {
		if ended = o != r.owner; ended {
			return nil
		}
		if err := use(o); err != nil {
			return err
		}
		return r.filer.makeRoom(ctx)
	})
	return ended || err != nil, err
}

// step gives some results: of records, then of questions, and last of agents.
func (r *round) step(ctx context.Context) (whole, more bool, err error) {
	var records, replies *patients.Step
	var questions *patients.Questions
	ended, err := r.withOwner(ctx, func(o *patients.Owner) (err error) {
		clock := time.Now()
		if records, err = o.AnswerRecords(ctx, r.tasks, clock); err == nil && r.replying == nil && r.tasks.HasQuestions() {
			questions, err = o.TakeQuestions(ctx, r.tasks)
		}
		r.metrics.assessment.Observe(time.Since(clock).Seconds())
		return err
	})
	if ended {
		return false, false, err
	}
	recordsWithheld, err := r.deliver(ctx, records.Answers)
	var repliesWithheld func(int) bool
	if err == nil {
		replies, err = r.replies(ctx, questions)
	}
	if err == nil && replies != nil {
		repliesWithheld, err = r.deliver(ctx, replies.Answers)
	}
	if err != nil {
		return false, false, err
	}

	var rechecks, stored, newAsks bool
	ended, err = r.withOwner(ctx, func(o *patients.Owner) error {
		if o.Finish(records, recordsWithheld); replies != nil {
			o.Finish(replies, repliesWithheld)
		}
		rechecks, stored, newAsks = o.HasRechecks(), o.HasStoredTasks(), o.HasAsks()
		return nil
	})
	if ended || r.tasks.HasRecords() || r.replying == nil && r.tasks.HasQuestions() {
		return false, !ended, err
	}
	var reputationsLeft bool
	if !r.named || !rechecks && !stored {
		reputationsLeft, err = r.answerAgents(ctx)
	}
	// What is left can wait for the next round if new questions are waiting too.
	left := rechecks || reputationsLeft
	return !left && !stored && !r.tasks.PutOff && r.replying == nil, left && !newAsks, err
}

// stepAgents is how many reputations a step gives.
const stepAgents = 1024

func (r *round) answerAgents(ctx context.Context) (left bool, err error) {
	var answers []publication.Answer
	r.replica.lend(func(side *patients.Assessor) {
		answers = side.Agents.Answer(nil, stepAgents, r.policy(side), &side.Revisions, time.Now())
		left = side.Agents.NeedResults()
	})
	_, err = r.deliver(ctx, answers)
	return left, err
}

func (r *round) deliver(ctx context.Context, answers []publication.Answer) (withheld func(int) bool, err error) {
	if len(answers) == 0 {
		return nil, nil
	}
	if withheld, err = r.driver.deliver(ctx, answers); err == nil {
		r.metrics.delivered(answers)
	}
	return withheld, err
}
