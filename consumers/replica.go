package consumers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
)

// A replica is the state as of some entry of the journal. It is safe for
// concurrent use. After any error but the context's, it must be dropped.
type replica struct {
	store store.Store // nil keeps no journal
	retry retrier

	journal chan struct{} // a lock: held while entries are fetched and applied, to keep their order

	mu      sync.Mutex
	state   *state.State
	at      store.Position
	idle    time.Duration
	changed chan struct{} // closed at the next change
}

// A retrier calls try until it succeeds or is not worth another call.
type retrier func(ctx context.Context, operation string, try func() error) error

func once(_ context.Context, _ string, try func() error) error { return try() }

// loadReplica reads the checkpoint and the journal after it.
func loadReplica(ctx context.Context, model *Model, journal store.Store, retry retrier) (*replica, error) {
	r := &replica{store: journal, retry: retry, journal: make(chan struct{}, 1), state: state.New(*model), changed: make(chan struct{})}
	if journal == nil {
		return r, nil
	}
	var err error
	if r.at, err = journal.Load(ctx, r.state.Load); err != nil {
		return nil, err
	}
	return r, r.catchUp(ctx)
}

// with lends out the state. The returned channel is closed at its next change.
func (r *replica) with(use func(*state.State)) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	use(r.state)
	return r.changed
}

// wake tells those who wait for a change that there has been one.
func (r *replica) wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.changed = make(chan struct{})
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
		if err := r.state.Apply(e.Data); err != nil {
			return fmt.Errorf("%w: entry %d: %w", store.ErrUnfit, e.Seq, err)
		}
		r.at = e.Position
	}
	r.idle = 0
	return nil
}

func (r *replica) inOrder(ctx context.Context, do func() error) error {
	select {
	case r.journal <- struct{}{}:
		defer func() { <-r.journal }()
		return do()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// commit appends a batch to the journal, and applies the journal at least that far.
//
// It sends the entry again when a reply is lost. That is safe because a second
// copy changes nothing: its offsets no longer match, and receipts merge.
func (r *replica) commit(ctx context.Context, batch *state.Batch) error {
	return r.inOrder(ctx, func() error { return r.append(ctx, batch) })
}

// append is commit for a caller that is within [replica.inOrder].
func (r *replica) append(ctx context.Context, batch *state.Batch) error {
	entry, forAuthor := batch.Entry()
	if r.store == nil {
		return r.apply(store.Entry{Data: string(forAuthor)})
	}
	before := r.position()
	var at store.Position
	err := r.retry(ctx, "append", func() (err error) {
		at, err = r.store.Append(ctx, before, entry)
		return err
	})
	switch {
	case err != nil:
		return err
	case at.Seq == before.Seq+1:
		return r.apply(store.Entry{Position: at, Data: string(forAuthor)})
	}
	return r.readToEnd(ctx) // others appended first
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
	for more := true; more; {
		var entries []store.Entry
		err := r.retry(ctx, "read", func() (err error) {
			entries, more, err = r.store.Read(ctx, r.position())
			return err
		})
		if err := errors.Join(err, r.apply(entries...)); err != nil {
			return err
		}
	}
	return nil
}

// await returns once the replica has reached the marks.
func (r *replica) await(ctx context.Context, marks state.Offsets) error {
	for {
		var reached bool
		changed := r.with(func(s *state.State) { reached = s.Offsets().Reached(marks) })
		if reached {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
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
// store small and the next start quick. The state is locked meanwhile: a short
// pause now and then costs less than holding a second copy.
func (r *replica) checkpoint(ctx context.Context, resting bool) (saved bool, err error) {
	size, err := r.store.Size(ctx)
	if err != nil {
		return false, err
	}
	due := max(32<<20, 2*size.Checkpoint)
	if resting {
		due = max(256<<10, size.Checkpoint/8)
	}
	if size.Journal < due {
		return false, nil
	}
	r.with(func(s *state.State) { err = r.store.Save(ctx, r.at, s.Save) })
	return err == nil, err
}
