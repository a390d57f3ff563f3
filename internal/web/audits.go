package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

type auditPage struct {
	Type schemas.Type `json:"type"`
	*schemas.AuditResult
	// The length of each list, over all pages.
	Total          int             `json:"total"`
	OtherTotal     int             `json:"other_total"`
	WithdrawnTotal int             `json:"withdrawn_total,omitzero"`
	LogGaps        []consumers.Gap `json:"log_gaps,omitempty"`
	Next           string          `json:"next,omitzero"`

	from, to time.Time // as they were asked for
	isFirst  bool
}

// viewFor returns a view whose audits and recommendations have only what a role may see.
func (s *Server) viewFor(ctx context.Context, role auth.Role) (*consumers.View, error) {
	view, err := s.backend.View(ctx)
	switch {
	case err != nil || role == auth.Officer:
		return view, err
	case role == auth.Patient:
		return view.ForPatient(), nil
	}
	return view.ForProxy(), nil
}

// audit remembers a patient's command alone. Recommendations are made from what
// patients wanted to know: an officer's inquiry would skew them, and could show
// through them.
func (s *Server) audit(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	start, err := parseAuditPlace(p.after)
	if err != nil {
		return nil, err
	}
	command, err := s.readCommand(c)
	if err != nil {
		return nil, err
	}
	if c.role == auth.Patient && p.after == "" {
		if err := s.remember(ctx, command); err != nil {
			return nil, err
		}
	}
	view, err := s.viewFor(ctx, c.role)
	if err != nil {
		return nil, err
	}
	shown := func(audit *schemas.AuditResult) *schemas.AuditResult {
		if c.role == auth.Officer {
			return audit
		}
		return forPatient(audit)
	}
	var page auditPage
	audit, err := view.AuditPage(ctx, command, func(all *schemas.AuditResult) {
		page = pageOf(shown(all), start, p.limit) // or totals and cursors would give away what is withheld
		*all = *page.AuditResult
	})
	if err != nil {
		return nil, err
	}
	page.AuditResult, page.from, page.to = shown(audit), command.From, command.To
	if page.LogGaps, err = view.LogGaps(ctx, command.From, command.To); err != nil {
		return nil, err
	}
	page.isFirst = p.after == ""
	return page, nil
}

// An auditPlace is where a page of an audit ended. It is a time and not an index,
// so that an earlier access which arrives or is withdrawn between two pages
// neither repeats nor hides another.
type auditPlace struct {
	time  time.Time // of the last access given
	given int       // how many accesses of that very time were given; 0 before the first page
}

func (p auditPlace) String() string {
	return p.time.Format(time.RFC3339Nano) + " " + strconv.Itoa(p.given)
}

func parseAuditPlace(text string) (p auditPlace, err error) {
	if text == "" {
		return p, nil
	}
	when, given, _ := strings.Cut(text, " ")
	if p.time, err = time.Parse(time.RFC3339Nano, when); err != nil {
		return p, errCursor
	}
	if p.given, err = strconv.Atoi(given); err != nil || p.given < 1 {
		return p, errCursor
	}
	return p, nil
}

// pageOf takes the next limit accesses by time, from an audit's three lists together.
func pageOf(audit *schemas.AuditResult, start auditPlace, limit int) auditPage {
	page := auditPage{
		Type: audit.Type(), AuditResult: new(*audit),
		Total: len(audit.Accesses), OtherTotal: len(audit.OtherAccesses), WithdrawnTotal: len(audit.WithdrawnAccesses),
	}
	type entry struct {
		access *schemas.AuditedAccess
		list   *[]schemas.AuditedAccess // of the page
	}
	all := make([]entry, 0, page.Total+page.OtherTotal+page.WithdrawnTotal)
	for _, list := range []*[]schemas.AuditedAccess{&page.Accesses, &page.OtherAccesses, &page.WithdrawnAccesses} {
		for i := range *list {
			all = append(all, entry{&(*list)[i], list})
		}
		*list = nil
	}
	// A withdrawal moves an access to another list, so the list is the last thing to order by.
	slices.SortStableFunc(all, func(a, b entry) int {
		return cmp.Or(a.access.Time.Compare(b.access.Time), cmp.Compare(a.access.Doctor, b.access.Doctor),
			slices.Compare(a.access.Indicators, b.access.Indicators))
	})
	firstAt := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(all, t, func(e entry, t time.Time) int { return e.access.Time.Compare(t) })
		return i
	}

	from := 0
	if start.given > 0 {
		from = firstAt(start.time)
		from += min(start.given, firstAt(start.time.Add(1))-from)
	}
	to := min(from+limit, len(all))
	for _, e := range all[from:to] {
		*e.list = append(*e.list, *e.access)
	}
	if to < len(all) {
		last := all[to-1].access.Time
		page.Next = cursor(auditPlace{last, to - firstAt(last)}.String())
	}
	return page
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
	if command.From, command.To, err = schemas.ParsePeriod(asked.From, asked.To); err != nil {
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
	err := s.backend.take(ctx, schemas.Load{}, one, func(item producers.Item) { refusal = item.Err }, nil)
	return cmp.Or(err, refusal)
}
