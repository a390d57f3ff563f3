package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

const (
	outDir     = "bench/out"
	partitions = 6
)

// An environment is the servers and programs that experiments share.
type environment struct {
	size
	dir    string // scratch
	now    time.Time
	report report
	builds []build // this checkout's, and perhaps an earlier one

	stack    []string // the variables of stack.sh; none while it is down
	brokers  string
	kafkaPID pid
	redisPID pid // of the only node
	kafka    *kgo.Client
	redis    []*redis.Client // one for each node

	classPath  string // of the baseline, once it is built
	processes  []*process
	namespaces int
}

// A build is a binary of Credence.
type build struct {
	name, path string
	memoryCap  uint64 // in bytes, for the commands that it is called with; 0 for none
}

func (env *environment) current() build { return env.builds[0] }

func openEnvironment(ctx context.Context, s size, before string) (env *environment, err error) {
	env = &environment{size: s, now: time.Now().UTC().Truncate(time.Second)}
	if env.dir, err = os.MkdirTemp("", "credence-bench-"); err != nil {
		return nil, err
	}
	env.builds = []build{{name: "Credence", path: filepath.Join(env.dir, "credence")}}
	if before != "" {
		env.builds = append(env.builds, build{name: "The earlier build", path: before})
	}
	if err := command(ctx, nil, "go", "build", "-o", env.current().path, "./cmd/credence"); err != nil {
		env.close()
		return nil, err
	}
	return env, nil
}

// useStack replaces the servers, unless they have that many Redis nodes already.
func (env *environment) useStack(ctx context.Context, redisNodes int) error {
	if redisNodes == len(env.redis) {
		return nil
	}
	if env.destroyStack(); redisNodes == 0 {
		return nil
	}
	ports, err := freePorts(2 + 2*redisNodes)
	if err != nil {
		return err
	}
	env.brokers = "127.0.0.1:" + ports[0]
	if env.kafka, err = kgo.NewClient(kgo.SeedBrokers(env.brokers), kgo.MaxBufferedRecords(100_000), kgo.MetadataMinAge(100*time.Millisecond)); err != nil {
		return err
	}
	dir, redisPorts, busPorts := filepath.Join(env.dir, "stack"), ports[2:2+redisNodes], ports[2+redisNodes:]
	env.stack = []string{
		"STACK_DIR=" + dir, "STACK_KAFKA_PORT=" + ports[0], "STACK_CONTROLLER_PORT=" + ports[1],
		"STACK_REDIS_PORT=" + strings.Join(redisPorts, " "), "STACK_REDIS_BUS_PORT=" + strings.Join(busPorts, " "),
		"STACK_KAFKA_CONFIG=log.segment.delete.delay.ms=1000",
	}
	for _, port := range redisPorts {
		// Emptying a full node takes longer than the default timeout.
		env.redis = append(env.redis, redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port, ReadTimeout: time.Minute}))
	}
	if err := command(ctx, env.stack, "deploy/stack/stack.sh", "up"); err != nil || redisNodes > 1 {
		return err
	}
	return errors.Join(env.kafkaPID.read(dir, "kafka"), env.redisPID.read(dir, "redis"))
}

func (env *environment) destroyStack() {
	if env.stack == nil {
		return
	}
	env.kafka.Close()
	for _, node := range env.redis {
		_ = node.Close()
	}
	_ = command(context.Background(), env.stack, "deploy/stack/stack.sh", "destroy")
	env.stack, env.redis = nil, nil
}

func freePorts(n int) (ports []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

func command(ctx context.Context, env []string, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, output)
	}
	return nil
}

// tidy ends all contenders and empties both servers.
func (env *environment) tidy(ctx context.Context) error {
	for _, p := range env.processes {
		p.kill()
	}
	if env.processes = nil; env.stack == nil {
		return nil
	}
	admin := kadm.NewClient(env.kafka)
	topics, err := admin.ListTopics(ctx)
	if err == nil && len(topics) > 0 {
		_, err = admin.DeleteTopics(ctx, topics.Names()...)
		env.kafka.PurgeTopicsFromClient(topics.Names()...)
	}
	for _, node := range env.redis {
		err = errors.Join(err, node.FlushAll(ctx).Err())
	}
	return err
}

func (env *environment) close() {
	for _, p := range env.processes {
		p.kill()
	}
	env.destroyStack()
	_ = os.RemoveAll(env.dir)
}

// A namespace is a set of topics and keys, and the build that serves them.
type namespace struct {
	consumers.Kafka
	build
}

// newNamespace creates Credence's topics under a fresh name.
func (env *environment) newNamespace(ctx context.Context, b build) (namespace, error) {
	env.namespaces++
	k := consumers.Kafka{Brokers: []string{env.brokers}, Namespace: fmt.Sprint("bench", env.namespaces), Partitions: partitions}
	return namespace{k, b}, k.EnsureTopics(ctx, schemas.Topics()...)
}

func (env *environment) redisURL() string {
	if len(env.redis) > 1 {
		return "redis+cluster://" + env.redis[0].Options().Addr
	}
	return "redis://" + env.redis[0].Options().Addr
}

// serve starts a worker. Its session is long, so that it can be suspended.
func (env *environment) serve(k namespace) (*process, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	return env.start(k.path, "serve", "--brokers", env.brokers, "--redis", env.redisURL(), "--namespace", k.Namespace,
		"--now", env.now.Format(time.RFC3339), "--session-timeout", "25m", "--listen", "127.0.0.1:"+ports[0])
}

// serveNew starts a worker on a new namespace, and waits until it is ready.
func (env *environment) serveNew(ctx context.Context, b build) (k namespace, worker *process, err error) {
	if k, err = env.newNamespace(ctx, b); err == nil {
		worker, err = env.serve(k)
	}
	if err == nil {
		_, err = env.settle(ctx, k)
	}
	return k, worker, err
}

// settle waits until all results are out, and returns what the workers have counted.
func (env *environment) settle(ctx context.Context, k namespace) (totals, error) {
	return k.totals(ctx, "--wait", "30m", "--brokers", env.brokers, "--redis", env.redisURL(), "--namespace", k.Namespace)
}

// totals are the counts by which an experiment checks that its input was stored.
type totals struct {
	Accesses int `json:"accesses"`
	Records  int `json:"records"`
}

func (b build) totals(ctx context.Context, args ...string) (totals, error) {
	var out bytes.Buffer
	if _, err := b.call(ctx, nil, &out, append([]string{"status", "--format", "json"}, args...)...); err != nil {
		return totals{}, err
	}
	var status struct {
		Totals totals `json:"totals"`
	}
	err := json.Unmarshal(out.Bytes(), &status)
	return status.Totals, err
}

// until polls for a condition.
func until(ctx context.Context, reached func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	for {
		if done, err := reached(); done || err != nil {
			return err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
