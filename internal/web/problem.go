package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// A problemError is an error for the client, in the form of RFC 9457.
type problemError struct {
	Title   string   `json:"title"`
	Status  int      `json:"status"`
	Detail  string   `json:"detail"`
	Limit   limit    `json:"limit,omitzero"`
	Receipt *receipt `json:"receipt,omitzero"`
}

func problemf(status int, format string, args ...any) *problemError {
	return &problemError{Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

func badRequest(format string, args ...any) error {
	return problemf(http.StatusBadRequest, format, args...)
}

func unavailable(detail string) *problemError {
	return problemf(http.StatusServiceUnavailable, "%s", detail)
}

func (p *problemError) Error() string { return p.Detail }

func (p *problemError) write(w http.ResponseWriter) {
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="credence"`)
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		seconds := "5"
		if p.Limit == limitRate {
			seconds = "1" // the lowest rate is one a second
		}
		w.Header().Set("Retry-After", seconds)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.MarshalWrite(w, p, jsonOptions) // the client may have gone
}

// explain says what a client may know of an error, and logs one that is ours.
func (s *Server) explain(c *call, err error) *problemError {
	if p, ok := errors.AsType[*problemError](err); ok {
		return p
	}
	if denied, ok := errors.AsType[auth.DeniedError](err); ok {
		return problemf(http.StatusUnauthorized, "%s", denied)
	}
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok {
		return problemf(http.StatusBadRequest, "%s", invalid)
	}
	if errors.Is(err, consumers.ErrNotReady) {
		return unavailable(consumers.ErrNotReady.Error())
	}
	if c.r.Context().Err() == nil {
		s.settings.Log.Error("a call failed", "route", c.r.Pattern, "error", err)
	}
	if errors.Is(err, auth.ErrIssuerUnavailable) {
		return unavailable(auth.ErrIssuerUnavailable.Error() + ", and the server's log says why: it is safe to try again")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return unavailable("no answer came in time, because of a backlog or an outage: it is safe to try again")
	}
	return unavailable("something that this call needs has failed, and the server's log says what: it is safe to try again")
}
