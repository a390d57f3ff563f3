package agents

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/schemas"
)

// Links make one person of several ids, who then share all their evidence. Joining
// strangers would clear a bad doctor or condemn a good one, so two kinds of link
// are not followed: those to an id that many claim, and those that would join two
// NPIs through other ids. [Mismatches] lists them.

// A doctor's few logins may each claim one staff number, and more may claim one
// NPI. Beyond that the id is a department's, or stands for "none".
const (
	maxClaims    = 3
	maxNPIClaims = 8
)

// isNPI reports whether an id has the form of a US National Provider Identifier.
func isNPI(id string) bool {
	id = strings.TrimPrefix(id, "http://hl7.org/fhir/sid/us-npi|")
	return len(id) == 10 && (id[0] == '1' || id[0] == '2') && strings.Trim(id, "0123456789") == ""
}

func (a *Registry) hasTooManyClaims(n uint32) bool {
	left := maxClaims
	if isNPI(a.Name(n).ID) {
		left = maxNPIClaims
	}
	for _, l := range a.all[n].links {
		if l.owner() != n {
			if left--; left < 0 {
				return true
			}
		}
	}
	return false
}

// holds reports whether a link's claim on one of its members stands. It always
// does if the member's own alias returns it.
func (a *Registry) holds(l *link, n uint32) bool {
	if n == l.owner() || !a.all[n].overclaimed {
		return true
	}
	own := a.links[linkKey{kind: l.kind, id: a.Name(n).ID}]
	if own == nil || len(own.members) == 0 {
		return false
	}
	_, returned := slices.BinarySearch(own.members[1:], l.owner())
	return returned
}

// regroup makes a new person of each group of ids that has grown or come apart.
// Every part of a person that came apart is linked to a relinked agent, so none is missed.
func (a *Registry) regroup() {
	if len(a.relinked) == 0 {
		return
	}
	visited := map[uint32]bool{}
	for _, start := range a.relinked {
		if visited[start] {
			continue
		}
		linked := a.walk([]uint32{start}, visited, func(uint32) bool { return true })
		for _, members := range a.keepNPIsApart(linked) {
			a.makePerson(members)
		}
	}
	a.relinked, a.groups = a.relinked[:0], nil
}

// neighbours calls visit with each id that shares a link with n. It passes over
// the links in followed, and adds the others to it.
func (a *Registry) neighbours(n uint32, followed map[*link]bool, visit func(uint32)) {
	for _, l := range a.all[n].links {
		if followed[l] || !a.holds(l, n) {
			continue
		}
		followed[l] = true
		for _, m := range l.members {
			if a.holds(l, m) {
				visit(m)
			}
		}
	}
}

// walk adds to found all the wanted ids that links join to it.
func (a *Registry) walk(found []uint32, visited map[uint32]bool, wanted func(uint32) bool) []uint32 {
	followed := map[*link]bool{}
	visited[found[0]] = true
	for i := 0; i < len(found); i++ {
		a.neighbours(found[i], followed, func(n uint32) {
			if !visited[n] && wanted(n) {
				visited[n], found = true, append(found, n)
			}
		})
	}
	return found
}

// keepNPIsApart divides linked ids into persons. NPIs are one person only if a
// link names them together. Any other id goes with the NPI that is the fewest
// links away, and with none if two are equally near.
func (a *Registry) keepNPIsApart(linked []uint32) (persons [][]uint32) {
	npi := func(n uint32) bool { return isNPI(a.Name(n).ID) }
	var frontiers [][]uint32 // by person: the ids that it gained last
	taken := map[uint32]bool{}
	for _, n := range linked {
		if npi(n) && !taken[n] {
			frontiers = append(frontiers, a.walk([]uint32{n}, taken, npi))
		}
	}
	if len(frontiers) <= 1 {
		return [][]uint32{linked}
	}

	const disputed = -1
	persons = make([][]uint32, len(frontiers))
	for growing := true; growing; {
		reached := map[uint32]int{} // by id: its person
		for p, frontier := range frontiers {
			persons[p], frontiers[p] = append(persons[p], frontier...), nil
			followed := map[*link]bool{}
			for _, n := range frontier {
				a.neighbours(n, followed, func(m uint32) {
					if q, seen := reached[m]; seen && q != p {
						reached[m] = disputed
					} else if !taken[m] {
						reached[m] = p
					}
				})
			}
		}
		growing = false
		for n, p := range reached {
			if taken[n] = true; p != disputed {
				frontiers[p], growing = append(frontiers[p], n), true
			}
		}
	}
	placed := map[uint32]bool{}
	for _, n := range slices.Concat(persons...) {
		placed[n] = true
	}
	for _, n := range linked {
		if !placed[n] {
			persons = append(persons, []uint32{n})
		}
	}
	return persons
}

func (a *Registry) makePerson(members []uint32) {
	slices.SortFunc(members, a.compare)
	if slices.Equal(members, a.all[members[0]].person.members) {
		return
	}
	p := &person{members: members}
	a.regroupings++
	for _, n := range members {
		a.retire(a.all[n].person)
		a.all[n].person = p
	}
	a.countAll(p)
	a.touch(p)
}

func (a *Registry) compare(m, n uint32) int { return strings.Compare(a.ids.At(m), a.ids.At(n)) }

// retire takes a person's evidence out of every count.
func (a *Registry) retire(p *person) {
	a.unmatched -= p.unmatched
	p.tally, p.unmatched = assessment.Tally{}, 0
	a.touch(p)
}

// AllIDs returns the ids of the person whom an id belongs to.
func (a *Registry) AllIDs(who schemas.Agent) []string {
	n, known := a.find(who.Kind, who.ID)
	if !known {
		return []string{who.ID}
	}
	members := a.all[n].person.members
	ids := make([]string, len(members))
	for i, m := range members {
		ids[i] = a.Name(m).ID
	}
	return ids
}
