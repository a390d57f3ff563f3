package auditrec

import (
	"cmp"
	"slices"
)

// crowd is the number of readers past which a record says nothing about who
// works with whom.
const crowd = 500

// An Outline is a log cut down to what other patients' audits need of it: who
// read it, in which ticks, and for which indicators.
type Outline struct {
	readers []string
	stops   []outlineStop // in order
	reads   []outlineRead
}

// Both count readers by their places in the outline.
type (
	outlineStop uint64 // the tick, then the reader
	outlineRead struct {
		reader    uint32
		indicator *Indicator
	}
)

// LongOutline stands for each log with more than [LongLog] accesses.
var LongOutline = new(Outline)

// An Outliner makes outlines, and reuses its memory. The zero value is ready.
type Outliner struct {
	draft  Outline
	places map[string]uint32
}

// Outline returns the outline of a log.
func (b *Outliner) Outline(log Log) *Outline {
	if len(b.places) > crowd || b.places == nil { // a map that has been large is slow to clear
		b.places = map[string]uint32{}
	}
	clear(b.places)
	o := Outline{b.draft.readers[:0], b.draft.stops[:0], b.draft.reads[:0]}
	var sum Summary
	for e := range log {
		if sum.Add(e); sum.Accesses > LongLog {
			return LongOutline
		}
		if !e.IsStop() {
			continue
		}
		reader, known := b.places[e.Doctor]
		if !known {
			reader = uint32(len(o.readers))
			b.places[e.Doctor], o.readers = reader, append(o.readers, e.Doctor)
		}
		o.stops = append(o.stops, outlineStop(e.Time.Tick())<<32|outlineStop(reader))
		for _, j := range e.Indicators {
			o.reads = append(o.reads, outlineRead{reader, j})
		}
	}
	b.draft = o
	slices.Sort(o.stops)
	if len(o.readers) > crowd {
		o.reads = nil
	} else if len(o.reads) > 256 { // fewer are not worth sorting
		slices.SortFunc(o.reads, func(a, b outlineRead) int {
			return cmp.Or(cmp.Compare(a.reader, b.reader), compareNames(a.indicator, b.indicator))
		})
	}
	return &Outline{slices.Clone(o.readers), slices.Clone(slices.Compact(o.stops)), slices.Clone(slices.Compact(o.reads))}
}

// Bytes returns about how much memory the outline takes.
func (o *Outline) Bytes() int {
	n := 128 + 8*len(o.stops) + 16*len(o.reads)
	for _, id := range o.readers {
		n += 16 + len(id)
	}
	return n
}

// openedBy reports whether a reader opened the record in a tick.
func (o *Outline) openedBy(reader string, at Tick) bool {
	i, _ := slices.BinarySearch(o.stops, outlineStop(at)<<32)
	for ; i < len(o.stops) && Tick(o.stops[i]>>32) == at; i++ {
		if o.readers[uint32(o.stops[i])] == reader {
			return true
		}
	}
	return false
}

// team returns the people who read the record, or none if they are a crowd.
func (o *Outline) team() []string {
	if len(o.readers) > crowd {
		return nil
	}
	return o.readers
}

// lookedUp reports whether a reader looked up any of some folded names, given in order.
func (o *Outline) lookedUp(reader string, names []string) bool {
	place := slices.Index(o.team(), reader)
	return slices.ContainsFunc(o.reads, func(r outlineRead) bool {
		if int(r.reader) != place {
			return false
		}
		_, found := slices.BinarySearch(names, r.indicator.Name)
		return found
	})
}
