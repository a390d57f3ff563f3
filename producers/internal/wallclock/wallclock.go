// Package wallclock keeps apart the accesses of the hour that repeats when the
// clocks go back.
//
// A log in local time writes two reads that are an hour apart with the same time.
// An access has no id, so the two would count as one and a read would be lost.
package wallclock

import (
	"time"

	"github.com/cespare/xxhash/v2"
)

// Notice tells the user that a log has times in such an hour.
const Notice = "some times fall in the hour that repeats when the clocks go back, and may be an hour off: export the log in UTC"

// A RepeatedHour remembers the entries of one log that lie in such an hour. The
// zero value is empty.
type RepeatedHour struct {
	firstID map[entry]string // of each entry's first occurrence
}

type entry struct {
	unixNano int64
	content  uint64 // a digest, so that a large entry takes no more memory than a small one
}

// Resolve takes a time that was written with no zone and read in a place, and
// reports whether the clocks there show it twice. If an earlier entry had the same
// time and content, it returns the other of the two instants. An entry that has
// an id, and the same one as that entry, is only a repeat and keeps its time.
//
// The set of instants does not depend on the order of the entries, so a log that
// is read again, or sorted another way, gives the same accesses.
func (h *RepeatedHour) Resolve(t time.Time, place *time.Location, id string, content func() string) (resolved time.Time, repeats bool) {
	other, repeats := otherInstant(t, place)
	if !repeats {
		return t, false
	}
	e := entry{t.UnixNano(), xxhash.Sum64String(content())}
	if first, seen := h.firstID[e]; seen && (id == "" || id != first) {
		return other, true
	}
	if h.firstID == nil {
		h.firstID = map[entry]string{}
	}
	h.firstID[e] = id
	return t, true
}

// Bound forgets all entries if there are very many. It is for a feed, which has no end.
func (h *RepeatedHour) Bound() {
	const maxEntries = 100_000
	if len(h.firstID) >= maxEntries {
		h.firstID = nil
	}
}

// Change returns the moment at which the clocks go back, if they show t twice. Otherwise it returns t.
func Change(t time.Time, place *time.Location) time.Time {
	other, repeats := otherInstant(t, place)
	if !repeats {
		return t
	}
	if other.After(t) {
		t = other
	}
	change, _ := t.In(place).ZoneBounds()
	return change
}

// otherInstant returns the second instant at which a place's clocks show what they do at t.
func otherInstant(t time.Time, place *time.Location) (other time.Time, exists bool) {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(place).Zone()
		return time.Duration(seconds) * time.Second
	}
	const longestChange = 3 * time.Hour
	own := offsetAt(t)
	for _, offset := range [...]time.Duration{offsetAt(t.Add(longestChange)), offsetAt(t.Add(-longestChange))} {
		if other = t.Add(own - offset); offset != own && offsetAt(other) == offset {
			return other, true
		}
	}
	return t, false
}
