package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// A manifest describes a checkpoint. Each has a random generation of its own,
// so that no two writers ever touch the same part.
type manifest struct {
	at         Position
	generation uint64
	parts      int
}

const manifestLayout = "%d %d %d %d"

func (m manifest) String() string {
	return fmt.Sprintf(manifestLayout, m.at.Seq, m.at.Token, m.generation, m.parts)
}

func parseManifest(text string) (m manifest, err error) {
	if text == "" {
		return m, nil
	}
	if _, err := fmt.Sscanf(text, manifestLayout, &m.at.Seq, &m.at.Token, &m.generation, &m.parts); err != nil {
		return m, fmt.Errorf("%w: checkpoint manifest: %w", ErrUnfit, err)
	}
	return m, nil
}

func (r *Redis) partKey(generation uint64, part int) string {
	return fmt.Sprintf("%s:checkpoint:%d:%d", r.namespace, generation, part)
}

// head reads the checkpoint's manifest and the generation that is being saved.
func (r *Redis) head(ctx context.Context) (m manifest, saving uint64, err error) {
	var head struct {
		Format     string `redis:"format"`
		Checkpoint string `redis:"checkpoint"`
		Saving     uint64 `redis:"saving"`
	}
	if err := r.client.HMGet(ctx, r.journalKey("head"), "format", "checkpoint", "saving").Scan(&head); err != nil {
		return m, 0, failed("read head", err)
	}
	if head.Format != "" {
		if err := checkFormat(head.Format); err != nil {
			return m, 0, err
		}
	}
	m, err = parseManifest(head.Checkpoint)
	return m, head.Saving, err
}

// Save implements [Store]. Of writers that overlap, the last to start wins.
func (r *Redis) Save(ctx context.Context, at Position, write func(emit func([]byte) error) error) error {
	m := manifest{at: at, generation: newToken()}
	if err := r.client.HSet(ctx, r.journalKey("head"), "saving", m.generation).Err(); err != nil {
		return failed("begin checkpoint", err)
	}
	// Unfinished checkpoints must not pile up: a Redis that is full of them would
	// never have room for the one that clears them away.
	if err := r.sweep(ctx); err != nil {
		return err
	}
	bytes := 0
	err := write(func(part []byte) error {
		// Each part is registered before it exists, so that sweep can find
		// what a crashed writer left.
		if err := r.client.HSet(ctx, r.journalKey("generations"), m.generation, m.parts+1).Err(); err != nil {
			return failed("register part", err)
		}
		m.parts++
		bytes += len(part)
		return failed("write part", r.client.Set(ctx, r.partKey(m.generation, m.parts-1), part, 0).Err())
	})
	if err != nil {
		return errors.Join(err, r.drop(ctx, m.generation, m.parts))
	}
	if err := r.step(ctx, "checkpoint", at.Seq, at.Token, m.String(), m.generation, bytes).Err(); err != nil {
		return err
	}
	return r.sweep(ctx)
}

// sweep deletes every generation that is not the checkpoint and cannot become
// it. The list is read before the head, so a writer that starts in between is
// not on the list.
func (r *Redis) sweep(ctx context.Context) error {
	generations, err := r.client.HGetAll(ctx, r.journalKey("generations")).Result()
	if err != nil {
		return failed("list checkpoints", err)
	}
	current, saving, err := r.head(ctx)
	if err != nil {
		return err
	}
	for name, count := range generations {
		generation, _ := strconv.ParseUint(name, 10, 64)
		if generation == current.generation || generation == saving {
			continue
		}
		parts, _ := strconv.Atoi(count)
		if err := r.drop(ctx, generation, parts); err != nil {
			return err
		}
	}
	return nil
}

// drop deletes a generation, with commands that Redis takes even when it is full.
func (r *Redis) drop(ctx context.Context, generation uint64, parts int) error {
	for part := range parts {
		if err := r.client.Unlink(ctx, r.partKey(generation, part)).Err(); err != nil {
			return failed("delete part", err)
		}
	}
	return failed("forget checkpoint", r.client.HDel(ctx, r.journalKey("generations"), strconv.FormatUint(generation, 10)).Err())
}

// Load implements [Store].
func (r *Redis) Load(ctx context.Context, read func(part string) error) (Position, error) {
	m, _, err := r.head(ctx)
	if err != nil {
		return Position{}, err
	}
	for i := range m.parts {
		part, err := r.client.Get(ctx, r.partKey(m.generation, i)).Result()
		if errors.Is(err, redis.Nil) {
			return Position{}, r.whyMissing(ctx, m)
		}
		if err != nil {
			return Position{}, failed("read part", err)
		}
		if err := read(part); err != nil {
			return Position{}, err
		}
	}
	return m.at, nil
}

// whyMissing tells a checkpoint that was replaced while we read it from one
// that a node of the cluster has lost.
func (r *Redis) whyMissing(ctx context.Context, loading manifest) error {
	current, _, err := r.head(ctx)
	switch {
	case err != nil:
		return err
	case current != loading:
		return ErrDiverged
	}
	return ErrDamaged
}

// Reset empties the journal, so that every worker rebuilds from the topics.
func (r *Redis) Reset(ctx context.Context) error {
	if err := r.client.Del(ctx, r.journalKey("head"), r.journalKey("tokens"), r.journalKey("entries")).Err(); err != nil {
		return failed("reset", err)
	}
	return r.sweep(ctx)
}
