package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// linkKey names an alias event or a FHIR resource.
type linkKey struct {
	kind    schemas.Kind
	id      string
	derived bool
}

// A link says that its members are one person.
type link struct {
	alias   *schemas.Alias // the winning version; nil in a link from FHIR
	members []uint32
}

func writeAlias(w *pack.Writer, e *schemas.Alias) {
	w.Byte(tagOf(e.Kind))
	w.Text(e.ID)
	w.Time(e.Time)
	w.Bool(e.Withdrawn)
	w.Texts(e.SameAs)
}

func (a *agents) putAlias(r *pack.Reader) {
	e := &schemas.Alias{Kind: kindOf(r.Byte()), ID: strings.Clone(r.Text()), Time: r.Time(), Withdrawn: r.Bool(), SameAs: keepTexts(r)}
	slices.Sort(e.SameAs)
	key := linkKey{kind: e.Kind, id: e.ID}
	if old := a.links[key]; old != nil && !supersedes(e, old.alias) {
		return
	}
	ids := append([]string{e.ID}, e.SameAs...)
	if e.Withdrawn {
		ids = nil
	}
	a.relink(key, ids).alias = e
}

// supersedes orders versions of an alias: the later wins, then the withdrawal.
// The ids settle what is left, so that arrival order never does.
func supersedes(e, old *schemas.Alias) bool {
	if e.Time.Equal(old.Time) && e.Withdrawn != old.Withdrawn {
		return e.Withdrawn
	}
	return cmp.Or(e.Time.Compare(old.Time), slices.Compare(e.SameAs, old.SameAs)) > 0
}

func (a *agents) putIdentity(i fhir.Identity) {
	a.relink(linkKey{kind: i.Kind, id: strings.Clone(i.Resource), derived: true}, i.IDs)
}

// relink makes a link join ids, in place of those it joined before.
func (a *agents) relink(key linkKey, ids []string) *link {
	l := a.links[key]
	if l == nil {
		l = new(link)
		a.links[key] = l
	}
	for _, n := range l.members {
		a.all[n].links = slices.DeleteFunc(a.all[n].links, func(other *link) bool { return other == l })
	}
	a.relinked = append(a.relinked, l.members...)
	l.members = l.members[:0]
	for _, id := range ids {
		n := a.number(key.kind, id)
		l.members = append(l.members, n)
		a.all[n].links = append(a.all[n].links, l)
	}
	a.relinked = append(a.relinked, l.members...)
	return l
}

// regroup makes a new person of each group of ids that has grown or come apart.
// Every piece of a person that came apart holds a relinked agent, so none is missed.
func (a *agents) regroup() {
	if len(a.relinked) == 0 {
		return
	}
	visited := map[uint32]bool{}
	for _, start := range a.relinked {
		if visited[start] {
			continue
		}
		members := a.linkedTo(start, visited)
		if slices.Equal(members, a.all[start].person.members) {
			continue
		}
		p := &person{members: members}
		for _, n := range members {
			a.retire(a.all[n].person)
			a.all[n].person = p
		}
		a.countAll(p)
		a.touch(p)
	}
	a.relinked = a.relinked[:0]
}

// linkedTo returns all agents that links join to start, in the order of their ids.
func (a *agents) linkedTo(start uint32, visited map[uint32]bool) []uint32 {
	members, followed := []uint32{start}, map[*link]bool{}
	visited[start] = true
	for i := 0; i < len(members); i++ {
		for _, l := range a.all[members[i]].links {
			if followed[l] {
				continue
			}
			followed[l] = true
			for _, n := range l.members {
				if !visited[n] {
					visited[n] = true
					members = append(members, n)
				}
			}
		}
	}
	slices.SortFunc(members, a.compare)
	return members
}

func (a *agents) compare(m, n uint32) int { return strings.Compare(a.ids.At(m), a.ids.At(n)) }

// retire takes a person's evidence out of every count.
func (a *agents) retire(p *person) {
	a.unmatched -= p.unmatched
	p.tally, p.unmatched = assessment.Tally{}, 0
	a.touch(p)
}
