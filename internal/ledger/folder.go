package ledger

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Folder returns a store that keeps each log in dir, as a file of JSON lines.
func Folder(dir string) Store { return folder(dir) }

// In a folder, a line's position is the offset of its first byte. No file stays
// open, so one that was restored from a backup is seen at once.
type folder string

func (dir folder) path(log string) string { return filepath.Join(string(dir), log+".jsonl") }

func (dir folder) append(_ context.Context, log string, lines [][]byte) error {
	f, _, unlock, err := dir.open(log)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(append(bytes.Join(lines, []byte{'\n'}), '\n'))
	// Waiting for the disk outside the lock lets writers share a flush.
	return errors.Join(err, unlock(), f.Sync())
}

func (dir folder) extent(_ context.Context, log string) (extent, error) {
	f, end, unlock, err := dir.open(log)
	if err != nil {
		return extent{}, err
	}
	return extent{end: end}, errors.Join(unlock(), f.Close())
}

// open locks a log against other writers, and opens it at the end of its last line.
func (dir folder) open(log string) (f *os.File, end int64, unlock func() error, err error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, 0, nil, err
	}
	lock := flock.New(dir.path(log)+".lock", flock.SetPermissions(0o600))
	if err := lock.Lock(); err != nil {
		return nil, 0, nil, err
	}
	if f, err = os.OpenFile(dir.path(log), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, 0, nil, errors.Join(err, lock.Unlock())
	}
	if end, err = seekLastLine(f); err == nil && end == 0 {
		err = dir.sync() // the file may be new
	}
	if err != nil {
		return nil, 0, nil, errors.Join(err, f.Close(), lock.Unlock())
	}
	return f, end, lock.Unlock, nil
}

// seekLastLine moves past the last line feed. Anything after it was cut short by
// a crash or a full disk and never acknowledged, so the next line overwrites it.
func seekLastLine(f *os.File) (int64, error) {
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	var buffer [512]byte
	for feed := -1; feed < 0 && end > 0; {
		tail := buffer[:min(end, int64(len(buffer)))]
		end -= int64(len(tail))
		if _, err := f.ReadAt(tail, end); err != nil {
			return 0, err
		}
		feed = bytes.LastIndexByte(tail, '\n')
		end += int64(feed + 1)
	}
	return f.Seek(end, io.SeekStart)
}

func (dir folder) sync() error {
	d, err := os.Open(string(dir))
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

func (dir folder) read(_ context.Context, log string, _ extent, from, to int64) (lines []Entry[[]byte], err error) {
	f, err := os.Open(dir.path(log))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	// Starting a byte early shows whether a line starts at from.
	at := max(from-1, 0)
	in := bufio.NewReader(io.NewSectionReader(f, at, math.MaxInt64-at))
	for at < to {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		if at >= from {
			lines = append(lines, Entry[[]byte]{Position: at, Value: line[:len(line)-1]})
		}
		at += int64(len(line))
	}
	return lines, nil
}

// rewrite pads each line to its old length, so that positions stay. It writes a copy
// and renames that, and holds up other writers only for what they have added meanwhile.
func (dir folder) rewrite(ctx context.Context, log string, edit func([]byte) ([]byte, error)) error {
	path := dir.path(log) + ".new"
	alone := flock.New(path+".lock", flock.SetPermissions(0o600))
	if err := alone.Lock(); err != nil {
		return err
	}
	defer alone.Close()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	defer os.Remove(path)

	out := bufio.NewWriter(f)
	copyLines := func(part extent) error {
		err := eachLine(ctx, dir, log, part, func(line Entry[[]byte]) error {
			edited, err := edit(line.Value)
			if err == nil {
				_, err = fmt.Fprintf(out, "%s%*s\n", edited, len(line.Value)-len(edited), "")
			}
			return err
		})
		return errors.Join(err, out.Flush(), f.Sync())
	}
	most, err := dir.extent(ctx, log)
	if err == nil {
		err = copyLines(most)
	}
	if err != nil {
		return err
	}
	old, end, unlock, err := dir.open(log)
	if err != nil {
		return err
	}
	defer old.Close()
	if err = copyLines(extent{most.end, end}); err == nil {
		err = os.Rename(path, dir.path(log))
	}
	return errors.Join(err, dir.sync(), unlock())
}

func (folder) stride() int64 { return 32 << 10 }

func (folder) Close() {}
