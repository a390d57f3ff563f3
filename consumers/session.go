package consumers

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/sources"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A sharedStore is Redis as a session sees it. The fault simulation has another.
type sharedStore interface {
	store.Store
	store.Tables
	Clustered() bool
	Sweep(ctx context.Context) error
	Claim(ctx context.Context) error
	Reset(ctx context.Context, at store.Position) error
	Watch(ctx context.Context, appended func(seq uint64))
	ShowAgents(ctx context.Context, vectors map[schemas.Agent]schemas.Vectors) error
	ShowCommunity(ctx context.Context, kind schemas.Kind, experiences [2]int64, baseRate float64) error
}

// A session is one life of a worker's replica, with its place in the consumer
// group. Outages are waited out within it. Anything that puts the replica in
// doubt ends it, and the worker starts another from the store: recovery has no
// path of its own, only the one that every start takes.
type session struct {
	name       string // in notes
	namespace  string
	settings   Settings
	acceptGaps bool
	keepBytes  int // see [shard.Backlog]
	log        *slog.Logger
	metrics    *metrics
	outages    *outages

	store     sharedStore
	broker    brokerClient
	sendOrder func(context.Context, schemas.Order) error
	register  erasure.Register
	copier    *sources.Copier // nil if there are no sources

	replica   *replica
	filer     *filer
	reads     *readSide
	answerer  *answerer
	casework  *casework
	envelopes *envelopes
	receipts  state.Batch                    // reused by the answering stage
	ends      atomic.Pointer[broker.Extents] // as last listed, for the lag
	waits     atomic.Pointer[[]Wait]         // as last found
	checkedAt atomic.Uint64                  // the broker's reconnects at the last check for losses
	checking  *semaphore.Weighted            // held during such a check, so that many callers share one
	rereading *semaphore.Weighted            // held while flaws are taken, so that each gets one dead letter
	shown     time.Time                      // the settlement whose vectors are in Redis
	regrouped atomic.Bool                    // the group has changed since then
	outlasted int64                          // the outages that had ended by then
}

// clusterKeepBytes is how much of its latest input a node of a cluster can lose
// without a rebuild: some hours of a large hospital, or a second of a backfill.
const clusterKeepBytes = 32 << 20

// serverKeepBytes is the same for one server, which rolls its journal and its shards
// back together. But it can lose a commit, and then take the owner's word on it.
const serverKeepBytes = 1 << 20

func keepBytesFor(s sharedStore) int {
	if s.Clustered() {
		return clusterKeepBytes
	}
	return serverKeepBytes
}

// start loads the replica and holds it against the topics.
func (s *session) start(ctx context.Context) error {
	r, err := loadReplica(ctx, s.settings, s.store, s.outages.retry, s.keepBytes)
	if err != nil {
		return s.explainLoad(ctx, err)
	}
	s.replica, s.filer, s.reads = r, newFiler(r, s.store, s.broker.Shards), newReadSide(r, s.store, s.settings.Model.Audit)
	r.register, s.filer.acceptLoss = s.register, s.acceptLoss
	s.answerer = &answerer{replica: r, filer: s.filer, reads: s.reads, driver: s, metrics: s.metrics}
	s.casework = newCasework(s.filer, s.reads, s, &caseTopic{session: s})
	s.envelopes = newEnvelopes(s.broker, s.namespace)
	s.checking, s.rereading = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	if err := s.reconcile(ctx); err != nil {
		return err
	}
	if err := r.recallErasures(ctx); err != nil {
		return err
	}
	return r.recordOptions(ctx)
}

// run works until ctx ends or something fails.
func (s *session) run(ctx context.Context) error {
	s.broker.Join(s.applied, func() {
		s.regrouped.Store(true)
		s.replica.wake()
	})
	defer s.metrics.blocked.Reset()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return newIntake(s).run(ctx) })
	group.Go(func() error { return s.copySources(ctx) })
	group.Go(func() error { return s.follow(ctx) })
	group.Go(func() error { return s.answerer.run(ctx) })
	group.Go(func() error { return s.filer.run(ctx) })
	group.Go(func() error { return s.casework.run(ctx) })
	group.Go(func() error { return every(ctx, followPeriod, s.reads.followAuditors) })
	group.Go(func() error { return every(ctx, time.Minute, s.dropOldShards) })
	group.Go(func() error { return every(ctx, notePeriod, s.publishProgress) })
	group.Go(func() error { return every(ctx, time.Second, s.watchTopics) })
	group.Go(func() error { return every(ctx, time.Second, newWaitWatcher(s).look) })
	group.Go(func() error { return every(ctx, settingsPeriod, s.broker.RefuseCompaction) })
	group.Go(func() error { return every(ctx, recheckPeriod, s.checkLosses) })
	group.Go(func() error { return every(ctx, notePeriod, s.compact) })
	group.Go(func() error { return every(ctx, expiryPeriod, s.expireLoads) })
	group.Go(func() error { return every(ctx, expiryPeriod, s.retain) })
	group.Go(func() error { return every(ctx, expiryPeriod, s.extendHolds) })
	group.Go(func() error { return every(ctx, renewalPeriod, newSnapshotWatch(s.replica, snapshotLease).look) })
	group.Go(func() error {
		return every(ctx, sweepPeriod, sweeper{s.replica, s.filer, s.reads, s.casework, s.awaitShards}.sweep)
	})
	return group.Wait()
}

func (s *session) applied() (offsets state.Offsets) {
	s.replica.with(func(st *state.State) { offsets = maps.Clone(st.Offsets()) })
	return offsets
}

// follow applies other workers' entries as they are announced. It also looks
// unasked, which is how an idle worker learns that Redis has rolled back.
func (s *session) follow(ctx context.Context) error {
	var announced atomic.Uint64
	hint := make(chan struct{}, 1)
	go s.store.Watch(ctx, func(seq uint64) {
		announced.Store(seq)
		select {
		case hint <- struct{}{}:
		default:
		}
	})
	ticker := time.NewTicker(notePeriod)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-hint:
			err = s.replica.catchUpTo(ctx, announced.Load())
		case <-ticker.C:
			err = s.replica.catchUp(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) barrier(ctx context.Context, results bool) error {
	if err := s.awaitSources(ctx); err != nil {
		return err
	}
	ends, err := s.listInputEnds(ctx)
	if err != nil {
		return err
	}
	if results {
		if err := s.readReceipts(ctx); err != nil {
			return err
		}
	}
	marks := ends.Offsets()
	return s.replica.await(ctx, func(st *state.State) bool { return st.Offsets().Reached(marks) && !st.AnswersWaitForSweep() })
}

// awaitShards asks the owners that are behind to hurry, and again if a rebalance or
// a conflict has made one start over.
func (s *session) awaitShards(ctx context.Context, goal *shard.Goal, shards shard.Set, folded bool) error {
	for !s.replica.reached(goal, shards, folded) {
		if s.replica.reached(goal, shards.Without(s.broker.Shards()), folded) {
			s.filer.hurry()
		} else {
			var batch state.Batch
			batch.Hurry()
			if err := s.replica.commit(ctx, &batch); err != nil {
				return err
			}
		}
		patience, cancel := context.WithTimeout(ctx, notePeriod)
		_ = s.replica.await(patience, func(st *state.State) bool { return st.Backlog.Reached(goal, shards, folded) })
		if cancel(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

// listInputEnds also makes sure that the journal's offsets can be compared with
// the ends. After a loss they would pass for messages that nobody has read.
func (s *session) listInputEnds(ctx context.Context) (broker.Extents, error) {
	applied := s.applied()
	ends, err := s.listEnds(ctx, schemas.SourceTopics())
	if err != nil {
		return nil, err
	}
	return ends, s.checkLossesIf(ctx, ends.FallShortOf(applied))
}

func (s *session) deliver(ctx context.Context, answers []publication.Answer) (withheld func(int) bool, err error) {
	first, last, err := s.envelopes.seal(answers, time.Now())
	if err == nil {
		err = s.broker.Produce(ctx, first)
	}
	if err == nil && len(last) > 0 {
		err = s.broker.Produce(ctx, last)
	}
	if err != nil {
		return nil, err
	}
	return func(int) bool { return false }, s.confirm(ctx, answers, slices.Concat(first, last))
}

// drain waits until the results are out for all that the session has taken.
func (s *session) drain(ctx context.Context) {
	began := time.Now()
	for s.answerer.settlement().since.Before(began) && ctx.Err() == nil {
		s.filer.hurry()
		_ = sleep(ctx, 10*time.Millisecond)
	}
}
