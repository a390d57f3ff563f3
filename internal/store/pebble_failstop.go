package store

import (
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A failStopFS keeps failed writes from Pebble, which has no way to return one:
// it panics or calls Fatalf, often with its locks held and in a goroutine of its
// own, or retries for ever while writers wait.
//
// After the first failure nothing on the disk changes, so the folder is as a crash
// would have left it, and Pebble recovers it as such at the next start. Until it is
// closed, Pebble goes on in memory and believes that all is well. So a write is
// durable only if [failStopFS.failure] is still nil after it.
//
// It covers only what Pebble does for this store, which ingests no tables
// and keeps all files in one directory.
type failStopFS struct {
	vfs.FS
	memory *vfs.MemFS // the files written since the failure, by their base names

	mu  sync.Mutex
	err error
}

func newFailStopFS(disk vfs.FS) *failStopFS { return &failStopFS{FS: disk, memory: vfs.NewMem()} }

func (fs *failStopFS) Unwrap() vfs.FS { return fs.FS }

// failure returns the first error that was passed to fail.
func (fs *failStopFS) failure() error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.err
}

func (fs *failStopFS) fail(err error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.err == nil {
		fs.err = err
	}
}

// try makes a change on the disk unless one has failed, and reports whether it worked.
func (fs *failStopFS) try(change func() error) bool {
	if fs.failure() != nil {
		return false
	}
	err := change()
	fs.fail(err)
	return err == nil
}

func (fs *failStopFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.create(name, func() (vfs.File, error) { return fs.FS.Create(name, category) })
}

func (fs *failStopFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.create(name, func() (vfs.File, error) { return fs.FS.ReuseForWrite(old, name, category) })
}

func (fs *failStopFS) create(name string, onDisk func() (vfs.File, error)) (vfs.File, error) {
	file := &failStopFile{fs: fs, name: name}
	if fs.try(func() (err error) { file.File, err = onDisk(); return err }) {
		return file, nil
	}
	return fs.createInMemory(name)
}

func (fs *failStopFS) createInMemory(name string) (vfs.File, error) {
	return fs.memory.Create(fs.PathBase(name), vfs.WriteCategoryUnspecified)
}

// OpenDir is wrapped because Pebble syncs directories.
func (fs *failStopFS) OpenDir(name string) (vfs.File, error) {
	dir, err := fs.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &failStopFile{File: dir, fs: fs, name: name}, nil
}

func (fs *failStopFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if file, err := fs.memory.Open(fs.PathBase(name)); err == nil {
		return file, nil
	}
	return fs.FS.Open(name, options...)
}

func (fs *failStopFS) Stat(name string) (vfs.FileInfo, error) {
	if info, err := fs.memory.Stat(fs.PathBase(name)); err == nil {
		return info, nil
	}
	return fs.FS.Stat(name)
}

// Rename is used only for the file of options, which Pebble does not read back.
func (fs *failStopFS) Rename(old, name string) error {
	fs.try(func() error { return fs.FS.Rename(old, name) })
	return nil
}

// Remove spares the disk after a failure: the files that Pebble then takes for
// obsolete hold the only durable copy.
func (fs *failStopFS) Remove(name string) error {
	if fs.failure() != nil {
		return fs.memory.RemoveAll(fs.PathBase(name))
	}
	return fs.FS.Remove(name)
}

// A failStopFile is written on the disk until any write fails, and then in memory.
type failStopFile struct {
	vfs.File
	fs   *failStopFS
	name string

	written  int64 // to the disk
	inMemory vfs.File
}

func (f *failStopFile) Write(p []byte) (int, error) {
	if f.fs.try(func() error { _, err := f.File.Write(p); return err }) {
		f.written += int64(len(p))
		return len(p), nil
	}
	if f.inMemory == nil {
		var err error
		if f.inMemory, err = f.fs.createInMemory(f.name); err != nil {
			return 0, err
		}
		// Pebble may read a table back. If the disk cannot even be read, it finds
		// the table damaged, which is an error that it can return.
		_, _ = io.Copy(f.inMemory, io.NewSectionReader(f.File, 0, f.written))
	}
	return f.inMemory.Write(p)
}

func (f *failStopFile) Sync() error {
	f.fs.try(f.File.Sync)
	return nil
}

func (f *failStopFile) SyncData() error {
	f.fs.try(f.File.SyncData)
	return nil
}

func (f *failStopFile) SyncTo(length int64) (fullSync bool, _ error) {
	f.fs.try(func() (err error) { fullSync, err = f.File.SyncTo(length); return err })
	return fullSync, nil
}

// Preallocate is a hint, which would make even the smallest folder as large as a memtable.
func (*failStopFile) Preallocate(int64, int64) error { return nil }

func (f *failStopFile) Close() error {
	f.fs.fail(f.File.Close())
	if f.inMemory != nil {
		return f.inMemory.Close()
	}
	return nil
}
