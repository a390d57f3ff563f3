package memo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// InFolder keeps memos in a folder of their own inside dir. The caller runs sweep, which deletes old ones until ctx ends.
func InFolder(dir string) (_ *Memos, sweep func(ctx context.Context) error) {
	f := folder(filepath.Join(dir, "memos"))
	return &Memos{f}, f.keepSwept
}

// A folder has a file for each memo, whose modification time is the end of its lifetime.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) put(_ context.Context, name string, value []byte, lifetime time.Duration) (bool, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return false, err
	}
	file, err := os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = file.Write(value)
	err = errors.Join(err, file.Close(), os.Chtimes(f.path(name), time.Time{}, time.Now().Add(lifetime)))
	return err == nil, err
}

func (f folder) get(_ context.Context, name string) (value []byte, err error) {
	info, err := os.Stat(f.path(name))
	if err == nil && info.ModTime().After(time.Now()) {
		value, err = os.ReadFile(f.path(name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return value, err
}

const sweepPause = time.Minute

func (f folder) keepSwept(ctx context.Context) error {
	for {
		// A file that is being written has no lifetime yet, so the newest are spared.
		f.deleteEndedBy(time.Now().Add(-sweepPause))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(sweepPause):
		}
	}
}

// deleteEndedBy leaves what it cannot delete to the next sweep.
func (f folder) deleteEndedBy(t time.Time) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(t) {
			_ = os.Remove(f.path(entry.Name()))
		}
	}
}
