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

// A lab is the servers and programs that experiments share.
type lab struct {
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

func openLab(ctx context.Context, s size) (l *lab, err error) {
	l = &lab{size: s, now: time.Now().UTC().Truncate(time.Second)}
	if l.dir, err = os.MkdirTemp("", "credence-bench-"); err != nil {
		return nil, err
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	l.stack = []string{
		"STACK_DIR=" + l.dir, "STACK_KAFKA_PORT=" + ports[0], "STACK_CONTROLLER_PORT=" + ports[1], "STACK_REDIS_PORT=" + ports[2],
		"STACK_KAFKA_CONFIG=log.segment.delete.delay.ms=1000",
	}
	l.brokers, l.credence = "127.0.0.1:"+ports[0], filepath.Join(l.dir, "credence")
	l.redis = redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + ports[2]})
	if l.kafka, err = kgo.NewClient(kgo.SeedBrokers(l.brokers), kgo.MaxBufferedRecords(100_000), kgo.MetadataMinAge(100*time.Millisecond)); err != nil {
		return nil, err
	}
	if err = command(ctx, nil, "go", "build", "-o", l.credence, "./cmd/credence"); err == nil {
		err = command(ctx, l.stack, "deploy/stack/stack.sh", "up")
	}
	if err == nil {
		err = errors.Join(l.kafkaPID.read(l.dir, "kafka"), l.redisPID.read(l.dir, "redis"))
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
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
func (l *lab) tidy(ctx context.Context) error {
	for _, p := range l.processes {
		p.kill()
	}
	l.processes = nil
	admin := kadm.NewClient(l.kafka)
	topics, err := admin.ListTopics(ctx)
	if err == nil && len(topics) > 0 {
		_, err = admin.DeleteTopics(ctx, topics.Names()...)
		l.kafka.PurgeTopicsFromClient(topics.Names()...)
	}
	return errors.Join(err, l.redis.FlushAll(ctx).Err())
}

func (l *lab) close() {
	for _, p := range l.processes {
		p.kill()
	}
	l.kafka.Close()
	_ = command(context.Background(), l.stack, "deploy/stack/stack.sh", "destroy")
	_ = os.RemoveAll(l.dir)
}

// newNamespace creates Credence's topics under a fresh name.
func (l *lab) newNamespace(ctx context.Context) (consumers.Kafka, error) {
	l.namespaces++
	k := consumers.Kafka{Brokers: []string{l.brokers}, Namespace: fmt.Sprint("bench", l.namespaces), Partitions: partitions}
	return k, k.EnsureTopics(ctx, schemas.Topics()...)
}

func (l *lab) redisURL() string { return "redis://" + l.redis.Options().Addr }

// serve starts a worker. Its session is long, so that it can be suspended.
func (l *lab) serve(k consumers.Kafka) (*process, error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	return l.start(l.credence, "serve", "--brokers", l.brokers, "--redis", l.redisURL(), "--namespace", k.Namespace,
		"--now", l.now.Format(time.RFC3339), "--session-timeout", "25m", "--listen", "127.0.0.1:"+ports[0])
}

// settle waits as `credence status --wait` does, and returns the workers' status.
func (l *lab) settle(ctx context.Context, k consumers.Kafka) (consumers.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	monitor, err := consumers.MonitorWorkers(ctx, k, consumers.Redis{URL: consumers.Secret(l.redisURL())})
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
