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

// A Group has those of a patient's sightings that may be of the same access.
type Group struct {
	Patient, Name string      // see [Sighting.Groups]
	sightings     []*Sighting // by event
}

// ReadGroup takes what [Group.Write] appended, which may be nothing.
func ReadGroup(patient, name string, r *pack.Reader) *Group {
	g := &Group{Patient: patient, Name: name}
	for r.More() {
		g.sightings = append(g.sightings, ReadSighting(patient, r))
	}
	return g
}

// Write appends the sightings.
func (g *Group) Write(w *pack.Writer) {
	for _, s := range g.sightings {
		s.Write(w)
	}
}

// owns reports whether a sighting gives an access here, and not in the group of its request.
func (g *Group) owns(s *Sighting) bool {
	return s.request == "" || strings.HasPrefix(g.Name, requestGroupPrefix)
}

// Put adds, replaces or removes a sighting.
func (g *Group) Put(s *Sighting) {
	at, known := slices.BinarySearchFunc(g.sightings, s.Event, func(t *Sighting, event string) int { return cmp.Compare(t.Event, event) })
	if known {
		g.sightings = slices.Delete(g.sightings, at, at+1)
	}
	if !s.Gone && (g.owns(s) || !s.inherited && slices.ContainsFunc(g.sightings, func(t *Sighting) bool { return t.inherited })) {
		g.sightings = slices.Insert(g.sightings, at, s)
	}
}

// Codes lists what the sightings sought.
func (g *Group) Codes() (codes []string) {
	for _, s := range g.sightings {
		for _, code := range s.codes {
			codes = append(codes, code.value)
		}
	}
	return codes
}

// Seek notes what those codes find in the patient's vocabulary.
func (g *Group) Seek(v Vocabulary) {
	for _, s := range g.sightings {
		s.found = mergeTerms(v.sought(s.codes))
	}
}

// Accesses returns the group's accesses by time, then doctor.
func (g *Group) Accesses() (all []auditrec.Derived) {
	type request struct {
		target         uint64
		action         schemas.Action
		denied, sender bool
	}
	var accounts []account
	requests := map[request][]account{}
	add := func(s *Sighting, who seenReader, sender bool) {
		if key := (request{s.target, s.action, s.denied, sender}); s.request != "" {
			requests[key] = append(requests[key], accountOf(s, who))
		} else {
			accounts = append(accounts, accountOf(s, who))
		}
	}
	for _, s := range withoutRestated(g.sightings) {
		if !g.owns(s) {
			continue
		}
		if add(s, s.reader, false); s.sender.rank != nobody {
			add(s, s.sender, true)
		}
	}
	for _, same := range requests {
		accounts = append(accounts, mergeAccounts(same)...)
	}
	slices.SortStableFunc(accounts, account.compare)
	for i, a := range accounts {
		if last := len(all) - 1; i > 0 && a.compareAccess(accounts[i-1]) == 0 {
			all[last].Terms = mergeTerms(slices.Concat(all[last].Terms, a.Terms))
			absorbUse(&all[last].Access, &a.Access)
		} else {
			all = append(all, a.Derived)
		}
	}
	return all
}

// absorbUse keeps the purpose and the label that only one log of an access has.
func absorbUse(kept, other *schemas.Access) {
	kept.Purpose, kept.Restricted = auditrec.PreferredPurpose(kept.Purpose, other.Purpose), kept.Restricted || other.Restricted
}

// An account is one log's version of one person's access.
type account struct {
	auditrec.Derived
	rank rank
}

func accountOf(s *Sighting, who seenReader) account {
	a := account{rank: who.rank}
	a.Time, a.Patient, a.Action, a.Denied = s.time, s.Patient, s.action, s.denied
	a.Purpose, a.Restricted = s.purpose, s.restricted
	a.Doctor, a.DoctorName, a.Terms = who.ID, who.Name, s.allTerms()
	for _, term := range a.Terms {
		a.Indicators = append(a.Indicators, term.Name)
	}
	return a
}

// compareAccess is 0 for two accounts of the same access.
func (a account) compareAccess(b account) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Doctor, b.Doctor), slices.Compare(a.Indicators, b.Indicators),
		cmp.Compare(a.Action, b.Action), cmp.Compare(bit(a.Denied, 1), bit(b.Denied, 1)))
}

func (a account) compare(b account) int {
	return cmp.Or(a.compareAccess(b), cmp.Compare(b.DoctorName, a.DoctorName))
}

// sameRequest is how far apart client and server may log one request.
const sameRequest = time.Hour

// mergeAccounts takes those that share a request id and a target, and
// makes one access of each request: the best identified reader, at the earliest
// time. The client chooses that id, so repeating it must not hide another
// person's read, or a later one.
func mergeAccounts(accounts []account) (merged []account) {
	slices.SortStableFunc(accounts, account.compare)
	for len(accounts) > 0 {
		start, n := accounts[0].Time, 1
		for n < len(accounts) && accounts[n].Time.Sub(start) <= sameRequest {
			n++
		}
		request := accounts[:n]
		best := slices.MaxFunc(request, func(a, b account) int { return cmp.Compare(a.rank, b.rank) })
		seen := map[string]bool{best.Doctor: true}
		for _, a := range request {
			if !seen[a.Doctor] && a.comparableTo(best) {
				seen[a.Doctor], merged = true, append(merged, a)
			}
			absorbUse(&best.Access, &a.Access)
		}
		best.Time = start
		merged, accounts = append(merged, best), accounts[n:]
	}
	return merged
}

// comparableTo reports whether two accounts give ids of one system, so that different ids are different readers.
func (a account) comparableTo(b account) bool {
	system := func(id string) string { return id[:strings.IndexByte(id, '|')+1] }
	return a.rank == b.rank && a.rank >= anIdentifier && system(a.Doctor) == system(b.Doctor)
}
