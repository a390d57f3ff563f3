package auditrec

import (
	"cmp"
	"slices"
	"strings"
)

// A Stop says that a reader opened a patient's record in some tick. A reader's
// stops are their timeline.
//
// A stop is only a hint. It stays when its access is withdrawn or replaced, so it
// is held against the patient's log before it counts.
type Stop struct {
	Tick    Tick
	Patient string
}

// Compare orders stops by tick, then patient.
func (s Stop) Compare(t Stop) int {
	if s.Tick != t.Tick {
		return cmp.Compare(s.Tick, t.Tick)
	}
	return strings.Compare(s.Patient, t.Patient)
}

// A Walk goes outward on a reader's timeline from a tick.
type Walk struct {
	Reader string
	From   Tick
	// The stops before the tick and the others, both in order. They may be only the
	// nearest, if there is a function that returns the next ones beyond, or none at the end.
	Earlier, Later         []Stop
	MoreEarlier, MoreLater func() []Stop
}

// NewWalk starts among some stops, which are in order.
func NewWalk(reader string, from Tick, stops []Stop) Walk {
	i, _ := slices.BinarySearchFunc(stops, Stop{Tick: from}, Stop.Compare)
	return Walk{Reader: reader, From: from, Earlier: stops[:i], Later: stops[i:]}
}

func (w *Walk) hasEarlier() bool {
	if len(w.Earlier) == 0 && w.MoreEarlier != nil {
		if w.Earlier = w.MoreEarlier(); len(w.Earlier) == 0 {
			w.MoreEarlier = nil
		}
	}
	return len(w.Earlier) > 0
}

func (w *Walk) hasLater() bool {
	if len(w.Later) == 0 && w.MoreLater != nil {
		if w.Later = w.MoreLater(); len(w.Later) == 0 {
			w.MoreLater = nil
		}
	}
	return len(w.Later) > 0
}

// next appends the stops of the nearest tick that is left, in order. Of two ticks
// that are as near, the later is first.
func (w *Walk) next(stops []Stop) (_ []Stop, apart Tick) {
	earlier, later := w.hasEarlier(), w.hasLater()
	switch {
	case earlier && (!later || w.From-w.Earlier[len(w.Earlier)-1].Tick < w.Later[0].Tick-w.From):
		tick := w.Earlier[len(w.Earlier)-1].Tick
		for ; w.hasEarlier() && w.Earlier[len(w.Earlier)-1].Tick == tick; w.Earlier = w.Earlier[:len(w.Earlier)-1] {
			stops = append(stops, w.Earlier[len(w.Earlier)-1])
		}
		slices.Reverse(stops)
		return stops, w.From - tick
	case later:
		tick := w.Later[0].Tick
		for ; w.hasLater() && w.Later[0].Tick == tick; w.Later = w.Later[1:] {
			stops = append(stops, w.Later[0])
		}
		return stops, tick - w.From
	}
	return stops, 0
}

// A Sample is the other patients whose records a reader opened nearest in time
// to a read. It stands for the reader's work at that time.
type Sample []neighbour

type neighbour struct {
	patient string
	outline *Outline
	apart   Tick
}

const (
	sampleSize = 24
	// maxTicks ends a walk where a reader keeps to a few records.
	maxTicks = 2000
)

// Sample takes the sample for a read of a patient's record.
//
// Outline may return nil for a log that it has yet to load. The walk then trusts
// the stop and goes on, so that the caller learns all that it is likely to need.
// Such a sample must not be used.
func (w Walk) Sample(patient string, outline func(patient string) *Outline) Sample {
	sample, stops := make(Sample, 0, sampleSize), make([]Stop, 0, 8)
	var o *Outline
	var last string // whose outline that is; a long walk meets the same few patients
	for ticks := 0; ticks < maxTicks; {
		var apart Tick
		if stops, apart = w.next(stops[:0]); len(stops) == 0 {
			break
		}
		counted := false
		for _, s := range stops {
			if o == nil || s.Patient != last {
				o, last = outline(s.Patient), s.Patient
			}
			if o != nil && o != LongOutline && !o.openedBy(w.Reader, s.Tick) {
				continue
			}
			counted = true
			known := func(n neighbour) bool { return n.outline == o && n.patient == s.Patient }
			if o == LongOutline || s.Patient == patient || slices.ContainsFunc(sample, known) {
				continue
			}
			if sample = append(sample, neighbour{s.Patient, o, apart}); len(sample) == sampleSize {
				return sample
			}
		}
		if counted {
			ticks++
		}
	}
	return sample
}
