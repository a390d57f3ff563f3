package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/schemas"
)

// ShowAgents writes rating vectors where redis-cli and other programs can read
// them, as the hash "namespace:kind:id". Credence itself never reads them back.
func (r *Redis) ShowAgents(ctx context.Context, vectors map[schemas.Agent]schemas.Vectors) error {
	_, err := r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for agent, v := range vectors {
			pipe.HSet(ctx, r.namespace+":"+string(agent.Kind)+":"+agent.ID,
				"experiences", spaced(v.Experiences[:]), "ratings", spaced(v.Ratings[:]), "reports", spaced(v.Reports[:]))
		}
		return nil
	})
	return failed("write vectors", err)
}

// ShowCommunity does the same for a community's totals, as "namespace:community:kind".
func (r *Redis) ShowCommunity(ctx context.Context, kind schemas.Kind, experiences [2]int64, baseRate float64) error {
	return failed("write community", r.client.HSet(ctx, r.namespace+":community:"+string(kind),
		"good", experiences[0], "bad", experiences[1], "base_rate", baseRate).Err())
}

func spaced[N int64 | float64](vector []N) string { return strings.Trim(fmt.Sprint(vector), "[]") }
