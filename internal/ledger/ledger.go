// Package ledger keeps append-only logs apart from the pipeline's store, so
// that they outlive its loss and can be written while a server holds it.
//
// Any number of processes may append to a log, and all see one order. An entry
// that cannot be read is an error and is never passed over: it might be a
// revocation.
package ledger

import (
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
	// end returns a position past every line that has been appended.
	end(ctx context.Context, log string) (int64, error)
	// read returns the lines whose positions are in [from, to), where to is at most the end.
	read(ctx context.Context, log string, from, to int64) ([]Entry[[]byte], error)
	// stride is how many positions hold a few hundred lines.
	stride() int64

	Close()
}

// An Entry is a value and its position in a log.
type Entry[T any] struct {
	Position int64
	Value    T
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
	end, err := l.store.end(ctx, l.name)
	if err != nil {
		return 0, fmt.Errorf("find the end of the log %q: %w", l.name, err)
	}
	return end, nil
}

// maxStrides bounds how much of a log is in memory at once.
const maxStrides = 32

// Backward yields the entries in [from, to), newest first. The position to must
// not be past [Log.End]. An error is the last thing yielded.
func (l Log[T]) Backward(ctx context.Context, from, to int64) iter.Seq2[Entry[T], error] {
	return func(yield func(Entry[T], error) bool) {
		for strides, to := int64(1), to; to > from; strides = min(2*strides, maxStrides) {
			start := max(from, to-strides*l.store.stride())
			lines, err := l.store.read(ctx, l.name, start, to)
			if err != nil {
				yield(Entry[T]{}, fmt.Errorf("read the log %q: %w", l.name, err))
				return
			}
			for _, line := range slices.Backward(lines) {
				value, err := decode[T](line.Value)
				if err != nil {
					err = fmt.Errorf("read the log %q at %d: %w", l.name, line.Position, err)
				}
				if !yield(Entry[T]{line.Position, value}, err) || err != nil {
					return
				}
			}
			to = start
		}
	}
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
