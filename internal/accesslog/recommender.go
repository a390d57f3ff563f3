package accesslog

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/schemas"
)

// Commands returns the winning audit commands of each of some patients.
type Commands func(ctx context.Context, r *shard.Reader, patients []string) ([][]*schemas.AuditCommand, error)

// auditorsAtOnce is how many auditors are loaded together, and handled under one hold of the lock.
const auditorsAtOnce = 256

// A Recommender answers requests for recommendations. It keeps an [auditrec.Index],
// which the first request builds and the tally [shard.Reads] keeps up to date. It is
// safe for concurrent use.
type Recommender struct {
	Heavy Heavy

	params   auditrec.Params
	commands Commands

	started  atomic.Bool
	followed atomic.Pointer[shard.Reader] // the last reader that the index caught up with

	// Whoever has sent to following may use updates. It is held across reads of the store,
	// but only for work that every asker needs.
	following chan struct{}
	updates   updates

	mu     sync.Mutex // never held across a read of the store
	index  *auditrec.Index
	passes []*pass // the last used is last
}

// updates has what the tally has told and the index has yet to take. It outlasts a
// catch-up that fails, so the next one goes on from there.
type updates struct {
	follower shard.Follower
	// A new index is built aside, so that askers never see part of one. It takes counts at once.
	building *auditrec.Index
	counts   map[shard.Counter]int64
	auditors map[string]bool
	earliest auditrec.Day // of the changed reads
}

// NewRecommender returns a recommender that has loaded nothing. The parameters must be valid.
func NewRecommender(p auditrec.Params, commands Commands) *Recommender {
	rc := &Recommender{Heavy: NewHeavy(), params: p, commands: commands, following: make(chan struct{}, 1)}
	u := &rc.updates
	u.follower = shard.Follower{Tally: shard.Reads, Add: u.add, Reset: u.reset}
	u.reset()
	return rc
}

func (u *updates) reset() {
	u.building, u.counts, u.auditors, u.earliest = new(auditrec.Index), map[shard.Counter]int64{}, map[string]bool{}, 0
}

func (u *updates) add(c shard.Counter, by int64) {
	switch patient, isAuditor := strings.CutPrefix(c.Name, auditorCounter); {
	case isAuditor:
		u.auditors[strings.Clone(patient)] = true
	case c.Name == changeCounter:
		u.earliest = min(u.earliest, auditrec.Day(c.Slot))
	case u.building != nil:
		u.building.Count(c.Name, auditrec.Day(c.Slot), int(by))
	default:
		u.counts[c] += by
	}
}

// Recommend answers a request as [auditrec.History.Recommend] does.
func (rc *Recommender) Recommend(ctx context.Context, r *shard.Reader, request *schemas.RecommendationRequest, chart Chart) (*schemas.Recommendation, error) {
	clean := *request
	clean.Patient = schemas.CleanID(request.Patient)
	l := borrowLoader()
	defer returnLoader(l)
	var q *auditrec.Query
	if err := l.one(ctx, r, clean.Patient, func(log auditrec.Log) { q = auditrec.NewQuery(rc.params, &clean, log, chart.Displays) }); err != nil {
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
	return rc.index.Recommend(q), nil
}

// Follow brings the index up to a reader's progress, so that the next request has little
// to wait for. It does nothing before the first request.
func (rc *Recommender) Follow(ctx context.Context, r *shard.Reader) error {
	if !rc.started.Load() || rc.followed.Load() == r {
		return nil
	}
	select {
	case rc.following <- struct{}{}:
		defer func() { <-rc.following }()
	case <-ctx.Done():
		return ctx.Err()
	}
	u := &rc.updates
	if err := u.follower.CatchUp(ctx, r); err != nil {
		return err
	}
	for patients := range slices.Chunk(slices.Sorted(maps.Keys(u.auditors)), auditorsAtOnce) {
		if err := rc.updateAuditors(ctx, r, patients); err != nil {
			return err
		}
	}

	rc.mu.Lock()
	defer rc.mu.Unlock()
	if u.building != nil {
		rc.index, u.building = u.building, nil
	}
	for c, by := range u.counts {
		rc.index.Count(c.Name, auditrec.Day(c.Slot), int(by))
	}
	rc.passes = slices.DeleteFunc(rc.passes, func(p *pass) bool { return p.until >= u.earliest })
	u.counts, u.auditors, u.earliest = map[shard.Counter]int64{}, map[string]bool{}, auditrec.EndOfTime.Day()+1
	rc.followed.Store(r)
	return nil
}

func (rc *Recommender) updateAuditors(ctx context.Context, r *shard.Reader, patients []string) error {
	commands, err := rc.commands(ctx, r, patients)
	if err != nil {
		return err
	}
	l := borrowLoader()
	defer returnLoader(l)
	profiles, err := l.profiles(ctx, r, patients, auditrec.EndOfTime)
	if err != nil {
		return err
	}
	index := rc.updates.building
	if index == nil {
		rc.mu.Lock()
		defer rc.mu.Unlock()
		index = rc.index
	}
	for i, patient := range patients {
		index.SetAuditor(patient, commands[i], profiles[i])
		delete(rc.updates.auditors, patient)
	}
	return nil
}

func (l *loader) profiles(ctx context.Context, r *shard.Reader, patients []string, until auditrec.Moment) ([]auditrec.Profile, error) {
	profiles := make([]auditrec.Profile, len(patients))
	return profiles, l.many(ctx, r, patients, func(i int, log auditrec.Log) {
		if log != nil {
			profiles[i] = auditrec.ProfileOf(log, until)
		}
	})
}

// loaders spares each request the folding of its patient's indicators.
var loaders = sync.Pool{New: func() any { return new(loader) }}

func borrowLoader() *loader { return loaders.Get().(*loader) }

func returnLoader(l *loader) {
	if l.codec.names.bytes < 4<<20 {
		loaders.Put(l)
	}
}
