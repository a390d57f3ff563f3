package web

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

// agent returns whom the path names.
func (c *call) agent() (who schemas.Agent, err error) {
	if who.Kind, err = schemas.ParseKind(c.r.PathValue("kind")); err == nil {
		who.ID, err = c.id()
	}
	return who, err
}

// pageAt reads which page a call asks for, and puts its cursor into a place.
func pageAt[Place any](c *call, place *Place) (limit int, err error) {
	p, err := c.page()
	if p.after != "" && json.Unmarshal([]byte(p.after), place, json.RejectUnknownMembers(true)) != nil {
		return 0, errCursor
	}
	return p.limit, err
}

// cursorAt is empty for the zero place, which follows the last page.
func cursorAt[Place comparable](place Place) (string, error) {
	if place == *new(Place) {
		return "", nil
	}
	text, err := encode(place)
	return cursor(string(text)), err
}

type evidencePage struct {
	Evidence []consumers.Piece `json:"evidence"`
	Next     string            `json:"next,omitzero"`
}

func (p evidencePage) rows() ([][]string, string) { return sheet.Evidence(p.Evidence), p.Next }

func (s *Server) listEvidence(ctx context.Context, c *call) (any, error) {
	who, err := c.agent()
	if err != nil {
		return nil, err
	}
	var filter consumers.EvidenceFilter
	if filter.Type, err = choice(c, "type", schemas.TypeExperience, schemas.TypeRating, schemas.TypeReport, schemas.TypeSanction); err != nil {
		return nil, err
	}
	limit, err := pageAt(c, &filter.After)
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	found := view.Evidence(who, filter, limit)
	next, err := cursorAt(found.Next)
	return evidencePage{found.Pieces, next}, err
}

func (s *Server) listAgentRecords(ctx context.Context, c *call) (any, error) {
	who, err := c.agent()
	if err != nil {
		return nil, err
	}
	if c.patient != "" {
		return nil, badRequest(`this list is of all patients: for one, see /v1/patients/{id}/records`)
	}
	var filter consumers.RecordFilter
	if filter.Verdict, err = choice(c, "verdict", schemas.Unreliable, schemas.Uncertain, schemas.Reliable); err != nil {
		return nil, err
	}
	if filter.From, filter.To, err = schemas.ParsePeriod(c.query.Get("from"), c.query.Get("to")); err != nil {
		return nil, err
	}
	limit, err := pageAt(c, &filter.After)
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	found, err := view.AgentRecords(ctx, who, filter, limit)
	if err != nil {
		return nil, err
	}
	out := recordsPage{listed: found.Records}
	for _, record := range found.Records {
		out.Records, c.shown = append(out.Records, result{record}), append(c.shown, record.Patient)
	}
	out.Next, err = cursorAt(found.Next)
	return out, err
}
