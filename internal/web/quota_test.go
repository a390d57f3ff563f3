package web

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

func refusedFor(t *testing.T, a answer, name, retryAfter string) {
	t.Helper()
	if a.status != http.StatusTooManyRequests || a.at("limit") != name || a.header.Get("Retry-After") != retryAfter {
		t.Errorf("want the limit %s and Retry-After %s, got %d, %q: %s", name, retryAfter, a.status, a.header.Get("Retry-After"), a.text)
	}
}

func TestATokenOverItsRateIsRefusedAloneAndCanSignOut(t *testing.T) {
	t.Parallel()
	s := serve(t, embeddedBackend(t, ""), Options{TokenRate: 1}, Settings{}).withRoles()
	_, link, err := s.tokens.CreateLink(t.Context(), auth.Grant{Name: "eager", Role: auth.Officer})
	token := s.want(200, must(link, err), "POST /v1/session", "").at("token").(string)

	var (
		last     answer
		answered int
	)
	eventually(t, "a call is refused", func() bool {
		r := s.open(token, "GET /v1/patients/alice/records", nil)
		defer r.Body.Close()
		last = answer{r.StatusCode, r.Header, string(must(io.ReadAll(r.Body)))}
		if conforms(t, r.Request, last); last.status == http.StatusOK {
			answered++
		}
		return last.status != http.StatusOK
	})
	refusedFor(t, last, "request_rate", "1")
	s.want(204, token, "DELETE /v1/session", "")
	s.want(200, s.role[auth.Clinician], "GET /v1/patients/bob/records", "")
	if logged := s.collect(s.role[auth.Officer], "GET /v1/reads?patient=alice&what=records", "reads", "name"); answered < 10 || len(logged) != answered {
		t.Errorf("%d calls were answered, of a burst of 10, and %d logged", answered, len(logged))
	}
}

func TestQuotasRefillAndAreForgottenOnlyWhenIdle(t *testing.T) {
	qs, start := newQuotas(100, 1), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	// admitted counts how many of 2,000 requests get in at one instant.
	admitted := func(caller string, after time.Duration, leave bool) (n int) {
		for range 2000 {
			if q, err := qs.enter(caller, start.Add(after)); err == nil {
				if n++; leave {
					qs.leave(q)
				}
			}
		}
		return n
	}
	for _, step := range []struct {
		why, caller string
		after       time.Duration
		leave       bool
		want        int
	}{
		{"a burst is ten seconds' worth", "a", 0, true, 1000},
		{"refusals cost nothing", "a", time.Second, true, 100},
		{"another caller has their own", "b", time.Second, true, 1000},
		{"requests under way are bounded", "held", time.Second, false, 512},
		{"idle time saves up no more than a burst", "a", 59 * time.Second, true, 1000},
		{"a sweep gives no new burst", "a", 61 * time.Second, true, 200},
		{"a sweep forgets no request under way", "held", 61 * time.Second, false, 0},
	} {
		if got := admitted(step.caller, step.after, step.leave); got != step.want {
			t.Errorf("%s: %d got in, want %d", step.why, got, step.want)
		}
	}
	if len(qs.byCaller) != 2 || qs.byCaller["b"] != nil {
		t.Errorf("the idle caller is remembered, among %d", len(qs.byCaller))
	}
}

func TestATokenHasAQuotaOfStreams(t *testing.T) {
	t.Parallel()
	s := serve(t, embeddedBackend(t, ""), Options{TokenStreams: 2}, Settings{}).withRoles()
	token := s.role[auth.Clinician]
	s.listen(token, "")
	second := s.open(token, "GET /v1/stream", nil)
	refusedFor(t, s.want(429, token, "GET /v1/stream", ""), "streams", "5")
	s.want(200, token, "GET /v1/me", "")
	s.listen(s.role[auth.Officer], "")

	second.Body.Close()
	eventually(t, "the closed stream makes room", func() bool {
		r := s.open(token, "GET /v1/stream", nil)
		r.Body.Close()
		return r.StatusCode == http.StatusOK
	})
}

// A stuck backend holds each call, while stuck is set, until its client goes away.
type stuckBackend struct {
	Backend
	stuck *atomic.Bool
	held  *atomic.Int64
}

func (b stuckBackend) hold(ctx context.Context) error {
	if !b.stuck.Load() {
		return nil
	}
	b.held.Add(1)
	<-ctx.Done()
	return ctx.Err()
}

func (b stuckBackend) View(ctx context.Context) (*consumers.View, error) {
	if err := b.hold(ctx); err != nil {
		return nil, err
	}
	return b.Backend.View(ctx)
}

func (b stuckBackend) take(ctx context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item), out *receipt) error {
	if err := b.hold(ctx); err != nil {
		return err
	}
	return b.Backend.take(ctx, load, items, refuse, out)
}

func TestOneTokensSlowCallsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	line := record("alice", "r", "dr")
	for _, c := range []struct {
		name, request, body, limit string
		role                       auth.Role
		sent, running              int
	}{
		{"look-ups", "GET /v1/patients/alice/records", "", "concurrent_requests", auth.Clinician, maxCalls + 1, 32},
		{"small uploads", "POST /v1/events", line, "uploads", auth.Ingest, 8, 2},
		{"the largest uploads", "POST /v1/events", line + strings.Repeat("\n", 1<<20-len(line)), "uploads", auth.Ingest, 8, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			backend := stuckBackend{embeddedBackend(t, ""), new(atomic.Bool), new(atomic.Int64)}
			s := serve(t, backend, Options{MaxBodyMiB: 1}, Settings{patience: 2 * time.Second}).withRoles()
			_, greedy := s.grant(auth.Grant{Name: "greedy", Role: c.role})
			backend.stuck.Store(true)

			ctx, giveUp := context.WithCancel(t.Context())
			var flood sync.WaitGroup
			defer flood.Wait()
			defer giveUp()
			refusals := make(chan answer, c.sent)
			method, path, _ := strings.Cut(c.request, " ")
			for range c.sent {
				flood.Go(func() {
					r := must(http.NewRequestWithContext(ctx, method, s.base+path, strings.NewReader(c.body)))
					r.Header.Set("Authorization", "Bearer "+greedy)
					r.Header.Set("Expect", "100-continue") // or a refused body could break the connection before the answer is read
					response, err := http.DefaultClient.Do(r)
					if errors.Is(err, context.Canceled) {
						return
					} else if err != nil {
						refusals <- answer{text: err.Error()}
						return
					}
					defer response.Body.Close()
					text, _ := io.ReadAll(response.Body)
					refusals <- answer{response.StatusCode, response.Header, string(text)}
				})
			}
			refusedFor(t, <-refusals, c.limit, "5")
			eventually(t, "the token's share is running", func() bool { return backend.held.Load() >= int64(c.running) })
			if held := backend.held.Load(); held != int64(c.running) {
				t.Errorf("%d calls of one token run, want %d", held, c.running)
			}
			eventually(t, "the rest are refused", func() bool { return len(refusals) >= c.sent-int(backend.held.Load())-1 })
			backend.stuck.Store(false)
			s.want(200, s.role[c.role], c.request, c.body)

			giveUp()
			flood.Wait()
			s.want(200, greedy, c.request, c.body)
		})
	}
}

func TestQuotasThatCannotWorkAreRefused(t *testing.T) {
	for flag, options := range map[string]Options{"--http.token-rate": {TokenRate: -1}, "--http.token-streams": {TokenStreams: 257}} {
		options.Listen = "127.0.0.1:0"
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: %v", flag, err)
		}
	}
}
