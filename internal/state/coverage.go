package state

import "github.com/credence-health/credence/schemas"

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
