package assessment

import (
	"slices"
	"time"
)

// A run of bad experiences is found by Page's CUSUM, over the experiences in order of time:
//
//	S ← max(0, S + 1.5·bad − 0.5·good)
//
// Experiences of one instant are one step. S is then the highest sum of any stretch that
// ends with the newest experience, so earlier good work buys no credit and time takes nothing off.
const badStep, goodStep = 1.5, -0.5

// A Run is the latest stretch of an agent's experiences, where its sum has reached the limit.
type Run struct {
	Since     time.Time
	Good, Bad int64
}

// Sum is the run's CUSUM, and 0 where there is no run.
func (r Run) Sum() float64 { return badStep*float64(r.Bad) + goodStep*float64(r.Good) }

// run returns the run that has reached a limit, if there is one. The cells must be filled.
//
// Putting experiences in order is the costly part, so it first goes through the months as if
// each one's bad experiences came last. That clears most agents, and most months of the others.
func (t *Tally) run(limit float64) Run {
	var worst float64
	var from Month // no stretch gains by starting earlier
	for i := 0; i < len(t.cells); {
		month, in := t.cells[i].month, Run{}
		for ; i < len(t.cells) && t.cells[i].month == month; i++ {
			in.count(t.cells[i].slot, t.cells[i].count)
		}
		if worst == 0 || worst+in.Sum() <= 0 {
			from = month
		}
		worst = max(worst+in.Sum(), badStep*float64(in.Bad))
	}
	if worst < limit {
		return Run{}
	}
	if r := t.experiences.worstStretch(from.Start()); r.Sum() >= limit {
		return r
	}
	return Run{}
}

func (r *Run) count(s slot, n int64) {
	switch s {
	case badSlot:
		r.Bad += n
	case goodSlot:
		r.Good += n
	}
}

// A mark is an experience or its removal, in one word that sorts by time: the
// microsecond, then a bit for the slot and one for a removal.
type mark int64

func newMark(at time.Time, s slot, sign int64) mark {
	m := mark(at.UnixMicro())<<2 | mark(s)<<1
	if sign < 0 {
		m |= 1
	}
	return m
}

func (m mark) micros() int64   { return int64(m >> 2) }
func (m mark) time() time.Time { return time.UnixMicro(m.micros()).UTC() }
func (m mark) slot() slot      { return slot(m >> 1 & 1) }
func (m mark) sign() int64     { return 1 - 2*int64(m&1) }

// A sequence takes marks in any order, and sorts them only when asked.
type sequence struct {
	marks  []mark
	sorted int // how many at the start are
}

// sort merges the new marks in from the end, so it moves only those that are later than they.
func (s *sequence) sort() {
	added := slices.Clone(s.marks[s.sorted:])
	slices.Sort(added)
	for i := len(added) - 1; i >= 0; i-- {
		at, _ := slices.BinarySearch(s.marks[:s.sorted], added[i])
		copy(s.marks[at+i+1:], s.marks[at:s.sorted])
		s.marks[at+i], s.sorted = added[i], at
	}
	s.sorted = len(s.marks)
}

// search sorts the marks, and returns how many are before a time.
func (s *sequence) search(at time.Time) int {
	s.sort()
	n, _ := slices.BinarySearch(s.marks, newMark(at, badSlot, 1))
	return n
}

func (s *sequence) before(at time.Time) sequence {
	n := s.search(at)
	return sequence{s.marks[:n:n], n}
}

// worstStretch returns the stretch with the highest sum, of those that start at or
// after a time and end with the newest mark. Of equal ones it returns the shortest.
func (s *sequence) worstStretch(from time.Time) (worst Run) {
	marks := s.marks[s.search(from):]
	var stretch Run
	for i, m := range slices.Backward(marks) {
		stretch.count(m.slot(), m.sign())
		if (i == 0 || marks[i-1].micros() != m.micros()) && stretch.Sum() > worst.Sum() {
			worst = Run{m.time(), stretch.Good, stretch.Bad}
		}
	}
	return worst
}
