package web

import (
	"context"
	"crypto/rand"

	"github.com/credence-health/credence/schemas"
)

func (s *Server) recommend(ctx context.Context, c *call) (_ any, err error) {
	request := &schemas.RecommendationRequest{ID: "api-" + rand.Text(), Patient: c.patient}
	if request.From, request.To, err = schemas.ParsePeriod(c.query.Get("from"), c.query.Get("to")); err != nil {
		return nil, err
	}
	if c.query.Has("limit") {
		if request.Limit, err = schemas.ParseLimit(c.query.Get("limit")); err != nil {
			return nil, err
		}
	}
	if err := request.Validate(); err != nil {
		return nil, err
	}
	view, err := s.viewFor(ctx, c.role)
	if err != nil {
		return nil, err
	}
	recommendation, err := view.Recommend(ctx, request)
	return result{recommendation}, err
}
