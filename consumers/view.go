package consumers

import (
	"context"
	"errors"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

type (
	// Standing is all there is to say about an agent.
	Standing = agents.Standing
	// MonthScore is one point of an agent's history.
	MonthScore = agents.MonthScore
	// AgentFilter picks agents that have evidence. Empty values match all.
	AgentFilter = agents.Filter
	// Mismatches lists the ids that join nothing.
	Mismatches = agents.Mismatches
	// Conflict is an id that several resources or aliases claim.
	Conflict = agents.Conflict
)

// A View answers questions directly, with fresh assessments of all that the
// pipeline has taken. It stores nothing and publishes nothing.
// It is safe for concurrent use, for as long as its pipeline is open.
type View struct {
	reads     *readSide
	await     shardBarrier                // nil waits for nothing
	sweep     func(context.Context) error // see AwaitSwept; nil from Inspect
	findCases func(context.Context) error // nil where a running pipeline does that
	audience  patients.Audience
	lifetime  context.Context // of the replica
	close     func() error    // nil but from Inspect
}

// Inspect returns a view of what the workers have stored in Redis, which the caller
// closes. It changes nothing, so it lacks the records and accesses that no worker has filed yet.
func Inspect(ctx context.Context, redis Redis, namespace string, settings Settings) (*View, error) {
	settings, err := settings.complete()
	if err != nil {
		return nil, err
	}
	client, err := redis.Client()
	if err != nil {
		return nil, err
	}
	for {
		shared := store.NewRedis(client, namespace, "")
		r, err := loadReplica(ctx, settings, shared, once, 0)
		if errors.Is(err, store.ErrDiverged) { // a new checkpoint overtook us
			continue
		}
		if err == nil {
			r.journal = nil
			err = r.recordOptions(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, client.Close())
		}
		return &View{reads: newReadSide(r, shared, settings.Model.Audit), lifetime: context.Background(), close: client.Close}, nil
	}
}

// Close releases the connection of a view from [Inspect]. Other views need none.
func (v *View) Close() error {
	if v.close == nil {
		return nil
	}
	return v.close()
}

// after waits for some shards, and then reads. It gives up when the replica does.
func (v *View) after(ctx context.Context, shards shard.Set, folded bool, read func(context.Context) error) error {
	ctx, cancel := until(ctx, v.lifetime)
	defer cancel()
	if v.await != nil {
		if err := v.reads.replica.awaitAll(ctx, v.await, shards, folded); err != nil {
			return err
		}
	}
	return read(ctx)
}

// until returns a context that also ends, with [ErrNotReady], when a lifetime does.
func until(ctx, lifetime context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(lifetime, func() { cancel(ErrNotReady) })
	return ctx, func() { stop(); cancel(nil) }
}

// PatientIDs returns all ids of a patient, the surviving one first.
func (v *View) PatientIDs(ctx context.Context, patient string) (ids []string, err error) {
	// Most patients have one id, and need not wait for all shards.
	var theirs shard.Set
	theirs.Add(shard.Of(schemas.CleanID(patient)))
	for _, shards := range []shard.Set{theirs, shard.All} {
		var alone bool
		err = v.after(ctx, shards, false, func(ctx context.Context) error {
			return v.reads.read(ctx, func(r *patients.Reader) (err error) {
				ids, alone, err = r.IDs(ctx, patient)
				return err
			})
		})
		if err != nil || alone {
			break
		}
	}
	return ids, err
}

// Records assesses up to limit of a patient's records, under any of their ids, in the order of the
// records' ids and starting past the id after. Each has the revision of its newest result.
func (v *View) Records(ctx context.Context, patient, after string, limit int) (page []*schemas.Reliability, more bool, err error) {
	ids, err := v.PatientIDs(ctx, patient)
	if err != nil {
		return nil, false, err
	}
	ctx, cancel := until(ctx, v.lifetime)
	defer cancel()
	err = v.reads.read(ctx, func(r *patients.Reader) (err error) {
		page, more, err = r.Records(ctx, ids, after, limit)
		return err
	})
	return page, more, err
}

// Audit answers a valid command without remembering it.
func (v *View) Audit(ctx context.Context, command *schemas.AuditCommand) (*schemas.AuditResult, error) {
	return v.AuditPage(ctx, command, nil)
}

// AuditPage is [View.Audit] for a caller who shows a part of it. Trim gets the whole
// audit and cuts its lists down. Only then are the reads judged, which is most of the work.
func (v *View) AuditPage(ctx context.Context, command *schemas.AuditCommand, trim func(*schemas.AuditResult)) (result *schemas.AuditResult, err error) {
	err = v.after(ctx, shard.All, true, func(ctx context.Context) error {
		return v.reads.read(ctx, func(r *patients.Reader) (err error) {
			result, err = r.Audit(ctx, command, v.audience, trim)
			return err
		})
	})
	return result, err
}

// Recommend answers a valid request.
func (v *View) Recommend(ctx context.Context, request *schemas.RecommendationRequest) (result *schemas.Recommendation, err error) {
	err = v.after(ctx, shard.All, true, func(ctx context.Context) error {
		return v.reads.read(ctx, func(r *patients.Reader) (err error) {
			result, err = r.Recommend(ctx, request, v.audience)
			return err
		})
	})
	return result, err
}

// countRecords brings the agents' counts of records up to date.
func (v *View) countRecords(ctx context.Context) error {
	return v.after(ctx, shard.All, false, func(ctx context.Context) error {
		_, err := v.reads.census(ctx)
		return err
	})
}

// Standing assesses an agent.
func (v *View) Standing(ctx context.Context, who schemas.Agent) (standing Standing, err error) {
	if err := v.countRecords(ctx); err != nil {
		return standing, err
	}
	r := v.reads.replica
	r.lend(func(side *patients.Assessor) { standing = side.Agents.Standing(r.now(), who) })
	return standing, nil
}

// Agents lists up to limit agents, each under one of its ids.
func (v *View) Agents(filter AgentFilter, limit int) (page []*schemas.Reputation, more bool) {
	v.reads.replica.lend(func(side *patients.Assessor) { page, more = side.Agents.List(filter, limit) })
	return page, more
}

// Mismatches lists the ids that join nothing, at a cost that grows with the number of agents.
func (v *View) Mismatches(ctx context.Context) (m Mismatches, err error) {
	if err := v.countRecords(ctx); err != nil {
		return m, err
	}
	v.reads.replica.with(func(s *state.State) { m = s.Mismatches() })
	return m, nil
}
