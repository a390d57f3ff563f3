package agents

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A directory lists the agents that have evidence, by kind and id. It is made
// when someone asks, and again only after it has gone stale.
type directory struct {
	lists [4][]uint32 // all of them, and then those of each verdict's rank
	epoch uint64      // of the verdicts
}

// listed returns the agents with a verdict, or all of them for the empty one.
func (a *Registry) listed(verdict schemas.Verdict) []uint32 {
	d := &a.directory
	if len(d.lists[0]) != a.rated {
		*d = directory{}
		for n := range a.all {
			if a.all[n].items > 0 {
				d.lists[0] = append(d.lists[0], uint32(n))
			}
		}
		slices.SortFunc(d.lists[0], a.compare)
	}
	if verdict != "" && d.epoch != a.epoch {
		*d = directory{lists: [4][]uint32{d.lists[0]}, epoch: a.epoch}
		for _, n := range d.lists[0] {
			rank := a.current(n).verdict.Rank()
			d.lists[rank] = append(d.lists[rank], n)
		}
	}
	return d.lists[verdict.Rank()]
}

// A Filter picks agents that have evidence. Empty values match all.
type Filter struct {
	Kind    schemas.Kind
	Verdict schemas.Verdict
	After   schemas.Agent // the last of the previous page
}

// List lists up to limit agents, by kind and then id.
func (a *Registry) List(f Filter, limit int) (page []*schemas.Reputation, more bool) {
	from := ""
	if f.After.ID != "" {
		from = string(a.keyOf(f.After.Kind, f.After.ID)) + "\x00"
	}
	if f.Kind != "" {
		from = max(from, string(a.keyOf(f.Kind, "")))
	}
	listed := a.listed(f.Verdict)
	start, _ := slices.BinarySearchFunc(listed, from, func(n uint32, key string) int { return strings.Compare(a.ids.At(n), key) })
	for _, n := range listed[start:] {
		if f.Kind != "" && a.Name(n).Kind != f.Kind {
			break
		}
		if len(page) == limit {
			return page, true
		}
		page = append(page, a.reputation(n))
	}
	return page, false
}
