// Package versions decides which version of a thing counts.
//
//  1. Among the versions that say when they were made, the latest wins.
//  2. Ties, and versions that do not say, are settled against that winner by
//     when each was first published.
//
// So a correction counts, and a retry of what it corrected changes nothing. The
// winner depends on the set of publications alone, never on their order of
// arrival, which differs between partitions and from one rebuild to the next.
package versions

import (
	"cmp"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// Made is a version's own word on when it was made. The zero value does not say.
type Made struct {
	Micros int64 // since the start of year 1
	// Rank, such as FHIR's versionId, orders the versions of one moment. It also
	// orders two versions that both have one, unless both give a moment.
	Rank int64
}

const unixEpoch = 62135596800 * 1e6

// At returns the Made of a time, which may be zero.
func At(t time.Time) Made { return Made{Micros: t.UnixMicro() + unixEpoch} }

// Time is the inverse of [At].
func (m Made) Time() time.Time { return time.UnixMicro(m.Micros - unixEpoch).UTC() }

// A Version is one content of a thing, however often that was published.
type Version[T comparable] struct {
	Content T
	Made    Made
	First   schemas.Stamp // of its earliest publication
	// Inherited marks a version from a store of format 1, which forgot what had
	// lost. When a file is loaded again those versions look new. So that they do
	// not win, First is only a stand-in until this one is published again too.
	Inherited bool
	// Dropped is set on at most one version of a history, and belongs to the whole
	// history. Here it is stored along with the versions.
	Dropped *Fingerprints
}

// displaces reports whether a repeat's stamp takes the place of the one kept.
func (v Version[T]) displaces(kept Version[T]) bool {
	if kept.Inherited {
		return !v.Inherited || v.First.Compare(kept.First) > 0
	}
	return !v.Inherited && v.First.Compare(kept.First) < 0
}

// Same reports whether two publications are of one version.
func (v Version[T]) Same(w Version[T]) bool { return v.Content == w.Content && v.Made == w.Made }

// A History has the versions of one thing that can still win, or whose retry
// must be told from a correction. The winner is first. The zero value is empty.
type History[T comparable] []Version[T]

// MaxKept bounds the versions that a history holds whole, and so the cost of adding
// to it. Those that were published first are dropped, and leave [Fingerprints].
const MaxKept = 1000

// Add takes one publication. It reports whether that is superseded, which a
// repeat of the winner is not.
//
// No two versions may have the same stamp.
func (h History[T]) Add(v Version[T]) (next History[T], superseded bool) {
	dropped := v.Dropped
	v.Dropped = nil
	for i := range h {
		dropped, h[i].Dropped = cmp.Or(dropped, h[i].Dropped), nil
	}
	switch i := slices.IndexFunc(h, v.Same); {
	case i >= 0 && v.displaces(h[i]):
		h[i] = v
	case i < 0 && (dropped == nil || len(h) == 0 || !dropped.has(v.fingerprint())):
		h = append(h, v)
	}
	if h = h.Settle(); len(h) > MaxKept {
		oldest := slices.MinFunc(h[1:], func(a, b Version[T]) int { return a.First.Compare(b.First) })
		h, dropped = slices.DeleteFunc(h, oldest.Same), dropped.with(oldest.fingerprint())
	}
	h[len(h)-1].Dropped = dropped
	return h, !h[0].Same(v)
}

// Settle moves the winner of any list of versions to its front, and drops those
// that are older, by their own word, than another. Nothing can make them win.
func (h History[T]) Settle() History[T] {
	var latest Made   // of those that give a moment
	var topRank int64 // of those that give a rank alone
	for _, v := range h {
		if v.Made.Micros == 0 {
			topRank = max(topRank, v.Made.Rank)
		} else if v.Made.compare(latest) > 0 {
			latest = v.Made
		}
	}
	h = slices.DeleteFunc(h, func(v Version[T]) bool {
		if v.Made.Micros == 0 {
			return v.Made.Rank != 0 && v.Made.Rank < topRank
		}
		return v.Made != latest
	})
	// Where only one of two versions gives a moment, their ranks can still tell.
	outranked := func(v Version[T]) bool {
		return v.Made.Rank != 0 && v.Made.Rank < max(topRank, latest.Rank)
	}
	winner := -1
	for i, v := range h {
		if !outranked(v) && (winner < 0 || v.First.Compare(h[winner].First) > 0) {
			winner = i
		}
	}
	if winner > 0 {
		h[0], h[winner] = h[winner], h[0]
	}
	return h
}

func (m Made) compare(n Made) int {
	return cmp.Or(cmp.Compare(m.Micros, n.Micros), cmp.Compare(m.Rank, n.Rank))
}

// Losers completes the histories of many things whose winners are kept
// elsewhere. Most things have one version, and take no room here.
type Losers[K, T comparable] map[K][]Version[T]

// Add is [History.Add] for the thing with a key and a winner so far.
func (l Losers[K, T]) Add(key K, winner, v Version[T]) (next Version[T], superseded bool) {
	losers := l[key]
	var room [2]Version[T]
	h, superseded := append(History[T](append(room[:0], winner)), losers...).Add(v)
	if len(h) > 1 {
		l[key] = append(losers[:0], h[1:]...)
	} else if losers != nil {
		delete(l, key)
	}
	return h[0], superseded
}

// The flags of a stored version.
const (
	flagInherited byte = 1 << iota
	flagDropped
)

// Write appends all of a version but its content.
func (v Version[T]) Write(w *pack.Writer) {
	w.Int(v.Made.Micros)
	w.Int(v.Made.Rank)
	WriteStamp(w, v.First)
	var flags byte
	if v.Inherited {
		flags = flagInherited
	}
	if v.Dropped == nil {
		w.Byte(flags)
		return
	}
	w.Byte(flags | flagDropped)
	v.Dropped.Write(w)
}

// Read takes what [Version.Write] appended, and gives it its content.
func Read[T comparable](content T, r *pack.Reader) Version[T] {
	v := Version[T]{Content: content, Made: Made{r.Int(), r.Int()}, First: ReadStamp(r)}
	flags := r.Byte()
	if v.Inherited = flags&flagInherited != 0; flags&flagDropped != 0 {
		v.Dropped = ReadFingerprints(r)
	}
	return v
}

// WriteStamp appends a stamp.
func WriteStamp(w *pack.Writer, s schemas.Stamp) {
	w.Int(s.Millis)
	w.Byte(s.Topic)
	w.Uint(uint64(s.Partition))
	w.Uint(uint64(s.Offset))
}

// ReadStamp takes what [WriteStamp] appended.
func ReadStamp(r *pack.Reader) schemas.Stamp {
	return schemas.Stamp{Millis: r.Int(), Topic: r.Byte(), Partition: int32(r.Uint()), Offset: int64(r.Uint())}
}
