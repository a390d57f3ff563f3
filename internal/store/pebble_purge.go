package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Purge leaves no file in the folder with a key or a value that was deleted or overwritten
// before the call. It rewrites the whole store. Others may use that meanwhile, but for a moment at the end.
func (p *Pebble) Purge(ctx context.Context) error {
	release, err := claimImportFolder(p.dir)
	if err != nil {
		return err
	}
	release()
	if err := p.rewriteTables(ctx); err != nil {
		return cmp.Or(p.Err(), err)
	}
	// Pebble keeps its old logs for reuse until it opens. Its manifest names the first and last
	// key of each table that there has been, and it keeps the one before the current one too.
	for range 3 {
		if err := p.reopen(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pebble) rewriteTables(ctx context.Context) error {
	if err := p.enter(); err != nil {
		return err
	}
	defer p.inUse.RUnlock()
	first, last := []byte{0}, []byte{0xff}
	if err := p.db.Compact(ctx, first, last, false); err != nil {
		return err
	}
	// A table that overlapped no other has only been moved, with the keys that it deletes.
	// This deletes nothing, since the store has no range keys, but it overlaps every table.
	if err := p.db.RangeKeyDelete(first, last, pebble.NoSync); err != nil {
		return err
	}
	return p.db.Compact(ctx, first, last, false)
}

// reopen closes the folder for good if it fails.
func (p *Pebble) reopen() error {
	p.inUse.Lock()
	defer p.inUse.Unlock()
	if p.closed {
		return ErrClosed
	}
	if err := p.Err(); err != nil {
		return err
	}
	err := errors.Join(p.db.Flush(), p.db.Close())
	if err == nil {
		err = p.openDatabase()
	}
	if err != nil {
		p.closed = true
		return errors.Join(cmp.Or(p.Err(), err), p.lock.Close())
	}
	return p.Err()
}
