package auditrec

import "time"

// earliestReal is later than the dates that systems write for a time that was
// never set: the year 1, 1601, 1753, 1840, 1899, 1900, 1970 and 1 January 1980.
var earliestReal = momentOf(time.Date(1980, time.January, 3, 0, 0, 0, 0, time.UTC))

// A coverage is the span of some accesses' times, which tells every patient what
// period the log speaks for. An access with an unset time shows in its own
// patient's audit, but must not have the log claim centuries.
type coverage struct {
	span
	stale bool // it may be too wide
}

func (c *coverage) add(at moment) {
	if at >= earliestReal {
		c.span = c.join(span{at, at})
	}
}

// remove notes that accesses which spanned s are gone.
func (c *coverage) remove(s span) { c.stale = c.stale || s.first == c.first || s.last == c.last }

// logSpan returns the times of the first and last access of any patient.
func (h *History) logSpan() span {
	if h.covered.stale {
		h.covered = coverage{}
		for k := range h.charts {
			for c := h.readAll(h.charts[k].log); c.next(); {
				if !c.withdrawn {
					h.covered.add(c.time)
				}
			}
		}
	}
	d := &h.derived
	if d.covered.stale {
		d.covered = coverage{}
		for _, c := range d.charts {
			d.covered.span = d.covered.join(c.covered.span)
		}
	}
	return h.covered.join(d.covered.span)
}
