package main

import (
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
	dir     string // scratch
	now     time.Time
	report  report
	stack   []string // the variables of stack.sh
	brokers string

	credence   string // the binary
	kafkaPID   pid
	redisPID   pid
	kafka      *kgo.Client
	redis      *redis.Client
	processes  []*process
	namespaces int
}

func openEnvironment(ctx context.Context, s size) (env *environment, err error) {
	env = &environment{size: s, now: time.Now().UTC().Truncate(time.Second)}
	if env.dir, err = os.MkdirTemp("", "credence-bench-"); err != nil {
		return nil, err
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	env.stack = []string{
		"STACK_DIR=" + env.dir, "STACK_KAFKA_PORT=" + ports[0], "STACK_CONTROLLER_PORT=" + ports[1], "STACK_REDIS_PORT=" + ports[2],
		"STACK_KAFKA_CONFIG=log.segment.delete.delay.ms=1000",
	}
	env.brokers, env.credence = "127.0.0.1:"+ports[0], filepath.Join(env.dir, "credence")
	env.redis = redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + ports[2]})
	if env.kafka, err = kgo.NewClient(kgo.SeedBrokers(env.brokers), kgo.MaxBufferedRecords(100_000), kgo.MetadataMinAge(100*time.Millisecond)); err != nil {
		return nil, err
	}
	if err = command(ctx, nil, "go", "build", "-o", env.credence, "./cmd/credence"); err == nil {
		err = command(ctx, env.stack, "deploy/stack/stack.sh", "up")
	}
	if err == nil {
		err = errors.Join(env.kafkaPID.read(env.dir, "kafka"), env.redisPID.read(env.dir, "redis"))
	}
	if err != nil {
		env.close()
		return nil, err
	}
	return env, nil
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
	env.processes = nil
	admin := kadm.NewClient(env.kafka)
	topics, err := admin.ListTopics(ctx)
	if err == nil && len(topics) > 0 {
		_, err = admin.DeleteTopics(ctx, topics.Names()...)
		env.kafka.PurgeTopicsFromClient(topics.Names()...)
	}
	return errors.Join(err, env.redis.FlushAll(ctx).Err())
}

func (env *environment) close() {
	for _, p := range env.processes {
		p.kill()
	}
	env.kafka.Close()
	_ = command(context.Background(), env.stack, "deploy/stack/stack.sh", "destroy")
	_ = os.RemoveAll(env.dir)
}

// newNamespace creates Credence's topics under a fresh name.
func (env *environment) newNamespace(ctx context.Context) (consumers.Kafka, error) {
	env.namespaces++
	k := consumers.Kafka{Brokers: []string{env.brokers}, Namespace: fmt.Sprint("bench", env.namespaces), Partitions: partitions}
	return k, k.EnsureTopics(ctx, schemas.Topics()...)
}

func (env *environment) redisURL() string { return "redis://" + env.redis.Options().Addr }

// serve starts a worker. Its session is long, so that it can be suspended.
func (env *environment) serve(k consumers.Kafka) (*process, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	return env.start(env.credence, "serve", "--brokers", env.brokers, "--redis", env.redisURL(), "--namespace", k.Namespace,
		"--now", env.now.Format(time.RFC3339), "--session-timeout", "25m", "--listen", "127.0.0.1:"+ports[0])
}

// settle waits as `credence status --wait` does, and returns the workers' status.
func (env *environment) settle(ctx context.Context, k consumers.Kafka) (consumers.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	monitor, err := consumers.MonitorWorkers(ctx, k, consumers.Redis{URL: consumers.Secret(env.redisURL())})
	if err != nil {
		return consumers.Status{}, err
	}
	defer monitor.Close()
	if err := monitor.Wait(ctx); err != nil {
		return consumers.Status{}, err
	}
	status, _, err := monitor.Status(ctx)
	return status, err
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
