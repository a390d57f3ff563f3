package table

import (
	"slices"
	"strconv"

	"github.com/credence-health/credence/producers/internal/spool"
	"github.com/credence-health/credence/schemas"
)

// A rating or an experience with no id can equal a row of an earlier file for two
// reasons. The files may be overlapping exports of one list, and the row must count
// once. Or they are two lists, as from two wards, and it must count twice.
//
// The row cannot show which, but the other rows on its subject can: exports of one
// list agree over the period that both cover, and two lists mostly do not.

// Earlier has the id-less ratings and experiences of the files that one command
// has read so far. The zero value has none.
type Earlier struct {
	ids   contentIDs
	times map[subject][]int64 // of the rows that counted, in Unix seconds
}

// A subject is whom one type of evidence is about.
type subject struct {
	eventType              schemas.Type
	provider, practitioner string
}

// An overlap compares one table with the earlier files.
type overlap struct {
	subjects map[subject]*subjectRows
	held     spool.Spool // the rows that equal an earlier one: their cells, and their number among equal rows
	warned   bool        // of earlier loads
}

// subjectRows are the times of a table's rows on one subject.
type subjectRows struct {
	fresh, equal []int64 // without and with an equal in an earlier file
	otherList    bool
}

// holdIfEqual notes a row whose id was made from its content. It reports
// whether the row equals an earlier file's, and so must wait for the table's end.
func (b *builder) holdIfEqual(e *schemas.Evidence) bool {
	if b.content.number == 0 || e.Withdrawn || b.cells[keyRater] != "" && !schemas.IsFiller(b.cells[keyRater]) {
		return false
	}
	if b.Durable && !b.overlap.warned { // no row can show whether an earlier load was the same list
		b.overlap.warned = true
		b.notice(b.line, "the rows have no ids, so one that equals a row of an earlier load counts once: if such rows are other events, add an \"id\" column")
	}
	if b.Earlier == nil {
		return false
	}
	about := b.subject()
	rows := b.overlap.subjects[about]
	if rows == nil {
		if rows = new(subjectRows); b.overlap.subjects == nil {
			b.overlap.subjects = map[subject]*subjectRows{}
		}
		b.overlap.subjects[subject{about.eventType, b.text(keyProvider), b.text(keyPractitioner)}] = rows
	}
	if b.content.number > b.Earlier.ids[b.content.digest] {
		rows.fresh = append(rows.fresh, e.Time.Unix())
		return false
	}
	rows.equal = append(rows.equal, e.Time.Unix())
	if err := b.overlap.held.Add(b.line, append(b.cells[:], strconv.Itoa(int(b.content.number)))...); err != nil {
		b.fail(err)
	}
	return true
}

func (b *builder) subject() subject {
	return subject{b.layout.eventType, b.cells[keyProvider], b.cells[keyPractitioner]}
}

// settleOverlap gives the held rows their ids: that of their equal, or a new one.
func (s *sheet) settleOverlap() {
	for about, rows := range s.overlap.subjects {
		s.Earlier.add(about, rows)
	}
	for r, err := range s.overlap.held.All() {
		if err != nil {
			s.fail(err)
		}
		if s.stopped {
			return
		}
		b := &s.builder
		*b = builder{sheet: s, line: r.Line, cells: (*cells)(r.Cells), heldNumber: uint32(number(r.Cells[keyCount]))}
		if s.overlap.subjects[b.subject()].otherList {
			s.notice(r.Line, "some rows with no id equal rows of an earlier file, and count again, since the files' other rows differ: an \"id\" column leaves no doubt")
		} else {
			s.notice(r.Line, "some rows with no id equal rows of an earlier file, and count once: if they are other events, add an \"id\" column")
		}
		event := b.build()
		b.dropFillers(event)
		s.emit(r.Line, event)
	}
}

// add decides whether a table's rows on a subject are another list, and keeps those that count.
//
// They are if, over the period that both sides cover, under half of either side's
// rows have an equal. So an export that has lost or gained a few rows, or holds a
// part of another, is still the same list.
func (e *Earlier) add(about subject, rows *subjectRows) {
	before := e.times[about]
	if len(rows.equal) > 0 && len(before) > 0 {
		all := slices.Concat(rows.fresh, rows.equal)
		rows.otherList = 2*len(rows.equal) < min(countWithin(all, before), countWithin(before, all))
	}
	if before = append(before, rows.fresh...); rows.otherList {
		before = append(before, rows.equal...)
	}
	if e.times == nil {
		e.times = map[subject][]int64{}
	}
	e.times[about] = before
}

// countWithin counts the times that lie between the first and the last of a period's.
func countWithin(times, period []int64) (n int) {
	from, to := slices.Min(period), slices.Max(period)
	for _, t := range times {
		if from <= t && t <= to {
			n++
		}
	}
	return n
}

// endFile adds the ids that a file has given. It does nothing for a nil Earlier.
func (e *Earlier) endFile(ids contentIDs) {
	switch {
	case e == nil:
	case len(e.ids) == 0:
		e.ids = ids
	default:
		for d, n := range ids {
			e.ids[d] = max(e.ids[d], n)
		}
	}
}
