package consumers

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// Export writes all that the folder holds as of one moment, which is after the call began.
// The pipeline goes on meanwhile. It waits for erasures that are under way, and for any other export.
//
// After an error, what was written is refused as cut short.
func (e *Embedded) Export(ctx context.Context, to io.Writer) (ExportHeader, error) {
	if e.replica.journal == nil {
		return ExportHeader{}, errNoFolder
	}
	x := export{pipeline: e, tables: e.reads.tables, ledgers: e.ledgers}
	return x.run(ctx, to)
}

// Export is [Embedded.Export] for the workers, of which at least one must be running.
// The export has all that Kafka had acknowledged before the call.
func (b *Backups) Export(ctx context.Context, to io.Writer) (ExportHeader, error) {
	if err := b.awaitInput(ctx); err != nil {
		return ExportHeader{}, err
	}
	x := export{pipeline: b, tables: b.store, ledgers: b.ledgers, topics: schemas.SourceTopics()}
	return x.run(ctx, to)
}

// An export reads a [shard.Snapshot], and the state as it was just before that opened.
type export struct {
	pipeline journalFollower
	tables   store.Tables
	ledgers  ledger.Store
	topics   []schemas.Topic // whose offsets it covers

	snapshot      shard.Snapshot
	header        ExportHeader
	notices       int
	checkpoint    []string
	opened, filed [store.Shards]shard.Progress
}

func (x *export) run(ctx context.Context, to io.Writer) (ExportHeader, error) {
	w, err := x.writeStore(ctx, to)
	if err == nil {
		// Read after the snapshot, the register has every erasure that the store knows of.
		err = w.Ledgers(ctx, x.ledgers)
	}
	if err == nil {
		err = w.End()
	}
	return x.header, err
}

// writeStore holds the snapshot open for as long as it needs it.
func (x *export) writeStore(ctx context.Context, to io.Writer) (w *backup.Writer, err error) {
	defer func() {
		ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.Lease)
		defer cancel()
		err = cmp.Or(err, x.tell(ending, (*state.Batch).EndSnapshot))
	}()
	for x.snapshot.Entry == 0 { // another export may get in first
		x.snapshot.ID = rand.Uint64() | 1
		if x.notices, err = awaitForgotten(ctx, x.pipeline, x.tables); err != nil {
			return nil, err
		}
		if err := x.pipeline.withReplica(ctx, func(r *replica) error { return x.open(ctx, r) }); err != nil {
			return nil, err
		}
	}
	if err := x.awaitOwners(ctx); err != nil {
		return nil, err
	}

	written := make(chan struct{})
	group, working := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(written)
		w, err = x.write(working, to)
		return err
	})
	group.Go(func() error {
		for {
			select {
			case <-written:
				return nil
			case <-time.After(renewalPeriod):
			}
			if err := x.tell(ctx, (*state.Batch).RenewSnapshot); err != nil {
				return err
			}
		}
	})
	return w, group.Wait()
}

// open appends the entry that opens the snapshot, and keeps the state from just before it.
func (x *export) open(ctx context.Context, r *replica) error {
	var batch state.Batch
	batch.OpenSnapshot(x.snapshot.ID)
	return r.inOrder(ctx, func() error {
		opening := store.Entry{Data: string(batch.Entry())}
		var err error
		if opening.Position, err = r.journal.Append(ctx, r.position(), batch.Entry()); err != nil {
			return err
		}
		for r.position().Seq+1 < opening.Seq {
			entries, _, err := r.journal.Read(ctx, r.position())
			if err == nil && len(entries) == 0 {
				err = store.ErrDiverged
			}
			if err == nil {
				err = r.apply(entries[:min(uint64(len(entries)), opening.Seq-1-r.position().Seq)]...)
			}
			if err != nil {
				return err
			}
		}
		var wasOpen bool
		r.with(func(s *state.State) { wasOpen, err = s.Snapshot().ID != 0, x.keep(s) })
		if err := cmp.Or(r.apply(opening), err); err != nil || wasOpen {
			return err
		}
		r.with(func(s *state.State) { x.snapshot = s.Snapshot() })
		return nil
	})
}

// keep copies the state, so that a slow reader of the export holds up nobody.
func (x *export) keep(s *state.State) error {
	x.header = ExportHeader{ID: schemas.NewLoad("", "").ID, Time: time.Now().UTC(), StoreFormat: store.Format, Events: s.Events(), Notices: x.notices}
	if x.topics != nil {
		x.header.Topics = map[string]backup.Topic{}
	}
	for _, topic := range x.topics {
		id, _ := s.Topic(topic.Name)
		x.header.Topics[topic.Name] = backup.Topic{ID: id, Offsets: map[int32]int64{}}
	}
	for p, next := range s.Offsets() {
		if topic, covered := x.header.Topics[p.Topic]; covered {
			topic.Offsets[p.Number] = next
		}
	}
	x.opened, x.checkpoint = *s.Backlog.Progress(), nil
	return s.Save(func(part []byte) error {
		x.checkpoint = append(x.checkpoint, string(part))
		return nil
	})
}

// awaitOwners returns once every shard has filed the entry that opened the snapshot.
func (x *export) awaitOwners(ctx context.Context) error {
	var goal shard.Goal
	for s := range goal {
		goal[s] = x.snapshot.Entry
	}
	for reached := false; !reached; {
		renewAt := time.Now().Add(renewalPeriod)
		err := x.pipeline.awaitState(ctx, func(s *state.State) bool {
			x.filed, reached = *s.Backlog.Progress(), s.Backlog.Reached(&goal, shard.All, false)
			return reached || time.Now().After(renewAt)
		})
		if err == nil && !reached {
			err = x.tell(ctx, (*state.Batch).RenewSnapshot)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *export) write(ctx context.Context, to io.Writer) (*backup.Writer, error) {
	w, err := backup.NewWriter(to, x.header)
	for i := 0; i < len(x.checkpoint) && err == nil; i++ {
		err = w.Part(x.checkpoint[i])
	}
	if x.checkpoint = nil; err != nil {
		return nil, err
	}
	heads, err := x.snapshot.Read(ctx, x.tables, &x.opened, &x.filed, w.Row)
	if err != nil {
		return nil, err
	}
	return w, w.Heads(heads)
}

// tell appends a word on the snapshot. It fails if that is no longer open.
func (x *export) tell(ctx context.Context, word func(*state.Batch, uint64)) error {
	return x.pipeline.withReplica(ctx, func(r *replica) error {
		if !r.meets(func(s *state.State) bool { return s.Snapshot().ID == x.snapshot.ID }) {
			return shard.ErrSnapshotLost
		}
		var batch state.Batch
		word(&batch, x.snapshot.ID)
		return r.commit(ctx, &batch)
	})
}

// An exporter renews its snapshot each renewalPeriod. One that has died cannot end it, and
// the owners would save old values for ever, so it lapses after the snapshotLease.
const (
	renewalPeriod = 6 * time.Second
	snapshotLease = 30 * time.Second
)

// A snapshotWatch ends a snapshot that nobody has renewed for some time. It goes by
// its own clock, which need not agree with the exporter's.
type snapshotWatch struct {
	replica *replica
	lease   time.Duration

	id, renewals uint64
	since        time.Time // they have been the same
}

func newSnapshotWatch(r *replica, lease time.Duration) *snapshotWatch {
	return &snapshotWatch{replica: r, lease: lease}
}

func (w *snapshotWatch) look(ctx context.Context) error {
	w.replica.with(func(s *state.State) {
		if id, renewals := s.Snapshot().ID, s.SnapshotRenewals(); id != w.id || renewals != w.renewals {
			w.id, w.renewals, w.since = id, renewals, time.Now()
		}
	})
	if w.id == 0 || time.Since(w.since) < w.lease {
		return nil
	}
	var batch state.Batch
	batch.EndSnapshot(w.id)
	return w.replica.commit(ctx, &batch)
}

// keepingSnapshots returns the tables that an owner with this replica writes.
func (r *replica) keepingSnapshots(tables store.Tables) store.Tables {
	return shard.KeepingSnapshots(tables, func() (current shard.Snapshot) {
		r.with(func(s *state.State) { current = s.Snapshot() })
		return current
	})
}
