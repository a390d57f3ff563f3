//go:build chaos

// Package chaos holds the guarantees against faults. Its tests drive the real
// binary on real Kafka and Redis, which they start themselves, and compare where
// it ends with one clean embedded pass over the same input. They need Linux.
//
// Every patient id, indicator, rater and password that they use is marked, and
// every test searches all that its workers print or export for the mark.
package chaos

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9/logging"

	"github.com/credence-health/credence/internal/stacktest"
)

var seed = flag.Uint64("chaos.seed", 1, "seeds the input and the choice of faults")

// binary is the command under test.
var binary string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func buildAndRun(m *testing.M) error {
	// Most of a test is waiting for a timeout, so more run at once than there are cores.
	if err := flag.Set("test.parallel", "5"); err != nil {
		return err
	}
	logging.Disable() // of go-redis
	dir, err := os.MkdirTemp("", "credence-chaos")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "credence")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/credence").CombinedOutput(); err != nil {
		return fmt.Errorf("build the command: %w\n%s", err, output)
	}
	m.Run() // the test binary exits with its status
	return nil
}

// size picks the figure for SIZE=short or SIZE=full.
func size(short, full int) int {
	if os.Getenv("SIZE") == "full" {
		return full
	}
	return short
}

// A broker is a Kafka with a second listener, which it advertises at an address
// where a test may put a proxy.
type broker struct {
	*stacktest.Server
	proxy, behindProxy string
	cluster            stacktest.Cluster // set by startCluster alone, which has no proxy
}

// addrs lists all brokers.
func (b broker) addrs() []string {
	if b.cluster.Brokers == nil {
		return []string{b.Addr()}
	}
	return b.cluster.Addrs()
}

// startCluster starts three brokers, with further lines of server.properties. The
// Server of the result is the first. A killed broker is missed within 6 seconds.
func startCluster(t *testing.T, settings ...string) broker {
	cluster := stacktest.NewCluster(t, 3, append([]string{
		"auto.create.topics.enable=false", "broker.heartbeat.interval.ms=500", "broker.session.timeout.ms=6000",
	}, settings...)...)
	return broker{Server: cluster.Brokers[0], cluster: cluster}
}

func startBroker(t *testing.T) broker {
	port, controller := stacktest.FreePort(t), stacktest.FreePort(t)
	b := broker{proxy: freeAddr(t), behindProxy: freeAddr(t)}
	b.Server = stacktest.NewKafka(t, port, controller,
		fmt.Sprintf("listeners=PLAINTEXT://127.0.0.1:%s,CONTROLLER://127.0.0.1:%s,PROXIED://%s", port, controller, b.behindProxy),
		fmt.Sprintf("advertised.listeners=PLAINTEXT://127.0.0.1:%s,PROXIED://%s", port, b.proxy),
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,PROXIED:PLAINTEXT",
		"auto.create.topics.enable=false")
	return b
}

func freeAddr(t *testing.T) string { return "127.0.0.1:" + stacktest.FreePort(t) }

// TestServers runs the tests that leave the broker up, and so can share it.
func TestServers(t *testing.T) {
	t.Parallel()
	kafka := startBroker(t)
	for _, test := range []struct {
		name string
		run  func(*testing.T, broker)
	}{
		{"kills", testKills},
		{"cut connections", testCutConnections},
		{"Redis restarted", testRedisRestarted},
		{"Redis frozen and full", testRedisUnwell},
		{"Redis rolled back and flushed", testRedisLosesWrites},
		{"Redis Sentinel", testSentinel},
		{"Redis Cluster", testCluster},
		{"Redis Cluster failover", testClusterFailover},
		{"killed upgrade", testKilledUpgrade},
		{"evicting Redis", testEvictingRedis},
		{"added partitions", testAddedPartitions},
		{"published again", testPublishedAgain},
		{"transactions", testTransactions},
		{"record after report", testRecordAfterReport},
		{"large flip", testLargeFlip},
		{"trimmed topic", testTrimmedTopic},
		{"recreated topic", testRecreatedTopic},
		{"compacted input", testCompactedInput},
		{"padded batches", testPaddedBatches},
		{"dead producer", testDeadProducer},
		{"ids of audits", testAuditIDs},
		{"resent version", testResentVersion},
		{"limits", testLimits},
		{"compressed batches", testCompressedBatches},
		{"flood of broken messages", testFlood},
		{"small broker limit", testSmallBrokerLimit},
		{"SIGTERM", testDrain},
		{"kcat and redis-cli", testOtherTools},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			test.run(t, kafka)
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patience is how long anything may take, on however loaded a machine.
func patience() time.Duration { return time.Duration(size(3, 15)) * time.Minute }

// eventually calls try, at a slowing pace, until it succeeds.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	began := time.Now()
	for err := try(); err != nil; err = try() {
		if time.Since(began) > patience() {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(20*time.Millisecond + time.Since(began)/20)
	}
}

// unless returns an error with the given text unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
