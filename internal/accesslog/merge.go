package accesslog

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A merger merges arrivals into the pages of one log, and notes what comes of it.
type merger struct {
	undone  versions.Undone
	undoing bool            // the log may have forms of such loads
	horizon auditrec.Moment // the log is to forget what is before it

	gained, lost difference      // the accesses that count now and did not, and the reverse
	revised      auditrec.Moment // the earliest access that was undone or derived anew, or 0
	superseded   []schemas.Stamp
	loaded       []Loaded
	days         []DayChange // in order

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
func (m *merger) begin(undoing bool) {
	m.undoing, m.horizon, m.revised, m.superseded, m.loaded = undoing, 0, 0, m.superseded[:0], m.loaded[:0]
	m.days = m.days[:0]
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
		switch {
		case forms > 0 && old[0].Time < m.horizon:
			if m.changed = true; !old[0].Withdrawn {
				m.lost.add(&old[0])
			}
			m.noteDay(old[:forms], nil)
		case news > 0 || m.undoing:
			m.mergeAccess(old[:forms], arrivals[:news])
		default:
			m.merged = append(m.merged, old[:forms]...)
		}
		old, arrivals = old[forms:], arrivals[news:]
	}
	return m.merged, m.changed
}

// mergeAccess appends the forms that one access now has.
func (m *merger) mergeAccess(old []entry, arrivals []*arrival) {
	start, published := len(m.merged), 0
	for published < len(old) && !old[published].Derived {
		published++
	}
	m.mergePublished(old[:published], arrivals)
	withdrawn := isWithdrawn(m.merged[start:])
	m.mergeDerived(old[published:], arrivals)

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
	m.noteDay(old, forms)
}

// noteDay takes the forms of an access before and after. Either may be none.
func (m *merger) noteDay(before, after []entry) {
	if slices.EqualFunc(before, after, func(a, b entry) bool { return a.Withdrawn == b.Withdrawn && a.CompareWords(&b.Entry) == 0 }) {
		return
	}
	forms := after
	if len(forms) == 0 {
		forms = before
	}
	if d := forms[0].Time.Day(); len(m.days) == 0 || m.days[len(m.days)-1].Day != d {
		m.days = append(m.days, DayChange{Day: d})
	}
	m.days[len(m.days)-1].add(DayChange{Gained: min(len(after), 1) - min(len(before), 1), Lost: len(after) == 0})
}

// mergePublished keeps a form for each load, so that undoing one leaves just what the others gave.
func (m *merger) mergePublished(old []entry, arrivals []*arrival) {
	start := len(m.merged)
	for _, e := range old {
		if m.undoing && m.undone.Covers(schemas.Stamp{Millis: e.published, Load: e.load}) {
			m.changed, m.revised = true, cmp.Or(m.revised, e.Time)
		} else {
			m.merged = append(m.merged, e)
		}
	}
	for _, a := range arrivals {
		if !a.Derived {
			m.publish(start, a)
		}
	}
}

// publish adds a publication to the forms from start on.
func (m *merger) publish(start int, a *arrival) {
	forms := m.merged[start:]
	for i := range forms {
		if forms[i].load != 0 && versions.Expired(forms[i].published, a.published) {
			forms[i].load, m.changed = 0, true
		}
	}
	if len(forms) > 1 {
		forms = withoutRepeats(forms)
		m.merged = m.merged[:start+len(forms)]
	}
	ofItsLoad := func(e entry) bool { return e.load == a.load }
	if len(forms) >= versions.MaxLoads && !slices.ContainsFunc(forms, ofItsLoad) {
		a.load = 0
	}
	isNew := true
	if i := slices.IndexFunc(forms, ofItsLoad); i >= 0 {
		e, before := &forms[i], forms[i]
		isNew = e.republish(a)
		m.changed = m.changed || e.contest != nil || before.contest != nil ||
			e.published != before.published || e.recorded != before.recorded || e.CompareWords(&before.Entry) != 0
	} else if first := a.firstEntry(); !slices.ContainsFunc(forms, first.repeats) {
		m.merged, m.changed = append(m.merged, first), true
		m.noteLoaded(a)
	}
	if isNew && a.Withdrawn != isWithdrawn(m.merged[start:]) {
		m.superseded = append(m.superseded, a.stamp)
	}
}

// withoutRepeats drops the forms that an earlier one makes needless.
func withoutRepeats(forms []entry) []entry {
	kept := forms[:0]
	for _, e := range forms {
		if !slices.ContainsFunc(kept, e.repeats) {
			kept = append(kept, e)
		}
	}
	return kept
}

// noteLoaded is called in order of time.
func (m *merger) noteLoaded(a *arrival) {
	if a.load == 0 {
		return
	}
	for i := len(m.loaded) - 1; i >= max(0, len(m.loaded)-versions.MaxLoads); i-- {
		if m.loaded[i].Load == a.load {
			m.loaded[i].Period.Last = a.Time
			return
		}
	}
	m.loaded = append(m.loaded, Loaded{Load: a.load, Period: auditrec.Period{First: a.Time, Last: a.Time}})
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
