package auditrec

// A matrix is the accessed matrix B (Definition 3) for all windows that end at
// one moment. With the end fixed, only the last time that something was read
// decides whether it was read inside a window.
type matrix struct {
	until moment
	// lastReads has for each indicator the last time that it was read of each
	// patient. Those from a window's start on are the denominator of Eq. 2.
	lastReads []tally[moment]
	rows      []row    // by auditor; nil until needed
	sketches  []sketch // by auditor
}

// holders counts the patients whose indicator j was read from a moment on.
func (m *matrix) holders(j uint32, from moment) int { return grow(&m.lastReads, j).since(from) }

// forget drops what was worked out from auditor a's accesses.
func (m *matrix) forget(a uint32) {
	if int(a) < len(m.rows) {
		m.rows[a], *grow(&m.sketches, a) = nil, sketch{}
	}
}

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
		*r = x.row(x.h.commands.auditors[a].patient, m.until)
	}
	return *r
}
