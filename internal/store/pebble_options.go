package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	memTableBytes = 16 << 20

	// Pebble takes its memtables out of the cache's size: one that fills, one that is
	// flushed and one kept for reuse. Blocks get the rest.
	cacheBytes = 64<<20 + 3*memTableBytes
)

// pebbleOptions suit gigabytes of rows that are read and rewritten all over, in a
// process of a few hundred megabytes.
func pebbleOptions(disk *failStopFS, fatal func(error)) *pebble.Options {
	options := &pebble.Options{
		FS:                 disk,
		FormatMajorVersion: pebble.FormatVirtualSSTables, // named, so that a newer Pebble does not move it
		MemTableSize:       memTableBytes,
		CacheSize:          cacheBytes,
		Logger:             fatalLogger(fatal),
		// Each flush covers all shards, so leaving level 0 rewrites the whole next level.
		// Doing that seldom, into a level that is large, saves the most.
		L0CompactionThreshold: 8,
		LBaseMaxBytes:         256 << 20,
		// A compaction that cannot read its files is retried for ever, so Pebble must not
		// make a writer wait for one. See [Pebble.awaitCompaction].
		L0StopWritesThreshold:      math.MaxInt32,
		CompactionConcurrencyRange: func() (least, most int) { return 1, 3 },
		EventListener: &pebble.EventListener{
			BackgroundError: disk.fail,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { disk.fail(info.Details) },
		},
	}
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10) // the other levels inherit it
	// A file has one filter, which a miss of the cache reads whole, so files stay small.
	for level := range options.TargetFileSizes {
		options.TargetFileSizes[level] = 8 << 20
	}
	// With the cells in files of their own, the journal's files go whole when it is
	// trimmed, and compacting them rewrites no cells.
	options.Experimental.SpanPolicyFunc = pebble.MakeStaticSpanPolicyFunc(bytes.Compare,
		pebble.KeyRange{Start: key(shardHeadPrefix), End: key(cellPrefix + 1)}, pebble.SpanPolicy{})
	return options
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
