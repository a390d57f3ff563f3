package control

import (
	"context"
	"net/http"

	"github.com/credence-health/credence/consumers"
)

type casesQuery struct {
	Filter consumers.CaseFilter
	Limit  int
}

func handleCases(mux *http.ServeMux, pipeline *consumers.Embedded) {
	answer(mux, "/cases", func(ctx context.Context, q casesQuery) (consumers.Worklist, error) {
		return pipeline.Cases(ctx, q.Filter, q.Limit)
	})
}

// Cases is [consumers.Embedded.Cases].
func (c *Client) Cases(ctx context.Context, filter consumers.CaseFilter, limit int) (consumers.Worklist, error) {
	return ask[consumers.Worklist](ctx, c, "/cases", casesQuery{filter, limit})
}
