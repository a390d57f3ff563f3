package auditrec

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
)

// A staff index knows whose records each doctor read, and when. It lets a read
// be judged by the reader's work at that time, at a cost that does not grow
// with the hospital.
type staff struct {
	h         *History
	timelines []tally[stop]      // by doctor
	outlines  map[uint32]outline // by patient, for long logs
	met       sparse[struct{}]   // scratch: doctors
}

// A stop is an access on a doctor's timeline: its tick, then its patient.
type stop uint64

func stopAt(t tick, patient uint32) stop { return stop(t)<<32 | stop(patient) }

func (s stop) tick() tick { return tick(s >> 32) }

func (s stop) patient() uint32 { return uint32(s) }

// staffed returns the staff index, which it builds on the first call.
func (h *History) staffed() *staff {
	if h.staff == nil {
		h.staff = &staff{h: h, outlines: make(map[uint32]outline)}
		for k := range uint32(len(h.charts)) {
			for c := h.read(h.logs(k)); c.next(); {
				h.staff.add(k, &c.access)
			}
		}
	}
	return h.staff
}

func (s *staff) add(k uint32, a *access) {
	if a.doctor > unknown && a.kind.revealed() {
		grow(&s.timelines, a.doctor).add(stopAt(a.time.tick(), k))
	}
}

func (s *staff) remove(k uint32, a *access) {
	if a.doctor > unknown && a.kind.revealed() {
		s.timelines[a.doctor].remove(stopAt(a.time.tick(), k))
	}
}

// replace swaps patient k's derived accesses for others.
func (s *staff) replace(k uint32, old, next log) {
	for c := s.h.read(next, nil); c.next(); {
		s.add(k, &c.access)
	}
	for c := s.h.read(old, nil); c.next(); {
		s.remove(k, &c.access)
	}
	delete(s.outlines, k)
}

// A neighbour is another patient whose record a doctor read near some time.
type neighbour struct {
	patient uint32
	apart   tick
}

const (
	// sampleSize is how many neighbours stand for a doctor's work at one time.
	sampleSize = 24
	// maxTicks ends the search for them where a doctor keeps to a few records.
	maxTicks = 2000
)

// neighbours appends the patients, other than k, whose records the doctor read
// nearest in time to at.
func (s *staff) neighbours(found []neighbour, doctor, k uint32, at tick) []neighbour {
	stops := s.timelines[doctor].merge()
	i, _ := slices.BinarySearch(stops, stopAt(at, 0))
	earlier, later := stops[:i], stops[i:]
	for ticks := 0; len(earlier)+len(later) > 0 && len(found) < sampleSize && ticks < maxTicks; ticks++ {
		back, ahead := tick(math.MaxUint32), tick(math.MaxUint32)
		if len(earlier) > 0 {
			back = at - earlier[len(earlier)-1].tick()
		}
		if len(later) > 0 {
			ahead = later[0].tick() - at
		}
		// Take a whole tick: inside one, the order is that of arrival.
		var group []stop
		if back < ahead {
			n := sameTick(slices.Backward(earlier), at-back)
			earlier, group = earlier[:len(earlier)-n], earlier[len(earlier)-n:]
		} else {
			n := sameTick(slices.All(later), at+ahead)
			group, later = later[:n], later[n:]
		}
		known := len(found)
		for i, stop := range group {
			p := stop.patient()
			isKnown := func(n neighbour) bool { return n.patient == p }
			if p != k && (i == 0 || stop != group[i-1]) && !slices.ContainsFunc(found[:known], isKnown) {
				found = append(found, neighbour{p, min(back, ahead)})
			}
		}
		if len(found) > sampleSize {
			slices.SortFunc(found[known:], func(a, b neighbour) int {
				return cmp.Compare(s.h.patients.At(a.patient), s.h.patients.At(b.patient))
			})
			return found[:sampleSize]
		}
	}
	return found
}

func sameTick(stops iter.Seq2[int, stop], t tick) (n int) {
	for _, s := range stops {
		if s.tick() != t {
			break
		}
		n++
	}
	return n
}

// crowd is the number of readers past which a record, such as that of a test
// patient, says nothing about who works with whom.
const crowd = 500

// An outline is a long log cut down to one entry for each reader, with all the
// indicators that they read.
type outline struct {
	log log
	extent
	crowded bool
}

// readers returns the people who read patient k's record, or none if they are a
// crowd. The list is good until the next call.
func (s *staff) readers(k uint32) []uint32 {
	s.met.reset()
	for c := s.skim(k); ; {
		if _, ok := c.nextReader(); !ok {
			break
		}
		if c.doctor > unknown {
			s.met.at(c.doctor)
		}
	}
	if len(s.met.keys) > crowd {
		return nil
	}
	return s.met.keys
}

// skim returns a cursor that shows who read what of patient k, though not when
// or how often. It shows nothing of a long log that a crowd has read.
func (s *staff) skim(k uint32) *cursor {
	stored, derived := s.h.logs(k)
	if len(stored)+len(derived) <= s.h.longLog {
		return s.h.read(stored, derived)
	}
	o := s.outlines[k]
	if stored, derived = o.advance(stored, derived); len(stored)+len(derived) > 0 && !o.crowded {
		o.log, o.crowded = outlineOf(s.h.read(append(o.log, derived...), stored))
		s.outlines[k] = o
	}
	return s.h.read(o.log, nil)
}

func outlineOf(c *cursor) (short log, crowded bool) {
	read := make(map[uint32]map[uint32]bool) // by doctor, then indicator
	for c.next() {
		if c.doctor <= unknown {
			continue
		}
		if read[c.doctor] == nil {
			read[c.doctor] = make(map[uint32]bool)
		}
		if len(read) > crowd {
			return nil, true
		}
		for _, j := range c.indicators {
			read[c.doctor][j] = true
		}
	}
	for doctor, indicators := range read {
		short = short.append(&access{doctor: doctor, indicators: slices.Sorted(maps.Keys(indicators))})
	}
	return short, false
}
