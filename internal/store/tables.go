package store

import "context"

// A Shard is a part of the patients' data that is written as one. On a Redis
// Cluster all its keys are in one slot.
type Shard uint8

// Shards is how many there are. The number is part of the [Format].
const Shards = 256

// A Cell is a field under a key, as in a Redis hash. The empty key is reserved
// for the shard's head. Keys and fields may hold any bytes.
type Cell struct {
	Shard      Shard
	Key, Field string
}

// A Row is a field of some key, with its value.
type Row struct{ Field, Value string }

// A Scan asks for the rows of a key, a page at a time.
type Scan struct {
	Shard  Shard
	Key    string
	Cursor string // the Next of the page before; empty for the first
}

// A Page has some rows of a key, in no order. A row that is there throughout a
// scan is on at least one of its pages.
type Page struct {
	Rows []Row
	Next string // empty on the last page
}

// A Write sets a field. The empty value deletes it.
type Write struct{ Key, Field, Value string }

// A Commit replaces a shard's head and makes its writes, all or nothing, provided
// that the head is still OldHead. No two writes may be to one cell.
type Commit struct {
	Shard            Shard
	OldHead, NewHead string // a shard starts with the empty head
	Writes           []Write
}

// bytes returns about how much a commit takes to store or send.
func (c Commit) bytes() int {
	const framing = 16
	n := len(c.NewHead) + framing
	for _, w := range c.Writes {
		n += len(w.Key) + len(w.Field) + len(w.Value) + framing
	}
	return n
}

const (
	pageRows   = 256 // about how many rows a page has, where a key has more
	keysAtOnce = 256 // how many keys a visit gets at most
)

// A HeadCheck is shown the head of each shard that is read, as it was just before
// the read, which fails with the check's error. Tables that have one writer and
// cannot roll back need not call it. It may be nil.
type HeadCheck func(shard Shard, head string) error

// Tables hold the patients' data. They know nothing of what it means, and are
// safe for concurrent use. A read sees every commit that returned before it, but
// a read of several cells is no snapshot.
//
// A commit need not survive a crash: the journal has what it was made from. But on
// one server, it is never lost while a later entry of the journal survives.
type Tables interface {
	// Heads returns the heads of some shards.
	Heads(ctx context.Context, shards []Shard) ([]string, error)

	// Get returns the value of each cell, which is empty if there is none.
	Get(ctx context.Context, cells []Cell, check HeadCheck) ([]string, error)

	// Scan returns the next page of each scan.
	Scan(ctx context.Context, scans []Scan, check HeadCheck) ([]Page, error)

	// Keys visits every key that starts with a prefix, at least once and a few at a
	// time. Its cost may follow the size of the whole store.
	Keys(ctx context.Context, prefix string, visit func([]Scan) error) error

	// Commit makes commits to different shards, each on its own. It returns the
	// shards that had another head. A commit whose NewHead is there already counts
	// as made, so after an error the call can be repeated.
	Commit(ctx context.Context, commits []Commit) (refused []Shard, err error)
}
