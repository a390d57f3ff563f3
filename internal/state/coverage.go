package state

import (
	"slices"

	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// Coverage says how many of the ids that records name have any evidence. A low
// share more often means that two systems use different ids than that nobody
// is known.
type Coverage struct {
	Named        int `json:"named"`
	WithEvidence int `json:"with_evidence"`
}

// Coverage measures each kind.
func (s *State) Coverage() map[schemas.Kind]Coverage {
	s.resolve()
	return map[schemas.Kind]Coverage{schemas.Provider: s.agents.providers, schemas.Practitioner: s.agents.practitioners}
}

// cover brings an agent's part in the coverage up to date.
func (a *agents) cover(n uint32) {
	ag, name, total := &a.all[n], a.name(n), &a.practitioners
	if name.Kind == schemas.Provider {
		total = &a.providers
	}
	var part Coverage
	if ag.wrote > 0 && name.ID != "" {
		part.Named = 1
		if !ag.person.tally.Empty() {
			part.WithEvidence = 1
		}
	}
	total.Named += part.Named - ag.covered.Named
	total.WithEvidence += part.WithEvidence - ag.covered.WithEvidence
	ag.covered = part
}

// Mismatches lists the ids that join nothing, by kind and id.
type Mismatches struct {
	NoEvidence []schemas.Agent // named by records alone
	NoRecords  []schemas.Agent // named by evidence alone
	// Conflicts are ids that several FHIR resources or several aliases claim, so
	// that they link none. An alias is listed as "alias " and its id.
	Conflicts []fhir.Conflict
	// Similar has each group of agents whose ids differ only in spaces, letter
	// case, width or punctuation, and that no alias joins.
	Similar [][]schemas.Agent
}

// Mismatches returns the state's mismatches.
func (s *State) Mismatches() Mismatches {
	s.resolve()
	a, m := s.agents, Mismatches{Conflicts: s.graph.Conflicts()}
	numbers, writers := make([]uint32, len(a.all)), map[*person]bool{}
	for n := range a.all {
		numbers[n] = uint32(n)
		if a.all[n].wrote > 0 {
			writers[a.all[n].person] = true
		}
	}
	slices.SortFunc(numbers, a.compare)
	for _, n := range numbers {
		switch ag, name := &a.all[n], a.name(n); {
		case ag.covered.Named > ag.covered.WithEvidence:
			m.NoEvidence = append(m.NoEvidence, name)
		case ag.piece != 0 && !writers[ag.person]:
			m.NoRecords = append(m.NoRecords, name)
		}
	}
	return m
}
