package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

type recordsPage struct {
	Records []result `json:"records"`
	Next    string   `json:"next,omitzero"`
}

func (s *Server) listRecords(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	var out recordsPage
	records, more := view.Records(c.patient, p.after, p.limit)
	for _, record := range records {
		out.Records = append(out.Records, result{record})
	}
	if more {
		out.Next = cursor(records[len(records)-1].ID)
	}
	return out, nil
}

type auditPage struct {
	Type schemas.Type `json:"type"`
	*schemas.AuditResult
	Total int64  `json:"total"`
	Next  string `json:"next,omitzero"`
}

// audit remembers a patient's command alone. Recommendations are made from what
// patients wanted to know: an officer's inquiry would skew them, and could show
// through them.
func (s *Server) audit(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	start, err := p.position()
	if err != nil {
		return nil, err
	}
	command, err := s.readCommand(c)
	if err != nil {
		return nil, err
	}
	if c.role == auth.Patient && start == 0 {
		if err := s.remember(ctx, command); err != nil {
			return nil, err
		}
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	audit := view.Audit(command)
	out := auditPage{Type: audit.Type(), Total: int64(len(audit.Accesses))}
	start = min(start, out.Total)
	end := min(start+int64(p.limit), out.Total)
	if end < out.Total {
		out.Next = cursor(strconv.FormatInt(end, 10))
	}
	audit.Accesses = audit.Accesses[start:end]
	if out.AuditResult = audit; c.role != auth.Officer {
		out.AuditResult = withoutFlags(audit)
	}
	return out, nil
}

const maxCommandBytes = 256 << 10

func (s *Server) readCommand(c *call) (*schemas.AuditCommand, error) {
	body, err := s.readBody(c, maxCommandBytes)
	if err != nil {
		return nil, err
	}
	var asked struct {
		From       string   `json:"from"`
		To         string   `json:"to"`
		Indicators []string `json:"indicators"`
	}
	if len(bytes.TrimSpace(body)) > 0 && json.Unmarshal(body, &asked, json.RejectUnknownMembers(true)) != nil {
		return nil, badRequest(`the body must be a JSON object with no keys but "from", "to" and the list "indicators"`)
	}
	command := &schemas.AuditCommand{Time: time.Now().UTC(), Patient: c.patient}
	if command.From, command.To, err = period(asked.From, asked.To); err != nil {
		return nil, err
	}
	for _, indicator := range asked.Indicators {
		command.Indicators = append(command.Indicators, strings.TrimSpace(indicator))
	}
	command.ID = commandID(command)
	return command, command.Validate()
}

// commandID is the same for the same question on the same day, so that a retry
// or a second click counts once toward recommendations.
func commandID(c *schemas.AuditCommand) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %q", c.From.UTC(), c.To.UTC(), slices.Sorted(slices.Values(c.Indicators))))
	return fmt.Sprintf("api-%s-%x", c.Time.Format(time.DateOnly), sum[:8])
}

func (s *Server) remember(ctx context.Context, command *schemas.AuditCommand) error {
	var refusal error
	one := func(yield func(producers.Item, error) bool) { yield(producers.Item{Event: command}, nil) }
	err := s.backend.take(ctx, one, func(item producers.Item) { refusal = item.Err })
	return cmp.Or(err, refusal)
}

func (s *Server) recommend(ctx context.Context, c *call) (_ any, err error) {
	request := &schemas.RecommendationRequest{ID: "api-" + rand.Text(), Patient: c.patient}
	if request.From, request.To, err = period(c.query.Get("from"), c.query.Get("to")); err != nil {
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
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	return result{view.Recommend(request)}, nil
}
