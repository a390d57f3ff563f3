//go:build chaos

package chaos

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/stacktest"
)

// testRedisRestarted also lets a backlog build up during the outage, which the
// worker must leave on the broker.
func testRedisRestarted(t *testing.T, kafka broker) {
	store := startRedis(t)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	stays, leaves := s.serve(), s.serve()
	s.busy(stays)
	s.busy(leaves)

	store.Kill()
	stays.awaitUnready()
	before, backlog := stays.peakMiB(), 0
	padded := recordBy("dr-1", "padded")
	for ; backlog < size(200, 1000); backlog++ {
		record := s.records(events(padded))[0]
		record.Value = append(record.Value, strings.Repeat(" ", 1<<20)...)
		check(t, s.producer.ProduceSync(t.Context(), record).FirstErr())
	}
	wantPromptStop(t, leaves)
	grown := stays.peakMiB() - before
	t.Logf("behind %d MiB of backlog, the worker grew by %d MiB", backlog, grown)
	if grown > 150 {
		t.Error("it buffers through an outage")
	}
	store.Start()
	stays.awaitReady()

	s.ask()
	s.busy(stays)
	store.Stop()
	store.Start()
	s.busy(stays)
	s.verify()
}

// testRedisUnwell has a Redis that takes connections, and first answers nothing
// and then stores nothing.
func testRedisUnwell(t *testing.T, kafka broker) {
	store := startRedis(t)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	stays, leaves := s.serve(), s.serve()
	s.busy(stays)
	s.busy(leaves)
	store.Pause()
	s.feed(1000)
	stays.awaitUnready()
	wantPromptStop(t, leaves)
	store.Resume()
	stays.awaitReady()

	admin := redisAdmin(t, store)
	s.busy(stays)
	check(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
	s.ask()
	s.feed(1000)
	stays.awaitUnready()
	check(t, admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
	s.verify()
}

func testRedisLosesWrites(t *testing.T, kafka broker) {
	store := startRedis(t, "appendonly no", "enable-debug-command local")
	admin := redisAdmin(t, store)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	first, second := s.serve(), s.serve()
	// The snapshot replaces the data at once, and no connection breaks to tell.
	rollBack := func() error { return admin.Do(t.Context(), "debug", "reload", "nosave").Err() }
	flush := func() error { return admin.FlushAll(t.Context()).Err() }
	lose := func(writes func() error) {
		reloads := first.metric("reloads_total")
		check(t, writes())
		eventually(t, "a reload", func() error { return unless(first.metric("reloads_total") > reloads, "there was none") })
	}

	s.feed(size(10_000, 100_000))
	s.awaitCheckpoint()
	s.busy(second)
	check(t, admin.Save(t.Context()).Err())
	s.feed(size(5_000, 100_000))
	s.wait()
	s.busy(first)
	lose(rollBack)
	s.ask()
	s.busy(first)
	lose(flush)
	s.busy(second)
	s.verify()

	// Now with no input to give it away, and with results that have expired.
	s.trim("reliability")
	lose(rollBack)
	s.verify()
}

func awaitInfo(t *testing.T, server *stacktest.Server, command []any, line string) {
	t.Helper()
	admin := redisAdmin(t, server)
	eventually(t, line, func() error {
		info, err := admin.Do(t.Context(), command...).Text()
		return errors.Join(err, unless(strings.Contains(info, line), "Redis says:\n%s", info))
	})
}

// testSentinel kills the master, with whatever it had not yet passed on.
func testSentinel(t *testing.T, kafka broker) {
	master := startRedis(t, "repl-diskless-sync-delay 0")
	replica := startRedis(t, "replicaof 127.0.0.1 "+master.Port)
	awaitInfo(t, replica, []any{"info", "replication"}, "master_link_status:up")
	port, config := stacktest.FreePort(t), filepath.Join(t.TempDir(), "sentinel.conf")
	check(t, os.WriteFile(config, []byte(strings.Join([]string{
		"bind 127.0.0.1", "port " + port, "sentinel monitor store 127.0.0.1 " + master.Port + " 1", "sentinel auth-pass store " + password,
		"sentinel down-after-milliseconds store 2000", "sentinel failover-timeout store 10000",
	}, "\n")), 0o600))
	sentinel := command(t, nil, "redis-server", config, "--sentinel").start()
	eventually(t, "the sentinel", func() error {
		return unless(strings.Contains(sentinel.stdout.String(), "+slave"), "it knows no replica")
	})

	s := newSiteOn(t, kafka, redisURL("redis+sentinel", "127.0.0.1:"+port+"?master_name=store"))
	first, second := s.serve(), s.serve()
	s.feed(size(5_000, 100_000))
	s.busy(first)
	s.busy(second)
	master.Kill()
	awaitInfo(t, replica, []any{"info", "replication"}, "role:master")
	s.ask()
	s.busy(first)
	s.verify()
}

// testCluster runs on three nodes, with input that has no keys.
func testCluster(t *testing.T, kafka broker) {
	var nodes []*stacktest.Server
	for i, slots := range [][2]int{{0, 5460}, {5461, 10922}, {10923, 16383}} {
		bus := stacktest.FreePort(t)
		nodes = append(nodes, startRedis(t, "cluster-enabled yes", "cluster-port "+bus, "cluster-announce-ip 127.0.0.1"))
		admin := redisAdmin(t, nodes[i])
		check(t, admin.Do(t.Context(), "cluster", "set-config-epoch", i+1).Err())
		check(t, admin.ClusterAddSlotsRange(t.Context(), slots[0], slots[1]).Err())
		for _, earlier := range nodes[:i] {
			check(t, redisAdmin(t, earlier).Do(t.Context(), "cluster", "meet", "127.0.0.1", nodes[i].Port, bus).Err())
		}
	}
	for _, node := range nodes {
		awaitInfo(t, node, []any{"cluster", "info"}, "cluster_state:ok")
	}
	s := newSiteOn(t, kafka, redisURL("redis+cluster", fmt.Sprintf("%s?addr=%s", nodes[0].Addr(), nodes[1].Addr())))
	s.keyless, s.allDated = true, true
	first, second := s.serve(), s.serve()
	s.feed(size(15_000, 200_000))
	s.busy(first)
	s.busy(second)
	nodes[1].Kill()
	nodes[1].Start()
	s.ask()
	s.busy(first)
	s.awaitCheckpoint()
	s.verify()

	// The journal's node loses the checkpoint and its share of the vectors. The journal's
	// own keys stay, so nothing tells until a worker loads the state.
	eventually(t, "a node with parts of the checkpoint", func() error {
		for _, node := range nodes {
			if admin := redisAdmin(t, node); drop(t, admin, "*:checkpoint:*") > 0 {
				drop(t, admin, "*:practitioner:*")
				return nil
			}
		}
		return errors.New("there is none")
	})
	s.busy(s.serve())
	s.verify()
}

func drop(t *testing.T, node *redis.Client, pattern string) int {
	keys, err := node.Keys(t.Context(), pattern).Result()
	check(t, err)
	for _, key := range keys {
		check(t, node.Del(t.Context(), key).Err())
	}
	return len(keys)
}

func testEvictingRedis(t *testing.T, kafka broker) {
	store := startRedis(t, "maxmemory-policy allkeys-lru")
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	s.serve().wantExit(1, "may evict", "noeviction")
	s.detour = []string{"CREDENCE_REDIS=redis://:" + mark + "-wrong@" + store.Addr()}
	s.serve().wantExit(1, "Redis refused")
	if keys, err := redisAdmin(t, store).DBSize(t.Context()).Result(); keys != 0 || err != nil {
		t.Errorf("the refused Redis holds %d keys, error %v", keys, err)
	}
}
