// Package credencetest starts Credence, on real Kafka and Redis, inside a Go
// test. The servers run in containers, once for each test binary, and every
// test gets a namespace of its own on them.
//
// These variables change where the servers come from:
//
//	CREDENCETEST_KAFKA_IMAGE  in place of KafkaImage; needs sh, sleep, java and /opt/kafka/libs
//	CREDENCETEST_REDIS_IMAGE  in place of RedisImage; needs redis-server
//	CREDENCE_BROKERS and CREDENCE_REDIS, both set: use those servers and no containers
//
// The containers publish their ports on loopback only, so the Docker engine
// must be local. A test fails, and is never skipped, if the servers cannot start.
package credencetest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/testcontainers/testcontainers-go"
)

// The images that are used unless the environment names others.
const (
	KafkaImage = "apache/kafka:4.4.0"
	RedisImage = "redis:7.4.11"
)

const startTimeout = 5 * time.Minute // a first run pulls the images

// Servers are the addresses of a running Kafka and Redis.
type Servers struct {
	Brokers []string // as HOST:PORT
	Redis   string   // as a URL
}

// shared is process-wide because a broker takes seconds to start.
var shared struct {
	once       sync.Once
	servers    Servers
	containers []testcontainers.Container
	err        error
}

// SharedServers returns this test binary's servers, starting them on first use.
func SharedServers(tb testing.TB) Servers {
	tb.Helper()
	shared.once.Do(func() { shared.servers, shared.containers, shared.err = startServers() })
	if shared.err != nil {
		tb.Fatalf("credencetest: %v (start Docker, or set CREDENCE_BROKERS and CREDENCE_REDIS)", shared.err)
	}
	return shared.servers
}

// Namespace returns a namespace that no other test uses.
func Namespace() string { return "test-" + strings.ToLower(rand.Text()[:12]) }

// Main runs the tests and then removes the containers:
//
//	func TestMain(m *testing.M) { credencetest.Main(m) }
//
// Without it, that is left to the reaper of testcontainers.
func Main(m *testing.M) {
	code := m.Run()
	for _, c := range shared.containers {
		if err := testcontainers.TerminateContainer(c, testcontainers.StopTimeout(0)); err != nil {
			fmt.Fprintln(os.Stderr, "credencetest: remove a container:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// startServers returns the containers that it made, also when it fails.
func startServers() (Servers, []testcontainers.Container, error) {
	brokers, redisURL := os.Getenv("CREDENCE_BROKERS"), os.Getenv("CREDENCE_REDIS")
	if brokers != "" && redisURL != "" {
		return Servers{Brokers: strings.Split(brokers, ","), Redis: redisURL}, nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	kafka, broker, kafkaErr := startKafka(ctx, cmp.Or(os.Getenv("CREDENCETEST_KAFKA_IMAGE"), KafkaImage))
	redis, address, redisErr := startRedis(ctx, cmp.Or(os.Getenv("CREDENCETEST_REDIS_IMAGE"), RedisImage))
	servers := Servers{Brokers: []string{broker}, Redis: "redis://" + address}
	return servers, []testcontainers.Container{kafka, redis}, errors.Join(kafkaErr, redisErr)
}
