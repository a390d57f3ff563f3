package fhir

import (
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A resolvedEvent is what an AuditEvent's targets lead to.
type resolvedEvent struct {
	patients   map[string]*exposure
	data       []uint64 // a digest of the address of each resource read, sorted
	unresolved []string // the targets that lead nowhere, and give no address
	unknown    bool     // something was read whose owner is not known
	lost       bool     // so that it may be missing from somebody's audit
}

// An exposure is what an event did to one patient's data.
type exposure struct {
	named        bool            // the event names the patient, and not only their data
	data         []uint64        // as the event's, but theirs alone
	terms        []auditrec.Term // of their own records that were read
	unrestricted bool            // something of theirs was read that has no restricting label
	uncoded      bool            // something of theirs was read that has no code
}

// maxIndicators bounds what one search by code files, since each of its patients
// gets each code. Past it the accesses have no indicators, and show in every audit.
const maxIndicators = schemas.MaxItems

func (l *Linker) linkEvent(r *Resource, inherited bool, former []string) (links Links) {
	e, a := l.resolveEvent(r), r.reading
	links.Orphan = e.lost
	shared := Sighting{Event: r.id, time: a.time, action: a.action, denied: a.denied, request: a.request, purpose: a.purpose}
	links.Sightings = goneSightings(r.id, a, slices.DeleteFunc(slices.Clone(former), func(patient string) bool { return e.patients[patient] != nil }))

	codes := a.codes
	shared.inherited, shared.fingerprint.codes = inherited, digestOfCodes(codes)
	if shared.target = e.target(shared.fingerprint.codes); len(e.patients) > 1 && len(e.patients)*len(codes) > maxIndicators {
		codes, e.unknown = nil, true
	}
	reader, sender, requestor := l.reader(asActor, r), l.reader(asSender, r), l.reader(asRequestor, r)
	for _, patient := range slices.Sorted(maps.Keys(e.patients)) {
		s, x := shared, e.patients[patient]
		s.Patient, s.reader, s.sender, s.requestor = patient, reader.seenBy(patient), sender.seenBy(patient), requestor.seenBy(patient).ID
		// Where only some of it is restricted, the records say which indicators are.
		s.restricted = r.restricted || len(x.data) > 0 && !x.unrestricted
		if s.data = e.data; len(e.patients) > 1 {
			s.data = sortedSet(x.data)
		}
		// It has no indicators unless all that was read is accounted for, so that no audit hides it.
		switch {
		case len(codes) > 0 && (x.named || len(e.patients) == 1):
			s.terms, s.codes = mergeTerms(x.terms), codes
		case !e.unknown && !x.uncoded:
			s.terms = mergeTerms(x.terms)
		}
		links.Sightings = append(links.Sightings, &s)
	}
	return links
}

func goneSightings(event string, a *reading, patients []string) (gone []*Sighting) {
	for _, patient := range patients {
		gone = append(gone, &Sighting{Event: event, Patient: patient, Gone: true, time: a.time, request: a.request})
	}
	return gone
}

func (l *Linker) resolveEvent(r *Resource) *resolvedEvent {
	e := &resolvedEvent{patients: map[string]*exposure{}, unknown: r.reading.unnamed}
	var named, ownerless bool
	for _, f := range r.targets {
		var target *Resource
		if f.kind != patient {
			target = l.followData(f, r)
		}
		switch {
		case f.kind == patient || target != nil && target.kind == patient:
			if id := l.patientID(f, r); id != "" && f.form != byContainedID {
				e.exposureOf(id).named, named = true, true
			}
		case target != nil && impersonalKinds[target.kind]:
		case target != nil:
			ownerless = !l.addData(e, target) || ownerless
		case f.form == byID:
			e.data = append(e.data, xxhash.Sum64String(Address{f.kind, f.value}.String()))
			e.unknown, ownerless = true, ownerless || f.kind != bundle // which holds the results that are listed beside it
		default:
			e.unresolved, ownerless = append(e.unresolved, f.value), true
		}
	}
	e.data, e.unknown = sortedSet(e.data), e.unknown || ownerless
	e.lost = r.reading.revealed() && (len(e.patients) == 0 || ownerless && !named)
	return e
}

func sortedSet(digests []uint64) []uint64 {
	slices.Sort(digests)
	return slices.Compact(digests)
}

// target returns a digest of what was asked for, which is the same in the client's and the server's log.
func (e *resolvedEvent) target(codes uint64) uint64 {
	var w pack.Writer
	w.Hash(codes)
	w.Texts(e.unresolved)
	for _, digest := range e.data {
		w.Hash(digest)
	}
	return xxhash.Sum64(w)
}

func digestOfCodes(codes []identifier) uint64 {
	if len(codes) == 0 {
		return 0
	}
	var w pack.Writer
	packer{&w}.identifiers(codes)
	return xxhash.Sum64(w)
}

// followData is follow, and also leads from a Binary to the document whose content it is.
func (l *Linker) followData(f ref, event *Resource) *Resource {
	target, _ := l.follow(f, event)
	if f.kind == binary && (target == nil || target.isDeletion()) {
		if document := l.soleClaimant(alias{binary, f.identifier}); document != nil {
			return document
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
func (l *Linker) addData(e *resolvedEvent, r *Resource) (owned bool) {
	digest := xxhash.Sum64String(r.Key())
	e.data = append(e.data, digest)
	for f := range r.all(asSubject) {
		owner := l.patientID(f, r)
		if owner == "" {
			continue
		}
		x := e.exposureOf(owner)
		owned, x.data, x.unrestricted = true, append(x.data, digest), x.unrestricted || !r.restricted
		var concepts []concept
		if r.IsRecord() && f == r.first(asSubject) {
			concepts = l.concepts(r)
		}
		if concepts != nil && !concepts[0].empty() {
			for _, c := range concepts {
				x.terms = append(x.terms, c.term())
			}
		} else {
			x.uncoded = true
		}
	}
	return owned
}
