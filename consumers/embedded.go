package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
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
	filer    *filer
	reads    *readSide
	answerer *answerer
	casework *casework
	metrics  *metrics

	folder   store.Store // nil if there is none
	ledgers  ledger.Store
	opened   store.Position // of the journal
	events   atomic.Int64   // the last stamp's offset
	delivery delivery       // of the Answer or Run under way

	running  atomic.Bool
	sweeping sync.Mutex

	mu        sync.Mutex
	published int64 // the last stamp's time
	ingests   map[*ingestCall]struct{}
	watchers  map[*watcher]struct{}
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
	if dir == "" {
		return open(ctx, settings, nil, new(store.Memory), ledger.Memory(), false)
	}
	return openFolder(ctx, dir, settings, false)
}

// ErrLocked means that another process has the folder open.
var ErrLocked = store.ErrLocked

// OpenCopy starts from the state kept in dir and goes on in memory, so that
// nothing it is given changes the folder. The folder must hold a store, and is
// held until Close.
func OpenCopy(ctx context.Context, dir string, settings Settings) (*Embedded, error) {
	if !store.PebbleExists(dir) {
		return nil, fmt.Errorf("%s holds no Credence store", dir)
	}
	settings, err := settings.complete()
	if err != nil {
		return nil, err
	}
	return openFolder(ctx, dir, settings, true)
}

func openFolder(ctx context.Context, dir string, settings Settings, asCopy bool) (*Embedded, error) {
	folder, err := store.OpenPebble(dir, func(bug error) { panic(bug) })
	if err != nil {
		return nil, err
	}
	e, err := open(ctx, settings, folder, folder, ledger.Folder(dir), asCopy)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", dir, err), folder.Close())
	}
	return e, nil
}

// open takes settings that are complete.
func open(ctx context.Context, settings Settings, journal store.Store, tables store.Tables, ledgers ledger.Store, asCopy bool) (*Embedded, error) {
	r, err := loadReplica(ctx, settings, journal, whileBehind, 0)
	if err != nil {
		return nil, err
	}
	if r.register = ledger.Erasures(ledgers); asCopy {
		r.journal, tables = nil, store.Overlay(tables)
	}
	e := &Embedded{
		settings: settings, replica: r, metrics: newMetrics(settings.Metrics), folder: journal, ledgers: ledgers, opened: r.position(),
		filer: newFiler(r, tables, func() shard.Set { return shard.All }), reads: newReadSide(r, tables, settings.Model.Audit),
		ingests: map[*ingestCall]struct{}{}, watchers: map[*watcher]struct{}{},
	}
	e.filer.superseded = e.noteSuperseded
	e.answerer = &answerer{replica: r, filer: e.filer, reads: e.reads, driver: e, metrics: e.metrics}
	e.casework = newCasework(e.filer, e.reads, e, caseWatchers{e})
	r.with(func(s *state.State) {
		s.Agents().ForgetNamed()
		e.published = s.Witnessed().UnixMilli() + 1 // the clock may have been set back since
	})
	return e, e.catchUp(ctx)
}

// catchUp tells the journal what has changed outside it. A restored store may have erased patients, who go first.
func (e *Embedded) catchUp(ctx context.Context) error {
	leftOpen := newSnapshotWatch(e.replica, 0) // by an export that died with the last process
	if err := errors.Join(leftOpen.look(ctx), e.replica.recordOptions(ctx), e.replica.recallErasures(ctx), e.retain(ctx)); err != nil {
		return err
	}
	var blind bool
	if e.replica.with(func(s *state.State) { blind = s.AnswersWaitForSweep() }); blind {
		return e.sweep(ctx)
	}
	return nil
}

func (e *Embedded) retain(ctx context.Context) error {
	return e.replica.retain(ctx, e.settings, func(context.Context) error { return nil })
}

// whileBehind is the retrier of a store that has no outages. A reader can still be
// overtaken by so many commits that it must start over.
func whileBehind(_ context.Context, _ string, try func() error) (err error) {
	for range 3 {
		if err = try(); !errors.Is(err, shard.ErrBehind) {
			break
		}
	}
	return err
}

// Run keeps every result current until ctx ends, and then returns nil.
func (e *Embedded) Run(ctx context.Context) error {
	e.running.Store(true)
	defer e.running.Store(false)
	e.delivery = delivery{out: emitter{emit: e.broadcast}}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return e.answerer.run(running) })
	group.Go(func() error { return e.filer.run(running) })
	group.Go(func() error { return e.casework.run(running) })
	group.Go(func() error { return every(running, notePeriod, e.keepHouse) })
	group.Go(func() error { return every(running, followPeriod, e.reads.followAuditors) })
	group.Go(func() error { return every(running, expiryPeriod, e.expireLoads) })
	group.Go(func() error { return every(running, expiryPeriod, e.retain) })
	group.Go(func() error { return every(running, expiryPeriod, e.extendHolds) })
	group.Go(func() error { return every(running, sweepPeriod, e.sweep) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (e *Embedded) keepHouse(ctx context.Context) error {
	status, err := statusOf(ctx, e.reads)
	if err != nil {
		return err
	}
	e.metrics.show(status)
	if e.replica.journal == nil {
		return nil
	}
	if err := leaveNote(ctx, e.replica, "embedded", status, e.answerer.settlement()); err != nil {
		return err
	}
	return e.compact(ctx, e.replica.resting())
}

func (e *Embedded) compact(ctx context.Context, resting bool) error {
	if e.replica.journal == nil {
		return nil
	}
	saved, err := e.replica.checkpoint(ctx, resting)
	if !saved {
		return err
	}
	return e.replica.journal.Trim(ctx)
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
	return &View{reads: e.reads, await: e.awaitShards, sweep: e.sweep, findCases: e.findCasesUnlessRunning, lifetime: context.Background()}, nil
}

// Status reports what the pipeline holds.
func (e *Embedded) Status(ctx context.Context) (Status, error) {
	if err := e.replica.awaitAll(ctx, e.awaitShards, shard.All, true); err != nil {
		return Status{}, err
	}
	return statusOf(ctx, e.reads)
}

// Ready returns nil: an open pipeline always is.
func (e *Embedded) Ready() error { return nil }

// Close releases the folder. One that was only read keeps its content.
func (e *Embedded) Close() error {
	if e.folder == nil {
		return nil
	}
	var err error
	if ctx := context.Background(); e.replica.journal != nil && e.replica.position() != e.opened {
		if err = e.expireLoads(ctx); err == nil {
			err = e.filer.with(ctx, func(*patients.Owner) error { return e.filer.commit(ctx) })
		}
		if err == nil {
			err = e.compact(ctx, true)
		}
	}
	return cmp.Or(err, e.folder.Close())
}

// barrier has nothing to wait for: Ingest applies events before it returns.
func (*Embedded) barrier(ctx context.Context, _ bool) error { return ctx.Err() }

// awaitShards does the owner's work itself, and finishes it even if its caller gives up.
func (e *Embedded) awaitShards(ctx context.Context, goal *shard.Goal, shards shard.Set, folded bool) error {
	// A flush falls short if another call's error drops the owner between its fold and its commit.
	for ctx.Err() == nil && !e.replica.reached(goal, shards, folded) {
		if err := e.filer.flush(context.WithoutCancel(ctx), folded); err != nil {
			return err
		}
	}
	return ctx.Err()
}
