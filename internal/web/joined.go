package web

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/credence-health/credence/schemas"
)

// idsOf returns all ids of a patient.
func (s *Server) idsOf(ctx context.Context, patient string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.settings.patience)
	defer cancel()
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	return view.PatientIDs(ctx, patient)
}

// bindPatient holds a call with a patient's token to that patient, under any of their ids.
func (s *Server) bindPatient(c *call) error {
	if c.patient == "" || c.patient == c.caller.Patient {
		c.patient = c.caller.Patient
		return nil
	}
	ids, err := s.idsOf(c.r.Context(), c.caller.Patient)
	if err == nil && !slices.Contains(ids, c.patient) {
		return problemf(http.StatusForbidden, "this token is bound to another patient")
	}
	return err
}

// A followedPatient is whom a stream is for. Merges come and go while it runs.
type followedPatient struct {
	id       string // empty for all patients
	ids      atomic.Pointer[[]string]
	lookedUp time.Time
}

// wants reports whether a result may be the patient's. It is safe for concurrent use.
func (p *followedPatient) wants(r schemas.Result) bool {
	id, others := patientOf(r), p.ids.Load()
	return p.id == "" || id == "" || id == p.id || others != nil && slices.Contains(*others, id)
}

// confirm looks the patient's ids up again, once a pulse and before any result under another id
// goes out. It returns those of some results that are still theirs, as far as it can tell.
func (p *followedPatient) confirm(ctx context.Context, s *Server, batch []schemas.Result) []schemas.Result {
	underAnother := func(r schemas.Result) bool { return patientOf(r) != "" && patientOf(r) != p.id }
	if p.id == "" || time.Since(p.lookedUp) < pulse && !slices.ContainsFunc(batch, underAnother) {
		return batch
	}
	ids, _ := s.idsOf(ctx, p.id) // behind a backlog, the stream goes on with its own id
	p.ids.Store(&ids)
	p.lookedUp = time.Now()
	return slices.DeleteFunc(batch, func(r schemas.Result) bool { return !p.wants(r) })
}
