package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/internal/auth"
)

// A call is a request on its way through the API.
type call struct {
	w      http.ResponseWriter
	r      *http.Request
	query  url.Values
	secret string // the bearer token

	caller  auth.Caller
	role    auth.Role // in which the caller acts
	patient string    // whose data is asked for; always set for the roles patient and proxy
	shown   []string  // further patients whom the answer names
	quota   *quota    // the caller's, once the call counts against it
}

func (s *Server) endpoint(rt route) http.Handler {
	return s.metrics.measure(rt.pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.handling.TryRLock() {
			errStopping.write(w)
			return
		}
		defer s.handling.RUnlock()
		c := &call{w: w, r: r}
		defer func() { s.quotas.leave(c.quota) }() // after the reply, which a slow client can hold up
		body, err := s.answer(r.Context(), rt, c)
		if err == nil && body != nil {
			err = s.reply(c, body)
		}
		if err != nil {
			s.allowWriting(c, 0)
			s.explain(c, err).write(w)
		}
	}))
}

// answer admits a call, runs it and records what it read.
func (s *Server) answer(ctx context.Context, rt route, c *call) (any, error) {
	if err := s.admit(ctx, rt, c); err != nil {
		return nil, err
	}
	if rt.long {
		return rt.handle(ctx, c)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	release, err := s.await(ctx, c, s.quotas.calls, 1)
	if err != nil {
		return nil, err
	}
	defer release()
	body, err := rt.handle(ctx, c)
	if err == nil && rt.reads != "" {
		err = s.reads.Record(ctx, c.caller, c.role, rt.reads, c.patients()...)
	}
	return body, err
}

// patients returns whom a call has read, each once. That is "" for a list that is about nobody.
func (c *call) patients() []string {
	if c.patient == "" && len(c.shown) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(c.shown)))
	}
	return slices.Compact(slices.Sorted(slices.Values(append(c.shown, c.patient))))
}

// admit finds who is calling and for whom, and refuses all that the route does not allow.
func (s *Server) admit(ctx context.Context, rt route, c *call) (err error) {
	scheme, secret, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if c.secret = strings.TrimSpace(secret); c.secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return auth.DeniedError("send a token in the header Authorization: Bearer TOKEN")
	}
	if rt.link {
		return nil
	}
	if rt.ehr {
		return s.admitEHR(ctx, c)
	}
	if c.caller, err = s.identify(ctx, c.secret); err != nil {
		return err
	}
	if !rt.free {
		if c.quota, err = s.quotas.enter(c.caller.ID, time.Now()); err != nil {
			return err
		}
	}
	if err := c.checkExpectedCaller(); err != nil {
		return err
	}
	var allowed bool
	if c.role, allowed = c.caller.As(rt.roles...); !allowed {
		return problemf(http.StatusForbidden, "this route is for the roles %v", rt.roles)
	}
	// A part that is dropped, as Request.URL.Query would, could be the id.
	if c.query, err = url.ParseQuery(c.r.URL.RawQuery); err != nil {
		return badRequest("the query must be percent-encoded, semicolons included")
	}
	if rt.reads == "" {
		return nil
	}
	if strings.Contains(rt.pattern, patientPaths) {
		c.patient, err = c.id()
	} else if c.query.Has("patient") {
		c.patient, err = parseID(c.query.Get("patient"))
	}
	if err != nil || !c.role.IsBound() {
		return err
	}
	return s.bindPatient(c)
}

func (s *Server) identify(ctx context.Context, secret string) (auth.Caller, error) {
	if auth.IsJWT(secret) {
		return s.issuer.Check(ctx, secret)
	}
	return s.tokens.Check(ctx, secret)
}

var (
	errBusy     = unavailable("the server is busy: try again")
	errStopping = unavailable("the server is stopping: try again")
)

var jsonOptions = json.JoinOptions(
	json.Deterministic(true),
	jsontext.EscapeForHTML(true),
	// A stray byte in a display text becomes U+FFFD, as it does in results on Kafka.
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
)

func encode(body any) ([]byte, error) {
	text, err := json.Marshal(body, jsonOptions)
	if err != nil {
		return nil, errors.New("an answer cannot be written as JSON") // err could quote it
	}
	return text, nil
}

func (s *Server) reply(c *call, body any) error {
	if t, isTable := body.(table); isTable && c.wantsCSV() {
		return s.replyCSV(c, t)
	}
	text, err := encode(body)
	if err != nil {
		return err
	}
	s.allowWriting(c, len(text))
	c.w.Header().Set("Content-Type", "application/json")
	_, _ = c.w.Write(append(text, '\n')) // the client may have gone
	return nil
}

// allowance is how long a client may take over n bytes.
func (s *Server) allowance(n int) time.Duration {
	return s.settings.patience + time.Duration(n)*time.Second/minRate
}

func (s *Server) allowWriting(c *call, n int) {
	// It fails only on a closed connection, and then so does the write.
	_ = http.NewResponseController(c.w).SetWriteDeadline(time.Now().Add(s.allowance(n)))
}
