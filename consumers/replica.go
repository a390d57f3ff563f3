package consumers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/format1"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A replica is the state as of some entry of the journal. It is safe for
// concurrent use. After any error but the context's, it must be dropped.
type replica struct {
	journal  store.Store // nil keeps none
	register erasure.Register
	retry    retrier
	now      func() time.Time

	applying *semaphore.Weighted // held while entries are fetched and applied, to keep their order

	mu       sync.Mutex
	state    *state.State
	at       store.Position
	idle     time.Duration
	changed  chan struct{}       // closed at the next change
	upgrader *format1.Translator // nil unless the store still has any of format 1

	superseded map[schemas.LoadKey]map[schemas.Stamp]bool // of the loads that have a [SupersededCount]
}

type retrier = broker.Retrier

func once(_ context.Context, _ string, try func() error) error { return try() }

// loadReplica reads the checkpoint and the journal after it. Keep is the backlog's.
func loadReplica(ctx context.Context, settings Settings, journal store.Store, retry retrier, keep int) (*replica, error) {
	r := &replica{
		journal: journal, retry: retry, now: settings.now, applying: semaphore.NewWeighted(1),
		state: state.New(*settings.Model), changed: make(chan struct{}),
		superseded: map[schemas.LoadKey]map[schemas.Stamp]bool{},
	}
	r.state.Backlog.Keep = keep
	if journal == nil {
		return r, nil
	}
	var err error
	r.at, err = journal.Load(ctx, func(part string) error {
		if err := r.applyAnyFormat(0, part, (*format1.Translator).Part); err != nil {
			return fmt.Errorf("%w: load its checkpoint: %w", store.ErrUnfit, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if r.upgrader != nil {
		r.upgrader.EndCheckpoint()
	}
	return r, r.catchUp(ctx)
}

func (r *replica) applyAnyFormat(token uint64, entry string, translate func(*format1.Translator, string) (string, error)) (err error) {
	if !state.IsCurrent(entry) {
		if r.upgrader == nil {
			r.upgrader = new(format1.Translator)
		}
		if entry, err = translate(r.upgrader, entry); err != nil {
			return err
		}
	}
	return r.state.Apply(token, entry)
}

// with lends out the state. The returned channel is closed at its next change.
func (r *replica) with(use func(*state.State)) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(r.state)
	return r.changed
}

// lend is a [patients.Lend].
func (r *replica) lend(use func(*patients.Assessor)) {
	r.with(func(s *state.State) { use(s.At(r.now())) })
}

// wake tells those who wait for a change that there has been one.
func (r *replica) wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.changed = make(chan struct{})
}

// await returns once the state meets a condition.
func (r *replica) await(ctx context.Context, met func(*state.State) bool) error {
	for {
		var done bool
		changed := r.with(func(s *state.State) { done = met(s) })
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitRoom holds back a writer of the journal while the owners are behind.
func (r *replica) awaitRoom(ctx context.Context) error {
	return r.await(ctx, func(s *state.State) bool { return s.Backlog.UnfiledBytes() < shard.MaxUnfiledBytes })
}

func (r *replica) position() store.Position {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.at
}

func (r *replica) apply(entries ...store.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	defer r.wake()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range entries {
		if err := r.applyAnyFormat(e.Token, e.Data, (*format1.Translator).Entry); err != nil {
			return fmt.Errorf("%w: entry %d of its journal: %w", store.ErrUnfit, e.Seq, err)
		}
		r.at = e.Position
		r.noteSuperseded()
	}
	r.idle = 0
	return nil
}

func (r *replica) inOrder(ctx context.Context, do func() error) error {
	if err := r.applying.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer r.applying.Release(1)
	return do()
}

// commit appends a batch to the journal, applies the journal at least that far, and
// empties the batch. An empty batch is not appended.
//
// It sends the entry again when a reply is lost. That is safe because a second
// copy changes nothing: its offsets no longer match, and other facts merge.
func (r *replica) commit(ctx context.Context, batch *state.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	defer batch.Reset()
	return r.send(ctx, batch)
}

// send is commit, but leaves the batch as it is.
func (r *replica) send(ctx context.Context, batch *state.Batch) error {
	return r.inOrder(ctx, func() error { return r.append(ctx, batch) })
}

// append is for a caller that is within [replica.inOrder]. It leaves the batch as it is.
func (r *replica) append(ctx context.Context, batch *state.Batch) error {
	entry := batch.Entry()
	if r.journal == nil {
		return r.apply(store.Entry{Data: string(entry)})
	}
	before := r.position()
	var at store.Position
	err := r.retry(ctx, "append", func() (err error) {
		at, err = r.journal.Append(ctx, before, entry)
		return err
	})
	switch {
	case err != nil:
		return err
	case at.Seq == before.Seq+1:
		return r.apply(store.Entry{Position: at, Data: string(entry)})
	}
	return r.readToEnd(ctx) // others appended first
}

// recordOptions tells the journal if the options for FHIR have changed.
func (r *replica) recordOptions(ctx context.Context) error {
	var batch state.Batch
	r.with(func(s *state.State) { s.RecordOptions(&batch) })
	return r.commit(ctx, &batch)
}

// catchUp applies what other workers have appended.
func (r *replica) catchUp(ctx context.Context) error {
	return r.inOrder(ctx, func() error { return r.readToEnd(ctx) })
}

// catchUpTo is catchUp, but spares the store if the replica has that entry, as
// it has most of those that it appended itself.
func (r *replica) catchUpTo(ctx context.Context, seq uint64) error {
	return r.inOrder(ctx, func() error {
		if r.position().Seq >= seq {
			return nil
		}
		return r.readToEnd(ctx)
	})
}

func (r *replica) readToEnd(ctx context.Context) error {
	for more := r.journal != nil; more; {
		var entries []store.Entry
		err := r.retry(ctx, "read", func() (err error) {
			entries, more, err = r.journal.Read(ctx, r.position())
			return err
		})
		if err := errors.Join(err, r.apply(entries...)); err != nil {
			return err
		}
	}
	return nil
}

// resting is called once a notePeriod. It reports whether nothing has been
// applied for the last second's worth of calls.
func (r *replica) resting() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle += notePeriod
	return r.idle > time.Second
}

// checkpoint saves the state if the journal has grown enough, and reports
// whether it did. The caller then trims the journal.
//
// Under load that is when the journal is twice the last checkpoint, so the work
// stays in proportion to the input. At rest it is much sooner, which keeps the
// store small and the next start quick. A store of format 1 gets one as soon as
// the shards have its patients, and a sweep ends with one.
//
// The state is locked meanwhile. It has the agents, but nothing about patients
// beyond the backlog.
func (r *replica) checkpoint(ctx context.Context, resting bool) (saved bool, err error) {
	size, err := r.journal.Size(ctx)
	if err != nil {
		return false, err
	}
	due := max(64<<20, 2*size.Checkpoint)
	if resting {
		due = max(256<<10, size.Checkpoint/8)
	}
	r.with(func(s *state.State) {
		if r.upgrader != nil {
			saved = s.Backlog.UnfiledBytes() < 2*shard.MaxUnfiledBytes
		} else {
			saved = size.Journal >= due || s.NeedsCheckpoint()
		}
		if !saved {
			return
		}
		if err = r.journal.Save(ctx, r.at, s.Save); err == nil {
			r.upgrader = nil
			s.Saved()
		}
	})
	return saved && err == nil, err
}
