package fhir

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A resolvedEvent is an AuditEvent with its references followed.
type resolvedEvent struct {
	*reading
	reader, sender, requestor reader
	patients                  map[string]*exposure
	data                      []string // Type/id of each resource read, sorted
	unknown                   bool     // something was read whose owner is not known
	lost                      bool     // so that it may be missing from somebody's audit
	format1                   bool
	target                    string // the same in client's and server's log of a request
}

// An exposure is what an event did to one patient's data.
type exposure struct {
	named   bool            // the event names the patient, and not only their data
	terms   []auditrec.Term // of their own records that were read
	uncoded bool            // something of theirs was read that has no code
}

// maxIndicators bounds what one search by code files, since each of its patients
// gets each code. Past it the accesses have no indicators, and show in every audit.
const maxIndicators = schemas.MaxItems

func (g *Graph) resolveEvent(n nodeID) *resolvedEvent {
	r := g.load(n)
	e := &resolvedEvent{
		reading: r.reading, reader: g.reader(asActor, r), sender: g.reader(asSender, r), requestor: g.reader(asRequestor, r),
		patients: map[string]*exposure{}, unknown: r.reading.unnamed, format1: g.nodes[n].inherited,
	}
	var named, ownerless bool
	var unresolved []string
	for _, f := range r.targets {
		var target *Resource
		if f.kind != patient {
			target = g.followData(f, r)
		}
		switch {
		case f.kind == patient || target != nil && target.kind == patient:
			if id := g.patientID(f, r); id != "" && f.form != byContainedID {
				e.exposureOf(id).named, named = true, true
			}
		case target != nil && impersonalKinds[target.kind]:
		case target != nil:
			e.data = append(e.data, target.Key())
			ownerless = !g.addData(e, target) || ownerless
		case f.form == byID:
			e.data = append(e.data, f.kind+"/"+f.value)
			e.unknown, ownerless = true, ownerless || f.kind != bundle // which holds the results that are listed beside it
		default:
			unresolved, ownerless = append(unresolved, f.value), true
		}
	}
	slices.Sort(e.data)
	e.data = slices.Compact(e.data)
	e.unknown = e.unknown || ownerless
	e.lost = e.revealed() && (len(e.patients) == 0 || ownerless && !named)
	if e.request != "" {
		var w pack.Writer
		w.Texts(append(unresolved, e.request, string(e.action)))
		w.Texts(e.data)
		w.Bool(e.denied)
		packer{Writer: &w}.identifiers(e.codes)
		e.target = string(w)
	}
	if len(e.patients) > 1 && len(e.patients)*len(e.codes) > maxIndicators {
		e.codes, e.unknown = nil, true
	}
	return e
}

// followData is follow, and also leads from a Binary to the document whose content it is.
func (g *Graph) followData(f ref, event *Resource) *Resource {
	target, _ := g.follow(f, event)
	if f.kind == binary && (target == nil || target.isDeletion()) {
		if n, ok := g.only(g.find(alias{binary, f.identifier}.key()), 0); ok {
			return g.loadHead(n)
		}
	}
	return target
}

func (e *resolvedEvent) exposureOf(patient string) *exposure {
	if e.patients[patient] == nil {
		e.patients[patient] = new(exposure)
	}
	return e.patients[patient]
}

// addData files a resource that was read under its owners, and reports whether
// it has any. A record's codes go to its own patient alone, whomever the event names.
func (g *Graph) addData(e *resolvedEvent, r *Resource) (owned bool) {
	for f := range r.all(asSubject) {
		owner := g.patientID(f, r)
		if owner == "" {
			continue
		}
		owned = true
		if x := e.exposureOf(owner); r.IsRecord() && f == r.first(asSubject) && !g.concepts(r)[0].empty() {
			for _, c := range g.concepts(r) {
				x.terms = append(x.terms, c.term())
			}
		} else {
			x.uncoded = true
		}
	}
	return owned
}

// A sighting is one log's account of an access.
type sighting struct {
	auditrec.Derived
	rank rank
}

// sighting returns the access to one patient. It has no indicators unless all
// that was read is accounted for, so that no audit hides it.
func (g *Graph) sighting(e *resolvedEvent, who reader, patient string) sighting {
	s, x := sighting{rank: who.rank}, e.patients[patient]
	s.Time, s.Patient, s.Action, s.Denied = e.time, patient, e.action, e.denied
	s.Doctor, s.DoctorName = who.doctor(patient)
	switch {
	case len(e.codes) > 0 && (x.named || len(e.patients) == 1):
		if sought := g.vocabularyOf(patient).sought(e.codes); sought != nil {
			s.Terms = slices.Concat(x.terms, sought)
		}
	case !e.unknown && !x.uncoded:
		s.Terms = slices.Clone(x.terms)
	}
	s.Terms = mergeTerms(s.Terms)
	for _, term := range s.Terms {
		s.Indicators = append(s.Indicators, term.Name)
	}
	return s
}

// compareAccess is 0 for two accounts of the same access.
func (s sighting) compareAccess(t sighting) int {
	return cmp.Or(s.Time.Compare(t.Time), cmp.Compare(s.Doctor, t.Doctor), slices.Compare(s.Indicators, t.Indicators),
		cmp.Compare(s.Action, t.Action), cmp.Compare(bit(s.Denied, 1), bit(t.Denied, 1)))
}

func (s sighting) compare(t sighting) int {
	return cmp.Or(s.compareAccess(t), cmp.Compare(t.DoctorName, s.DoctorName))
}

// sameRequest is how far apart client and server may log one request.
const sameRequest = time.Hour

// mergeSightings takes the accounts that share a request id and a target, and
// makes one access of each request: the best identified reader, at the earliest
// time. The client chooses that id, so repeating it must not hide another
// person's read, or a later one.
func mergeSightings(accounts []sighting) (merged []sighting) {
	slices.SortFunc(accounts, sighting.compare)
	for len(accounts) > 0 {
		start, n := accounts[0].Time, 1
		for n < len(accounts) && accounts[n].Time.Sub(start) <= sameRequest {
			n++
		}
		request := accounts[:n]
		best := slices.MaxFunc(request, func(s, t sighting) int { return cmp.Compare(s.rank, t.rank) })
		seen := map[string]bool{best.Doctor: true}
		for _, s := range request {
			if !seen[s.Doctor] && s.comparableTo(best) {
				seen[s.Doctor], merged = true, append(merged, s)
			}
		}
		best.Time = start
		merged, accounts = append(merged, best), accounts[n:]
	}
	return merged
}

// comparableTo reports whether two accounts give ids of one system, so that different ids are different readers.
func (s sighting) comparableTo(t sighting) bool {
	system := func(id string) string { return id[:strings.IndexByte(id, '|')+1] }
	return s.rank == t.rank && s.rank >= anIdentifier && system(s.Doctor) == system(t.Doctor)
}
