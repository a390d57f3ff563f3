// Package backup writes and reads exports: files that have all that a pipeline holds.
//
// An export is a line that names its format, and then blocks:
//
//	length, in 4 bytes | records, compressed with Zstandard | SHA-256 of all before it
//
// So a reader checks each block before it uses any of it, and holds one at a time.
// A record is its kind and its body, and the kinds come in this order:
//
//	header   a [Header] as JSON
//	part     of the replica's checkpoint
//	row      of a shard; a later row of the same cell wins, and an empty value deletes it
//	head     of each shard
//	entry    of a ledger, with its name
//	end      after which the file has nothing
//
// The package knows nothing of what parts, rows and heads mean.
package backup

import (
	"errors"
	"time"
)

// format is the version of the layout above.
const format = 1

// firstLine is followed by the format and a line feed.
const firstLine = "Credence export, format "

const (
	blockBytes    = 1 << 20   // a block ends with the record that takes it past this
	maxBlockBytes = 513 << 20 // no value of Redis is larger than 512 MiB
)

// A kind of record. The values are stored.
type kind byte

const (
	kindHeader kind = iota + 1
	kindPart
	kindRow
	kindHead
	kindEntry
	kindEnd
)

// ErrDamaged means that an export is not as it was written.
var ErrDamaged = errors.New("the export is damaged")

// A Header says what an export is of. It names no patient.
type Header struct {
	ID          string    `json:"id"`
	Time        time.Time `json:"time"`
	StoreFormat int       `json:"store_format"` // of the parts, rows and heads
	Events      int64     `json:"events"`       // that the pipeline had taken, repeats included
	// Notices counts those of erasure that had not been given, each of which has an erased patient's id.
	Notices int `json:"notices,omitzero"`
	// Topics has, by name without the namespace, how far the input was read. It is empty for a folder.
	Topics map[string]Topic `json:"topics,omitzero"`
}

// A Topic is the part of one that an export covers.
type Topic struct {
	ID      [16]byte        `json:"id"`
	Offsets map[int32]int64 `json:"offsets"` // by partition: the first that it does not cover
}
