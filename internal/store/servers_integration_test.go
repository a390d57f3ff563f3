//go:build integration

package store_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/store/storetest"
)

var namespaces atomic.Int64

// claimAt claims a namespace that is new, through the client that workers use.
func claimAt(t testing.TB, url string) *store.Redis {
	client, err := redisconn.Redis{URL: connect.Secret(url)}.Client()
	check(t, err)
	s := store.NewRedis(client, fmt.Sprintf("test%d-%d", os.Getpid(), namespaces.Add(1)), "settings")
	t.Cleanup(func() { _ = s.Close() })
	check(t, s.Claim(t.Context()))
	return s
}

func admin(t *testing.T, server *stacktest.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func contracts(t *testing.T, url string) {
	t.Run("journal", func(t *testing.T) { storetest.Contract(t, func(t *testing.T) store.Store { return claimAt(t, url) }) })
	t.Run("tables", func(t *testing.T) {
		storetest.TablesContract(t, func(t *testing.T) store.Tables { return claimAt(t, url) })
	})
	t.Run("generations", func(t *testing.T) { storetest.Generations(t, claimAt(t, url)) })
}

func TestOnRedis(t *testing.T) {
	server := stacktest.NewRedis(t)
	url := "redis://" + server.Addr()
	t.Run("killed", func(t *testing.T) { killInMidCommit(t, claimAt(t, url), server, 4) })
	t.Run("restarted in a scan", func(t *testing.T) { restartInAScan(t, claimAt(t, url), server) })
	t.Run("full", func(t *testing.T) { fullServer(t, claimAt(t, url), admin(t, server)) })
	contracts(t, url)
}

func TestOnKvrocks(t *testing.T) {
	server := stacktest.NewKvrocks(t)
	url := "redis://" + server.Addr()
	t.Run("killed", func(t *testing.T) { killInMidCommit(t, claimAt(t, url), server, 8) })
	contracts(t, url)
}

func TestOnRedisCluster(t *testing.T) {
	nodes := stacktest.NewRedisNodes(t, 3, 0)
	t.Run("even shares", func(t *testing.T) { evenShares(t, claimAt(t, nodes.URL()), nodes) })
	t.Run("slot moved", func(t *testing.T) { moveSlotUnderLoad(t, claimAt(t, nodes.URL()), nodes) })
	contracts(t, nodes.URL())
	t.Run("killed", func(t *testing.T) { killInMidCommit(t, claimAt(t, nodes.URL()), nodes[1], 2) }) // shard 0 is there now
}

// A roller makes numbered commits to shard 0. Each rewrites some keys, adds one and
// deletes one, so what the shard must hold follows from its head.
type roller struct {
	s    *store.Redis
	made atomic.Int64
}

func rolledCells(number int64) map[store.Cell]string {
	cells := map[store.Cell]string{}
	for i := range 400 {
		cells[store.Cell{Key: fmt.Sprint("kept", i), Field: "f"}] = fmt.Sprint(number)
		cells[store.Cell{Key: fmt.Sprint("passing", number), Field: fmt.Sprint(i)}] = "v"
	}
	return cells
}

func (r *roller) next(ctx context.Context) error {
	made := r.made.Load()
	c, cells := store.Commit{NewHead: fmt.Sprint(made + 1)}, map[store.Cell]string{}
	if made > 0 {
		c.OldHead = fmt.Sprint(made)
	}
	for cell := range rolledCells(made) {
		cells[cell] = ""
	}
	maps.Copy(cells, rolledCells(made+1))
	for cell, value := range cells {
		c.Writes = append(c.Writes, store.Write{Key: cell.Key, Field: cell.Field, Value: value})
	}
	refused, err := r.s.Commit(ctx, []store.Commit{c})
	if err == nil && len(refused) > 0 {
		return errRefused
	}
	if err == nil {
		r.made.Add(1)
	}
	return err
}

var errRefused = errors.New("the only writer was refused")

// verify takes the head as it is, and wants all of that commit and nothing else.
func (r *roller) verify(t *testing.T) {
	t.Helper()
	var heads []string
	stacktest.Eventually(t, "read the head", func() (err error) {
		heads, err = r.s.Heads(t.Context(), []store.Shard{0})
		return err
	})
	head, err := strconv.ParseInt(heads[0], 10, 64)
	if check(t, err); head < r.made.Load() {
		t.Fatalf("commit %d was acknowledged, and the head is %d", r.made.Load(), head)
	}
	r.made.Store(head)
	if got := storetest.Contents(t, r.s, ""); !maps.Equal(got, rolledCells(head)) {
		t.Fatalf("the shard's %d cells are not those of its head, %d", len(got), head)
	}
}

func killInMidCommit(t *testing.T, s *store.Redis, server *stacktest.Server, kills int) {
	r, random := roller{s: s}, rand.New(rand.NewPCG(1, 1))
	var at store.Position
	for range kills {
		check(t, r.next(t.Context()))
		ctx, cancel := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() {
			var err error
			for err == nil {
				if err = r.next(ctx); err == nil {
					_, err = s.Append(ctx, at, fmt.Append(nil, r.made.Load()))
				}
			}
			stopped <- err
		}()
		time.Sleep(time.Duration(20+random.IntN(80)) * time.Millisecond)
		server.Kill()
		cancel()
		if err := <-stopped; errors.Is(err, errRefused) {
			t.Fatal(err)
		}
		server.Start()
		r.verify(t)
		var entries []store.Entry
		stacktest.Eventually(t, "read the journal", func() (err error) {
			entries, _, err = s.Read(t.Context(), at)
			return err
		})
		for _, e := range entries {
			if number, err := strconv.ParseInt(e.Data, 10, 64); err != nil || number > r.made.Load() {
				t.Fatalf("the journal tells of commit %q, and the shard is at %d", e.Data, r.made.Load())
			}
			at = e.Position
		}
	}
}

func restartInAScan(t *testing.T, s *store.Redis, server *stacktest.Server) {
	c := store.Commit{NewHead: "h"}
	for i := range 3000 {
		c.Writes = append(c.Writes, store.Write{Key: "long", Field: fmt.Sprint(i), Value: "v"}, store.Write{Key: fmt.Sprint(i), Value: "v"})
	}
	commit(t, s, c)
	restart := func() { server.Stop(); server.Start() }
	seen := map[string]bool{}
	for page, scan := 0, (store.Scan{Key: "long"}); page == 0 || scan.Cursor != ""; page++ {
		if page == 4 {
			restart()
		}
		stacktest.Eventually(t, "scan", func() error {
			pages, err := s.Scan(t.Context(), []store.Scan{scan}, nil)
			if err == nil {
				for _, row := range pages[0].Rows {
					seen[row.Field] = true
				}
				scan.Cursor = pages[0].Next
			}
			return err
		})
	}
	if len(seen) != 3000 {
		t.Errorf("the scan saw %d of 3000 rows", len(seen))
	}

	visits := 0
	err := s.Keys(t.Context(), "", func([]store.Scan) error {
		if visits++; visits == 1 {
			restart()
		}
		return nil
	})
	if err == nil {
		t.Error("a list of keys went on across a restart, which reorders them")
	}
}

func fullServer(t *testing.T, s *store.Redis, server *redis.Client) {
	fillShard(t, s, "old")
	check(t, server.ConfigSet(t.Context(), "maxmemory", "1").Err())
	defer server.ConfigSet(t.Context(), "maxmemory", "0")
	c := store.Commit{Shard: 1, OldHead: "old", NewHead: "new", Writes: []store.Write{{Key: "k", Field: "f"}, {Key: "z", Field: "f", Value: "v"}}}
	if _, err := s.Commit(t.Context(), []store.Commit{c}); !redis.IsOOMError(err) {
		t.Errorf("a commit that adds gave %v, want OOM", err)
	}
	wantCell(t, s, "old")
	c.Writes = c.Writes[:1]
	commit(t, s, c)
	wantCell(t, s, "")
}

func evenShares(t *testing.T, s *store.Redis, nodes stacktest.Nodes) {
	if !s.Clustered() {
		t.Error("the store does not know that it is on a cluster")
	}
	for shard := range store.Shards {
		commit(t, s, store.Commit{Shard: store.Shard(shard), NewHead: strconv.Itoa(shard)})
	}
	for _, node := range nodes {
		client := admin(t, node)
		heads := client.Keys(t.Context(), "*:t:*").Val()
		if len(heads) < 84 || len(heads) > 87 {
			t.Errorf("a node has %d of 256 shards", len(heads))
		}
		for _, head := range heads {
			slot, shard := client.ClusterKeySlot(t.Context(), head).Val(), client.Get(t.Context(), head).Val()
			if fmt.Sprint(slot/64) != shard {
				t.Errorf("shard %s is in slot %d", shard, slot)
			}
		}
	}
}

// moveSlotUnderLoad takes the steps of redis-cli --cluster reshard, and reads between them.
func moveSlotUnderLoad(t *testing.T, s *store.Redis, nodes stacktest.Nodes) {
	ctx, r := t.Context(), roller{s: s}
	check(t, r.next(ctx))
	from, to := admin(t, nodes[0]), admin(t, nodes[1])
	slot := int(from.ClusterKeySlot(ctx, from.Keys(ctx, "*kept0").Val()[0]).Val())
	fromID, toID := from.ClusterMyID(ctx).Val(), to.ClusterMyID(ctx).Val()
	load, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan error, 1)
	go func() {
		var err error
		for load.Err() == nil && !errors.Is(err, errRefused) && !errors.Is(err, store.ErrUnfit) {
			err = r.next(ctx)
		}
		stopped <- err
	}()

	check(t, to.Do(ctx, "cluster", "setslot", slot, "importing", fromID).Err())
	check(t, from.Do(ctx, "cluster", "setslot", slot, "migrating", toID).Err())
	if err := s.Keys(ctx, "", func([]store.Scan) error { return nil }); err == nil || !strings.Contains(err.Error(), "moving") {
		t.Errorf("listing keys while some move gave %v", err)
	}
	var cells []store.Cell
	for i := range 400 {
		cells = append(cells, store.Cell{Key: fmt.Sprint("kept", i), Field: "f"})
	}
	for {
		var head string
		values, err := s.Get(ctx, cells, func(_ store.Shard, h string) error { head = h; return nil })
		check(t, err)
		for _, value := range values {
			if value != head { // no commit that adds a key can pass now
				t.Fatalf("a cell has %q under the head %q", value, head)
			}
		}
		keys := from.ClusterGetKeysInSlot(ctx, slot, 50).Val()
		if len(keys) == 0 {
			break
		}
		migrate := []any{"migrate", "127.0.0.1", nodes[1].Port, "", 0, 10000, "keys"}
		for _, key := range keys {
			migrate = append(migrate, key)
		}
		check(t, from.Do(ctx, migrate...).Err())
	}
	check(t, errors.Join(to.Do(ctx, "cluster", "setslot", slot, "node", toID).Err(), from.Do(ctx, "cluster", "setslot", slot, "node", toID).Err()))
	moved := r.made.Load()
	stacktest.Eventually(t, "commit on the new node", func() error {
		if r.made.Load() < moved+3 && len(stopped) == 0 {
			return errors.New("no commit yet")
		}
		return nil
	})
	stop()
	check(t, <-stopped)
	r.verify(t)
}

// BenchmarkServer runs on the server in CREDENCE_REDIS, and leaves its keys there.
func BenchmarkServer(b *testing.B) {
	url := os.Getenv("CREDENCE_REDIS")
	if url == "" {
		b.Skip("needs CREDENCE_REDIS, as from make stack-up")
	}
	benchmarkTables(b, claimAt(b, url))
}
