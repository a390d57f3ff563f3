package fhir

import (
	"cmp"

	"github.com/credence-health/credence/schemas"
)

// A reader is who read, and how well the log identifies them.
type reader struct {
	Author
	lay        string // the resource type, if they are a patient or a relative
	relativeOf string // the patient, if the relative's own resource has come
	rank       rank
}

// A rank orders the accounts that several logs give of one reader. The values are stored.
type rank int

const (
	nobody rank = iota
	aProcess
	aName
	anIdentifier
	aReference
)

// reader follows the reference to one of an AuditEvent's agents.
func (l *Linker) reader(as role, event *Resource) reader {
	f := event.first(as)
	if f == (ref{}) {
		return reader{}
	}
	var c credit
	l.creditOne(&c, f, event)
	who := reader{Author: Author{ID: l.plain(f.identifier).String(), Name: f.display}}
	switch {
	case c.lay:
		who = l.layReader(f, event)
	case len(c.practitioners) > 0:
		who.Author = c.practitioners[0]
	case f.form == byContainedID && len(c.providers) > 0:
		who.Author = c.providers[0]
	case f.form == byContainedID:
		who.ID = ""
	case f.form == byID:
		who.ID = f.kind + "/" + f.value // Device/7 is not doctor 7
	case f.form == byURL:
		if target, _ := l.follow(f, event); target != nil {
			who.ID = target.Key()
		}
	}
	switch {
	case who.Author == Author{} && who.lay == "":
	case as == asActor && event.reading.byProcess:
		who.rank = aProcess
	case who.ID == "":
		who.rank = aName
	case f.form == byIdentifier:
		who.rank = anIdentifier
	default:
		who.rank = aReference
	}
	return who
}

func (l *Linker) layReader(f ref, event *Resource) reader {
	target, within := l.follow(f, event)
	if f.kind == patient || target != nil && target.kind == patient {
		return reader{Author: Author{ID: l.patientID(f, event)}, lay: patient}
	}
	who := reader{Author: Author{Name: f.display}, lay: relatedPerson}
	if target != nil {
		who.relativeOf = l.patientID(target.first(asSubject), within)
	}
	if f.form == byID {
		who.ID = relatedPerson + "/" + f.value
	} else if target != nil && f.form == byURL {
		who.ID = target.Key()
	}
	return who
}

// A seenReader is a reader as one patient's audit shows them.
type seenReader struct {
	Author
	rank rank
}

func (r reader) seenBy(patient string) seenReader {
	id, name := r.doctor(patient)
	return seenReader{Author{id, name}, r.rank}
}

// doctor returns the reader as a patient's audit shows them. It names no other
// patient, and a relative only if they are known to be this patient's.
func (r reader) doctor(of string) (id, name string) {
	switch id = cmp.Or(r.ID, schemas.CleanID(r.Name), schemas.DoctorUnknown); {
	case r.lay == patient && r.ID == of:
		return schemas.DoctorSelf, ""
	case r.lay == patient:
		return schemas.DoctorUnknown, "a patient"
	case r.lay == relatedPerson && r.relativeOf == "" && r.ID != "":
		return r.ID, ""
	case r.lay == relatedPerson && r.relativeOf != of:
		return schemas.DoctorUnknown, "a patient's relative"
	case id == schemas.DoctorSelf: // nobody else passes for the patient
		return practitioner + "/" + id, r.Name
	}
	return id, r.Name
}
