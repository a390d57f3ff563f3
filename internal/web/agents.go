package web

import (
	"context"
	"strings"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type agentsPage struct {
	Agents []any  `json:"agents"` // as the caller's role sees them
	Next   string `json:"next,omitzero"`

	listed []*schemas.Reputation
}

func (p agentsPage) rows() ([][]string, string) { return sheet.Agents(p.listed), p.Next }

func (s *Server) listAgents(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	var filter consumers.AgentFilter
	if filter.Kind, err = choice(c, "kind", schemas.Provider, schemas.Practitioner); err != nil {
		return nil, err
	}
	if filter.Verdict, err = choice(c, "verdict", schemas.Unreliable, schemas.Uncertain, schemas.Reliable); err != nil {
		return nil, err
	}
	if filter.Order, err = choice(c, "order", consumers.ByScore, consumers.ByName); err != nil {
		return nil, err
	}
	if filter.Search = strings.TrimSpace(c.query.Get("search")); len(filter.Search) > schemas.MaxNameBytes {
		return nil, badRequest(`"search" is at most %d bytes`, schemas.MaxNameBytes)
	}
	if p.after != "" {
		kind, id, _ := strings.Cut(p.after, "/")
		filter.After.ID = id
		if filter.After.Kind, err = schemas.ParseKind(kind); err != nil {
			return nil, errCursor
		}
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	agents, more := view.Agents(filter, p.limit)
	out := agentsPage{listed: agents}
	for _, agent := range agents {
		out.Agents = append(out.Agents, present(c.role, agent))
	}
	if more {
		last := agents[len(agents)-1]
		out.Next = cursor(string(last.Kind) + "/" + last.ID)
	}
	return out, nil
}

// A standing is what a clinician sees of one agent.
type standing struct {
	verdict
	Known   bool `json:"known"`
	Records int  `json:"records"`
}

// A derivation adds the evidence and the steps, for an officer.
type derivation struct {
	standing
	BaseRate      float64                `json:"base_rate"`
	Route         schemas.Route          `json:"route"`
	Evidence      schemas.Vectors        `json:"evidence"`
	Distributions schemas.Distributions  `json:"distributions"`
	Opinions      schemas.Opinions       `json:"opinions"`
	Months        []consumers.MonthScore `json:"months"`
	Steps         []assessment.Step      `json:"steps"`
	Prior         assessment.Prior       `json:"prior"`
	Sources       map[string]source      `json:"sources"`
}

// A source is an [assessment.Part].
type source struct {
	Good        float64 `json:"good"`
	Bad         float64 `json:"bad"`
	Trust       float64 `json:"trust"`
	CountedGood float64 `json:"counted_good"`
	CountedBad  float64 `json:"counted_bad"`
}

func sourceOf(p assessment.Part) source {
	return source{p.Aged.R, p.Aged.S, p.Trust, p.Counted.R, p.Counted.S}
}

func (s *Server) getAgent(ctx context.Context, c *call) (any, error) {
	who, err := c.agent()
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	found, err := view.Standing(ctx, who)
	if err != nil {
		return nil, err
	}
	r, a := found.Reputation, &found.Assessment
	brief := standing{verdictOf(r), found.Known, found.Records}
	if c.role != auth.Officer {
		return brief, nil
	}
	return derivation{
		standing: brief,
		BaseRate: r.BaseRate, Route: r.Route, Evidence: r.Evidence, Distributions: r.Distributions, Opinions: r.Opinions,
		Months: found.Months,
		Steps:  a.Explain(),
		Prior:  a.Prior(),
		Sources: map[string]source{
			"experiences": sourceOf(a.Experiences), "ratings": sourceOf(a.Ratings), "reports": sourceOf(a.Reports),
		},
	}, nil
}
