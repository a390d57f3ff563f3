package accesslog

import (
	"context"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
)

// manyProfiles is the number of logs from which reading them is a heavy job.
const manyProfiles = 256

// lookBack gives a query whose window has an end what later reads hide from the index.
// Requests without an end wait for none of it.
func (rc *Recommender) lookBack(ctx context.Context, r *shard.Reader, l *loader, q *auditrec.Query) error {
	if err := rc.giveFirstReads(ctx, r, q); err != nil {
		return err
	}
	rc.mu.Lock()
	auditors := rc.index.NeedsProfiles(q)
	rc.mu.Unlock()
	if len(auditors) >= manyProfiles {
		leave, err := rc.Heavy.enter(ctx)
		if err != nil {
			return err
		}
		defer leave()
	}
	for patients := range slices.Chunk(auditors, manyProfiles) {
		profiles := make([]auditrec.Profile, len(patients))
		if err := l.profiles(ctx, r, patients, q.Window(), func(i int, p auditrec.Profile) { profiles[i] = p }); err != nil {
			return err
		}
		rc.mu.Lock()
		rc.index.Compare(q, patients, profiles)
		rc.mu.Unlock()
	}
	return nil
}

func (rc *Recommender) giveFirstReads(ctx context.Context, r *shard.Reader, q *auditrec.Query) error {
	for {
		rc.mu.Lock()
		q.FirstReads = rc.firstReads
		ready := q.FirstReads != nil || !rc.index.NeedsFirstReads(q)
		if rc.mu.Unlock(); ready {
			return nil
		}
		if err := rc.startFirstReads(ctx, r); err != nil {
			return err
		}
		if err := rc.catchUp(ctx, r); err != nil {
			return err
		}
	}
}

// startFirstReads reads the whole tally, and leaves its changes to [Recommender.catchUp].
func (rc *Recommender) startFirstReads(ctx context.Context, r *shard.Reader) error {
	if err := rc.startingFirst.Acquire(ctx, 1); err != nil {
		return err
	}
	defer rc.startingFirst.Release(1)
	if rc.followsFirst.Load() {
		return nil
	}
	err := rc.first.CatchUp(ctx, r)
	rc.followsFirst.Store(err == nil)
	return err
}
