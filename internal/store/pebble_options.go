package store

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func pebbleOptions(fatal func(error)) *pebble.Options {
	return &pebble.Options{
		FS:                 privateFS{vfs.Default},
		FormatMajorVersion: pebble.FormatVirtualSSTables, // named, so that a newer Pebble does not move it
		MemTableSize:       16 << 20,
		Logger:             fatalLogger(fatal),
		// Left alone, Pebble retries a failed flush for ever while writers wait.
		EventListener: &pebble.EventListener{BackgroundError: fatal},
	}
}

// fatalLogger drops Pebble's chatter and passes on what ends it.
type fatalLogger func(error)

func (fatalLogger) Infof(string, ...any)  {}
func (fatalLogger) Errorf(string, ...any) {}

func (fatal fatalLogger) Fatalf(format string, args ...any) { fatal(fmt.Errorf(format, args...)) }

// privateFS makes Pebble's files readable by their owner alone, whatever the umask.
type privateFS struct{ vfs.FS }

func (fs privateFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return private(name, file, err)
}

func (fs privateFS) Lock(name string) (io.Closer, error) {
	lock, err := fs.FS.Lock(name)
	return private(name, lock, err)
}

func (fs privateFS) Unwrap() vfs.FS { return fs.FS }

func private[F io.Closer](name string, file F, err error) (F, error) {
	if err != nil {
		return file, err
	}
	if err := os.Chmod(name, 0o600); err != nil {
		return file, errors.Join(err, file.Close())
	}
	return file, nil
}
