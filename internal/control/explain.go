package control

import (
	"context"
	"net/http"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/explain"
)

func handleExplain(mux *http.ServeMux, pipeline *consumers.Embedded) {
	answer(mux, "/explain", func(ctx context.Context, q explain.Question) (explain.Answer, error) {
		view, err := pipeline.View(ctx)
		if err != nil {
			return explain.Answer{}, err
		}
		return explain.From(ctx, view, q)
	})
}

// Explain is [explain.From].
func (c *Client) Explain(ctx context.Context, q explain.Question) (explain.Answer, error) {
	return ask[explain.Answer](ctx, c, "/explain", q)
}
