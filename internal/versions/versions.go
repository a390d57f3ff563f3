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

// MadeOrDated says when a version of evidence or of an alias was made, which is
// its time unless it tells otherwise. A withdrawal wins a tie.
func MadeOrDated(recorded Made, dated time.Time, withdrawn bool) Made {
	made := cmp.Or(recorded, At(dated))
	if withdrawn {
		made.Rank = 1
	}
	return made
}

// Time is the inverse of [At].
func (m Made) Time() time.Time { return time.UnixMicro(m.Micros - unixEpoch).UTC() }

// A Version is one content of a thing, however often that was published.
type Version[T comparable] struct {
	Content T
	Made    Made
	First   schemas.Stamp // of its earliest publication
	Again   Stamps        // of the earliest in each further load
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
	dropped := cmp.Or(v.Dropped, h.takeDropped())
	v.Dropped = nil
	switch i := slices.IndexFunc(h, v.Same); {
	case i >= 0:
		h[i].absorb(v)
	case dropped == nil || len(h) == 0 || !dropped.has(v.fingerprint()):
		h = append(h, v)
	}
	for i := range h {
		if Expired(h[i].First.Millis, v.First.Millis) {
			h[i].keepForGood()
		}
	}
	if h = h.Settle(); len(h) > MaxKept {
		oldest := slices.MinFunc(h[1:], func(a, b Version[T]) int { return a.First.Compare(b.First) })
		h, dropped = slices.DeleteFunc(h, oldest.Same), dropped.with(oldest.fingerprint())
	}
	h[len(h)-1].Dropped = dropped
	return h, !h[0].Same(v)
}

func (h History[T]) takeDropped() (dropped *Fingerprints) {
	for i := range h {
		dropped, h[i].Dropped = cmp.Or(dropped, h[i].Dropped), nil
	}
	return dropped
}

// Settle moves the winner of any list of versions to its front. Of those that are there for good,
// it drops any that is older, by its own word, than another: nothing can make it win.
func (h History[T]) Settle() History[T] {
	if len(h) < 2 {
		return h
	}
	var all, forGood newest
	for _, v := range h {
		if all.note(v.Made); v.isForGood() {
			forGood.note(v.Made)
		}
	}
	h = slices.DeleteFunc(h, func(v Version[T]) bool { return forGood.outdates(v.Made) && v.isForGood() })
	winner := -1
	for i, v := range h {
		if !all.outdates(v.Made) && !all.outranks(v.Made) && (winner < 0 || v.First.Compare(h[winner].First) > 0) {
			winner = i
		}
	}
	if winner > 0 {
		h[0], h[winner] = h[winner], h[0]
	}
	return h
}

// newest sums up when some versions say that they were made.
type newest struct {
	latest  Made  // of those that give a moment
	topRank int64 // of those that give a rank alone
}

func (n *newest) note(m Made) {
	if m.Micros == 0 {
		n.topRank = max(n.topRank, m.Rank)
	} else if m.compare(n.latest) > 0 {
		n.latest = m
	}
}

func (n newest) outdates(m Made) bool {
	if m.Micros == 0 {
		return m.Rank != 0 && m.Rank < n.topRank
	}
	return m.compare(n.latest) < 0
}

// outranks tells by their ranks where only one of two versions gives a moment.
func (n newest) outranks(m Made) bool { return m.Rank != 0 && m.Rank < max(n.topRank, n.latest.Rank) }

func (m Made) compare(n Made) int {
	return cmp.Or(cmp.Compare(m.Micros, n.Micros), cmp.Compare(m.Rank, n.Rank))
}

// The flags of a stored version.
const (
	flagInherited byte = 1 << iota
	flagDropped
	flagAgain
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
	if v.Dropped != nil {
		flags |= flagDropped
	}
	if v.Again != "" {
		flags |= flagAgain
	}
	if w.Byte(flags); v.Dropped != nil {
		v.Dropped.Write(w)
	}
	if v.Again != "" {
		w.Text(string(v.Again))
	}
}

// Read takes what [Version.Write] appended, and gives it its content.
func Read[T comparable](content T, r *pack.Reader) Version[T] {
	v := Version[T]{Content: content, Made: Made{r.Int(), r.Int()}, First: ReadStamp(r)}
	flags := r.Byte()
	if v.Inherited = flags&flagInherited != 0; flags&flagDropped != 0 {
		v.Dropped = ReadFingerprints(r)
	}
	if flags&flagAgain != 0 {
		v.Again = Stamps(r.Keep())
	}
	return v
}
