package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type casesPage struct {
	Cases   []shownCase               `json:"cases"`
	Counts  map[schemas.CaseState]int `json:"counts"`
	Pending bool                      `json:"pending,omitzero"`
	Next    string                    `json:"next,omitzero"`

	listed []*schemas.Case
}

type shownCase struct {
	Type schemas.Type `json:"type"`
	*schemas.Case
}

func (p casesPage) rows() ([][]string, string) { return sheet.Cases(p.listed), p.Next }

// show notes the patients of a case for the log of reads.
func (c *call) show(one *schemas.Case) shownCase {
	c.shown = append(c.shown, one.Patients...)
	return shownCase{one.Type(), one}
}

func (s *Server) listCases(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	filter := consumers.CaseFilter{Doctor: c.query.Get("doctor"), Patient: c.patient, Reason: c.query.Get("reason")}
	if filter.States, err = choices(c, "state", schemas.CaseStates()...); err != nil {
		return nil, err
	}
	if filter.From, filter.To, err = schemas.ParsePeriod(c.query.Get("from"), c.query.Get("to")); err != nil {
		return nil, err
	}
	if p.after != "" && json.Unmarshal([]byte(p.after), &filter.After) != nil {
		return nil, errCursor
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	list, err := view.Cases(ctx, filter, p.limit)
	if err != nil {
		return nil, err
	}
	out := casesPage{Counts: list.Counts, Pending: list.Pending, listed: list.Cases}
	for _, one := range list.Cases {
		out.Cases = append(out.Cases, c.show(one))
	}
	if list.Next.ID != "" {
		next, err := json.Marshal(list.Next)
		out.Next = cursor(string(next))
		return out, err
	}
	return out, nil
}

func caseProblem(err error) error {
	switch {
	case errors.Is(err, consumers.ErrUnknownCase):
		return problemf(http.StatusNotFound, "%v", err)
	case errors.Is(err, consumers.ErrCaseChanged):
		return problemf(http.StatusPreconditionFailed, "%v", err)
	}
	return err
}

func (s *Server) findCase(ctx context.Context, c *call) (*consumers.View, *schemas.Case, error) {
	id, err := c.id()
	if err != nil {
		return nil, nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := view.Case(ctx, id)
	return view, found, caseProblem(err)
}

func (s *Server) getCase(ctx context.Context, c *call) (any, error) {
	_, found, err := s.findCase(ctx, c)
	if err != nil {
		return nil, err
	}
	return c.show(found), nil
}

func (s *Server) getCare(ctx context.Context, c *call) (any, error) {
	view, found, err := s.findCase(ctx, c)
	if err != nil {
		return nil, err
	}
	if c.patient == "" {
		c.patient = found.Patients[0]
	}
	if !slices.Contains(found.Patients, c.patient) {
		return nil, problemf(http.StatusNotFound, "the case has no such patient")
	}
	return view.Care(ctx, found, c.patient)
}

const maxReviewBytes = 32 << 10

func (s *Server) reviewCase(ctx context.Context, c *call) (any, error) {
	id, err := c.id()
	if err != nil {
		return nil, err
	}
	body, err := s.readBody(c, maxReviewBytes)
	if err != nil {
		return nil, err
	}
	var review consumers.Review
	if json.Unmarshal(body, &review, json.RejectUnknownMembers(true)) != nil {
		return nil, badRequest(`the body must be a JSON object with "outcome", and no other keys but "note" and "revision"`)
	}
	reviewed, err := s.backend.Review(ctx, id, review, c.caller.Name)
	if err != nil {
		return nil, caseProblem(err)
	}
	return c.show(reviewed), nil
}

type readerPage struct {
	*consumers.ReaderPage
	Next string `json:"next,omitzero"`
}

func (p readerPage) rows() ([][]string, string) {
	rows := [][]string{{"time", "doctor", "patient", "action", "indicators", "purpose", "restricted", "withdrawn", "unusual", "reasons"}}
	for _, a := range p.Accesses {
		rows = append(rows, []string{
			sheet.Time(a.Time), a.Doctor, a.Patient, string(a.Action), indicatorsCell(&a.AuditedAccess), a.Purpose, strconv.FormatBool(a.Restricted),
			strconv.FormatBool(a.Withdrawn), unusualCell(&a.AuditedAccess), sheet.Sentences(a.Reasons),
		})
	}
	return rows, p.Next
}

func (s *Server) listReadsBy(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	q := consumers.ReaderQuery{Limit: p.limit}
	if q.Doctor, err = c.id(); err != nil {
		return nil, err
	}
	if q.From, q.To, err = schemas.ParsePeriod(c.query.Get("from"), c.query.Get("to")); err != nil {
		return nil, err
	}
	start, err := parseAuditPlace(p.after)
	if err != nil {
		return nil, err
	}
	if q.Skip = start.given; q.Skip > 0 {
		q.To = start.time
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	page, err := view.ReadsBy(ctx, q)
	if err != nil {
		return nil, err
	}
	end := start
	for _, a := range page.Accesses {
		if !a.Time.Equal(end.time) {
			end = auditPlace{time: a.Time}
		}
		c.shown, end.given = append(c.shown, a.Patient), end.given+1
	}
	if page.More {
		return readerPage{page, cursor(end.String())}, nil
	}
	return readerPage{ReaderPage: page}, nil
}
