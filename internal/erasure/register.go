package erasure

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Key makes the hashes of ids. A site has one, unless two were made at once or an import has brought another.
type Key [32]byte

// A Hash stands for an id.
type Hash [16]byte

// hash is SHA-256 of the key and the id, cut in half. The cut does what HMAC's second pass
// does, which is to keep a hash from being extended, and each access may cost one of these.
func (k *Key) hash(id string) Hash {
	var room [96]byte
	sum := sha256.Sum256(append(append(room[:0], k[:]...), id...))
	return Hash(sum[:len(Hash{})])
}

// A KeyID tells which key is needed, and nothing about it.
type KeyID uint64

func (k *Key) id() KeyID {
	sum := k.hash("")
	return KeyID(binary.BigEndian.Uint64(sum[:]))
}

// An Entry is one erasure in the register.
type Entry struct {
	Key    Key       `json:"key"`
	Hashes []Hash    `json:"hashes"`
	Time   time.Time `json:"time"` // data from before it is erased, and data with no date
	Logs   bool      `json:"logs"` // the accesses go too
	By     string    `json:"by"`
}

// A Register is the ledger of erasures. It outlives the store, and a restore only adds to it.
type Register struct{ Log Log }

// A Log keeps the entries. Package ledger has one.
type Log interface {
	All(context.Context) iter.Seq2[Entry, error]
	Append(context.Context, ...Entry) error
}

// LogName is the register's name among the ledgers.
const LogName = "erasures"

// Entries returns all of them, oldest first.
func (r Register) Entries(ctx context.Context) (entries []Entry, err error) {
	for e, err := range r.Log.All(ctx) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// Policy returns what the register alone says: who is erased, and since when.
func (r Register) Policy(ctx context.Context) (*Policy, error) {
	entries, err := r.Entries(ctx)
	var rules Rules
	for _, e := range entries {
		rules.Erase(e.Erasure())
	}
	rules.Unlock(entries)
	return rules.Policy(), err
}

// Add returns once an order to erase is on record. An order that is read again adds nothing.
func (r Register) Add(ctx context.Context, order schemas.Order, given time.Time) (Entry, error) {
	entries, err := r.Entries(ctx)
	if err != nil {
		return Entry{}, err
	}
	if order.Until.After(given) {
		given = order.Until
	}
	e := Entry{Time: time.UnixMilli(given.UnixMilli()).UTC(), Logs: order.Logs == schemas.EraseLogs, By: order.By}
	if len(entries) > 0 {
		e.Key = entries[0].Key
	} else {
		_, _ = rand.Read(e.Key[:]) // which never fails
	}
	for _, id := range order.Patients {
		e.Hashes = append(e.Hashes, e.Key.hash(schemas.CleanID(id)))
	}
	if slices.ContainsFunc(entries, func(old Entry) bool {
		return old.Time.Equal(e.Time) && old.Logs == e.Logs && slices.Equal(old.Hashes, e.Hashes)
	}) {
		return e, nil
	}
	return e, r.Log.Append(ctx, e)
}

// Erasure returns what the store keeps of an entry.
func (e Entry) Erasure() Erasure {
	return Erasure{Key: e.Key.id(), Hashes: e.Hashes, Millis: e.Time.UnixMilli(), Logs: e.Logs}
}
