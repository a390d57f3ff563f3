package cli

import (
	"context"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// A log is written by a service while a test reads it.
type log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// start runs a service until the test ends, and returns its URL once it has
// printed it. The service must then exit 0, with nothing on standard output.
func (env shell) start(t *testing.T, command string) (url string, stderr *log) {
	ctx, stop := context.WithCancel(context.Background())
	process, stdout, _ := env.process("")
	stderr = new(log)
	process.Stderr = stderr
	status := make(chan int, 1)
	go func() { status <- Main(ctx, process, []string{command, "--listen", "127.0.0.1:0"}) }()
	t.Cleanup(func() {
		stop()
		if got := <-status; got != exitOK || stdout.Len() > 0 {
			t.Errorf("%s exited %d and printed %q:\n%s", command, got, stdout, stderr)
		}
	})
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	for deadline := time.Now().Add(time.Minute); url == ""; time.Sleep(10 * time.Millisecond) {
		if url = address.FindString(stderr.String()); len(status) > 0 || time.Now().After(deadline) {
			t.Fatalf("%s did not start:\n%s", command, stderr)
		}
	}
	return url, stderr
}

// onServers returns a shell with a worker behind it.
func onServers(t *testing.T) (shell, *log) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(kafka.Close)
	env := shell{
		"CREDENCE_BROKERS": kafka.ListenAddrs()[0], "CREDENCE_REDIS": "redis://" + miniredis.RunT(t).Addr(),
		"CREDENCE_PARTITIONS": "3", "CREDENCE_NOW": "2026-12-31",
	}
	_, stderr := env.start(t, "serve")
	env.settle(t)
	return env, stderr
}

func (env shell) settle(t *testing.T) { t.Helper(); env.call(t, "", "status", "--wait", "2m") }

func (env shell) produce(t *testing.T, records ...*kgo.Record) {
	client, err := kgo.NewClient(kgo.SeedBrokers(env["CREDENCE_BROKERS"]), kgo.ProducerBatchMaxBytes(1<<24))
	must(t, err)
	defer client.Close()
	must(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func TestStoryOnServers(t *testing.T) {
	t.Parallel()
	env, stderr := onServers(t)
	const story = "../../examples/story"
	env.call(t, "", "publish", story)
	env.settle(t)
	sameVerdicts(t, env.call(t, "", "tail", "reliability"), env.call(t, "", "run", story))
	if audits := results[*schemas.AuditResult](t, env.call(t, "", "tail", "audit-results")); len(audits) == 0 || unusualReads(audits[len(audits)-1]) != 1 {
		t.Errorf("want an audit with one unusual read, got %v", audits)
	}
	if got := env.call(t, "", "explain", "--practitioner", "dr-tony", "--format", "table"); !strings.Contains(got, "dr-tony is unreliable") {
		t.Errorf("explain from Redis:\n%s", got)
	}
	if leak := regexp.MustCompile(`(?m)^[^{\n]|sara|maya|viral`).FindString(stderr.String()); leak != "" {
		t.Errorf("the log holds %q:\n%s", leak, stderr)
	}
}

func TestDeadLettersAreListedAndResent(t *testing.T) {
	t.Parallel()
	env, _ := onServers(t)
	// This rating was in the future when it was published, and is no longer.
	early := &kgo.Record{
		Topic: "credence.ratings", Timestamp: time.Now().AddDate(0, 0, -7), Key: []byte("k"), Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("t1")}},
		Value: []byte(`{"id":"r","time":"` + time.Now().AddDate(0, 0, -1).Format(time.DateOnly) + `","practitioner":"d","level":5}`),
	}
	env.produce(t, early, &kgo.Record{Topic: "credence.records", Value: []byte("\xff\x1b")})
	env.settle(t)

	tail := env.call(t, "", "tail", "dead-letters")
	if !strings.Contains(tail, `"value_base64":"/xs="`) || strings.Count(tail, `"type":"dead_letter"`) != 2 {
		t.Errorf("tail gave:\n%s", tail)
	}
	var listed shownMessage
	must(t, json.Unmarshal([]byte(env.call(t, "", "dead-letters", "list", "--topic", "ratings")), &listed))
	if listed.Cause != schemas.CauseFuture || *listed.Key != "k" || *listed.Value != string(early.Value) || len(listed.Headers) != 1 {
		t.Errorf("listed %+v", listed)
	}

	env.call(t, "", "dead-letters", "resend", "--cause", "future_time")
	env.settle(t)
	reputations := results[*schemas.Reputation](t, env.call(t, "", "tail", "reputation"))
	if !slices.ContainsFunc(reputations, func(r *schemas.Reputation) bool { return r.Evidence.Ratings[4] == 1 }) {
		t.Error("the resent rating was not counted")
	}
	if got := env.call(t, "", "dead-letters", "list", "--format", "table"); !strings.Contains(got, "2 dead letters") {
		t.Errorf("only the chosen letter should have been resent:\n%s", got)
	}
}

func TestDemoServesAndPrintsItsLink(t *testing.T) {
	t.Parallel()
	url, stderr := shell{}.start(t, "demo")
	if !strings.Contains(stderr.String(), url+"/#sign-in=") {
		t.Errorf("no sign-in link in:\n%s", stderr)
	}
	for _, path := range []string{"/", "/healthz", "/readyz", "/metrics"} {
		response, err := http.Get(url + path)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			t.Errorf("GET %s: %s", path, response.Status)
		}
	}
}

func TestTakenPort(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	process, _, stderr := shell{}.process("")
	status := Main(t.Context(), process, []string{"serve", "--data", t.TempDir(), "--listen", listener.Addr().String()})
	if status != exitFailed || !strings.Contains(stderr.String(), "--listen") {
		t.Errorf("exit %d: %s", status, stderr)
	}
}
