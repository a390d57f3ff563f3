// Package store keeps Credence's state, in a folder or in Redis. A [Store] is the
// journal: one ordered list of entries, and a checkpoint that stands in for its older
// part. The [Tables] hold the patients' data, in shards that are each written as one.
//
// Neither knows what its bytes mean. The journal promises only that every reader
// sees the same entries in the same order, or learns that it no longer can.
package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// Format is the version of all that a store holds: its keys, and the packed
// entries and checkpoints in them.
//
// A store of an earlier format is read as it is. It is marked with this one no
// later than the first write to it, so that the version that wrote it refuses
// the store rather than meet entries that it cannot read.
const Format = 2

// A Position names a journal entry. The zero value is the start of the journal.
//
// The token is random because Redis can roll back and then hand out the same
// sequence number again, for another entry.
type Position struct {
	Seq   uint64
	Token uint64
}

// An Entry is one atomic change.
type Entry struct {
	Position
	Data string
}

// A Store is a journal with its checkpoint. It is safe for concurrent use.
type Store interface {
	// Append adds an entry at the journal's end, which other writers may have
	// moved past after. It fails with [ErrDiverged] unless the journal holds after.
	// Following any other error the entry may or may not be there.
	Append(ctx context.Context, after Position, data []byte) (Position, error)

	// Read returns a few megabytes of the entries that follow after, and whether
	// there are more. It fails with [ErrDiverged] unless the journal holds after.
	Read(ctx context.Context, after Position) (entries []Entry, more bool, err error)

	// Save makes the parts that write emits the checkpoint of the state at a
	// position. The old checkpoint stays until the new one is whole.
	Save(ctx context.Context, at Position, write func(emit func(part []byte) error) error) error

	// Load hands over the checkpoint's parts in order and returns its position,
	// which is zero if there is none.
	Load(ctx context.Context, read func(part string) error) (Position, error)

	// Trim drops the entries that the checkpoint covers.
	Trim(ctx context.Context) error

	// Size measures the journal since the checkpoint, the checkpoint and the tables.
	Size(ctx context.Context) (Size, error)

	// SetNote leaves a worker's word on its progress for whoever asks.
	SetNote(ctx context.Context, worker string, note []byte) error

	Close() error
}

// Size is in bytes.
type Size struct {
	Journal    int64 `json:"journal_bytes"`
	Checkpoint int64 `json:"checkpoint_bytes"`
	Tables     int64 `json:"tables_bytes,omitzero"` // in a folder's files; 0 for Redis, which cannot tell cheaply
}

var (
	// ErrDiverged means that the journal was rolled back, flushed or trimmed
	// under its reader, who must drop what it derived and load again.
	ErrDiverged = errors.New("the journal no longer holds this reader's position")

	// ErrDamaged means that part of the checkpoint is gone for good.
	ErrDamaged = errors.New("part of the checkpoint is missing")

	// ErrUnfit marks a store that no retry will make usable.
	ErrUnfit = errors.New("the store cannot be used")
)

// readBytes bounds one Read, but for its first entry.
const readBytes = 4 << 20

func newToken() uint64 { return rand.Uint64() | 1 }

func checkFormat(stored string) error {
	if format, err := strconv.Atoi(stored); err == nil && 1 <= format && format <= Format {
		return nil
	}
	return fmt.Errorf("%w: it has format %q and this version of Credence reads formats 1 to %d; run the version that wrote it, or a later one",
		ErrUnfit, stored, Format)
}
