package state

import (
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// audits holds the access history and the patients' questions about it.
type audits struct {
	params  auditrec.Params
	history *auditrec.History
	// unplaced has the reads whose patient is not known. They are only counted, but
	// like any access each counts once and can be withdrawn.
	unplaced *auditrec.History

	questions map[questionKey]*question
	answered  map[string][]*question // by patient: the commands that asked for an answer

	share Share
	due   queue[*question]

	access schemas.Access // reused
}

func newAudits(p auditrec.Params) *audits {
	return &audits{
		params:    p,
		history:   auditrec.NewHistory(),
		unplaced:  auditrec.NewHistory(),
		questions: map[questionKey]*question{},
		answered:  map[string][]*question{},
	}
}

func writeAccess(w *pack.Writer, e *schemas.Access, stamp schemas.Stamp) {
	versions.WriteStamp(w, stamp)
	w.Time(e.Time)
	w.Text(schemas.CleanID(e.Doctor))
	w.Text(e.DoctorName)
	w.Text(schemas.CleanID(e.Patient))
	w.Texts(e.Indicators)
	plain := (e.Action == "" || e.Action == schemas.ActionRead) && !e.Denied && !e.Withdrawn && e.Recorded.IsZero()
	if w.Bool(plain); !plain {
		w.Text(string(e.Action))
		w.Bool(e.Denied)
		w.Bool(e.Withdrawn)
		writeRecorded(w, e.Recorded)
	}
}

// readAccess reads what all accesses have. The result is good until the next call.
func (as *audits) readAccess(r *pack.Reader) *schemas.Access {
	as.access = schemas.Access{
		Time: r.Time(), Doctor: r.Text(), DoctorName: r.Text(), Patient: r.Text(),
		Indicators: r.Texts(as.access.Indicators[:0]),
	}
	return &as.access
}

func (as *audits) putAccess(r *pack.Reader) (superseded bool, stamp schemas.Stamp) {
	stamp = versions.ReadStamp(r)
	a := as.readAccess(r)
	if plain := r.Bool(); !plain {
		a.Action, a.Denied, a.Withdrawn, a.Recorded = schemas.Action(r.Text()), r.Bool(), r.Bool(), readRecorded(r).Time()
	}
	switch {
	case a.Patient != "":
		superseded = as.history.Put(a, stamp)
	case a.Action.Reveals() && !a.Denied:
		superseded = as.unplaced.Put(a, stamp)
	}
	return superseded, stamp
}

// putDerived takes the accesses that FHIR now gives for a patient.
func (as *audits) putDerived(patient string, all []auditrec.Derived) {
	as.history.SetDerived(patient, all)
	as.askAgain(patient)
}

// addDerived takes more of them.
func (as *audits) addDerived(patient string, more []auditrec.Derived) {
	as.history.AddDerived(patient, more)
	as.askAgain(patient)
}

// askAgain reopens a patient's audits: a resource that came late may have
// changed what they should have shown.
func (as *audits) askAgain(patient string) {
	for _, q := range as.answered[patient] {
		q.derived = true
		as.ask(q, q.entry) // no new question, so it needs no new barrier
	}
}
