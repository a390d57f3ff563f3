package auditrec

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// Derived is an access that was worked out from other data, such as FHIR
// resources, and may have to be worked out again when more of them arrive.
type Derived struct {
	schemas.Access
	Terms []Term
}

// A Term tells more about the entry of an access's Indicators that is called
// Name. An audit for its Display or one of its Synonyms finds the access too.
type Term struct {
	Name     string
	Display  string
	Synonyms []string
}

// derivedCharts holds the accesses that can be replaced.
type derivedCharts struct {
	charts map[uint32]derivedChart // by patient
	// notes holds all that a Derived says beyond its log entry, packed. Many
	// accesses share one.
	notes    pack.Table
	unstored int // distinct accesses that are not also stored
	covered  coverage
}

type derivedChart struct {
	log     log
	notes   []uint32 // one for each entry of log
	times   span
	covered coverage
	seen    *logIndex // of log; nil until it is added to
}

func (c derivedChart) has(id identity) bool {
	find := c.log.find
	if c.seen != nil {
		find = c.seen.find
	}
	_, found := find(id)
	return found
}

// SetDerived replaces all of a patient's derived accesses, whatever their own
// Patient says. They count like stored ones, and once where they equal one, but
// are not saved. It keeps no reference to its arguments.
func (h *History) SetDerived(patient string, accesses []Derived) {
	k := h.patient(patient)
	old, next := h.derived.charts[k], h.packDerived(accesses)
	if slices.Equal(old.log, next.log) && slices.Equal(old.notes, next.notes) {
		return
	}
	if h.index != nil {
		h.index.willReplace(k)
	}
	if h.staff != nil {
		h.staff.replace(k, old.log, next.log)
	}
	h.countDerived(k, -1)
	h.charts[k].derived = len(accesses) > 0
	h.derived.replace(k, next)
	h.countDerived(k, +1)
}

// AddDerived gives a patient more derived accesses, at a cost that does not
// grow with those they have. Otherwise it is like [History.SetDerived].
func (h *History) AddDerived(patient string, accesses []Derived) {
	if len(accesses) == 0 {
		return
	}
	k, more := h.patient(patient), h.packDerived(accesses)
	if h.index != nil {
		h.index.willChange(k, more.times.first)
	}
	for c := h.read(more.log, nil); h.staff != nil && c.next(); {
		h.staff.add(k, &c.access)
	}
	if h.charts[k].empty() {
		h.accessed++
	}
	c := h.derived.charts[k]
	if c.seen == nil {
		c.seen = c.log.index()
	}
	h.countEntries(k, more, c.seen, +1)
	c.log, c.notes, c.times = append(c.log, more.log...), append(c.notes, more.notes...), c.times.join(more.times)
	c.covered.span = c.covered.join(more.covered.span)
	h.charts[k].derived = true
	h.derived.replace(k, c)
}

func (h *History) packDerived(accesses []Derived) derivedChart {
	var c derivedChart
	var note pack.Writer
	for i := range accesses {
		d, a := &accesses[i], &h.adding
		*a = access{
			time:       momentOf(d.Time),
			doctor:     h.doctors.number(d.Doctor),
			kind:       kindOf(&d.Access),
			indicators: appendSet(a.indicators[:0], d.Indicators, h.names.find),
		}
		note = appendNote(note[:0], d)
		n, _ := h.derived.notes.AddBytes(note)
		c.log, c.notes, c.times = c.log.append(a), append(c.notes, n), c.times.join(span{a.time, a.time})
		c.covered.add(a.time)
	}
	h.last = max(h.last, c.times.last)
	return c
}

// countDerived adds patient k's derived accesses to the history's counts, or
// with a sign of -1 takes them out.
func (h *History) countDerived(k uint32, sign int) {
	if !h.charts[k].empty() {
		h.accessed += sign
	}
	h.countEntries(k, h.derived.charts[k], new(logIndex), sign)
}

// countEntries counts those of c's accesses that are new to seen.
func (h *History) countEntries(k uint32, c derivedChart, seen *logIndex, sign int) {
	for id, at := range c.log.entries {
		if !seen.add(id, at) {
			continue
		}
		if _, stored := h.find(k, id); !stored {
			h.derived.unstored += sign
		}
	}
}

func (d *derivedCharts) replace(k uint32, next derivedChart) {
	if old := d.charts[k].covered.span; old.join(next.covered.span) != next.covered.span {
		d.covered.remove(old)
	}
	d.covered.span = d.covered.join(next.covered.span)
	d.charts[k] = next
	if len(next.log) == 0 {
		delete(d.charts, k)
	}
}

func appendNote(w pack.Writer, d *Derived) pack.Writer {
	w.Texts(d.Indicators)
	w.Text(d.DoctorName)
	for _, t := range d.Terms {
		w.Text(t.Name)
		w.Text(strings.TrimSpace(t.Display))
		w.Texts(t.Synonyms)
	}
	return w
}

// spellings returns the indicators' names as a note has them.
func (d *derivedCharts) spellings(n uint32) []string { return pack.NewReader(d.notes.At(n)).Texts(nil) }

// note unpacks what appendNote wrote after those.
func (d *derivedCharts) note(n uint32) (doctorName string, terms []Term) {
	r := pack.NewReader(d.notes.At(n))
	r.Texts(nil)
	for doctorName = r.Text(); r.More(); {
		terms = append(terms, Term{Name: r.Text(), Display: r.Text(), Synonyms: r.Texts(nil)})
	}
	return doctorName, terms
}
