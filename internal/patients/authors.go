package patients

import (
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/schemas"
)

func authorCounter(who schemas.Agent) shard.Counter {
	return shard.Counter{Name: who.ID, Slot: int32(agents.Tag(who.Kind))}
}

// FollowAuthors returns a follower that tells the agents how many records name each.
// With runs a function with the registry locked.
func FollowAuthors(with func(use func(*agents.Registry))) *shard.Follower {
	return &shard.Follower{
		Tally: shard.Authors,
		Add: func(c shard.Counter, by int64) {
			with(func(a *agents.Registry) {
				a.CountRecords(schemas.Agent{Kind: agents.KindOf(byte(c.Slot)), ID: c.Name}, int(by))
			})
		},
		Reset: func() { with((*agents.Registry).ForgetRecords) },
	}
}
