package store

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// commitSource is sent whole each time. It is short, and no pipeline then finds
// halfway that a node has forgotten it.
//
//go:embed commit.lua
var commitSource string

const (
	// writesPerCommand keeps a command's arguments well below what Lua can unpack.
	writesPerCommand = 256

	// pipelineBytes bounds the commits of one round trip, but for the last of them.
	pipelineBytes = 1 << 20
)

var errNotClaimed = errors.New("the store must be claimed before it is written")

// Commit implements [Tables]. Each shard is one script, so Redis serves others
// between two shards. A script that go-redis sends again finds its own head.
//
// While a slot moves between nodes, Redis refuses a commit to it that has keys on
// both sides or a new key. That is an error, and the call can be repeated.
func (r *Redis) Commit(ctx context.Context, commits []Commit) (refused []Shard, err error) {
	if r.settings == "" {
		return nil, errNotClaimed
	}
	space, err := r.keyspace()
	if err != nil {
		return nil, err
	}
	order := sortedPlaces(commits, func(a, b Commit) int { return acrossNodes(a.Shard, b.Shard) })
	for len(order) > 0 {
		pipe := r.scriptPipeline()
		var results []*redis.Cmd
		for size := 0; size < pipelineBytes && len(results) < len(order); {
			c := commits[order[len(results)]]
			results, size = append(results, queueCommit(ctx, pipe, space, c)), size+c.bytes()
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return nil, failed("commit", err)
		}
		for i, result := range results {
			if result.Val() != int64(1) {
				refused = append(refused, commits[order[i]].Shard)
			}
		}
		order = order[len(results):]
	}
	return refused, nil
}

// scriptPipeline returns a pipeline whose scripts a crash of the server cannot tear.
//
// Kvrocks needs MULTI for that. Redis does not, and when it is full it refuses all
// that is inside MULTI, even a script that would make room.
func (r *Redis) scriptPipeline() redis.Pipeliner {
	if r.kvrocks.Load() {
		return r.client.TxPipeline()
	}
	return r.client.Pipeline()
}

// queueCommit puts the deletions last. A Redis that is full refuses a script only
// at its first write, so it then refuses a commit whole, unless that only deletes.
func queueCommit(ctx context.Context, pipe redis.Pipeliner, space keyspace, c Commit) *redis.Cmd {
	deletes := func(w *Write) int { return 1 - min(len(w.Value), 1) }
	byCommand := func(a, b *Write) int { return cmp.Or(deletes(a)-deletes(b), strings.Compare(a.Key, b.Key)) }
	writes := make([]*Write, len(c.Writes))
	for i := range writes {
		writes[i] = &c.Writes[i]
	}
	slices.SortFunc(writes, byCommand)

	keys := []string{space.head(c.Shard)}
	args := append(make([]any, 0, 2+3*len(writes)), c.OldHead, c.NewHead)
	for run := range runs(writes, writesPerCommand, func(a, b *Write) bool { return byCommand(a, b) == 0 }) {
		keys = append(keys, space.key(c.Shard, run[0].Key))
		if run[0].Value == "" {
			args = append(args, -len(run))
		} else {
			args = append(args, 2*len(run))
		}
		for _, w := range run {
			// Pointers go into an interface without an allocation.
			if args = append(args, &w.Field); w.Value != "" {
				args = append(args, &w.Value)
			}
		}
	}
	return pipe.Eval(ctx, commitSource, keys, args...)
}
