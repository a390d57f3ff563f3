package store

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// ErrImporting means that an import into the store is under way, or was cut short.
var ErrImporting = errors.New("an import into this store is under way, or was cut short")

// importSettings stand where workers have their fingerprint. journal.lua knows them too.
const importSettings = "import"

// Import replaces the journal, and with it the tables, by what fill writes to new ones.
// It is for a caller that only reads, and has just read the journal to its last entry:
// it fails with [ErrDiverged] if there is a later one.
//
// Meanwhile workers and other importers get [ErrImporting]. If fill fails or the
// process dies, the first of them to come after the [Lease] finds an empty store.
func (r *Redis) Import(ctx context.Context, last Position, fill func(context.Context, Store, Tables) error) error {
	if err := r.inspectServers(ctx); err != nil {
		return err
	}
	generation, err := r.step(ctx, "import", last.Seq, last.Token, Format, Lease.Milliseconds(), newToken()).Int64()
	if err != nil {
		return err
	}
	importer := &Redis{client: r.client, namespace: r.namespace, settings: importSettings}
	importer.generation.Store(generation)
	importer.kvrocks.Store(r.kvrocks.Load())

	filled := make(chan struct{})
	group, filling := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(filled)
		// What an import that died has left may take the room that this one needs.
		if err := importer.Sweep(filling); err != nil {
			return err
		}
		return fill(filling, importer, importer)
	})
	group.Go(func() error {
		for {
			select {
			case <-filled:
				return nil
			case <-time.After(Lease / 5):
			}
			if err := importer.step(filling, "renew").Err(); err != nil {
				return err
			}
		}
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return importer.step(ctx, "imported").Err()
}
