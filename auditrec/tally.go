package auditrec

import (
	"cmp"
	"slices"
)

// A tally is an ordered multiset that puts off its sorting.
//
// Changes wait in unsorted lists, which each count has to scan. They are merged
// in once those scans have cost a fair part of what a merge does. So a tally
// that is seldom asked is never sorted, and when changes and counts alternate,
// each costs about the square root of the size.
type tally[T cmp.Ordered] struct {
	sorted, added, removed []T
	scanned                int // since the last merge
}

// scansPerSort is how often the waiting changes are scanned before they are sorted.
const scansPerSort = 4

func (t *tally[T]) add(v T) { t.added = append(t.added, v) }

// remove takes out one copy of a value that the tally has.
func (t *tally[T]) remove(v T) {
	if t.removed = append(t.removed, v); len(t.removed) > (len(t.sorted)+len(t.added))/4 {
		t.merge()
	}
}

// since counts the values from the given one up.
func (t *tally[T]) since(from T) int {
	waiting := len(t.added) + len(t.removed)
	if t.scanned += waiting; t.scanned > len(t.sorted)+scansPerSort*waiting {
		t.merge()
	}
	below, _ := slices.BinarySearch(t.sorted, from)
	return len(t.sorted) - below + countSince(t.added, from) - countSince(t.removed, from)
}

func countSince[T cmp.Ordered](values []T, from T) (n int) {
	for _, v := range values {
		if v >= from {
			n++
		}
	}
	return n
}

// merge returns all values in order. It moves only those above the least
// change, which are few when changes come roughly in order.
func (t *tally[T]) merge() []T {
	slices.Sort(t.added)
	slices.Sort(t.removed)
	keep := len(t.sorted)
	for _, changes := range [][]T{t.added, t.removed} {
		if len(changes) > 0 {
			keep, _ = slices.BinarySearch(t.sorted[:keep], changes[0])
		}
	}
	a, b, removed := slices.Clone(t.sorted[keep:]), t.added, t.removed
	merged := slices.Grow(t.sorted[:keep], max(0, len(a)+len(b)-len(removed)))
	for ; len(a)+len(b) > 0; a = a[1:] {
		if len(a) == 0 || len(b) > 0 && b[0] < a[0] {
			a, b = b, a
		}
		if len(removed) > 0 && removed[0] == a[0] {
			removed = removed[1:]
		} else {
			merged = append(merged, a[0])
		}
	}
	*t = tally[T]{sorted: merged}
	return merged
}
