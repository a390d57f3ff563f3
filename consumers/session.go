package consumers

import (
	"context"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A sharedStore is Redis as a session sees it. The fault simulation has another.
type sharedStore interface {
	store.Store
	Claim(ctx context.Context) error
	Reset(ctx context.Context) error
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
	log        *slog.Logger
	metrics    *metrics
	outages    *outages

	store  sharedStore
	broker broker

	replica   *replica
	answerer  *answerer
	envelopes *envelopes
	receipts  chan *state.Batch       // holds the one batch, as a lock that a context can give up on
	ends      atomic.Pointer[extents] // as last listed, for the lag
	waits     atomic.Pointer[[]Wait]  // as last found
	checkedAt atomic.Uint64           // the broker's reconnects at the last check for losses
	checking  *semaphore.Weighted     // held during such a check, so that many callers share one
	rereading *semaphore.Weighted     // held while flaws are taken, so that each gets one dead letter
	shown     time.Time               // the settlement whose vectors are in Redis
	regrouped atomic.Bool             // the group has changed since then
}

// start loads the replica and holds it against the topics.
func (s *session) start(ctx context.Context) error {
	r, err := loadReplica(ctx, s.settings.Model, s.store, s.outages.retry)
	if err != nil {
		return s.explainLoad(ctx, err)
	}
	s.replica = r
	s.answerer = &answerer{replica: r, outlet: s, now: s.settings.now, metrics: s.metrics}
	s.envelopes = newEnvelopes(s.broker, s.namespace)
	s.checking, s.rereading = semaphore.NewWeighted(1), semaphore.NewWeighted(1)
	s.receipts = make(chan *state.Batch, 1)
	s.receipts <- new(state.Batch)
	return s.reconcile(ctx)
}

// run works until ctx ends or something fails.
func (s *session) run(ctx context.Context) error {
	s.broker.join(s.applied, func() {
		s.regrouped.Store(true)
		s.replica.wake()
	})
	defer s.metrics.blocked.Reset()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return newIntake(s).run(ctx) })
	group.Go(func() error { return s.follow(ctx) })
	group.Go(func() error { return s.answerer.run(ctx) })
	group.Go(func() error { return every(ctx, receiptPeriod, s.commitReceipts) })
	group.Go(func() error { return every(ctx, notePeriod, s.tell) })
	group.Go(func() error { return every(ctx, time.Second, s.watchTopics) })
	group.Go(func() error { return every(ctx, time.Second, newWaitWatcher(s).look) })
	group.Go(func() error { return every(ctx, settingsPeriod, s.broker.refuseCompaction) })
	group.Go(func() error { return every(ctx, recheckPeriod, s.checkLosses) })
	group.Go(func() error { return every(ctx, notePeriod, s.compact) })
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

func (s *session) share() state.Share { return s.broker.share() }

func (s *session) barrier(ctx context.Context, results bool) error {
	ends, err := s.listInputEnds(ctx)
	if err != nil {
		return err
	}
	if results {
		if err := s.hearAll(ctx); err != nil {
			return err
		}
	}
	return s.replica.await(ctx, ends.offsets())
}

// listInputEnds also makes sure that the journal's offsets can be compared with
// the ends. After a loss they would pass for messages that nobody has read.
func (s *session) listInputEnds(ctx context.Context) (extents, error) {
	applied := s.applied()
	ends, err := s.listEnds(ctx, schemas.InputTopics())
	if err != nil {
		return nil, err
	}
	return ends, s.checkLossesIf(ctx, ends.fallShortOf(applied))
}

func (s *session) deliver(ctx context.Context, answers []state.Answer) error {
	first, last, err := s.envelopes.seal(answers, time.Now())
	if err == nil {
		err = s.broker.produce(ctx, first)
	}
	if err == nil && len(last) > 0 {
		err = s.broker.produce(ctx, last)
	}
	if err != nil {
		return err
	}
	sent := append(first, last...)
	if err := s.markResults(ctx, sent); err != nil {
		return err
	}
	return s.confirm(ctx, answers, sent)
}

// drain waits until the results are out for all that the session has taken.
func (s *session) drain(ctx context.Context) {
	began := time.Now()
	for s.answerer.settlement().since.Before(began) && ctx.Err() == nil {
		s.replica.wake()
		_ = sleep(ctx, 10*time.Millisecond)
	}
	_ = s.commitReceipts(ctx) // failing that, another worker reads them back
}
