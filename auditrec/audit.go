package auditrec

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Audit answers a command with the patient's accesses in its period that touch
// any of its indicators or the whole chart, and says of each read whether it is
// unusual. It leaves Revision to the caller, and does not remember the command.
//
// wrote reports whether a doctor wrote in this patient's record. It may be nil
// where that is not known, and must not use the history.
func (h *History) Audit(p Params, c *schemas.AuditCommand, wrote func(doctor string) bool) *schemas.AuditResult {
	out := &schemas.AuditResult{ID: c.ID, Patient: c.Patient, Accesses: []schemas.AuditedAccess{}, OtherAccesses: []schemas.AuditedAccess{}}
	if all := h.logSpan(); all != (span{}) {
		out.LogFrom, out.LogTo = all.first.time(), all.last.time()
	}
	k, known := h.patients.Find(c.Patient)
	if out.PatientKnown = known && !h.charts[k].empty(); !out.PatientKnown {
		return out
	}
	own := h.wordingOf(k)
	found := h.findings(k, windowOf(c.From, c.To), own.filter(c.Indicators))
	r := review{h: h, p: p, patient: k, wrote: wrote}
	out.Accesses = slices.Grow(out.Accesses, len(found))
	for i := range found {
		f := &found[i]
		a := schemas.AuditedAccess{
			Time: f.time.time(), Doctor: h.doctors.ids.At(f.doctor), DoctorName: cmp.Or(f.doctorName, own.doctorNames[f.doctor]),
			Action: f.kind.action(), Denied: f.kind&denied != 0,
		}
		a.Indicators, a.Displays = own.show(f.indicators, f.displays)
		switch {
		case f.withdrawn:
			out.WithdrawnAccesses = append(out.WithdrawnAccesses, a)
		case !f.kind.revealed():
			out.OtherAccesses = append(out.OtherAccesses, a)
		default:
			unusual, reasons := r.judge(&f.access)
			a.Unusual, a.Reasons = &unusual, reasons
			out.Accesses = append(out.Accesses, a)
		}
	}
	return out
}

// A finding is an access with what its derived forms, if any, say about it.
type finding struct {
	access
	asked      bool
	doctorName string
	displays   map[uint32]string // by indicator
}

// findings returns patient k's accesses that an audit asks for, each once, by
// time, doctor and names.
func (h *History) findings(k uint32, w window, f *filter) []finding {
	var found []finding
	keep := func(a access, asked bool) *finding {
		a.indicators = slices.Clone(a.indicators)
		slices.SortFunc(a.indicators, h.names.compare)
		found = append(found, finding{access: a, asked: asked})
		return &found[len(found)-1]
	}
	stored, derived := h.logs(k)
	for c := h.readAll(stored); c.next(); {
		// A withdrawal also stands for a derived access, which may be asked for by a synonym.
		if asked := f.passes(c.indicators); w.holds(c.time) && (asked || c.withdrawn) {
			keep(c.access, asked)
		}
	}
	notes := h.derived.charts[k].notes
	for c, i := h.readAll(derived), 0; c.next(); i++ {
		if w.holds(c.time) {
			h.annotate(keep(c.access, f.passes(c.indicators)), notes[i], f)
		}
	}

	slices.SortFunc(found, h.compareFindings)
	merged := found[:0]
	for _, next := range found {
		if last := len(merged) - 1; last >= 0 && h.compareFindings(merged[last], next) == 0 {
			merged[last].absorb(next)
		} else {
			merged = append(merged, next)
		}
	}
	return slices.DeleteFunc(merged, func(a finding) bool { return !a.asked })
}

func (h *History) compareFindings(a, b finding) int {
	switch {
	case a.time != b.time:
		return cmp.Compare(a.time, b.time)
	case a.doctor != b.doctor:
		return cmp.Compare(h.doctors.ids.At(a.doctor), h.doctors.ids.At(b.doctor))
	}
	return cmp.Or(slices.CompareFunc(a.indicators, b.indicators, h.names.compare), cmp.Compare(a.kind, b.kind))
}

func (h *History) annotate(a *finding, note uint32, f *filter) {
	var terms []Term
	a.doctorName, terms = h.derived.note(note)
	for _, t := range terms {
		if j := h.names.find(t.Name); slices.Contains(a.indicators, j) {
			a.describe(j, t.Display)
			a.asked = a.asked || f.asksFor(t.Display) || slices.ContainsFunc(t.Synonyms, f.asksFor)
		}
	}
}

func (a *finding) describe(j uint32, display string) {
	if a.displays == nil {
		a.displays = make(map[uint32]string)
	}
	a.displays[j] = least(a.displays[j], display)
}

// absorb takes in another form of the same access.
func (a *finding) absorb(b finding) {
	a.asked, a.withdrawn, a.doctorName = a.asked || b.asked, a.withdrawn || b.withdrawn, least(a.doctorName, b.doctorName)
	for j, display := range b.displays {
		a.describe(j, display)
	}
}

// A filter is the indicators that a command names. With none it passes all.
type filter struct {
	asked      map[string]bool // by folded name
	indicators map[uint32]bool // those with such a name or display text
}

func (w *wording) filter(names []string) *filter {
	f := &filter{asked: make(map[string]bool), indicators: make(map[uint32]bool)}
	if len(names) == 0 {
		return f
	}
	for _, name := range names {
		name = fold(name)
		f.asked[name] = true
		if j, known := w.names.folded.Find(name); known {
			f.indicators[j] = true
		}
	}
	for j, displays := range w.displays {
		if slices.ContainsFunc(displays, f.asksFor) {
			f.indicators[j] = true
		}
	}
	return f
}

func (f *filter) asksFor(name string) bool { return f.asked[fold(name)] }

func (f *filter) passes(indicators []uint32) bool {
	return len(f.asked) == 0 || len(indicators) == 0 ||
		slices.ContainsFunc(indicators, func(j uint32) bool { return f.indicators[j] })
}
