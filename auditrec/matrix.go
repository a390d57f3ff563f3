package auditrec

import (
	"cmp"
	"slices"
)

// A matrix is the accessed matrix B (Definition 3) for all windows that end at
// one moment. With the end fixed, only the last time that something was read
// decides whether it was read inside a window.
type matrix struct {
	until moment
	// lastReads has for each indicator the last time that it was read of each
	// patient. Those from a window's start on are the denominator of Eq. 2.
	lastReads []tally[moment]
	rows      []row // by auditor; nil until needed
}

// A row holds one patient's last read of each indicator by each doctor, latest
// first. So the part inside any window is a prefix, and B(k, j) of Eq. 1 is the
// number of cells for indicator j in it.
//
// Cells of one time are ordered by name, which makes each sum over a row
// independent of arrival order to the last bit.
type row []cell

type cell struct {
	time      moment
	indicator uint32
	// step is what the cell adds to the square of B(k, j): 1, 3, 5...
	step uint32
}

// A reading is a cell while its row is being built.
type reading struct {
	time              moment
	indicator, doctor uint32
}

// holders counts the patients whose indicator j was read from a moment on.
func (m *matrix) holders(j uint32, from moment) int { return grow(&m.lastReads, j).since(from) }

// matrixUntil returns the matrix for windows with the given end.
//
// The matrix with no end is kept up to date and serves every window that
// reaches the end of the log. Any other takes a pass over all logs, so the last
// one is kept until an access arrives that is dated inside it.
func (x *index) matrixUntil(until moment) *matrix {
	if until >= x.h.span().last {
		return &x.open
	}
	if x.closed == nil || x.closed.until != until {
		x.closed = &matrix{until: until}
		for k := range uint32(len(x.h.charts)) {
			x.after.reset()
			x.after.absorb(x.h.read(x.h.logs(k)), until)
			for i, j := range x.after.keys {
				grow(&x.closed.lastReads, j).add(x.after.values[i])
			}
		}
	}
	return x.closed
}

// auditorRow returns the row of auditor a.
func (x *index) auditorRow(m *matrix, a uint32) row {
	r := grow(&m.rows, a)
	if *r == nil {
		*r = x.buildRow(x.h.commands.auditors[a].patient, m.until)
	}
	return *r
}

func (x *index) buildRow(k uint32, until moment) row {
	readings := x.readings[:0]
	for c := x.h.read(x.h.logs(k)); c.next(); {
		if c.isRead() && c.time <= until {
			for _, j := range c.indicators {
				readings = append(readings, reading{c.time, j, c.doctor})
			}
		}
	}
	if cap(readings) <= x.h.longLog {
		x.readings = readings
	}
	pair := func(r reading) uint64 { return uint64(r.indicator)<<32 | uint64(r.doctor) }
	slices.SortFunc(readings, func(a, b reading) int {
		return cmp.Or(cmp.Compare(pair(a), pair(b)), cmp.Compare(b.time, a.time))
	})
	readings = slices.CompactFunc(readings, func(a, b reading) bool { return pair(a) == pair(b) })
	slices.SortFunc(readings, func(a, b reading) int {
		if a.time != b.time {
			return cmp.Compare(b.time, a.time)
		}
		return x.h.names.compare(a.indicator, b.indicator)
	})

	r := make(row, len(readings))
	x.doctorCounts.reset()
	for i, read := range readings {
		doctors := x.doctorCounts.at(read.indicator)
		r[i] = cell{read.time, read.indicator, 2**doctors + 1}
		*doctors++
	}
	return r
}
