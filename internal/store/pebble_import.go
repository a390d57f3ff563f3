package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"
)

// importFolder is where, in a data folder, a store is built before it takes its place.
const importFolder = "store.importing"

// ImportPebble gives dir the store that fill writes, whole or not at all. If dir has
// one already, replaceable is shown that, and refuses with an error if it is to stay.
func ImportPebble(ctx context.Context, dir string, fatal func(error), replaceable func(Store) error, fill func(context.Context, Store, Tables) error) error {
	release, err := claimImportFolder(dir)
	if err != nil {
		return err
	}
	defer release()
	aside, place := filepath.Join(dir, importFolder), filepath.Join(dir, databaseFolder)
	fresh, err := OpenPebble(aside, fatal)
	if err != nil {
		return err
	}
	if PebbleExists(dir) {
		err = evict(dir, filepath.Join(aside, "replaced"), fatal, replaceable)
	}
	if err == nil {
		err = fill(ctx, fresh, fresh)
	}
	if err := errors.Join(err, fresh.Close()); err != nil {
		return err
	}
	// This fails if a server has started meanwhile, and made a store of its own.
	if err := os.Rename(filepath.Join(aside, databaseFolder), place); err != nil {
		return err
	}
	return syncFolder(vfs.Default, dir)
}

// evict moves the store of dir away, if it is replaceable.
func evict(dir, to string, fatal func(error), replaceable func(Store) error) error {
	old, err := OpenPebble(dir, fatal)
	if err != nil {
		return err
	}
	if err := errors.Join(replaceable(old), old.Close()); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, databaseFolder), to)
}

// claimImportFolder keeps other imports out, and removes what one that died has left.
func claimImportFolder(dir string) (release func(), err error) {
	if err := makeFolder(vfs.Default, dir); err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	aside := filepath.Join(dir, importFolder)
	lock := flock.New(aside+".lock", flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return nil, errors.Join(fmt.Errorf("import into %s: %w", dir, ErrLocked), err)
	}
	if err := os.RemoveAll(aside); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _, _ = os.RemoveAll(aside), lock.Close() }, nil
}
