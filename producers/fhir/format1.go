package fhir

import (
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/producers/internal/auditlog"
	"github.com/credence-health/credence/schemas"
)

// This file reads what format 1 of the store holds.
//
// Format 1 packed a resource as format 2 does, but with none of the flags that
// format 2 added set. It kept ids as they came, and one version of each resource.

// format1 reads a resource and gives it the ids that Decode would now.
func (u unpacker) format1() *Resource {
	r := u.resource()
	if u.Err() != nil {
		return r
	}
	for m := range r.family() {
		m.id, m.url = schemas.CleanID(m.id), schemas.CleanID(m.url)
		for f := range m.refs() {
			*f = f.cleaned()
		}
		for i, id := range m.identifiers {
			m.identifiers[i] = id.cleaned()
		}
		m.identifiers = slices.DeleteFunc(m.identifiers, func(id identifier) bool { return id.value == "" })
		if m.id == "" {
			u.Fail()
		}
	}
	if r.prune(); r.reading != nil {
		r.links = slices.DeleteFunc(r.links, func(l link) bool { return l.ref == ref{} })
		r.reading.byProcess = r.first(asActor).kind == device
		// It did not keep which code was sought in whose chart.
		if i := slices.IndexFunc(r.targets, isPatient); i >= 0 && slices.ContainsFunc(r.targets[i+1:], isPatient) && r.reading.codes != nil {
			r.reading.codes, r.reading.unnamed = nil, true
		}
	}
	return r
}

func isPatient(f ref) bool { return f.kind == patient }

// A Format1 takes the resources of a store of format 1, as [Resource.Publish] would give them.
type Format1 func(Publication, []Mention)

// ReadResource reads one resource of the journal. If that is corrupt, in.Err says so.
func (take Format1) ReadResource(in *pack.Reader, stamp schemas.Stamp) {
	take.read(unpacker{Reader: in}, stamp, "")
}

// ReadPart reads one part of a checkpoint.
func (take Format1) ReadPart(in *pack.Reader) {
	u := unpacker{in, new(pack.Table)}
	for s := u.Text(); s != ""; s = u.Text() {
		u.symbols.Add(s)
	}
	for u.More() {
		stamp := schemas.Stamp{Millis: u.Int(), Offset: u.Int(), Partition: int32(u.Int()), Topic: u.Byte()}
		take.read(u, stamp, u.text())
	}
}

// read is told the patient under whom a record had its last result, if any.
func (take Format1) read(u unpacker, stamp schemas.Stamp, reported string) {
	r := u.format1()
	if u.Err() != nil || isPlaceholder(r.kind, r.id) && !r.IsRecord() && r.kind != auditEvent {
		return
	}
	p, mentions := r.Publish(stamp)
	if p.inherited = true; r.IsRecord() && reported != "" {
		p.Patients = append(p.Patients, schemas.CleanID(reported))
	}
	take(p, mentions)
}

// format1Reader returns the index of the agent that format 1 took for the
// reader, or -1. An event keeps that agent so that it can replace its old self.
func format1Reader(agents []auditlog.Agent) int {
	isPerson := func(a auditlog.Agent) bool { return a.Is() == auditlog.Person || a.Is() == auditlog.Patient }
	for _, is := range []func(auditlog.Agent) bool{
		func(a auditlog.Agent) bool { return a.Requestor && isPerson(a) },
		func(a auditlog.Agent) bool { return a.Requestor },
		isPerson,
	} {
		if i := slices.IndexFunc(agents, func(a auditlog.Agent) bool { return (a.HasID || a.HasName) && is(a) }); i >= 0 {
			return i
		}
	}
	return -1
}

// A fingerprint is what it takes to know an AuditEvent that format 1 stored when
// it is sent again. Format 1 kept no id of an AuditEvent, and may have read another
// reader or action from it than is read now.
type fingerprint struct {
	inherited bool // the event is known only as format 1 held it
	requestor string
	codes     uint64   // a digest, or 0 if it sought none
	data      []uint64 // a digest of the address of each resource read, sorted
}

// withoutRestated drops the sightings that format 1 stored and that have been sent again since.
func withoutRestated(all []*Sighting) []*Sighting {
	return slices.DeleteFunc(slices.Clone(all), func(old *Sighting) bool {
		return old.inherited && slices.ContainsFunc(all, func(s *Sighting) bool { return !s.inherited && s.restates(old) })
	})
}

// restates reports whether format 1 could have read old from the event of s.
func (s *Sighting) restates(old *Sighting) bool {
	was := old.reader.ID
	isNew := func(digest uint64) bool { _, found := slices.BinarySearch(s.data, digest); return !found }
	return s.time.Equal(old.time) && !s.denied && (old.request == s.request || old.request == "") &&
		(s.action.Reveals() || old.action == schemas.ActionDisclose) && // it took every export for a disclosure
		(was == schemas.DoctorUnknown || was == s.reader.ID || was == s.sender.ID || was == s.requestor) &&
		(old.fingerprint.codes == 0 || s.fingerprint.codes == 0 || old.fingerprint.codes == s.fingerprint.codes) &&
		!slices.ContainsFunc(old.data, isNew)
}
