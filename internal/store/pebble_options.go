package store

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

func pebbleOptions(disk *failStopFS, fatal func(error)) *pebble.Options {
	return &pebble.Options{
		FS:                 disk,
		FormatMajorVersion: pebble.FormatVirtualSSTables, // named, so that a newer Pebble does not move it
		MemTableSize:       16 << 20,
		Logger:             fatalLogger(fatal),
		// A compaction that cannot read its tables is retried for ever, so no writer
		// may wait for one. Reads are scans, which many tables hardly slow.
		L0StopWritesThreshold: math.MaxInt32,
		EventListener: &pebble.EventListener{
			BackgroundError: disk.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { disk.fail(info.Details) },
		},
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
