package consumers

import (
	"context"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
)

// replyPatience is how long questions may hold up the records behind them.
const replyPatience = 20 * time.Millisecond

// A replyJob answers some questions beside the rounds, since a long log or a backfill
// can make that slow. There is one at a time, so a question's answers stay in order.
type replyJob struct {
	owner *patients.Owner // whose questions they are
	rules erasure.Edition // when it began
	done  chan struct{}

	step *patients.Step
	err  error
}

// ended returns a channel that is closed when the job is. That of no job never is.
func (j *replyJob) ended() <-chan struct{} {
	if j == nil {
		return nil
	}
	return j.done
}

func (j *replyJob) ready() bool {
	select {
	case <-j.ended():
		return true
	default:
		return false
	}
}

// replies starts on some questions, if there are any. It returns the answers to those
// or to earlier ones, if they are ready.
func (r *round) replies(ctx context.Context, questions *patients.Questions) (*patients.Step, error) {
	if questions != nil {
		job := &replyJob{owner: r.owner, rules: r.replica.edition(), done: make(chan struct{})}
		r.replying = job
		go func() {
			defer close(job.done)
			job.step, job.err = r.reply(ctx, questions)
		}()
		var patience <-chan time.Time
		if r.patience > 0 {
			patience = time.After(r.patience)
		}
		select {
		case <-job.done:
		case <-patience:
		}
	}
	job := r.replying
	if !job.ready() {
		return nil, nil
	}
	if r.replying = nil; job.owner != r.owner { // the new owner has those questions again
		return nil, job.err
	}
	if job.rules != r.replica.edition() { // its answers may show a patient who has been erased since
		r.filer.dropOwner()
		return nil, job.err
	}
	return job.step, job.err
}

// dropReplies waits for a job whose context has ended, and leaves its questions to the next owner.
func (a *answerer) dropReplies() {
	if a.replying != nil {
		<-a.replying.done
		a.filer.dropOwner()
	}
	a.replying, a.patience = nil, 0
}

// reply answers audit commands and recommendation requests. They read across all
// shards, so every owner must first have committed what came before the barrier.
func (r *round) reply(ctx context.Context, questions *patients.Questions) (*patients.Step, error) {
	if err := r.driver.awaitShards(ctx, r.goal, shard.All, true); err != nil {
		return nil, err
	}
	return retried(ctx, r.replica.retry, "get", func() (step *patients.Step, err error) {
		if r.reader == nil {
			r.reader = r.reads.patients()
		}
		if step, err = questions.Answer(ctx, r.reader, time.Now()); err != nil {
			r.reader = nil
		}
		return step, err
	})
}
