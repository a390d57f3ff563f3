package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// Embedded runs the stages inside the calling process, with no server.
//
// Give it events with Ingest, then take the results with Answer; or leave Run
// going and Watch them. All methods are safe for concurrent use, except that
// only one call of Answer or Run may be under way.
type Embedded struct {
	settings Settings
	replica  *replica
	answerer *answerer
	metrics  *metrics

	published atomic.Int64 // the last stamp's time
	events    atomic.Int64 // the last stamp's offset
	written   atomic.Bool  // the journal has grown since Open

	// The state can have receipts that the journal lacks: see [Embedded.AnswerTo].
	ahead      atomic.Bool // it has some now, so it must not be saved
	leftOut    bool        // it has some of results that an output left out
	unrecorded int         // how many batches of others it has
	delivery   delivery    // of the Answer or Run under way

	mu       sync.Mutex
	watchers map[*watcher]struct{}
}

type watcher struct{ see func(schemas.Result) }

// Open starts from the state kept in dir, which it creates if need be and holds
// until Close. With no dir, nothing is kept and no file is touched.
//
// If a write to dir fails, as on a full disk, the call returns the error, and so
// do Run, Close and every later call that writes. The folder holds all that was
// acknowledged: close the pipeline, and open it again when there is room.
func Open(ctx context.Context, dir string, settings Settings) (*Embedded, error) {
	settings, err := settings.complete()
	if err != nil {
		return nil, err
	}
	var journal store.Store
	if dir != "" {
		if journal, err = store.OpenPebble(dir, func(bug error) { panic(bug) }); err != nil {
			return nil, err
		}
	}
	r, err := loadReplica(ctx, settings.Model, journal, once)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", dir, err), journal.Close())
	}
	e := &Embedded{settings: settings, replica: r, metrics: newMetrics(settings.Metrics), watchers: map[*watcher]struct{}{}}
	r.with(func(s *state.State) {
		s.ForgetNamed()
		e.published.Store(s.Witnessed().UnixMilli() + 1) // the clock may have been set back since
	})
	e.answerer = &answerer{replica: r, outlet: e, now: settings.now, metrics: e.metrics}
	return e, nil
}

// ErrLocked means that another process has the folder open.
var ErrLocked = store.ErrLocked

// OpenCopy starts from the state kept in dir and goes on in memory, so that
// nothing it is given changes the folder. The folder must hold a store.
func OpenCopy(ctx context.Context, dir string, settings Settings) (*Embedded, error) {
	if !store.PebbleExists(dir) {
		return nil, fmt.Errorf("%s holds no Credence store", dir)
	}
	e, err := Open(ctx, dir, settings)
	if err != nil {
		return nil, err
	}
	journal := e.replica.store
	e.replica.store = nil
	return e, journal.Close()
}

// entryBytes is the size at which Ingest commits what it has.
const entryBytes = 1 << 20

// Ingest takes events, in order, and returns once they are durable. They must
// be valid, as those from a [schemas.Decoder] or a reader of package producers
// are; Validate checks one that was built by hand.
//
// After an error some of them may have been taken. Taking them again is harmless.
func (e *Embedded) Ingest(ctx context.Context, events iter.Seq[schemas.Event]) error {
	return IngestFrom(ctx, e, func(yield func(schemas.Event, struct{}) bool) {
		events(func(event schemas.Event) bool { return yield(event, struct{}{}) })
	}, func(struct{}) {})
}

// SupersededRemedy tells the sender of a superseded event what to do.
const SupersededRemedy = `To make such a version count, send it again with a later "recorded" (in FHIR, a later meta.lastUpdated).`

// IngestFrom is [Embedded.Ingest] for events that each come with their origin,
// such as a file and a line. It calls superseded, in order, with the origin of each
// event that lost to another version as it arrived, and so changed nothing.
func IngestFrom[Origin any](ctx context.Context, e *Embedded, events iter.Seq2[schemas.Event, Origin], superseded func(Origin)) error {
	var (
		batch   state.Batch
		offsets []int64 // of the batch's stamps: rising, with gaps where other calls took some
		origins []Origin
	)
	published := e.publishTime()
	commit := func() error {
		var lost []int
		err := e.commitThen(ctx, &batch, func(s *state.State) {
			for _, stamp := range s.Superseded() {
				if i, ours := slices.BinarySearch(offsets, stamp.Offset); ours && stamp.Millis == published {
					lost = append(lost, i)
				}
			}
		})
		slices.Sort(lost)
		for _, i := range slices.Compact(lost) {
			superseded(origins[i])
		}
		batch.Reset()
		offsets, origins = offsets[:0], origins[:0]
		return err
	}
	for event, origin := range events {
		if batch.Len() == 0 {
			batch.Witness(time.UnixMilli(published))
		}
		stamp := schemas.Stamp{Millis: published, Offset: e.events.Add(1)}
		if err := batch.Add(event, stamp); err != nil {
			return err
		}
		offsets, origins = append(offsets, stamp.Offset), append(origins, origin)
		if batch.Len() < entryBytes {
			continue
		}
		if err := commit(); err != nil {
			return err
		}
	}
	return commit()
}

// publishTime reads the real clock, but never goes back.
func (e *Embedded) publishTime() int64 {
	for {
		last := e.published.Load()
		if now := max(last, time.Now().UnixMilli()); e.published.CompareAndSwap(last, now) {
			return now
		}
	}
}

func (e *Embedded) commit(ctx context.Context, batch *state.Batch) error {
	return e.commitThen(ctx, batch, func(*state.State) {})
}

// commitThen lends out the state as the batch left it, before any other entry.
func (e *Embedded) commitThen(ctx context.Context, batch *state.Batch, inspect func(*state.State)) error {
	if batch.Len() == 0 {
		return nil
	}
	err := e.replica.inOrder(ctx, func() error {
		if err := e.replica.append(ctx, batch); err != nil {
			return err
		}
		e.replica.with(inspect)
		return nil
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	e.written.Store(true)
	e.metrics.committed(batch)
	return nil
}

// Refuse records input that was not taken, for [Embedded.Status] to show.
func (e *Embedded) Refuse(ctx context.Context, refusals ...Refusal) error {
	var batch state.Batch
	for _, r := range refusals {
		batch.Refuse(r)
	}
	return e.commit(ctx, &batch)
}

// Run keeps every result current until ctx ends, and then returns nil.
func (e *Embedded) Run(ctx context.Context) error {
	e.delivery = delivery{out: emitter{emit: e.broadcast}}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return e.answerer.run(running) })
	group.Go(func() error { return every(running, notePeriod, e.keepHouse) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (e *Embedded) keepHouse(ctx context.Context) error {
	status, err := e.Status(ctx)
	if err != nil {
		return err
	}
	e.metrics.show(status)
	if e.replica.store == nil {
		return nil
	}
	if err := leaveNote(ctx, e.replica, "embedded", status, e.answerer.settlement()); err != nil {
		return err
	}
	return e.compact(ctx, e.replica.resting())
}

func (e *Embedded) compact(ctx context.Context, resting bool) error {
	if e.ahead.Load() {
		return nil
	}
	saved, err := e.replica.checkpoint(ctx, resting)
	if !saved {
		return err
	}
	return e.replica.store.Trim(ctx)
}

// Watch calls ready, and see with each result that Run gives from that moment on,
// until ctx ends. See must return at once and must not change the result.
func (e *Embedded) Watch(ctx context.Context, ready func(), see func(schemas.Result)) error {
	w := &watcher{see}
	e.mu.Lock()
	e.watchers[w] = struct{}{}
	e.mu.Unlock()
	ready()
	<-ctx.Done()
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.watchers, w)
	return nil
}

func (e *Embedded) broadcast(result schemas.Result) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for w := range e.watchers {
		w.see(result)
	}
	return nil
}

// View returns a view of all that has been ingested.
func (e *Embedded) View(context.Context) (*View, error) {
	return &View{replica: e.replica, now: e.settings.now}, nil
}

// Status reports what the pipeline holds.
func (e *Embedded) Status(ctx context.Context) (Status, error) { return statusOf(ctx, e.replica) }

// Ready returns nil: an open pipeline always is.
func (e *Embedded) Ready() error { return nil }

// Close releases the folder. One that was only read keeps its content and its format.
func (e *Embedded) Close() error {
	if e.replica.store == nil {
		return nil
	}
	var err error
	if e.written.Load() {
		err = e.compact(context.Background(), true)
	}
	return cmp.Or(err, e.replica.store.Close())
}

func (*Embedded) share() state.Share { return state.Everything }

// barrier has nothing to wait for: Ingest applies events before it returns.
func (*Embedded) barrier(ctx context.Context, _ bool) error { return ctx.Err() }
