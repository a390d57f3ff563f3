package auditrec

import "slices"

// A tally is a multiset of moments that counts those from a given one on.
//
// Changes wait in unsorted lists, which each count has to scan. They are merged
// in once those scans have cost a fair part of what a merge does. So a tally
// that is seldom asked is never sorted, and when changes and counts alternate,
// each costs about the square root of the size.
type tally struct {
	sorted, added, removed []moment
	scanned                int // since the last merge
}

// scansPerSort is how often the waiting changes are scanned before they are sorted.
const scansPerSort = 4

// move replaces one copy of a moment. Zero stands for none, on either side.
func (t *tally) move(from, to moment) {
	if to != 0 {
		t.added = append(t.added, to)
	}
	if from != 0 {
		t.removed = append(t.removed, from)
		if len(t.removed) > (len(t.sorted)+len(t.added))/4 {
			t.merge()
		}
	}
}

func (t *tally) since(from moment) int {
	waiting := len(t.added) + len(t.removed)
	if t.scanned += waiting; t.scanned > len(t.sorted)+scansPerSort*waiting {
		t.merge()
	}
	before, _ := slices.BinarySearch(t.sorted, from)
	return len(t.sorted) - before + countSince(t.added, from) - countSince(t.removed, from)
}

func countSince(moments []moment, from moment) (n int) {
	for _, m := range moments {
		if m >= from {
			n++
		}
	}
	return n
}

func (t *tally) merge() {
	slices.Sort(t.added)
	slices.Sort(t.removed)
	merged := make([]moment, 0, len(t.sorted)+len(t.added)-len(t.removed))
	for a, b, removed := t.sorted, t.added, t.removed; len(a)+len(b) > 0; a = a[1:] {
		if len(a) == 0 || len(b) > 0 && b[0] < a[0] {
			a, b = b, a
		}
		if len(removed) > 0 && removed[0] == a[0] {
			removed = removed[1:]
		} else {
			merged = append(merged, a[0])
		}
	}
	*t = tally{sorted: merged}
}
