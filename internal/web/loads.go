package web

import (
	"context"
	"slices"

	"github.com/credence-health/credence/consumers"
)

type loadsPage struct {
	Loads []consumers.Load `json:"loads"`
	Next  string           `json:"next,omitzero"`
}

// listLoads gives the newest first.
func (s *Server) listLoads(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	loads := view.Loads()
	if p.after != "" { // a load that has expired since was the last one anyway
		loads = loads[:max(0, slices.IndexFunc(loads, func(l consumers.Load) bool { return l.ID == p.after }))]
	}
	slices.Reverse(loads)
	out := loadsPage{Loads: loads[:min(p.limit, len(loads))]}
	if len(loads) > p.limit {
		out.Next = cursor(loads[p.limit-1].ID)
	}
	return out, nil
}

func (s *Server) undoLoad(ctx context.Context, c *call) (any, error) {
	id, err := c.id()
	if err != nil {
		return nil, err
	}
	load, err := s.admin(c).Load(ctx, id)
	if err == nil {
		err = s.admin(c).Undo(ctx, load)
	}
	return c.ordered(err)
}
