package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// cluster measures how three Redis nodes share accesses and records, and how long
// a record waits for its result while a fourth node is given its slots.
func (env *environment) cluster(ctx context.Context) error {
	k, _, err := env.serveNew(ctx, env.current())
	if err != nil {
		return err
	}
	in := newInput(env.now, env.patients)
	if err := errors.Join(env.publish(ctx, k, burstyLog, in, env.served), env.publish(ctx, k, recordFeed, in, env.served/recordFeed.weight)); err != nil {
		return err
	}
	if _, err := env.settle(ctx, k); err != nil {
		return err
	}
	env.report.table("Redis Cluster (each figure is one run)", "Nodes", "Share of the memory used, %", "Longest wait for a result, s")
	longest := func(done func() bool) (wait time.Duration, err error) {
		for {
			delays, err := env.load(ctx, in, k.Namespace, k.Namespace+".reliability")
			if err != nil {
				return 0, err
			}
			if wait = max(wait, delays[len(delays)-1]); done() {
				return wait, nil
			}
		}
	}
	wait, err := longest(func() bool { return true })
	if err != nil {
		return err
	}
	env.report.printf("| 3 | %.1f | %.2f |", shares(ctx, env.redis), wait.Seconds())

	fourth, err := env.addNode(ctx)
	if err != nil {
		return err
	}
	defer fourth.Close()
	moved := make(chan error, 1)
	go func() {
		moved <- command(ctx, nil, "redis-cli", "--cluster", "rebalance", env.redis[0].Options().Addr, "--cluster-use-empty-masters")
	}()
	wait, err = longest(func() bool { return len(moved) > 0 })
	if err := errors.Join(err, <-moved); err != nil {
		return err
	}
	env.report.printf("| 4, while slots move | %.1f | %.2f |", shares(ctx, append([]*redis.Client{fourth}, env.redis...)), wait.Seconds())
	totals, err := env.settle(ctx, k)
	if err != nil {
		return err
	}
	return burstyLog.check(totals, env.served)
}

func shares(ctx context.Context, nodes []*redis.Client) (percents []float64) {
	total := 0.0
	for i, node := range nodes {
		percents = append(percents, usedMemory(ctx, node))
		total += percents[i]
	}
	for i := range percents {
		percents[i] *= 100 / total
	}
	return percents
}

// addNode starts a node without slots, and waits until all nodes know of it.
func (env *environment) addNode(ctx context.Context) (*redis.Client, error) {
	dir := env.scratch("node")
	ports, err := freePorts(2)
	if err := errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}
	_, err = env.start("redis-server", "--bind", "127.0.0.1", "--port", ports[0], "--dir", dir, "--appendonly", "yes", "--save", "",
		"--cluster-enabled", "yes", "--cluster-port", ports[1], "--cluster-announce-ip", "127.0.0.1")
	if err != nil {
		return nil, err
	}
	node := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + ports[0]})
	return node, until(ctx, func() (bool, error) {
		for _, n := range append([]*redis.Client{node}, env.redis...) {
			info := n.ClusterInfo(ctx).Val()
			if !strings.Contains(info, "cluster_known_nodes:4") || !strings.Contains(info, "cluster_state:ok") || strings.Contains(n.ClusterNodes(ctx).Val(), "handshake") {
				time.Sleep(time.Second)
				return false, env.redis[0].Do(ctx, "cluster", "meet", "127.0.0.1", ports[0], ports[1]).Err()
			}
		}
		return true, nil
	})
}
