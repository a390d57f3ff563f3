package consumers

import (
	"maps"
	"time"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
)

// A settlement says that some shards' results are out for all input below some offsets.
type settlement struct {
	shards  shard.Set
	offsets state.Offsets
	since   time.Time // when the replica had all that input
}

// A pendingSettlement waits for the shards twice: to fold its input, which may make
// more results needed, and after a round that gave them all, to commit their receipts.
type pendingSettlement struct {
	settlement
	entry    uint64      // the backlog's last
	goal     *shard.Goal // nil until the FHIR input and the undos up to that are carried out
	answered bool
}

// reached reports whether the shards have come to the goal.
func (p *pendingSettlement) reached(r *replica, folded bool) bool {
	if p.goal == nil && r.linked(p.entry) {
		p.goal = r.goal()
	}
	return p.goal != nil && r.reached(p.goal, p.shards, folded)
}

// settle publishes a pending settlement that is ready. It returns the one to go on with.
func (a *answerer) settle(p *pendingSettlement) *pendingSettlement {
	owned := a.filer.owned()
	switch {
	case p == nil || p.shards != owned:
	case !p.answered || !p.reached(a.replica, false):
		return p
	default:
		a.mu.Lock()
		a.settled = p.settlement
		a.mu.Unlock()
	}
	p = &pendingSettlement{settlement: settlement{shards: owned, since: time.Now()}}
	a.replica.with(func(s *state.State) { p.offsets, p.entry = maps.Clone(s.Offsets()), s.Backlog.Last() })
	return p
}

func (a *answerer) settlement() settlement {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.settled
}
