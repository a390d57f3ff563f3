package fhir

import (
	"cmp"
	"hash/maphash"
	"iter"
	"maps"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
)

// marks are hashes of all by which one AuditEvent can merge with another: its
// request, and its time and doctor. A collision only costs a full report.
type marks map[uint64]struct{}

var markSeed = maphash.MakeSeed()

// format1Mark marks the time of an event that a new one may restate, whoever its doctor.
const format1Mark = "\xff"

func mark(text string, millis int64) uint64 { return maphash.String(markSeed, text) ^ uint64(millis) }

func (m marks) add(text string, millis int64) { m[mark(text, millis)] = struct{}{} }

func (m marks) has(text string, millis int64) bool {
	_, found := m[mark(text, millis)]
	return found
}

func (m marks) meet(others marks) bool {
	for other := range others {
		if _, found := m[other]; found {
			return true
		}
	}
	return false
}

// An auditRound is the work of one Drain on AuditEvents.
type auditRound struct {
	graph    *Graph
	patients []string                  // whose accesses may have changed
	fresh    map[string][]nodeID       // by busy patient: the events that are new to them
	shared   map[nodeID]*resolvedEvent // events with several patients, worked out once
}

// An event with wideFrom patients stays resolved from one Drain to the next.
// Otherwise any new access to one of them would cost as much as all of them.
const wideFrom = 256

func (a *auditRound) event(n nodeID) *resolvedEvent {
	if e := cmp.Or(a.shared[n], a.graph.wide[n]); e != nil {
		return e
	}
	e := a.graph.resolveEvent(n)
	if len(e.patients) >= wideFrom {
		a.graph.wide[n] = e
	} else if len(e.patients) > 1 {
		if a.shared == nil {
			a.shared = map[nodeID]*resolvedEvent{}
		}
		a.shared[n] = e
	}
	return e
}

// refile lists an AuditEvent under the patients that it leads to now.
func (a *auditRound) refile(n nodeID) {
	g := a.graph
	before := pack.NewReader(g.text(g.nodes[n].reported)).Texts(nil)
	delete(g.wide, n)
	event := a.event(n)
	now := slices.Sorted(maps.Keys(event.patients))
	g.setOrphan(n, event.lost, &g.orphanReads)
	for _, patient := range now {
		_, listed := slices.BinarySearch(before, patient)
		if !listed {
			g.audited.add(g.intern(patient), 0, n)
		}
		if known := g.busy[g.find(patient)]; listed || known == nil || event.format1 || known.has(format1Mark, event.time.UnixMilli()) {
			a.patients = append(a.patients, patient)
			continue
		}
		if a.fresh == nil {
			a.fresh = map[string][]nodeID{}
		}
		a.fresh[patient] = append(a.fresh[patient], n)
	}
	var w pack.Writer
	w.Texts(now)
	g.nodes[n].reported = g.intern(string(w))
	a.patients = append(a.patients, before...)
}

func (a *auditRound) report(to Changes) {
	slices.Sort(a.patients)
	a.patients = slices.Compact(a.patients)
	for _, patient := range a.patients {
		a.reportAll(patient, to)
		delete(a.fresh, patient)
	}
	for patient, events := range a.fresh {
		more, marks := a.accesses(patient, slices.Values(events), 0)
		if known := a.graph.busy[a.graph.find(patient)]; to.MoreAccesses == nil || known.meet(marks) {
			a.reportAll(patient, to)
		} else {
			maps.Copy(known, marks)
			to.MoreAccesses(patient, more)
		}
	}
}

func (a *auditRound) reportAll(patient string, to Changes) {
	g, key := a.graph, a.graph.find(patient)
	all, marks := a.accesses(patient, g.audited.under(key, 0, g.nodes), g.busyFrom)
	if g.busy[key] = marks; marks == nil {
		delete(g.busy, key)
	}
	to.Accesses(patient, all)
}

// accesses returns the patient's accesses in some events by time, then doctor,
// and their marks if there are enough of them.
func (a *auditRound) accesses(patient string, nodes iter.Seq[nodeID], enough int) (all []auditrec.Derived, m marks) {
	var events []*resolvedEvent
	for n := range nodes {
		if e := a.event(n); e.patients[patient] != nil {
			events = append(events, e)
		}
	}
	events = withoutRestated(events, patient)

	var sightings []sighting
	requests := map[string][]sighting{}
	add := func(e *resolvedEvent, who reader, request string) {
		if s := a.graph.sighting(e, who, patient); e.target == "" {
			sightings = append(sightings, s)
		} else {
			requests[request] = append(requests[request], s)
		}
	}
	for _, e := range events {
		if add(e, e.reader, e.target); e.sender.rank != nobody {
			add(e, e.sender, e.target+"sender")
		}
	}
	for _, group := range requests {
		sightings = append(sightings, mergeSightings(group)...)
	}
	slices.SortFunc(sightings, sighting.compare)
	for i, s := range sightings {
		if last := len(all) - 1; i > 0 && s.compareAccess(sightings[i-1]) == 0 {
			all[last].Terms = mergeTerms(slices.Concat(all[last].Terms, s.Terms))
		} else {
			all = append(all, s.Derived)
		}
	}
	if len(all) < enough {
		return all, nil
	}
	m = make(marks, len(all)+len(requests))
	for i := range all {
		m.add(all[i].Doctor, all[i].Time.UnixMilli())
	}
	for target := range requests {
		m.add(target, 0)
	}
	for _, e := range events {
		if e.format1 {
			m.add(format1Mark, e.time.UnixMilli())
		}
	}
	return all, m
}
