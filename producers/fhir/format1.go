package fhir

import (
	"slices"

	"github.com/credence-health/credence/producers/internal/auditlog"
	"github.com/credence-health/credence/schemas"
)

// This file reads what format 1 of the store holds.
//
// Format 1 packed a resource as format 2 does, but with no mark and no date
// before it, and with none of the flags that format 2 added set. It kept ids as
// they came, and one version of each resource.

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

// putFormat1 keeps format 1's rule that the latest publication wins, so that a
// journal and its checkpoint give the same state. It returns r's node, if r has one.
func (g *Graph) putFormat1(r *Resource, stamp schemas.Stamp) (n nodeID, ok bool) {
	if r.kind == auditEvent {
		return g.putEvent(r, true), true
	}
	if isPlaceholder(r.kind, r.id) && !r.IsRecord() {
		return 0, false
	}
	key := g.keyOf(r)
	switch old, exists := g.only(key.value, key.kind); {
	case !exists:
		n = g.insert(r)
	case stamp.Compare(g.nodes[old].last) <= 0:
		return 0, false
	default:
		n = g.replace(old, r)
	}
	delete(g.histories, key)
	g.nodes[n].setVersion(version{First: placed(stamp, 0), Inherited: true})
	g.published(n, stamp)
	return n, true
}

func (g *Graph) loadFormat1Node(u unpacker) {
	stamp := schemas.Stamp{Millis: u.Int(), Offset: u.Int(), Partition: int32(u.Int()), Topic: u.Byte()}
	reported, r := u.text(), u.format1()
	if u.Err() != nil {
		return
	}
	if n, ok := g.putFormat1(r, stamp); ok && r.IsRecord() {
		g.nodes[n].reported = g.intern(schemas.CleanID(reported))
	}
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

// withoutRestated drops those of a patient's events that format 1 stored and
// that have been sent again since. Format 1 kept no id of an AuditEvent, and
// may have read another reader or action from it than is read now.
func withoutRestated(events []*resolvedEvent, patient string) []*resolvedEvent {
	if !slices.ContainsFunc(events, func(e *resolvedEvent) bool { return e.format1 }) {
		return events
	}
	newAt := map[int64][]*resolvedEvent{}
	for _, e := range events {
		if !e.format1 {
			newAt[e.time.UnixMicro()] = append(newAt[e.time.UnixMicro()], e)
		}
	}
	return slices.DeleteFunc(events, func(old *resolvedEvent) bool {
		return old.format1 && slices.ContainsFunc(newAt[old.time.UnixMicro()], func(e *resolvedEvent) bool { return e.restates(old, patient) })
	})
}

// restates reports whether format 1 could have read old from the event e of the same moment.
func (e *resolvedEvent) restates(old *resolvedEvent, patient string) bool {
	doctor := func(r reader) string { id, _ := r.doctor(patient); return id }
	was := doctor(old.reader)
	return !e.denied && (old.request == e.request || old.request == "") &&
		(e.action.Reveals() || old.action == schemas.ActionDisclose) && // it took every export for a disclosure
		(was == schemas.DoctorUnknown || was == doctor(e.reader) || was == doctor(e.sender) || was == doctor(e.requestor)) &&
		(old.codes == nil || e.codes == nil || slices.Equal(old.codes, e.codes)) &&
		!slices.ContainsFunc(old.data, func(key string) bool { return !slices.Contains(e.data, key) })
}
