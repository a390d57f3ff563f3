package agents

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/credence-health/credence/schemas"
)

// Mismatches lists the ids that join nothing, by kind and id.
type Mismatches struct {
	NoEvidence []schemas.Agent // named by records alone
	NoRecords  []schemas.Agent // named by evidence alone
	// Conflicts are ids that several FHIR resources or aliases claim, in such a way
	// that they are not linked. An alias is listed as "alias " and its id.
	Conflicts []Conflict
	// Similar has each group of agents whose ids differ only in spaces, letter
	// case, width, leading zeros or a final period, and that no alias joins.
	Similar [][]schemas.Agent
}

// A Conflict is an id that several resources or aliases claim. It links none of them.
type Conflict struct {
	Kind      schemas.Kind `json:"kind"`
	ID        string       `json:"id"`
	Resources []string     `json:"resources"` // sorted
}

// Mismatches lists them all, but for the conflicts among FHIR resources.
func (a *Registry) Mismatches() (m Mismatches) {
	var numbers []uint32
	writers := map[*person]bool{}
	for n := range a.all {
		ag := &a.all[n]
		if ag.wrote > 0 || ag.items > 0 || len(ag.links) > 0 {
			numbers = append(numbers, uint32(n))
		}
		if ag.wrote > 0 {
			writers[ag.person] = true
		}
	}
	slices.SortFunc(numbers, a.compare)
	for _, n := range numbers {
		switch ag, name := &a.all[n], a.Name(n); {
		case ag.covered.Named > ag.covered.WithEvidence:
			m.NoEvidence = append(m.NoEvidence, name)
		case ag.items > 0 && !writers[ag.person]:
			m.NoRecords = append(m.NoRecords, name)
		}
		if conflict, found := a.conflictOver(n); found {
			m.Conflicts = append(m.Conflicts, conflict)
		}
	}
	m.Similar = a.similar(numbers)
	return m
}

// conflictOver reports whether a link names an id and has not joined it.
func (a *Registry) conflictOver(n uint32) (c Conflict, found bool) {
	ag, name := &a.all[n], a.Name(n)
	if !slices.ContainsFunc(ag.links, func(l *link) bool { return a.all[l.owner()].person != ag.person }) {
		return c, false
	}
	c = Conflict{Kind: name.Kind, ID: name.ID}
	for _, l := range ag.links {
		c.Resources = append(c.Resources, l.String())
	}
	slices.Sort(c.Resources)
	return c, true
}

// similar groups the agents whose ids look alike, in the order of the list.
func (a *Registry) similar(numbers []uint32) (similar [][]schemas.Agent) {
	var groups [][]uint32
	places := map[schemas.Agent]int{}
	for _, n := range numbers {
		name := a.Name(n)
		name.ID = skeleton(name.ID)
		if _, seen := places[name]; !seen {
			places[name], groups = len(groups), append(groups, nil)
		}
		groups[places[name]] = append(groups[places[name]], n)
	}
	for _, group := range groups {
		if slices.ContainsFunc(group, func(n uint32) bool { return a.all[n].person != a.all[group[0]].person }) {
			var names []schemas.Agent
			for _, n := range group {
				names = append(names, a.Name(n))
			}
			similar = append(similar, names)
		}
	}
	return similar
}

// skeleton returns what is left of an id without all that typists and spreadsheets change.
func skeleton(id string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, cases.Fold().String(norm.NFKC.String(id)))
	return strings.TrimLeft(strings.TrimRight(visible, "."), "0")
}
