// Package ledger keeps append-only logs apart from the pipeline's store, so
// that they outlive its loss and can be written while a server holds it.
//
// Any number of processes may append to a log, and all see one order. An entry
// that cannot be read is an error and is never passed over: it might be a
// revocation. The one exception to appending is [Rewrite], which erasure needs.
package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// format is the version of the entries that this code writes and reads.
const format = 1

// A Store holds logs by name. It is safe for concurrent use.
//
// Positions in a log start at 0 and grow, with gaps.
type Store interface {
	// append returns once the lines, which hold no line feed, are durable.
	append(ctx context.Context, log string, lines [][]byte) error
	// extent returns a range of positions that has every line that has been appended.
	extent(ctx context.Context, log string) (extent, error)
	// read returns the lines of an extent whose positions are in [from, to).
	read(ctx context.Context, log string, of extent, from, to int64) ([]Entry[[]byte], error)
	// rewrite replaces each line by what edit returns for it, which is no longer, and
	// removes the old ones. It is all or nothing, and others may append meanwhile.
	rewrite(ctx context.Context, log string, edit func(line []byte) ([]byte, error)) error
	// stride is how many positions hold a few hundred lines.
	stride() int64

	Close()
}

// An extent is the positions [start, end) that a log has at some moment.
// It starts at 0 unless a rewrite has moved the log.
type extent struct{ start, end int64 }

// An Entry is a value and its position in a log.
type Entry[T any] struct {
	Position int64
	Value    T

	// moved marks the copy that a rewrite has made. It is older than any entry
	// that is not moved, although one that came during the rewrite may lie before it.
	moved bool
}

// A Log is a sequence of values, stored as JSON.
type Log[T any] struct {
	store Store
	name  string
}

// NewLog returns the log of that name, which its first use creates.
func NewLog[T any](store Store, name string) Log[T] { return Log[T]{store, name} }

type envelope[T any] struct {
	Format int `json:"format"`
	Entry  T   `json:"entry"`
}

// Append returns once the values are durable. After an error they may be there or not.
func (l Log[T]) Append(ctx context.Context, values ...T) error {
	lines := make([][]byte, len(values))
	for i, value := range values {
		var err error
		if lines[i], err = json.Marshal(envelope[T]{format, value}); err != nil {
			return fmt.Errorf("append to the log %q: an entry cannot be written as JSON", l.name)
		}
	}
	if err := l.store.append(ctx, l.name, lines); err != nil {
		return fmt.Errorf("append to the log %q: %w", l.name, err)
	}
	return nil
}

// End returns a position past all that any process had appended before the call.
func (l Log[T]) End(ctx context.Context) (int64, error) {
	whole, err := l.extent(ctx)
	return whole.end, err
}

func (l Log[T]) extent(ctx context.Context) (extent, error) {
	whole, err := l.store.extent(ctx, l.name)
	if err != nil {
		return extent{}, fmt.Errorf("find the end of the log %q: %w", l.name, err)
	}
	return whole, nil
}

// maxStrides bounds how much of a log is in memory at once.
const maxStrides = 32

// ErrMoved means that a position is from before a [Rewrite] moved its log.
var ErrMoved = errors.New("the log has been rewritten since: start again from its end")

// Backward yields the entries in [from, to) by falling position, which is newest first
// but for those that came during a [Rewrite]. The position to must not be past
// [Log.End]. An error is the last thing yielded.
func (l Log[T]) Backward(ctx context.Context, from, to int64) iter.Seq2[Entry[T], error] {
	return func(yield func(Entry[T], error) bool) {
		whole, err := l.extent(ctx)
		if err == nil && 0 < to && to <= whole.start {
			err = ErrMoved
		}
		if err != nil {
			yield(Entry[T]{}, err)
			return
		}
		l.backward(ctx, whole, from, to)(yield)
	}
}

func (l Log[T]) backward(ctx context.Context, whole extent, from, to int64) iter.Seq2[Entry[T], error] {
	return func(yield func(Entry[T], error) bool) {
		from := max(from, whole.start)
		for strides, to := int64(1), to; to > from; strides = min(2*strides, maxStrides) {
			start := max(from, to-strides*l.store.stride())
			lines, err := l.store.read(ctx, l.name, whole, start, to)
			if err != nil {
				yield(Entry[T]{}, fmt.Errorf("read the log %q: %w", l.name, err))
				return
			}
			for _, line := range slices.Backward(lines) {
				if entry, err := l.decodeEntry(line); !yield(entry, err) || err != nil {
					return
				}
			}
			to = start
		}
	}
}

// Since returns the entries from a position on, oldest first, and the log's end. If
// a [Rewrite] has moved the log past that position, they are all of its entries.
func (l Log[T]) Since(ctx context.Context, from int64) (entries []Entry[T], end int64, err error) {
	whole, err := l.extent(ctx)
	if err != nil {
		return nil, 0, err
	}
	var moved []Entry[T]
	for entry, err := range l.backward(ctx, whole, from, whole.end) {
		switch {
		case err != nil:
			return nil, 0, err
		case entry.moved:
			moved = append(moved, entry)
		default:
			entries = append(entries, entry)
		}
	}
	entries = append(entries, moved...)
	slices.Reverse(entries)
	return entries, whole.end, nil
}

// All yields every value, oldest first, with a few megabytes of the log in memory.
// An error is the last thing yielded.
func (l Log[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		whole, err := l.extent(ctx)
		if err == nil {
			err = eachLine(ctx, l.store, l.name, whole, func(line Entry[[]byte]) error {
				entry, err := l.decodeEntry(line)
				if err == nil && !yield(entry.Value, nil) {
					return errEnough
				}
				return err
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(*new(T), err)
		}
	}
}

var errEnough = errors.New("the caller wants no more entries")

// eachLine visits the lines of an extent, oldest first.
func eachLine(ctx context.Context, store Store, log string, whole extent, visit func(Entry[[]byte]) error) error {
	passes := []bool{false}
	if whole.start > 0 {
		passes = []bool{true, false}
	}
	for _, moved := range passes {
		for from, step := whole.start, maxStrides*store.stride(); from < whole.end; from += step {
			lines, err := store.read(ctx, log, whole, from, min(from+step, whole.end))
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return fmt.Errorf("read the log %q: %w", log, err)
			}
			for _, line := range lines {
				if line.moved != moved {
					continue
				}
				if err := visit(line); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (l Log[T]) decodeEntry(line Entry[[]byte]) (Entry[T], error) {
	value, err := decode[T](line.Value)
	if err != nil {
		err = fmt.Errorf("read the log %q at %d: %w", l.name, line.Position, err)
	}
	return Entry[T]{line.Position, value, line.moved}, err
}

// errDamaged stands for the parser's error, which could quote the entry.
var errDamaged = errors.New("the entry is damaged: restore the log from a backup")

func decode[T any](line []byte) (value T, err error) {
	var e envelope[jsontext.Value]
	if json.Unmarshal(line, &e) != nil || e.Format < format {
		return value, errDamaged
	}
	if e.Format > format {
		return value, fmt.Errorf("the entry has format %d and this version reads %d: upgrade Credence", e.Format, format)
	}
	if json.Unmarshal(e.Entry, &value) != nil {
		return value, errDamaged
	}
	return value, nil
}
