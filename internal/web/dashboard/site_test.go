//go:build browser

package dashboard_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/web"
	"github.com/credence-health/credence/internal/web/dashboard"
)

// A site is the real server, on loopback, over an embedded pipeline.
type site struct {
	*web.Server
	t        *testing.T
	pipeline *consumers.Embedded
	pages    http.Handler
	dir      string
	stop     func() // stops the server alone
	ingest   string
	proxy    *proxy // nil unless the browser goes through one
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// background runs work until the returned function is called or the test ends.
func background(t *testing.T, work func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	var running sync.WaitGroup
	running.Go(func() {
		if err := work(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func newPipeline(t *testing.T) *consumers.Embedded {
	pipeline, err := consumers.Open(t.Context(), "", consumers.Settings{})
	check(t, err)
	t.Cleanup(func() { check(t, pipeline.Close()) })
	return pipeline
}

func newSite(t *testing.T, pipeline *consumers.Embedded, pages http.Handler) *site {
	background(t, pipeline.Run)
	s := &site{t: t, pipeline: pipeline, pages: pages, dir: t.TempDir()}
	s.start("127.0.0.1:0")
	s.ingest = s.token(auth.Grant{Name: "feed", Role: auth.Ingest})
	return s
}

func emptySite(t *testing.T) *site { return newSite(t, newPipeline(t), dashboard.Handler()) }

func (s *site) start(address string) {
	server, err := web.Listen(web.Options{Listen: address}, web.Embedded(s.pipeline, s.dir), web.Settings{Dashboard: s.pages})
	check(s.t, err)
	s.Server, s.stop = server, background(s.t, server.Serve)
}

func (s *site) token(g auth.Grant) string {
	_, secret, err := s.Tokens().Create(s.t.Context(), g)
	check(s.t, err)
	return secret
}

func (s *site) link() string { return s.linkFor(auth.Grant{Name: "operator", Role: auth.Officer}) }

func (s *site) linkFor(g auth.Grant) string {
	_, secret, err := s.Tokens().CreateLink(s.t.Context(), g)
	check(s.t, err)
	return web.Options{URL: s.URL()}.Link(secret)
}

// address returns the URL of a page. The parameters are names and values in turn.
func (s *site) address(page string, parameters ...string) string {
	query := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	return s.URL() + "/#/" + page + "?" + query.Encode()
}

func (s *site) call(token, method, path, body string) (status int, answer []byte) {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	check(s.t, err)
	return response.StatusCode, answer
}

// lookUps returns what the log of reads holds on a patient, live feeds aside.
func (s *site) lookUps(patient string) []auth.Read {
	officer := s.token(auth.Grant{Name: "inspector", Role: auth.Officer})
	_, answer := s.call(officer, http.MethodGet, "/v1/reads?what=records&what=audit&what=recommendations&patient="+url.QueryEscape(patient), "")
	var page struct {
		Reads []auth.Read `json:"reads"`
	}
	check(s.t, json.Unmarshal(answer, &page))
	return page.Reads
}

// clinic is a site where Ann's allergies were entered by Dr Hart, against whom
// stand four extreme reports, and her blood pressure by Dr Osei, who is sound.
//
// Dr Hart has 2 good experiences, which alone give (2 + 4·0.9) / (2 + 4) = 0.93. The
// reports weigh 8, or 0.9·8·2 / (2 + 0.1·8) = 5.14 after trust, and the score falls to
// (2 + 4·0.9) / (2 + 5.14 + 4) = 0.50.
func clinic(t *testing.T) *site {
	s := emptySite(t)
	s.post(
		experiences("practitioner", "dr-osei", "good", 20),
		experiences("provider", "riverside", "good", 20),
		experiences("practitioner", "dr-hart", "good", 2),
		reports("dr-hart", `"severity":"extreme"`, time.Hour),
		`{"type":"record","id":"visit-1","patient":"ann","provider":"riverside","fields":[`+
			`{"name":"blood pressure","practitioner":"dr-osei"},{"name":"allergies","practitioner":"dr-hart"}]}`,
		access("dr-osei", "ann", 3, "blood pressure"),
		access("dr-osei", "ann", 2, "blood pressure"),
		access("dr-hart", "ann", 1, "allergies"),
	)
	return s
}

// post sends events as a hospital's systems would.
func (s *site) post(lines ...string) {
	s.t.Helper()
	status, receipt := s.call(s.ingest, http.MethodPost, "/v1/events", strings.Join(lines, "\n"))
	if status != http.StatusOK || !strings.Contains(string(receipt), `"refused":0`) {
		s.t.Fatalf("post events: %d %s", status, receipt)
	}
}

func ago(d time.Duration) string { return time.Now().Add(-d).UTC().Format(time.RFC3339) }

func quote(text string) string {
	quoted, _ := json.Marshal(text) // the tests' strings are UTF-8
	return string(quoted)
}

func repeat(n int, line func(i int) string) string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = line(i)
	}
	return strings.Join(lines, "\n")
}

func experiences(kind, id, outcome string, n int) string {
	return repeat(n, func(i int) string {
		return fmt.Sprintf(`{"type":"experience","id":"%s-%d","time":%q,%q:%s,"outcome":%q}`, outcome, i, ago(time.Hour), kind, quote(id), outcome)
	})
}

// reports returns four cases against a practitioner, each with the given finding.
func reports(practitioner, finding string, age time.Duration) string {
	return repeat(4, func(i int) string {
		return fmt.Sprintf(`{"type":"report","id":"case-%d","time":%q,"practitioner":%s,%s}`, i, ago(age), quote(practitioner), finding)
	})
}

// hartCleared dismisses the cases of [clinic].
func hartCleared() string { return reports("dr-hart", `"withdrawn":true`, 0) }

func access(doctor, patient string, daysAgo int, indicator string) string {
	return fmt.Sprintf(`{"type":"access","time":%q,"doctor":%s,"patient":%s,"indicators":[%s]}`,
		ago(time.Duration(daysAgo)*24*time.Hour), quote(doctor), quote(patient), quote(indicator))
}

func record(id, patient, practitioner, field string) string {
	return fmt.Sprintf(`{"type":"record","id":%s,"patient":%s,"practitioner":%s,"fields":[{"name":%s}]}`,
		quote(id), quote(patient), quote(practitioner), quote(field))
}
