package accesslog

import (
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// A merger merges arrivals into the pages of one log, and notes what comes of it.
type merger struct {
	gained, lost difference      // the accesses that count now and did not, and the reverse
	revised      auditrec.Moment // the earliest access whose derived forms changed, or 0
	superseded   []schemas.Stamp

	merged  []entry
	changed bool // merged is not the page as it was
}

// A difference sums up some accesses of one log.
type difference struct {
	auditrec.Summary
	reads auditrec.Reads
}

func (d *difference) reset() { *d = difference{reads: emptied(d.reads)} }

func (d *difference) add(e *entry) {
	d.Add(&e.Entry)
	d.reads.Add(&e.Entry)
}

// begin starts on another log, whose pages must then be merged in order.
func (m *merger) begin() {
	m.revised, m.superseded = 0, m.superseded[:0]
	m.gained.reset()
	m.lost.reset()
}

// merge returns a page's new entries, which are good until the next call.
func (m *merger) merge(old []entry, arrivals []*arrival) (merged []entry, changed bool) {
	m.merged, m.changed = m.merged[:0], false
	for len(old)+len(arrivals) > 0 {
		order := -1
		if len(old) == 0 {
			order = +1
		} else if len(arrivals) > 0 {
			order = old[0].Compare(&arrivals[0].Entry)
		}
		var forms, news int
		for order <= 0 && forms < len(old) && (forms == 0 || old[forms].Repeat) {
			forms++
		}
		for order >= 0 && news < len(arrivals) && (news == 0 || arrivals[news].Compare(&arrivals[0].Entry) == 0) {
			news++
		}
		if news > 0 {
			m.mergeAccess(old[:forms], arrivals[:news])
		} else {
			m.merged = append(m.merged, old[:forms]...)
		}
		old, arrivals = old[forms:], arrivals[news:]
	}
	return m.merged, m.changed
}

// mergeAccess appends the forms that one access now has.
func (m *merger) mergeAccess(old []entry, arrivals []*arrival) {
	start, oldDerived := len(m.merged), old
	if len(old) > 0 && !old[0].Derived {
		m.merged, oldDerived = append(m.merged, old[0]), old[1:]
	}
	for _, a := range arrivals {
		switch {
		case a.Derived:
		case len(m.merged) == start:
			m.merged, m.changed = append(m.merged, a.firstEntry()), true
		default:
			e := &m.merged[start]
			before := *e
			if e.republish(a) {
				m.superseded = append(m.superseded, a.stamp)
			}
			m.changed = m.changed || e.contest != nil || before.contest != nil ||
				e.published != before.published || e.recorded != before.recorded || e.CompareWords(&before.Entry) != 0
		}
	}
	withdrawn := len(m.merged) > start && m.merged[start].Withdrawn
	m.mergeDerived(oldDerived, arrivals)

	forms := m.merged[start:]
	for i := range forms {
		forms[i].Withdrawn, forms[i].Repeat = withdrawn, i > 0
	}
	counted, counts := len(old) > 0 && !old[0].Withdrawn, len(forms) > 0 && !withdrawn
	if counts && !counted {
		m.gained.add(&forms[0])
	} else if counted && !counts {
		m.lost.add(&old[0])
	}
}

// mergeDerived keeps a form once for each time that it was derived, so that retracting one leaves the others.
func (m *merger) mergeDerived(old []entry, arrivals []*arrival) {
	start := len(m.merged)
	m.merged = append(m.merged, old...)
	byWords := func(a, b entry) int { return a.CompareWords(&b.Entry) }
	for _, a := range arrivals {
		if !a.Derived {
			continue
		}
		if at, known := slices.BinarySearchFunc(m.merged[start:], a.entry, byWords); !a.retracted {
			m.merged = slices.Insert(m.merged, start+at, a.entry)
		} else if known {
			m.merged = slices.Delete(m.merged, start+at, start+at+1)
		}
	}
	forms := m.merged[start:]
	if slices.CompareFunc(forms, old, byWords) == 0 {
		return
	}
	if m.changed = true; m.revised == 0 {
		m.revised = slices.Concat(old, forms)[0].Time
	}
}
