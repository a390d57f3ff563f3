package auditrec

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/schemas"
)

// Audit answers a command with the entries of its patient's log that are in its
// period and touch any of its indicators or the whole chart. It leaves Revision to
// the caller, and the judgement of the reads too. Covered is the period of all patients' logs.
func Audit(c *schemas.AuditCommand, log Log, covered Period, displays Displays) *schemas.AuditResult {
	out := &schemas.AuditResult{ID: c.ID, Patient: c.Patient, Accesses: []schemas.AuditedAccess{}, OtherAccesses: []schemas.AuditedAccess{}}
	if covered != (Period{}) {
		out.LogFrom, out.LogTo = covered.First.Time(), covered.Last.Time()
	}
	l := newListing(c, displays)
	for e := range log {
		out.PatientKnown = true
		l.add(e)
	}
	l.finish()

	out.Accesses = slices.Grow(out.Accesses, l.found.Len())
	for i := range uint32(l.found.Len()) {
		e := l.found.At(i)
		a := schemas.AuditedAccess{
			Time: e.Time.Time(), Doctor: e.Doctor, DoctorName: cmp.Or(e.DoctorName, l.doctorNames[e.Doctor]),
			Action: e.Kind.action(), Denied: e.Kind&denied != 0,
			Purpose: e.Purpose, BreakTheGlass: readrules.BreaksGlass(e.Purpose), Restricted: e.Restricted,
		}
		a.Indicators, a.Displays = l.show(e.Indicators)
		switch {
		case e.Withdrawn:
			out.WithdrawnAccesses = append(out.WithdrawnAccesses, a)
		case !e.Kind.Reveals():
			out.OtherAccesses = append(out.OtherAccesses, a)
		default:
			out.Accesses = append(out.Accesses, a)
		}
	}
	return out
}

// A listing picks from a log the accesses that a command asks for.
type listing struct {
	wording
	doctorNames map[string]string // from the published accesses

	period window
	asked  map[string]bool // the command's indicators, folded; with none it asks for all
	fields map[string]bool // the indicators whose display text is one of those

	found     pack.List[Entry] // one for each access, with the texts of its derived forms
	last      Entry            // the access whose forms are being read
	lastAsked bool
}

func newListing(c *schemas.AuditCommand, displays Displays) *listing {
	l := &listing{
		wording: newWording(), doctorNames: map[string]string{},
		period: windowOf(c.From, c.To), asked: map[string]bool{}, fields: map[string]bool{},
	}
	for _, name := range c.Indicators {
		l.asked[fold(name)] = true
	}
	for _, name := range l.addDisplays(displays, l.asked) {
		l.fields[name] = true
	}
	return l
}

func (l *listing) add(e *Entry) {
	l.addEntry(e)
	if !e.Derived && IsPerson(e.Doctor) {
		keepLeast(l.doctorNames, e.Doctor, e.DoctorName)
	}
	if !l.period.holds(e.Time) {
		return
	}
	if !e.Repeat {
		l.finish()
		l.last = *e
		l.last.DoctorName = ""
	}
	if l.last.absorbUse(e); e.Derived {
		l.last.takeDerivedTexts(e)
	}
	l.lastAsked = l.lastAsked || l.asksFor(e.Indicators)
}

// finish lists the last access, if any of its forms was asked for.
func (l *listing) finish() {
	if l.lastAsked {
		l.found.Append(l.last)
		l.lastAsked = false
	}
}

func (l *listing) asksFor(indicators []*Indicator) bool {
	return len(l.asked) == 0 || len(indicators) == 0 || slices.ContainsFunc(indicators, func(j *Indicator) bool {
		return l.asked[j.Name] || l.fields[j.Name] || j.describedAs(l.asked)
	})
}

// takeDerivedTexts takes the doctor's name and the display texts of a derived form.
func (e *Entry) takeDerivedTexts(form *Entry) {
	e.DoctorName = least(e.DoctorName, form.DoctorName)
	if !form.Repeat {
		return
	}
	e.Indicators = slices.Clone(e.Indicators)
	for i := range min(len(e.Indicators), len(form.Indicators)) {
		if old := e.Indicators[i].display(); least(old, form.Indicators[i].display()) != old {
			e.Indicators[i] = form.Indicators[i]
		}
	}
}
