//go:build chaos

package chaos

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/stacktest"
)

// testClusterFailover kills each master that has shards but not the journal, while its
// replica lacks all that came since some time before the last checkpoint. The
// owners must mend the shards from the backlog, and nobody may start over from the topics.
func testClusterFailover(t *testing.T, kafka broker) {
	if size(0, 1) == 0 {
		t.Skip("it takes minutes, so only the full form has it")
	}
	nodes := stacktest.NewRedisNodes(t, 3, 1, "cluster-node-timeout 3000", "cluster-replica-validity-factor 0")
	s := newSiteOn(t, kafka, nodes.URL())
	first, second := s.serve(), s.serve()
	s.awaitMembers(2)
	s.feed(5_000)
	s.awaitCheckpoint()
	generation, pairs := s.journalHead("generation"), pairsWithout(t, nodes, s.journalHeadKey())

	// With idle workers, no new input writes over what is lost.
	s.leaveBehind(pairs[0])
	pairs[0].failOver(t)
	s.verify()

	s.leaveBehind(pairs[1])
	s.busy(first)
	s.busy(second)
	pairs[1].failOver(t)
	s.ask()
	s.busy(first)
	s.busy(s.serve()) // it starts while the old masters are still down
	s.verify()
	if s.journalHead("generation") != generation {
		t.Error("the store was rebuilt from the topics")
	}
}

func (s *site) journalHeadKey() string { return s.kafka.Namespace + ":{journal}:head" }

func (s *site) journalHead(field string) (value string) {
	client, err := s.redis.Client()
	check(s.t, err)
	defer client.Close()
	eventually(s.t, "the journal's "+field, func() (err error) {
		value, err = client.HGet(s.t.Context(), s.journalHeadKey(), field).Result()
		return err
	})
	return value
}

type replicaPair struct{ master, replica *stacktest.Server }

// leaveBehind cuts a replica off, and sends input until there is a new checkpoint.
func (s *site) leaveBehind(p replicaPair) {
	t, admin := s.t, plainAdmin(s.t, p.replica)
	// The master asks for no password, so a replica that gives one cannot connect again.
	check(t, admin.ConfigSet(t.Context(), "masterauth", "unwanted").Err())
	check(t, admin.ClientKillByFilter(t.Context(), "type", "master").Err())
	checkpoint := s.journalHead("checkpoint")
	eventually(t, "a checkpoint that the replica has missed", func() error {
		s.feed(2500)
		s.wait()
		return unless(s.journalHead("checkpoint") != checkpoint, "there is none")
	})
	if has, lacks := countKeys(t, p.master, ":t:"), countKeys(t, p.replica, ":t:"); lacks == 0 || lacks == has {
		t.Fatalf("the master has %d keys of shards and its replica %d, so the test would show nothing", has, lacks)
	}
}

func (p replicaPair) failOver(t *testing.T) {
	p.master.Kill()
	admin := plainAdmin(t, p.replica)
	eventually(t, "the replica to take over", func() error {
		info, err := admin.Info(t.Context(), "replication").Result()
		return errors.Join(err, unless(strings.Contains(info, "role:master"), "Redis says:\n%s", info))
	})
}

// plainAdmin is [redisAdmin] for a server with no password.
func plainAdmin(t *testing.T, server *stacktest.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), ReadTimeout: patience()})
	t.Cleanup(func() { client.Close() })
	return client
}

// pairsWithout returns the two masters of three that do not hold a key, with their replicas.
func pairsWithout(t *testing.T, nodes stacktest.Nodes, key string) (pairs []replicaPair) {
	admin := plainAdmin(t, nodes[0])
	slot, err := admin.ClusterKeySlot(t.Context(), key).Result()
	check(t, err)
	at := func(node redis.ClusterNode) *stacktest.Server {
		return nodes[slices.IndexFunc(nodes, func(server *stacktest.Server) bool { return server.Addr() == node.Addr })]
	}
	eventually(t, "the replicas to be listed", func() error {
		ranges, err := admin.ClusterSlots(t.Context()).Result() //nolint:staticcheck // it lists only the replicas that have their copy
		pairs = nil
		for _, r := range ranges {
			if (int(slot) < r.Start || r.End < int(slot)) && len(r.Nodes) == 2 {
				pairs = append(pairs, replicaPair{at(r.Nodes[0]), at(r.Nodes[1])})
			}
		}
		return errors.Join(err, unless(len(pairs) == 2, "the slots are %v", ranges))
	})
	return pairs
}

func countKeys(t *testing.T, server *stacktest.Server, infix string) int {
	keys, err := plainAdmin(t, server).Keys(t.Context(), "*"+infix+"*").Result()
	check(t, err)
	return len(keys)
}
