package fhir

import (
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

func (m marks) add(text string, millis int64) {
	m[maphash.String(markSeed, text)^uint64(millis)] = struct{}{}
}

func (m marks) meet(others marks) bool {
	for mark := range others {
		if _, found := m[mark]; found {
			return true
		}
	}
	return false
}

// An auditRound is the work of one Drain on AuditEvents.
type auditRound struct {
	graph    *Graph
	patients []string               // whose accesses may have changed
	fresh    map[string][]nodeID    // by busy patient: the events that are new to them
	shared   map[nodeID]*disclosure // events with several patients, worked out once
}

func (a *auditRound) disclosure(n nodeID) *disclosure {
	d := a.shared[n]
	if d == nil {
		if d = a.graph.disclosure(a.graph.load(n)); len(d.patients) > 1 {
			if a.shared == nil {
				a.shared = map[nodeID]*disclosure{}
			}
			a.shared[n] = d
		}
	}
	return d
}

// refile lists an AuditEvent under the patients that it leads to now.
func (a *auditRound) refile(n nodeID) {
	g := a.graph
	before := pack.NewReader(g.text(g.nodes[n].reported)).Texts(nil)
	now := slices.Sorted(maps.Keys(a.disclosure(n).patients))
	g.setOrphan(n, len(now) == 0, &g.orphanReads)
	for _, patient := range now {
		_, listed := slices.BinarySearch(before, patient)
		if !listed {
			g.audited.add(g.intern(patient), 0, n)
		}
		if listed || g.busy[g.find(patient)] == nil {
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
func (a *auditRound) accesses(patient string, events iter.Seq[nodeID], enough int) (all []auditrec.Derived, m marks) {
	var sightings []sighting
	requests := map[string][]sighting{}
	for n := range events {
		d := a.disclosure(n)
		if _, still := d.patients[patient]; !still {
			continue
		}
		if s := d.sighting(patient); d.target == "" {
			sightings = append(sightings, s)
		} else {
			requests[d.target] = append(requests[d.target], s)
		}
	}
	for _, group := range requests {
		sightings = append(sightings, mergeSightings(group))
	}
	slices.SortFunc(sightings, sighting.compare)
	for _, s := range sightings {
		if last := len(all) - 1; last >= 0 && all[last].Time.Equal(s.Time) && all[last].Doctor == s.Doctor && slices.Equal(all[last].Indicators, s.Indicators) {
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
	return all, m
}
