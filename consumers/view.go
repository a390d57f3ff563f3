package consumers

import (
	"context"
	"errors"
	"time"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

type (
	// Standing is all there is to say about an agent.
	Standing = state.Standing
	// MonthScore is one point of an agent's history.
	MonthScore = state.MonthScore
	// AgentFilter picks agents that have evidence. Empty values match all.
	AgentFilter = state.AgentFilter
	// Mismatches lists the ids that join nothing.
	Mismatches = state.Mismatches
)

// A View answers questions directly, with fresh assessments. It stores nothing
// and publishes nothing. It is safe for concurrent use.
type View struct {
	replica *replica
	now     func() time.Time
}

// Inspect loads the workers' state from Redis as it stands, and changes nothing.
func Inspect(ctx context.Context, redis Redis, namespace string, settings Settings) (*View, error) {
	settings, err := settings.complete()
	if err != nil {
		return nil, err
	}
	client, err := redis.Client()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for {
		r, err := loadReplica(ctx, settings.Model, store.NewRedis(client, namespace, ""), once)
		if err == nil {
			return &View{replica: r, now: settings.now}, nil
		}
		if !errors.Is(err, store.ErrDiverged) { // or else a new checkpoint overtook us
			return nil, err
		}
	}
}

// Records assesses up to limit of a patient's records in the order of their ids,
// starting past the id after. Each has the revision of its newest result.
func (v *View) Records(patient, after string, limit int) (page []*schemas.Reliability, more bool) {
	v.replica.with(func(s *state.State) { page, more = s.Records(v.now(), patient, after, limit) })
	return page, more
}

// Standing assesses an agent.
func (v *View) Standing(who schemas.Agent) (standing Standing) {
	v.replica.with(func(s *state.State) { standing = s.Standing(v.now(), who) })
	return standing
}

// Agents lists up to limit agents, by kind and then id.
func (v *View) Agents(filter AgentFilter, limit int) (page []*schemas.Reputation, more bool) {
	v.replica.with(func(s *state.State) { page, more = s.Agents(v.now(), filter, limit) })
	return page, more
}

// Audit answers a valid command without remembering it.
func (v *View) Audit(command *schemas.AuditCommand) (result *schemas.AuditResult) {
	v.replica.with(func(s *state.State) { result = s.Audit(command) })
	return result
}

// Recommend answers a valid request.
func (v *View) Recommend(request *schemas.RecommendationRequest) (result *schemas.Recommendation) {
	v.replica.with(func(s *state.State) { result = s.Recommend(request) })
	return result
}

// Mismatches lists the ids that join nothing, at a cost that grows with the number of agents.
func (v *View) Mismatches() (m Mismatches) {
	v.replica.with(func(s *state.State) { m = s.Mismatches() })
	return m
}
