package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// A manifest describes a checkpoint. Each has a random id of its own,
// so that no two writers ever touch the same part.
type manifest struct {
	at    Position
	id    uint64
	parts int
}

const manifestLayout = "%d %d %d %d"

func (m manifest) String() string {
	return fmt.Sprintf(manifestLayout, m.at.Seq, m.at.Token, m.id, m.parts)
}

func parseManifest(text string) (m manifest, err error) {
	if text == "" {
		return m, nil
	}
	if _, err := fmt.Sscanf(text, manifestLayout, &m.at.Seq, &m.at.Token, &m.id, &m.parts); err != nil {
		return m, fmt.Errorf("%w: checkpoint manifest: %w", ErrUnfit, err)
	}
	return m, nil
}

// partKey has the journal's hash tag. On a node of its own, a part could be lost in
// a failover while the manifest stays, and only the topics could replace it.
func (r *Redis) partKey(id uint64, part int) string {
	return fmt.Sprintf("%s:checkpoint:{journal}:%d:%d", r.namespace, id, part)
}

func (r *Redis) format1PartKey(id uint64, part int) string {
	return fmt.Sprintf("%s:checkpoint:%d:%d", r.namespace, id, part)
}

// A redisHead is what loading and saving need of the journal's head.
type redisHead struct {
	checkpoint manifest
	saving     uint64 // the id of the checkpoint that is being saved
	generation int64
	importing  bool
}

func (r *Redis) head(ctx context.Context) (redisHead, error) {
	var head struct {
		Format     string `redis:"format"`
		Checkpoint string `redis:"checkpoint"`
		Saving     uint64 `redis:"saving"`
		Generation int64  `redis:"generation"`
		Settings   string `redis:"settings"`
	}
	if err := r.client.HMGet(ctx, r.journalKey("head"), "format", "checkpoint", "saving", "generation", "settings").Scan(&head); err != nil {
		return redisHead{}, failed("read head", err)
	}
	if head.Format != "" {
		if err := checkFormat(head.Format); err != nil {
			return redisHead{}, err
		}
	}
	m, err := parseManifest(head.Checkpoint)
	return redisHead{m, head.Saving, head.Generation, head.Settings == importSettings}, err
}

// Save implements [Store]. Of writers that overlap, the last to start wins.
func (r *Redis) Save(ctx context.Context, at Position, write func(emit func([]byte) error) error) error {
	m := manifest{at: at, id: newToken()}
	if err := r.client.HSet(ctx, r.journalKey("head"), "saving", m.id).Err(); err != nil {
		return failed("begin checkpoint", err)
	}
	// Unfinished checkpoints must not pile up: a Redis that is full of them would
	// never have room for the one that clears them away.
	if err := r.dropUnused(ctx); err != nil {
		return err
	}
	bytes := 0
	err := write(func(part []byte) error {
		// Each part is registered before it exists, so that dropUnused can find
		// what a crashed writer left.
		if err := r.client.HSet(ctx, r.journalKey("generations"), m.id, m.parts+1).Err(); err != nil {
			return failed("register part", err)
		}
		m.parts++
		bytes += len(part)
		return failed("write part", r.client.Set(ctx, r.partKey(m.id, m.parts-1), part, 0).Err())
	})
	if err != nil {
		return errors.Join(err, r.drop(ctx, m.id, m.parts))
	}
	if err := r.step(ctx, "checkpoint", at.Seq, at.Token, m.String(), m.id, bytes).Err(); err != nil {
		return err
	}
	return r.dropUnused(ctx)
}

// dropUnused deletes every checkpoint that is not the current one and cannot become
// it. The list is read before the head, so a writer that starts in between is
// not on the list.
func (r *Redis) dropUnused(ctx context.Context) error {
	ids, err := r.client.HGetAll(ctx, r.journalKey("generations")).Result()
	if err != nil {
		return failed("list checkpoints", err)
	}
	head, err := r.head(ctx)
	if err != nil {
		return err
	}
	for name, count := range ids {
		id, _ := strconv.ParseUint(name, 10, 64)
		if id == head.checkpoint.id || id == head.saving {
			continue
		}
		parts, _ := strconv.Atoi(count)
		if err := r.drop(ctx, id, parts); err != nil {
			return err
		}
	}
	return nil
}

// drop deletes a checkpoint, with commands that Redis takes even when it is full.
func (r *Redis) drop(ctx context.Context, id uint64, parts int) error {
	for part := range parts {
		if err := r.unlink(ctx, []string{r.partKey(id, part), r.format1PartKey(id, part)}); err != nil {
			return err
		}
	}
	return failed("forget checkpoint", r.client.HDel(ctx, r.journalKey("generations"), strconv.FormatUint(id, 10)).Err())
}

// Load implements [Store]. A caller that only reads learns the generation here.
func (r *Redis) Load(ctx context.Context, read func(part string) error) (Position, error) {
	head, err := r.head(ctx)
	if err != nil {
		return Position{}, err
	}
	if r.settings == "" {
		if r.generation.Store(head.generation); head.importing {
			return Position{}, ErrImporting
		}
	} else if held := r.generation.Load(); held != unknownGeneration && held != head.generation {
		return Position{}, ErrDiverged
	}
	m := head.checkpoint
	for i := range m.parts {
		part, err := r.client.Get(ctx, r.partKey(m.id, i)).Result()
		if errors.Is(err, redis.Nil) {
			part, err = r.client.Get(ctx, r.format1PartKey(m.id, i)).Result()
		}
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
// that Redis has lost a part of.
func (r *Redis) whyMissing(ctx context.Context, loading manifest) error {
	head, err := r.head(ctx)
	switch {
	case err != nil:
		return err
	case head.checkpoint != loading:
		return ErrDiverged
	}
	return ErrDamaged
}

// Reset empties the journal and ends its generation, so that every worker rebuilds
// from the topics. It does nothing unless the journal is in our generation and holds
// at, so that a slow worker cannot wipe a rebuild. The zero position always counts as
// held. Either way the caller goes on with [Redis.Claim].
func (r *Redis) Reset(ctx context.Context, at Position) error {
	switch err := r.step(ctx, "reset", at.Seq, at.Token).Err(); {
	case errors.Is(err, ErrDiverged):
		return nil
	case err != nil:
		return err
	}
	return r.dropUnused(ctx)
}
