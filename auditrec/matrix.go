package auditrec

// A matrix is the accessed matrix B (Definition 3) for all windows that end at
// one moment. With the end fixed, only the last time that something was read
// decides whether it was read inside a window.
//
// The open matrix has no end. A closed one holds only how it differs from that,
// which is little when its end is recent.
type matrix struct {
	until moment
	// lastReads has for each indicator the last time that it was read of each
	// patient. Those from a window's start on are the denominator of Eq. 2.
	// A closed matrix has only the patients that later counts.
	lastReads []tally[moment]
	later     []int    // by indicator: the patients of whom it was read after the end
	rows      []row    // by auditor; nil until needed
	sketches  []sketch // by auditor
}

// holdersIn counts the patients whose indicator j was read between a moment and the end of m.
func (x *index) holdersIn(m *matrix, j uint32, from moment) int {
	n := grow(&x.open.lastReads, j).since(from)
	if m != &x.open {
		n += grow(&m.lastReads, j).since(from) - *grow(&m.later, j)
	}
	return n
}

// overtake notes that a patient's indicator j has been read after the end.
// Last is its last read up to then, or zero.
func (m *matrix) overtake(j uint32, last moment) {
	*grow(&m.later, j)++
	if last != 0 {
		grow(&m.lastReads, j).add(last)
	}
}

// forget drops what was worked out from auditor a's accesses.
func (m *matrix) forget(a uint32) {
	if int(a) < len(m.rows) {
		m.rows[a], *grow(&m.sketches, a) = nil, sketch{}
	}
}

// matrixUntil returns the matrix for windows with the given end.
//
// The open matrix is kept up to date and serves every window that reaches the
// end of the log. Any other takes a pass over the logs that go on after it, so
// the last one is kept until an access is dated inside it or is replaced.
func (x *index) matrixUntil(until moment) *matrix {
	if until >= x.h.last {
		return &x.open
	}
	if x.closed != nil && x.closed.until == until {
		return x.closed
	}
	x.closed = &matrix{until: until}
	for k := range uint32(len(x.h.charts)) {
		if x.h.latest(k) <= until {
			continue
		}
		x.before.reset()
		x.after.reset()
		for c := x.h.read(x.h.logs(k)); c.next(); {
			if c.time <= until {
				x.before.add(&c.access)
			} else {
				x.after.add(&c.access)
			}
		}
		for _, j := range x.after.keys {
			x.closed.overtake(j, x.before.last(j))
		}
	}
	return x.closed
}

// auditorRow returns the row of auditor a.
func (x *index) auditorRow(m *matrix, a uint32) row {
	r, k := grow(&m.rows, a), x.h.commands.auditors[a].patient
	switch {
	case *r != nil:
	case m != &x.open && x.h.latest(k) <= m.until:
		*r = x.auditorRow(&x.open, a)
	default:
		*r = x.row(k, m.until)
	}
	return *r
}
