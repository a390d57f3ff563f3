package consumers

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
)

// A readSide reads any shard, as far as the replica knows it to be committed. It
// keeps what a process's readers share, and is safe for concurrent use.
type readSide struct {
	replica *replica
	tables  store.Tables
	heads   shard.HeadCache
	shared  patients.Shared

	authors   *shard.Follower
	following *semaphore.Weighted // held while authors is used
}

func newReadSide(r *replica, tables store.Tables, p auditrec.Params) *readSide {
	return &readSide{
		replica: r, tables: tables, following: semaphore.NewWeighted(1),
		shared:  patients.Shared{Recommender: accesslog.NewRecommender(p), Marks: cases.NewFollower()},
		authors: patients.FollowAuthors(func(use func(*agents.Registry)) { r.with(func(s *state.State) { use(s.Agents()) }) }),
	}
}

func (rs *readSide) shards() (r *shard.Reader) {
	rs.replica.with(func(s *state.State) { r = shard.NewReader(rs.tables, s.Backlog.Progress(), &rs.heads) })
	return r
}

func (rs *readSide) patients() *patients.Reader {
	var policy *erasure.Policy
	rs.replica.with(func(s *state.State) { policy = s.Rules().Policy() })
	return patients.NewReader(rs.shards(), rs.replica.lend, policy, rs.shared)
}

// read calls use again after an outage, and while a shard that has rolled back is being mended.
func (rs *readSide) read(ctx context.Context, use func(*patients.Reader) error) error {
	if rs.replica.register != (erasure.Register{}) { // a view from Inspect has none
		if err := rs.replica.withPolicy(ctx, func(*state.State) {}); err != nil {
			return err
		}
	}
	return rs.replica.retry(ctx, "get", func() error { return use(rs.patients()) })
}

// census returns the shards' totals, and tells the agents how many records name each.
func (rs *readSide) census(ctx context.Context) (shard.Totals, error) {
	if err := rs.following.Acquire(ctx, 1); err != nil {
		return shard.Totals{}, context.Cause(ctx)
	}
	defer rs.following.Release(1)
	return retried(ctx, rs.replica.retry, "get", func() (shard.Totals, error) {
		r := rs.shards()
		if err := rs.authors.CatchUp(ctx, r); err != nil {
			return shard.Totals{}, err
		}
		return r.Totals(ctx)
	})
}

// followAuditors keeps the index of recommendations from falling so far behind that it must be built again.
func (rs *readSide) followAuditors(ctx context.Context) error {
	return rs.replica.retry(ctx, "get", func() error { return rs.shared.Recommender.Follow(ctx, rs.shards()) })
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

// awaitLinks returns once the shards have all that follows from the FHIR input and the undos so far.
// That takes a commit for each step from shard to shard, and none where there is no such input.
func (r *replica) awaitLinks(ctx context.Context, await shardBarrier) error {
	var last uint64
	r.with(func(s *state.State) { last = s.Backlog.Last() })
	for !r.linked(last) {
		if err := await(ctx, r.goal(), shard.All, false); err != nil {
			return err
		}
	}
	return nil
}

func (r *replica) linked(entry uint64) (linked bool) {
	r.with(func(s *state.State) { linked = s.Backlog.Linked(entry) })
	return linked
}

// awaitAll returns once some shards have all input so far, and all that follows from it.
func (r *replica) awaitAll(ctx context.Context, await shardBarrier, shards shard.Set, folded bool) error {
	if err := r.awaitLinks(ctx, await); err != nil {
		return err
	}
	return await(ctx, r.goal(), shards, folded)
}

func (r *replica) reached(goal *shard.Goal, shards shard.Set, folded bool) (reached bool) {
	r.with(func(s *state.State) { reached = s.Backlog.Reached(goal, shards, folded) })
	return reached
}
