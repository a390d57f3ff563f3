package agents

import "github.com/credence-health/credence/schemas"

// Coverage says how many of the ids that records name have any evidence. A low
// share more often means that two systems use different ids than that nobody
// is known.
type Coverage struct {
	Named        int `json:"named"`
	WithEvidence int `json:"with_evidence"`
}

// Coverage measures each kind.
func (a *Registry) Coverage() map[schemas.Kind]Coverage {
	return map[schemas.Kind]Coverage{schemas.Provider: a.providers, schemas.Practitioner: a.practitioners}
}

// CountRecords changes the number of records that name an agent. The shards keep
// these numbers, so they are not saved.
func (a *Registry) CountRecords(who schemas.Agent, by int) {
	n := a.Number(who.Kind, who.ID)
	a.all[n].wrote += by
	a.cover(n)
}

// ForgetRecords sets all those numbers to zero.
func (a *Registry) ForgetRecords() {
	for n := range a.all {
		a.all[n].wrote = 0
		a.cover(uint32(n))
	}
}

// cover brings an agent's part in the coverage up to date.
func (a *Registry) cover(n uint32) {
	ag, name, total := &a.all[n], a.Name(n), &a.practitioners
	if name.Kind == schemas.Provider {
		total = &a.providers
	}
	var part Coverage
	if ag.wrote > 0 && name.ID != "" {
		part.Named = 1
		if !ag.person.tally.Empty() || ag.person.sanctions != nil {
			part.WithEvidence = 1
		}
	}
	total.Named += part.Named - ag.covered.Named
	total.WithEvidence += part.WithEvidence - ag.covered.WithEvidence
	ag.covered = part
}
