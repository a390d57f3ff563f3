package consumers

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
)

// A library reads any shard, as far as the replica knows it to be committed. It
// keeps what a process's readers share, and is safe for concurrent use.
type library struct {
	replica     *replica
	tables      store.Tables
	params      auditrec.Params
	heads       shard.HeadCache
	recommender *accesslog.Recommender

	authors   *shard.Follower
	following *semaphore.Weighted // held while authors is used
}

func newLibrary(r *replica, tables store.Tables, p auditrec.Params) *library {
	return &library{
		replica: r, tables: tables, params: p, recommender: patients.NewRecommender(p), following: semaphore.NewWeighted(1),
		authors: patients.FollowAuthors(func(use func(*agents.Registry)) { r.with(func(s *state.State) { use(s.Agents()) }) }),
	}
}

func (l *library) shards() (r *shard.Reader) {
	l.replica.with(func(s *state.State) { r = shard.NewReader(l.tables, s.Backlog.Progress(), &l.heads) })
	return r
}

func (l *library) patients() *patients.Reader {
	return patients.NewReader(l.shards(), l.replica.lend, l.params, l.recommender)
}

// read calls use again after an outage, and while a shard that has rolled back is being mended.
func (l *library) read(ctx context.Context, use func(*patients.Reader) error) error {
	return l.replica.retry(ctx, "get", func() error { return use(l.patients()) })
}

// census returns the shards' totals, and tells the agents how many records name each.
func (l *library) census(ctx context.Context) (shard.Totals, error) {
	if err := l.following.Acquire(ctx, 1); err != nil {
		return shard.Totals{}, context.Cause(ctx)
	}
	defer l.following.Release(1)
	return retried(ctx, l.replica.retry, "get", func() (shard.Totals, error) {
		r := l.shards()
		if err := l.authors.CatchUp(ctx, r); err != nil {
			return shard.Totals{}, err
		}
		return r.Totals(ctx)
	})
}

// followAuditors keeps the index of recommendations from falling so far behind that it must be built again.
func (l *library) followAuditors(ctx context.Context) error {
	return l.replica.retry(ctx, "get", func() error { return l.recommender.Follow(ctx, l.shards()) })
}

// A shardBarrier returns once some shards have committed their entries up to a goal,
// and if asked have folded their accesses.
type shardBarrier func(ctx context.Context, goal *shard.Goal, shards shard.Set, folded bool) error

// goal returns what the shards must reach to have all that the replica has.
func (r *replica) goal() *shard.Goal {
	var goal shard.Goal
	r.with(func(s *state.State) { goal = s.Backlog.Goal() })
	return &goal
}

func (r *replica) reached(goal *shard.Goal, shards shard.Set, folded bool) (reached bool) {
	r.with(func(s *state.State) { reached = s.Backlog.Reached(goal, shards, folded) })
	return reached
}
