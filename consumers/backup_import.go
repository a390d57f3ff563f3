package consumers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// ErrNotEmpty means that an import was refused because its store has events already.
var ErrNotEmpty = errors.New("the store has events already")

// Import restores an export, of a folder or of workers, into a folder that has no events.
// It checks the whole export before it changes anything, and if it is cut short the
// folder has no store. Ledgers that the folder has keep their entries.
func Import(ctx context.Context, dir string, from io.ReadSeeker) (ExportHeader, error) {
	r, err := readExport(from)
	if err != nil {
		return ExportHeader{}, err
	}
	isEmpty := func(old store.Store) error {
		held, err := loadReplica(ctx, Settings{Model: DefaultModel()}, old, once, 0)
		if err == nil && held.state.Events() > 0 {
			err = ErrNotEmpty
		}
		if err != nil {
			return fmt.Errorf("%w: import into another folder, or move %s away and leave the ledgers beside it", err, store.PebblePath(dir))
		}
		return nil
	}
	return r.header, store.ImportPebble(ctx, dir, func(bug error) { panic(bug) }, isEmpty, func(ctx context.Context, journal store.Store, tables store.Tables) error {
		return r.write(ctx, journal, tables, ledger.Folder(dir))
	})
}

// ImportOptions are the choices of an import for workers. The zero value is ready to use.
type ImportOptions struct {
	By         string // who asks for it
	AcceptGaps bool   // go on although the topics no longer have all that came after the export
}

// Import is [Import] into a Redis that has no events. Workers that are running wait for it, and
// if it is cut short they find Redis empty. They then read each topic from where the export
// ends, or from its start if it is not the topic that the export has.
func (b *Backups) Import(ctx context.Context, from io.ReadSeeker, options ImportOptions) (ExportHeader, error) {
	r, err := readExport(from)
	if err != nil {
		return ExportHeader{}, err
	}
	if err := b.kafka.EnsureTopics(ctx, schemas.Topics()...); err != nil {
		return r.header, err
	}
	starts, err := b.list(ctx, broker.ConsumedTopics(), broker.Start)
	if err != nil {
		return r.header, err
	}
	foreign, err := r.join(starts, options.AcceptGaps)
	if err != nil {
		return r.header, err
	}
	fill := func(ctx context.Context, journal store.Store, tables store.Tables) error {
		if err := r.write(ctx, journal, tables, b.ledgers); err != nil || !foreign {
			return err
		}
		return orders.Send(ctx, b.kafka, schemas.Order{Action: schemas.OrderImport, Export: r.header.ID, By: cmp.Or(options.By, "an import")})
	}

	// An importer that has died holds the store for a lease.
	for deadline := time.Now().Add(store.Lease + time.Second); ; {
		var last store.Position
		err := b.withReplica(ctx, func(held *replica) error {
			if last = held.position(); held.state.Events() > 0 {
				return fmt.Errorf("%w: import into another --namespace, or stop the workers and delete the journal as docs/backup.md shows", ErrNotEmpty)
			}
			return nil
		})
		if b.replica = nil; err == nil || errors.Is(err, store.ErrImporting) {
			err = b.store.Import(ctx, last, fill)
		}
		if overtaken := errors.Is(err, store.ErrImporting) || errors.Is(err, store.ErrDiverged); !overtaken || time.Now().After(deadline) {
			return r.header, err
		}
		if err := sleep(ctx, notePeriod); err != nil {
			return r.header, err
		}
	}
}

// A restore is an export that has been checked, with the state that it has.
type restore struct {
	from   io.ReadSeeker
	header ExportHeader
	state  *state.State
}

func readExport(from io.ReadSeeker) (*restore, error) {
	r := &restore{from: from, state: state.New(*DefaultModel())}
	file, err := r.open()
	if err != nil {
		return nil, err
	}
	for part := range file.Parts() {
		if err := r.state.Apply(0, part); err != nil {
			return nil, fmt.Errorf("load the export's checkpoint: %w", err)
		}
	}
	r.header = file.Header
	return r, file.End()
}

func (r *restore) open() (*backup.Reader, error) {
	if _, err := r.from.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	return backup.NewReader(r.from)
}

// join has the state go on from the topics that start at some offsets. It
// reports whether the export has events that were never on those topics.
func (r *restore) join(starts broker.Extents, acceptGaps bool) (foreign bool, err error) {
	var batch state.Batch
	for name, topic := range starts {
		covered, exported := r.header.Topics[name]
		if id, _ := r.state.Topic(name); id != topic.ID {
			batch.SetTopic(name, topic.ID)
		}
		foreign = foreign || r.header.Topics == nil || exported && covered.ID != topic.ID
	}
	if foreign {
		batch.NoteImport(r.header.ID)
	}
	if err := r.state.Apply(0, string(batch.Entry())); err != nil {
		return false, err
	}
	batch.Reset()
	for p, start := range starts.Offsets() {
		at := r.state.Offsets()[p]
		if at >= start {
			continue
		}
		if batch.Cover(p, at, start); broker.IsInput(p.Topic) && !acceptGaps {
			return false, fmt.Errorf("the topic %s has been trimmed past this export: import the one that it was trimmed to or a later one, "+
				"or pass --accept-gaps to go on without what is missing", p.Topic)
		}
	}
	return foreign, r.state.Apply(0, string(batch.Entry()))
}

// write fills a store that is empty, and merges the ledgers.
func (r *restore) write(ctx context.Context, journal store.Store, tables store.Tables, ledgers ledger.Store) error {
	file, err := r.open()
	if err != nil {
		return err
	}
	if file.Header.ID != r.header.ID {
		return errors.New("the export has been replaced since it was checked")
	}
	if err := file.RestoreShards(ctx, tables); err != nil {
		return err
	}
	if err := cmp.Or(file.MergeLedgers(ctx, ledgers), file.End()); err != nil {
		return err
	}
	// A checkpoint stands for some entry, so there has to be one.
	at, err := journal.Append(ctx, store.Position{}, new(state.Batch).Entry())
	if err != nil {
		return err
	}
	return journal.Save(ctx, at, r.state.Save)
}

// checkImport takes the order that an import has left. It stops a worker whose store
// lacks that export, and so would be rebuilt without its events.
func (in *intake) checkImport(order schemas.Order) error {
	if in.replica.meets(func(s *state.State) bool { return slices.Contains(s.Imports(), order.Export) }) {
		return nil
	}
	if !in.acceptGaps {
		return fmt.Errorf("%w: the topics lack the events that were imported from the export %s, and so does the store; %s", broker.ErrStop, order.Export, gapRemedy)
	}
	in.log.Warn("going on without the events of an import", "export", order.Export)
	return nil
}
