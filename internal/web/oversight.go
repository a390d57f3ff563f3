package web

import (
	"context"
	"strconv"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type overview struct {
	Time time.Time `json:"time"`
	Mode string    `json:"mode"`
	Lag  int64     `json:"lag"`
	consumers.Status
}

// overview does not wait behind a backlog, since it is how one is seen.
func (s *Server) overview(ctx context.Context, _ *call) (any, error) {
	status, err := s.backend.Status(ctx)
	if err != nil {
		return nil, err
	}
	out := overview{Time: time.Now().UTC(), Mode: s.backend.mode(), Status: status}
	for _, topic := range status.Topics {
		out.Lag += topic.Lag
	}
	return out, nil
}

type readsPage struct {
	Reads []auth.Read `json:"reads"`
	Next  string      `json:"next,omitzero"`
}

func (p readsPage) rows() ([][]string, string) {
	rows := [][]string{{"time", "reader", "name", "role", "what", "patient", "erased"}}
	for _, r := range p.Reads {
		rows = append(rows, []string{sheet.Time(r.Time), r.Reader, r.Name, string(r.Role), string(r.What), r.Patient, strconv.FormatBool(r.Erased)})
	}
	return rows, p.Next
}

func (s *Server) listReads(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	filter := auth.ReadFilter{Reader: c.query.Get("reader")}
	if filter.From, filter.To, err = schemas.ParsePeriod(c.query.Get("from"), c.query.Get("to")); err != nil {
		return nil, err
	}
	if filter.Before, err = p.position(); err != nil {
		return nil, err
	}
	if filter.What, err = choices(c, "what", auth.Whats()...); err != nil {
		return nil, err
	}
	if c.patient != "" {
		if filter.Patient, err = s.idsOf(ctx, c.patient); err != nil {
			return nil, err
		}
	}
	reads, next, err := s.reads.Page(ctx, filter, p.limit)
	out := readsPage{Reads: reads}
	if next > 0 {
		out.Next = cursor(strconv.FormatInt(next, 10))
	}
	return out, err
}
