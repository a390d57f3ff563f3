//go:build integration

package cli

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

// These tests send with clients that others wrote. "make bin/clients" installs those in Python.
const clients = "../../bin/clients/bin/"

func runClient(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v (make bin/clients installs the clients)\n%s", program, err, out)
	}
	return string(out)
}

func TestPythonHL7AndLoggerDeliver(t *testing.T) {
	t.Parallel()
	env := shell{"CREDENCE_DATA": t.TempDir()}
	for range 2 { // the second time all is resent
		url, stderr, kill := env.serveFeeds(t)
		host, port, err := net.SplitHostPort(listenerAddress(t, "syslog", stderr))
		must(t, err)
		runClient(t, "logger", "--tcp", "--octet-count", "--size", "65536", "-n", host, "-P", port, "-f", feedsExample+"/audit.log")
		awaitAuditMessages(t, url, stderr, 4)

		host, port, err = net.SplitHostPort(listenerAddress(t, "mllp", stderr))
		must(t, err)
		acks := runClient(t, clients+"mllp_send", "--loose", "-f", feedsExample+"/chart.hl7", "-p", port, host)
		kill()
		if strings.Count(acks, "MSA|AA|") != 5 {
			t.Errorf("python-hl7 got %q", acks)
		}
		wantExampleStored(t, env["CREDENCE_DATA"], stderr)
	}
}

// The registry is a fake, and all else is real.
func TestConfluentAvroDelivers(t *testing.T) {
	t.Parallel()
	kafka, registry := stacktest.NewKafka(t, stacktest.FreePort(t), stacktest.FreePort(t), "group.min.session.timeout.ms=1000"), srfake.New()
	t.Cleanup(registry.Close)
	env := shell{
		"CREDENCE_BROKERS": kafka.Addr(), "CREDENCE_REDIS": "redis://127.0.0.1:" + stacktest.Redis(t), "CREDENCE_PARTITIONS": "1",
		"CREDENCE_SOURCES": filepath.Join(t.TempDir(), "sources.toml"), "CREDENCE_REGISTRY": registry.URL(), "CREDENCE_SESSION_TIMEOUT": "2s",
	}
	must(t, os.WriteFile(env["CREDENCE_SOURCES"], []byte("[[source]]\ntopic = 'reviews'\ntype = 'rating'\nmap = { id = 'review_no', time = 'written' }"), 0o600))
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr()))
	must(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 2, 1, map[string]*string{"cleanup.policy": new("compact")}, "reviews")
	must(t, err)

	for _, step := range []struct{ part, want string }{
		{"first", "map[karen:[0 0 0 0 1] tony:[1 1 0 0.5 0.5]]"},
		{"changes", "map[karen:[0 0 1 0 1] tony:[0 0 0 0.5 0.5]]"},
	} {
		_, stderr, kill := env.serveFeeds(t)
		runClient(t, clients+"python", "testdata/clients/send_avro.py", kafka.Addr(), registry.URL(), "reviews", step.part)
		env.settle(t)
		kill()
		ratings := map[string][5]float64{}
		for _, r := range results[*schemas.Reputation](t, env.call(t, "", "tail", "reputation")) {
			ratings[r.ID] = r.Evidence.Ratings
		}
		if got := fmt.Sprint(ratings); got != step.want {
			t.Errorf("after the %s, the ratings are %s, want %s\n%s", step.part, got, step.want, stderr)
		}
		if copies := env.call(t, "", "tail", "ratings", "dead-letters"); strings.Contains(copies+stderr.String(), "Hives") || !strings.Contains(copies, "2026-03-01T09:30:00Z") {
			t.Errorf("the copies have a comment, or lack the time:\n%s", copies)
		}
	}
}
