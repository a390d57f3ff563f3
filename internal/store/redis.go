package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed journal.lua
var journalSource string

var journalScript = redis.NewScript(journalSource)

// Lease is how long after their last sign of life workers keep others with
// different settings out.
const Lease = 5 * time.Second

// ErrSettings means that workers with other model settings hold the store.
var ErrSettings = errors.New("workers with other model settings are using this store")

// ErrEarlierVersion means that workers hold the store who cannot read our [Format].
var ErrEarlierVersion = errors.New("workers of an earlier version are using this store")

// Redis is a [Store] and its [Tables] that any number of workers share.
//
// The journal and its checkpoint have one hash tag, so on a cluster too one script
// can append, and the two roll back together. The shards are spread over all nodes.
//
// The tables belong to one life of the journal, its generation, which is the time
// of its first [Redis.Claim] in Unix milliseconds and is in the names of their keys.
// So when the journal is flushed or reset, all shards start empty with it.
type Redis struct {
	client    redis.UniversalClient
	namespace string
	settings  string

	generation atomic.Int64 // 0 for a reader of a store that has none
	kvrocks    atomic.Bool
}

// unknownGeneration is held until the first Claim, or a reader's first Load.
const unknownGeneration = -1

// NewRedis keeps a journal under the keys "namespace:*". Settings is the
// fingerprint of the model's settings, or empty for a caller that only reads.
// The client must not retry by itself.
func NewRedis(client redis.UniversalClient, namespace, settings string) *Redis {
	if settings != "" {
		// Workers check the format only as they start, but the settings at every step.
		// So this is what stops one of an earlier version that wakes from a pause.
		settings = fmt.Sprintf("%s format %d", settings, Format)
	}
	r := &Redis{client: client, namespace: namespace, settings: settings}
	r.generation.Store(unknownGeneration)
	return r
}

func (r *Redis) journalKey(name string) string { return r.namespace + ":{journal}:" + name }

func (r *Redis) channel() string { return r.namespace + ":appended" }

// step runs one step of journal.lua.
func (r *Redis) step(ctx context.Context, name string, args ...any) *redis.Cmd {
	keys := []string{r.journalKey("head"), r.journalKey("tokens"), r.journalKey("entries")}
	args = append([]any{name, r.settings, r.generation.Load()}, args...)
	var cmd *redis.Cmd
	if r.kvrocks.Load() && name != "read" {
		pipe := r.scriptPipeline()
		cmd = journalScript.Eval(ctx, pipe, keys, args...)
		if _, err := pipe.Exec(ctx); err != nil {
			cmd.SetErr(err)
		}
	} else {
		cmd = journalScript.Run(ctx, r.client, keys, args...)
	}
	switch err := cmd.Err(); {
	case redis.HasErrorPrefix(err, "DIVERGED"):
		cmd.SetErr(ErrDiverged)
	case redis.HasErrorPrefix(err, "SETTINGS"):
		cmd.SetErr(ErrSettings)
	case redis.HasErrorPrefix(err, "IMPORTING"):
		cmd.SetErr(ErrImporting)
	case redis.HasErrorPrefix(err, "EARLIER"):
		cmd.SetErr(ErrEarlierVersion)
	case err != nil:
		cmd.SetErr(failed(name, err))
	}
	return cmd
}

// failed wraps an error of Redis, and marks those that an operator must mend.
func failed(operation string, err error) error {
	switch {
	case err == nil:
		return nil
	case redis.IsAuthError(err), redis.IsPermissionError(err):
		return fmt.Errorf("%w: Redis refused our user; check --redis and its ACL: %w", ErrUnfit, err)
	}
	return fmt.Errorf("redis %s: %w", operation, err)
}

// Claim makes the store ours to write, or shares it with workers that have the
// same settings and [Format]. While others have renewed it within the [Lease], it
// fails with [ErrSettings] or [ErrEarlierVersion]; after that, they fail, and the
// store has our format. During an import it fails with [ErrImporting].
//
// From then on we hold the journal's generation. Once it has another, all steps of
// the journal fail with [ErrDiverged] until the next Claim.
func (r *Redis) Claim(ctx context.Context) error {
	if err := r.inspectServers(ctx); err != nil {
		return err
	}
	// Whatever the notes say is settled may not be under our settings. Workers
	// that are alive write theirs again at once.
	if err := r.client.Del(ctx, r.journalKey("notes")).Err(); err != nil {
		return failed("clear notes", err)
	}
	reply, err := r.step(ctx, "claim", Format, Lease.Milliseconds(), newToken()).StringSlice()
	if err != nil {
		return err
	}
	if err := checkFormat(reply[0]); err != nil {
		return err
	}
	generation, err := strconv.ParseInt(reply[1], 10, 64)
	if err != nil {
		return fmt.Errorf("%w: generation: %w", ErrUnfit, err)
	}
	r.generation.Store(generation)
	return nil
}

// inspectServers notes whether they are Kvrocks, and fails if any may drop our keys
// to make room. Those have no expiry, so only the allkeys policies can. A limit can
// be set at any moment, so the policy is refused even where there is none yet.
func (r *Redis) inspectServers(ctx context.Context) error {
	nodes, err := r.masters(ctx)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		info, err := node.Info(ctx).Result()
		if err != nil {
			return failed("info", err)
		}
		if strings.Contains(info, "maxmemory_policy:allkeys") {
			return fmt.Errorf("%w: Redis may evict our keys; set its maxmemory-policy to noeviction", ErrUnfit)
		}
		r.kvrocks.Store(strings.Contains(info, "kvrocks_version:") && !r.Clustered())
	}
	return nil
}

// Append implements [Store].
func (r *Redis) Append(ctx context.Context, after Position, data []byte) (Position, error) {
	token := newToken()
	seq, err := r.step(ctx, "append", after.Seq, after.Token, token, data, r.channel()).Uint64()
	return Position{Seq: seq, Token: token}, err
}

// Read implements [Store].
func (r *Redis) Read(ctx context.Context, after Position) ([]Entry, bool, error) {
	reply, err := r.step(ctx, "read", after.Seq, after.Token, readBytes).StringSlice()
	if err != nil {
		return nil, false, err
	}
	entries := make([]Entry, len(reply)/2)
	for i := range entries {
		token, err := strconv.ParseUint(reply[2*i+1], 10, 64)
		if err != nil {
			return nil, false, fmt.Errorf("%w: journal token: %w", ErrUnfit, err)
		}
		entries[i] = Entry{Position{Seq: after.Seq + uint64(i) + 1, Token: token}, reply[2*i+2]}
	}
	return entries, reply[0] == "1", nil
}

// Trim implements [Store].
func (r *Redis) Trim(ctx context.Context) error { return r.step(ctx, "trim").Err() }

// Size implements [Store].
func (r *Redis) Size(ctx context.Context) (Size, error) {
	var size struct {
		Journal    int64 `redis:"journal_bytes"`
		Checkpoint int64 `redis:"checkpoint_bytes"`
	}
	err := r.client.HMGet(ctx, r.journalKey("head"), "journal_bytes", "checkpoint_bytes").Scan(&size)
	return Size{Journal: size.Journal, Checkpoint: size.Checkpoint}, failed("size", err)
}

// Watch calls appended with the sequence number of new entries until ctx ends.
// It is only a hint: some may be missed.
func (r *Redis) Watch(ctx context.Context, appended func(seq uint64)) {
	subscription := r.client.Subscribe(ctx, r.channel())
	context.AfterFunc(ctx, func() { _ = subscription.Close() })
	for message := range subscription.Channel() {
		if seq, err := strconv.ParseUint(message.Payload, 10, 64); err == nil {
			appended(seq)
		}
	}
}

// SetNote implements [Store]. It also renews the [Lease].
func (r *Redis) SetNote(ctx context.Context, worker string, note []byte) error {
	if err := r.step(ctx, "renew").Err(); err != nil {
		return err
	}
	return failed("set note", r.client.HSet(ctx, r.journalKey("notes"), worker, note).Err())
}

// Held reports whether any worker has shown a sign of life within some time.
func (r *Redis) Held(ctx context.Context, within time.Duration) (bool, error) {
	return r.step(ctx, "held", within.Milliseconds()).Bool()
}

// Notes returns the last note of each worker.
func (r *Redis) Notes(ctx context.Context) ([]string, error) {
	notes, err := r.client.HVals(ctx, r.journalKey("notes")).Result()
	return notes, failed("read notes", err)
}

// Close implements [Store].
func (r *Redis) Close() error { return r.client.Close() }
