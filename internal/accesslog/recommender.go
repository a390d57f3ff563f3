package accesslog

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A Recommender answers requests for recommendations. It keeps an [auditrec.Index], which
// the first request builds from the shards' rosters and the tally [shard.Reads], and which
// then follows their changes. It is safe for concurrent use.
type Recommender struct {
	Heavy Heavy

	params auditrec.Params

	started  atomic.Bool
	followed atomic.Pointer[shard.Reader] // the last reader that the index caught up with

	// following is held across reads of the store, but only for work that every asker
	// needs. What it guards outlasts a catch-up that fails, so the next goes on from there.
	following *semaphore.Weighted
	building  *auditrec.Index // a new index is built aside, so that askers never see part of one
	rosters   rosterFollower
	last      countFollower

	// Only requests about the past need the first reads. The first such request reads
	// them while it holds startingFirst, and from then on following guards them.
	startingFirst *semaphore.Weighted
	followsFirst  atomic.Bool
	first         countFollower

	mu         sync.Mutex // never held across a read of the store
	index      *auditrec.Index
	firstReads *auditrec.ReadCounts // nil until they are followed
}

// A countFollower gathers the changes to a tally of reads, so that askers get them all at once.
type countFollower struct {
	shard.Follower
	changes *auditrec.ReadCounts
	whole   bool // the changes count from zero
}

func (f *countFollower) add(c shard.Counter, by int64) {
	f.changes.Add(c.Name, auditrec.Day(c.Slot), int(by))
}

func (f *countFollower) reset() { f.changes, f.whole = new(auditrec.ReadCounts), true }

func (f *countFollower) take() (changes *auditrec.ReadCounts, whole bool) {
	changes, whole = f.changes, f.whole
	f.changes, f.whole = new(auditrec.ReadCounts), false
	return changes, whole
}

// NewRecommender returns a recommender that has loaded nothing. The parameters must be valid.
func NewRecommender(p auditrec.Params) *Recommender {
	rc := &Recommender{Heavy: NewHeavy(), params: p, following: semaphore.NewWeighted(1), startingFirst: semaphore.NewWeighted(1)}
	rc.last.Follower = shard.Follower{Tally: shard.Reads, Add: rc.add, Reset: rc.startOver}
	rc.first.Follower = shard.Follower{Tally: shard.FirstReads, Add: rc.first.add, Reset: rc.first.reset}
	rc.startOver()
	rc.first.reset()
	return rc
}

func (rc *Recommender) startOver() {
	rc.building, rc.rosters = new(auditrec.Index), rosterFollower{stale: shard.All}
	rc.last.reset()
}

func (rc *Recommender) add(c shard.Counter, by int64) {
	if c.Name == rosterCounter {
		rc.rosters.stale.Add(store.Shard(c.Slot))
	} else {
		rc.last.add(c, by)
	}
}

// Recommend answers a request as [auditrec.History.Recommend] does.
func (rc *Recommender) Recommend(ctx context.Context, r *shard.Reader, request *schemas.RecommendationRequest, chart Chart) (*schemas.Recommendation, error) {
	clean := *request
	clean.Patient = schemas.CleanID(request.Patient)
	l := borrowLoader()
	defer returnLoader(l)
	var q *auditrec.Query
	directories, err := logsOf(ctx, r, clean.Patient, chart.Joined)
	if err != nil {
		return nil, err
	}
	if err := l.readJoined(ctx, r, directories, func(log auditrec.Log) {
		log, displays := chart.visible(log)
		q = auditrec.NewQuery(rc.params, &clean, log, displays)
	}); err != nil {
		return nil, err
	}
	rc.started.Store(true)
	if err := rc.Follow(ctx, r); err != nil {
		return nil, err
	}
	if !clean.To.IsZero() {
		if err := rc.lookBack(ctx, r, l, q); err != nil {
			return nil, err
		}
	}
	rc.mu.Lock()
	defer rc.mu.Unlock()
	out := rc.index.Recommend(q)
	// Similar patients' audits can name what the patient's own log no longer does.
	out.Recommendations = slices.DeleteFunc(out.Recommendations, func(s schemas.Suggestion) bool {
		return chart.Hidden != nil && slices.ContainsFunc(s.Indicators, chart.Hidden.Hides)
	})
	return out, nil
}

// Follow brings the index up to a reader's progress, so that the next request has little
// to wait for. It does nothing before the first request.
func (rc *Recommender) Follow(ctx context.Context, r *shard.Reader) error {
	if !rc.started.Load() || rc.followed.Load() == r {
		return nil
	}
	return rc.catchUp(ctx, r)
}

func (rc *Recommender) catchUp(ctx context.Context, r *shard.Reader) error {
	if err := rc.following.Acquire(ctx, 1); err != nil {
		return err
	}
	defer rc.following.Release(1)
	if err := rc.last.CatchUp(ctx, r); err != nil {
		return err
	}
	followsFirst := rc.followsFirst.Load()
	if followsFirst {
		if err := rc.first.CatchUp(ctx, r); err != nil {
			return err
		}
	}
	if rc.building != nil {
		changes, _ := rc.last.take()
		rc.building.Count(changes)
	}
	if err := rc.rosters.catchUp(ctx, r, rc.load); err != nil {
		return err
	}

	rc.mu.Lock()
	defer rc.mu.Unlock()
	if rc.building != nil {
		rc.index, rc.building = rc.building, nil
	}
	changes, _ := rc.last.take()
	if rc.index.Count(changes); followsFirst {
		if changes, whole := rc.first.take(); whole {
			rc.firstReads = changes
		} else {
			rc.firstReads.Merge(changes)
		}
	}
	rc.followed.Store(r)
	return nil
}

func (rc *Recommender) load(roster auditrec.Roster) error {
	if rc.building != nil {
		return rc.building.Load(roster)
	}
	rc.mu.Lock()
	defer rc.mu.Unlock()
	return rc.index.Load(roster)
}

// loaders spares each request the folding of its patient's indicators.
var loaders = sync.Pool{New: func() any { return new(loader) }}

func borrowLoader() *loader { return loaders.Get().(*loader) }

func returnLoader(l *loader) {
	if l.codec.names.bytes < 4<<20 {
		loaders.Put(l)
	}
}
