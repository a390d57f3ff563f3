package fhir

import (
	"cmp"
	"maps"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A disclosure is an AuditEvent with its references followed.
type disclosure struct {
	*reading
	reader   reader
	patients map[string][]auditrec.Term // what was read of each, by reference
	searched []auditrec.Term            // what was read of all, by code
	unknown  bool                       // something was read whose code is not known
	target   string                     // the same in client's and server's log of a request
}

// A reader is who read, and how well the log identifies them.
type reader struct {
	Author
	patient bool // ID, if any, is a patient's
	rank    int  // a reference 3, an identifier 2, a name 1, nobody 0
}

func (g *Graph) disclosure(r *Resource) *disclosure {
	d := &disclosure{reading: r.reading, reader: g.reader(r), patients: map[string][]auditrec.Term{}, unknown: r.reading.unnamed}
	var data []*Resource
	var targets []string
	for _, f := range r.targets {
		var target *Resource
		if f.kind != patient {
			target, _ = g.follow(f, r)
		}
		switch {
		case f.kind == patient || target != nil && target.kind == patient:
			d.patients[g.patientID(f, r)] = nil
		case target != nil:
			data, targets = append(data, target), append(targets, target.Key())
		default:
			d.unknown, targets = true, append(targets, f.kind+"/"+f.value)
		}
	}
	delete(d.patients, "")
	g.addData(d, data)
	for _, code := range d.codes {
		d.searched = append(d.searched, g.senses.terms(code)...)
		targets = append(targets, "?"+code.String())
	}
	if d.request != "" {
		slices.Sort(targets)
		var w pack.Writer
		w.Texts(append(slices.Compact(targets), d.request, d.verb))
		d.target = string(w)
	}
	return d
}

// addData files the codes of the resources read under their patients. The
// owners are the event's patients only if it names none itself.
func (g *Graph) addData(d *disclosure, data []*Resource) {
	named := slices.Collect(maps.Keys(d.patients))
	for _, r := range data {
		owner := g.patientID(r.first(asSubject), r)
		if len(named) == 1 {
			owner = named[0] // the log may know the patient by another id than the record
		}
		terms, listed := d.patients[owner]
		if owner == "" || !listed && len(named) > 0 {
			d.unknown = true
			continue
		}
		if r.IsRecord() && !g.concepts(r)[0].empty() {
			for _, c := range g.concepts(r) {
				terms = append(terms, c.term())
			}
		} else {
			d.unknown = true
		}
		d.patients[owner] = terms
	}
}

func (g *Graph) reader(r *Resource) reader {
	f := r.first(asActor)
	var c credit
	g.creditOne(&c, f, r)
	who := reader{Author: Author{ID: g.plain(f.identifier).String(), Name: f.display}, patient: c.patient}
	switch {
	case c.patient:
		who.Author = Author{ID: g.patientID(f, r)}
	case len(c.practitioners) > 0:
		who.Author = c.practitioners[0]
	case f.form == byContainedID:
		who.ID = ""
	case f.form == byID:
		who.ID = f.kind + "/" + f.value // Device/7 is not doctor 7
	case f.form == byURL:
		if target, _ := g.follow(f, r); target != nil {
			who.ID = target.Key()
		}
	}
	switch {
	case who.ID != "" && f.form != byIdentifier:
		who.rank = 3
	case who.ID != "":
		who.rank = 2
	case who.Name != "" || who.patient:
		who.rank = 1
	}
	return who
}

// doctor returns the reader as a patient's audit shows them.
func (r reader) doctor(patient string) (id, name string) {
	switch id = cmp.Or(r.ID, r.Name, schemas.DoctorUnknown); {
	case r.patient && r.ID == patient:
		return schemas.DoctorSelf, ""
	case r.patient: // no result names another patient
		return schemas.DoctorUnknown, "a patient"
	case id == schemas.DoctorSelf: // nobody else passes for the patient
		return practitioner + "/" + id, r.Name
	}
	return id, r.Name
}

// A sighting is one log's account of an access.
type sighting struct {
	auditrec.Derived
	rank int
}

// sighting returns the access to one patient. It has no indicators unless all
// that was read is accounted for, so that no audit hides it.
func (d *disclosure) sighting(patient string) sighting {
	s := sighting{rank: d.reader.rank}
	s.Time, s.Patient = d.time, patient
	s.Doctor, s.DoctorName = d.reader.doctor(patient)
	if !d.unknown || len(d.searched) > 0 {
		s.Terms = mergeTerms(slices.Concat(d.patients[patient], d.searched))
	}
	for _, term := range s.Terms {
		s.Indicators = append(s.Indicators, term.Name)
	}
	return s
}

func (s sighting) compare(t sighting) int {
	return cmp.Or(s.Time.Compare(t.Time), cmp.Compare(s.Doctor, t.Doctor),
		slices.Compare(s.Indicators, t.Indicators), cmp.Compare(t.DoctorName, s.DoctorName))
}

// mergeSightings makes one access of several logs' accounts of a request: the
// best identified reader, at the earliest time.
func mergeSightings(group []sighting) sighting {
	best := slices.MinFunc(group, func(s, t sighting) int { return cmp.Or(cmp.Compare(t.rank, s.rank), s.compare(t)) })
	best.Time = slices.MinFunc(group, sighting.compare).Time
	return best
}
