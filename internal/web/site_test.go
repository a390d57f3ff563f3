package web

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A site is a running server with a token for each role. The patient's is bound to "alice".
type site struct {
	*Server
	client
	dir  string
	log  lockedBuffer
	role map[auth.Role]string
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func background(t testing.TB, run func(context.Context) error) {
	ended := make(chan error)
	go func() { ended <- run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

func serve(t testing.TB, backend Backend, options Options, settings Settings) *site {
	s := &site{dir: backend.folder(), role: map[auth.Role]string{}}
	options.Listen, settings.Log = "127.0.0.1:0", slog.New(slog.NewJSONHandler(&s.log, nil))
	s.Server = must(Listen(options, backend, settings))
	s.client = client{t, "http://" + s.options.Listen}
	background(t, s.Serve)
	eventually(t, "the pipeline is ready", func() bool { return backend.Ready() == nil })
	return s
}

func (s *site) withRoles() *site {
	for _, role := range auth.Roles() {
		g := auth.Grant{Name: string(role), Role: role}
		if role.IsBound() {
			g.Patient = "alice"
		} else if role == auth.Clinician {
			g.Practitioner = "karen"
		}
		_, s.role[role] = s.grant(g)
	}
	return s
}

func (s *site) grant(g auth.Grant) (id, secret string) {
	token, secret, err := s.tokens.Create(s.t.Context(), g)
	return must(token, err).ID, secret
}

func embeddedBackend(t testing.TB, dir string) Backend {
	e := must(consumers.Open(t.Context(), dir, consumers.Settings{}))
	t.Cleanup(func() { e.Close() })
	background(t, e.Run)
	return Embedded(e, dir)
}

func embeddedSite(t *testing.T) *site {
	return serve(t, embeddedBackend(t, t.TempDir()), Options{MaxBodyMiB: 1}, Settings{}).withRoles()
}

func fakeKafka(t *testing.T) consumers.Kafka {
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(cluster.Close)
	return consumers.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "test", Partitions: 2}
}

func workerSite(t *testing.T, k consumers.Kafka, store *miniredis.Miniredis) *site {
	return workerSiteWith(t, k, store, Options{MaxBodyMiB: 1}, Settings{})
}

func workerSiteWith(t *testing.T, k consumers.Kafka, store *miniredis.Miniredis, options Options, settings Settings) *site {
	redis := consumers.Redis{URL: consumers.Secret("redis://" + store.Addr())}
	worker := must(consumers.NewWorker(k, redis, consumers.WorkerOptions{DrainTimeout: time.Millisecond}, consumers.Settings{}))
	background(t, worker.Run)
	return serve(t, Kafka(worker, k), options, settings)
}

func onBoth(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { test(t, embeddedSite(t)) })
	t.Run("kafka", func(t *testing.T) { test(t, workerSite(t, fakeKafka(t), miniredis.RunT(t)).withRoles()) })
}

type client struct {
	t    testing.TB
	base string
}

type answer struct {
	status int
	header http.Header
	text   string
}

// open sends a request such as "GET /v1/me". Headers come as name, value.
func (c client) open(token, request string, body io.Reader, headers ...string) *http.Response {
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequestWithContext(c.t.Context(), method, c.base+path, body))
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	return must(http.DefaultClient.Do(r))
}

// want makes a call, and holds its answer to a status and to the OpenAPI document.
func (c client) want(status int, token, request, body string, headers ...string) answer {
	c.t.Helper()
	r := c.open(token, request, strings.NewReader(body), headers...)
	defer r.Body.Close()
	a := answer{status: r.StatusCode, header: r.Header}
	if r.Header.Get("Content-Type") != "text/event-stream" {
		a.text = string(must(io.ReadAll(r.Body)))
	}
	if a.status != status {
		c.t.Fatalf("%.80s: status %d, want %d: %.500s", request, a.status, status, a.text)
	}
	conforms(c.t, r.Request, a)
	return a
}

// at returns the JSON value at a path of keys and indexes, or nil.
func (a answer) at(path ...any) (value any) {
	_ = json.Unmarshal([]byte(a.text), &value)
	for _, step := range path {
		if object, ok := value.(map[string]any); ok {
			value = object[step.(string)]
		} else if list, _ := value.([]any); step.(int) < len(list) {
			value = list[step.(int)]
		} else {
			return nil
		}
	}
	return value
}

func (s *site) post(lines ...string) {
	s.t.Helper()
	if a := s.want(200, s.role[auth.Ingest], "POST /v1/events", strings.Join(lines, "\n")); a.at("refused") != 0.0 {
		s.t.Fatalf("refused: %s", a.text)
	}
}

func quote(s string) []byte { return must(json.Marshal(s)) }

func record(patient, id, doctor string) string {
	return fmt.Sprintf(`{"type":"record","id":%s,"patient":%s,"practitioner":%s,"fields":[{"name":"hiv"}]}`, quote(id), quote(patient), quote(doctor))
}

func access(patient, doctor string, day int) string {
	return fmt.Sprintf(`{"type":"access","time":"2026-03-%02dT10:00:00Z","patient":%s,"doctor":%s,"indicators":["hiv"]}`, day, quote(patient), quote(doctor))
}

func command(patient string) string {
	return fmt.Sprintf(`{"type":"audit_command","id":"c","time":"2026-04-01","patient":%s}`, quote(patient))
}

func experiences(doctor, outcome string, n int) (lines string) {
	for i := range n {
		lines += fmt.Sprintf(`{"type":"experience","id":"%d","time":%q,"practitioner":%s,"outcome":%q}`+"\n",
			i, time.Now().Format(time.RFC3339), quote(doctor), outcome)
	}
	return lines
}

// listen opens a stream, and returns a function that gives its next event.
func (c client) listen(token, query string) func() (event string, data answer) {
	r := c.open(token, "GET /v1/stream"+query, nil)
	timeout := time.AfterFunc(time.Minute, func() { r.Body.Close() })
	c.t.Cleanup(func() { timeout.Reset(0) })
	lines := bufio.NewScanner(r.Body)
	next := func() (event string, data answer) {
		c.t.Helper()
		for lines.Scan() {
			if name, ok := strings.CutPrefix(lines.Text(), "event: "); ok {
				event = name
			} else if text, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				conformsAsEvent(c.t, event, text)
				return event, answer{text: text}
			}
		}
		c.t.Fatalf("the stream (status %d) broke off: %v", r.StatusCode, lines.Err())
		return "", answer{}
	}
	if event, _ := next(); event != "ready" {
		c.t.Fatalf("the first event is %q", event)
	}
	return next
}
