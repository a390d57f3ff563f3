package store

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Clustered reports whether the shards are on servers that can roll back without
// the journal.
func (r *Redis) Clustered() bool {
	_, clustered := r.client.(*redis.ClusterClient)
	return clustered
}

// masters returns a client for each server that has a shard or the journal.
func (r *Redis) masters(ctx context.Context) (nodes []redis.Cmdable, err error) {
	cluster, ok := r.client.(*redis.ClusterClient)
	if !ok {
		return []redis.Cmdable{r.client}, nil
	}
	// This only reads the slots afresh. It also lists a dead master whose replica has taken over.
	if err := cluster.ForEachMaster(ctx, func(context.Context, *redis.Client) error { return nil }); err != nil {
		return nil, failed("list nodes", err)
	}
	for _, key := range append([]string{r.journalKey("head")}, shardTags()[:]...) {
		node, err := cluster.MasterForKey(ctx, key)
		if err != nil {
			return nil, failed("list nodes", err)
		}
		if !slices.Contains(nodes, redis.Cmdable(node)) {
			nodes = append(nodes, node)
		}
	}
	return nodes, nil
}

var errKeysMoved = errors.New("redis list keys: a slot is moving, or a server was replaced during the pass")

// serverLayout finds, in the replies to INFO and CLUSTER NODES, which process a server
// is, and its epoch and slots. Brackets mark a slot that is moving.
var serverLayout = regexp.MustCompile(`run_id:\w+|myself,(?:\S+ ){4}(.*)`)

// layout returns the servers, and a text that changes when keys change their server.
func (r *Redis) layout(ctx context.Context) (nodes []redis.Cmdable, layout string, err error) {
	if nodes, err = r.masters(ctx); err != nil {
		return nil, "", err
	}
	var facts []string
	for _, node := range nodes {
		text, err := node.Info(ctx).Result()
		if err == nil && r.Clustered() {
			var peers string
			peers, err = node.ClusterNodes(ctx).Result()
			text += peers
		}
		if err != nil {
			return nil, "", failed("list nodes", err)
		}
		for _, match := range serverLayout.FindAllStringSubmatch(text, -1) {
			facts = append(facts, cmp.Or(match[1], match[0]))
		}
	}
	slices.Sort(facts)
	if layout = strings.Join(facts, "\n"); strings.Contains(layout, "[") {
		return nil, "", errKeysMoved
	}
	return nodes, layout, nil
}

// scanNames visits the names of keys that match a pattern, on every server. SCAN
// misses keys that move or whose server restarts, so then it ends with an error.
func (r *Redis) scanNames(ctx context.Context, pattern string, visit func(names []string) error) error {
	nodes, before, err := r.layout(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var names []string
			if names, cursor, err = node.Scan(ctx, cursor, pattern, 1000).Result(); err != nil {
				return failed("list keys", err)
			}
			if err := visit(names); err != nil {
				return err
			}
		}
	}
	_, after, err := r.layout(ctx)
	if err == nil && after != before {
		return errKeysMoved
	}
	return err
}

// plainStart finds the start of a prefix that means only itself in a pattern.
var plainStart = regexp.MustCompile(`^[\w:/]*`)

// Keys implements [Tables], with a pass over all keys of every server. It fails
// while a slot is moving, and can be repeated.
func (r *Redis) Keys(ctx context.Context, prefix string, visit func([]Scan) error) error {
	space, err := r.keyspace()
	if err != nil {
		return err
	}
	return r.scanNames(ctx, string(space)+"{*}"+plainStart.FindString(prefix)+"*", func(names []string) error {
		var found []Scan
		for _, name := range names {
			if key, ok := space.parse(name); ok && key.Key != "" && strings.HasPrefix(key.Key, prefix) {
				found = append(found, key)
			}
		}
		for some := range slices.Chunk(found, keysAtOnce) {
			if err := visit(some); err != nil {
				return err
			}
		}
		return nil
	})
}

// Sweep deletes the tables of generations older than ours. It costs a pass over all
// keys once a generation has begun or a worker has left another, and else one command.
func (r *Redis) Sweep(ctx context.Context) error {
	ours := r.generation.Load()
	due, err := r.client.HGet(ctx, r.journalKey("head"), "unswept").Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	if err != nil {
		return failed("sweep", err)
	}
	beheaded := map[int64]bool{}
	err = r.scanNames(ctx, r.tablesPrefix()+"*", func(names []string) error {
		var heads, old []string
		for _, name := range names {
			generation, ok := r.generationOf(name)
			if !ok || generation >= ours {
				continue
			}
			for s := 0; s < Shards && !beheaded[generation]; s++ {
				heads = append(heads, r.keyspaceOf(generation).head(Shard(s)))
			}
			old, beheaded[generation] = append(old, name), true
		}
		// The heads go first, so that a process that is still in that generation
		// fails its checks rather than take half a shard for the whole.
		if err := r.unlink(ctx, heads); err != nil {
			return err
		}
		return r.unlink(ctx, old)
	})
	if err != nil {
		return err
	}
	return r.step(ctx, "swept", due).Err()
}

func (r *Redis) unlink(ctx context.Context, names []string) error {
	_, err := r.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, name := range names {
			pipe.Unlink(ctx, name)
		}
		return nil
	})
	return failed("delete keys", err)
}
