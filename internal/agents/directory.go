package agents

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/cases"

	"github.com/credence-health/credence/schemas"
)

// SetName gives an agent the name that its FHIR resource has, which may be none.
func (a *Registry) SetName(who schemas.Agent, name string) {
	if n, known := a.find(who.Kind, who.ID); known && a.all[n].name != name || !known && name != "" {
		n = a.Number(who.Kind, who.ID)
		a.all[n].name = strings.Clone(name)
		a.invalidate()
	}
}

// DisplayName returns the first name that any of an agent's ids has.
func (a *Registry) DisplayName(n uint32) string {
	for _, m := range a.all[n].person.members {
		if name := a.all[m].name; name != "" {
			return name
		}
	}
	return ""
}

// SamePerson reports whether two agents are one.
func (a *Registry) SamePerson(m, n uint32) bool { return a.all[m].person == a.all[n].person }

// spokesman returns the id under which an agent is listed: the first that has evidence, or else the first.
func (a *Registry) spokesman(n uint32) uint32 {
	members := a.all[n].person.members
	return members[max(0, slices.IndexFunc(members, func(m uint32) bool { return a.all[m].items > 0 }))]
}

// An Order is a way to sort agents.
type Order string

// The orders. Those that tie go by kind and id.
const (
	ByID    Order = ""
	ByName  Order = "name"  // or by id, for want of one
	ByScore Order = "score" // what needs action first: by verdict, the doubtful ahead of the unrated, and then by score
)

// A Filter picks agents that have evidence. Empty values match all.
type Filter struct {
	Kind    schemas.Kind
	Verdict schemas.Verdict
	// Search is words that must all be in the agent's name or ids, in any case. It also finds agents without evidence.
	Search string
	Order  Order
	After  schemas.Agent // the last of the previous page
}

// A directory has the lists of agents with evidence that were asked for, until they go stale.
type directory struct {
	lists map[listKey][]uint32
	epoch uint64
}

type listKey struct {
	verdict schemas.Verdict
	order   Order
}

func (a *Registry) listed(key listKey) []uint32 {
	d := &a.directory
	if d.epoch != a.epoch {
		// New evidence on agents who had some leaves the plain list as it is.
		plain := d.lists[listKey{}]
		if *d = (directory{map[listKey][]uint32{}, a.epoch}); plain != nil && a.listedAt == (census{a.rated, a.regroupings}) {
			d.lists[listKey{}] = plain
		}
	}
	if d.lists[key] == nil {
		d.lists[key] = a.list(key)
	}
	return d.lists[key]
}

// A census changes whenever an id gains its first evidence, or ids are joined or parted.
type census struct{ rated, regroupings int }

func (a *Registry) list(key listKey) []uint32 {
	if key == (listKey{}) {
		a.listedAt = census{a.rated, a.regroupings}
		return a.pick(ByID, func(n uint32) bool { return a.all[n].items > 0 })
	}
	list := slices.DeleteFunc(slices.Clone(a.listed(listKey{})), func(n uint32) bool { return !a.has(n, key.verdict) })
	slices.SortFunc(list, a.comparer(key.order))
	return list
}

func (a *Registry) has(n uint32, verdict schemas.Verdict) bool {
	return verdict == "" || a.current(n).stance.verdict == verdict
}

// pick returns the wanted agents, each under one id.
func (a *Registry) pick(order Order, wanted func(uint32) bool) []uint32 {
	list := []uint32{}
	for n := range uint32(len(a.all)) {
		if a.spokesman(n) == n && wanted(n) {
			list = append(list, n)
		}
	}
	slices.SortFunc(list, a.comparer(order))
	return list
}

func (a *Registry) comparer(order Order) func(m, n uint32) int {
	switch order {
	case ByName:
		label := func(n uint32) string { return strings.ToLower(cmp.Or(a.DisplayName(n), a.Name(n).ID)) }
		return func(m, n uint32) int { return cmp.Or(strings.Compare(label(m), label(n)), a.compare(m, n)) }
	case ByScore:
		urgency := func(p *person) int {
			if !p.stance.rated {
				return 2*p.stance.verdict.Rank() + 1
			}
			return 2 * p.stance.verdict.Rank()
		}
		return func(m, n uint32) int {
			p, q := a.current(m), a.current(n)
			return cmp.Or(cmp.Compare(urgency(p), urgency(q)), cmp.Compare(p.score, q.score), a.compare(m, n))
		}
	}
	return a.compare
}

// search costs a pass over all agents.
func (a *Registry) search(f Filter) []uint32 {
	fold := cases.Fold()
	words := strings.Fields(fold.String(schemas.CleanID(f.Search)))
	return a.pick(f.Order, func(n uint32) bool {
		var text strings.Builder
		for _, m := range a.all[n].person.members {
			text.WriteString(fold.String(a.all[m].name + " " + a.Name(m).ID + " "))
		}
		return a.Name(n).ID != "" && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text.String(), w) }) && a.has(n, f.Verdict)
	})
}

// List lists up to limit agents, each once however many ids it has.
func (a *Registry) List(f Filter, limit int) (page []*schemas.Reputation, more bool) {
	var list []uint32
	if f.Search != "" {
		list = a.search(f)
	} else {
		list = a.listed(listKey{f.Verdict, f.Order})
	}
	if last, known := a.find(f.After.Kind, f.After.ID); known && f.After.ID != "" {
		start, found := slices.BinarySearchFunc(list, last, a.comparer(f.Order))
		if list = list[start:]; found {
			list = list[1:]
		}
	}
	for _, n := range list {
		if f.Kind != "" && a.Name(n).Kind != f.Kind {
			continue
		}
		if len(page) == limit {
			return page, true
		}
		page = append(page, a.reputation(n))
	}
	return page, false
}
