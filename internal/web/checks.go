package web

import (
	"bytes"
	"context"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/check"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A report says what would become of a body.
type report struct {
	Receipt *receipt             `json:"receipt"`
	Read    map[schemas.Type]int `json:"read"`
	// The times of its first and last access show a wrong time zone or date order at a glance.
	FirstAccess time.Time `json:"first_access,omitzero"`
	LastAccess  time.Time `json:"last_access,omitzero"`

	check.Findings
}

func (r *report) note(event schemas.Event) {
	var at time.Time
	switch e := event.(type) {
	case *schemas.Access:
		at = e.Time
	case *fhir.Resource:
		if e.IsAuditEvent() {
			at = e.Dated()
		}
	}
	if at.IsZero() {
		return
	}
	if r.FirstAccess.IsZero() || at.Before(r.FirstAccess) {
		r.FirstAccess = at.UTC()
	}
	if at.After(r.LastAccess) {
		r.LastAccess = at.UTC()
	}
}

func (s *Server) postCheck(ctx context.Context, c *call) (any, error) {
	reader, err := c.reader(s.settings.Reading)
	if err != nil {
		return nil, err
	}
	var found *report
	err = s.withBody(ctx, c, func(body []byte) (err error) {
		found, err = s.dryRun(ctx, reader, body)
		return err
	})
	return found, err
}

// dryRun takes a body into a pipeline of its own, which it then drops.
func (s *Server) dryRun(ctx context.Context, reader *producers.Reader, body []byte) (*report, error) {
	ctx, cancel := context.WithTimeout(ctx, ingestTimeout)
	defer cancel()
	store, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	scratch, err := consumers.Open(ctx, "", consumers.Settings{Model: s.settings.Model})
	if err != nil {
		return nil, err
	}
	defer scratch.Close()

	out := &report{Receipt: new(receipt)}
	reader.Durable, reader.Notice, reader.AdmitServer = true, out.Receipt.notice, store.CheckServer
	items := func(yield func(producers.Item, error) bool) {
		for item, err := range reader.Stream(ctx, origin, bytes.NewReader(body)) {
			if out.note(item.Event); !yield(item, err) {
				return
			}
		}
	}
	if err := Embedded(scratch, "").take(ctx, schemas.Load{}, items, out.Receipt.refuse, out.Receipt); err != nil {
		return nil, err
	}
	read := reader.Summary()
	out.Receipt.close(read)
	held, err := check.HoldingsOf(ctx, scratch)
	if err != nil {
		return nil, err
	}
	out.Read, out.Findings = read.Read, held.Findings()
	return out, out.Against(ctx, store)
}
