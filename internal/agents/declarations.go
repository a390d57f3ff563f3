package agents

import (
	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/schemas"
)

// A Declaration says that records are being assessed with a verdict on an agent.
//
// Verdicts are derived, so no event tells of a flip, and a worker may crash between
// noticing one and revising the agent's records. So before anything that rests on a
// verdict is stored, the verdict is declared in the journal. A declaration that
// differs from the one before has every shard check that agent's records again.
type Declaration struct {
	schemas.Agent
	stance
}

// A stance is all about an agent that can change what a reader of its records acts on.
type stance struct {
	verdict schemas.Verdict
	rated   bool
	// details is a digest of its sanctions, which decide of the entries made under them,
	// and of who it is, since nobody confirms their own. It is 0 for most agents.
	details uint64
}

func (a *Registry) stanceOf(p *person, assessed *assessment.Assessment) stance {
	s := stance{verdict: assessed.Verdict, rated: assessed.Rated}
	if len(p.members) > 1 {
		s.details = xxhash.Sum64String(a.ids.At(p.members[0]))
	}
	for _, period := range assessed.Sanctions {
		var w pack.Writer
		w.Text(string(period.Status))
		w.Time(period.Time)
		w.Time(period.Until)
		w.Bool(period.InForce)
		s.details = publication.Mix(s.details, xxhash.Sum64(w))
	}
	return s
}

// announce notes that a stance is in use. Every one that reaches a record's
// result passes through here, so a flip counts even if it is undone at once.
func (a *Registry) announce(n uint32, s stance) {
	if ag := &a.all[n]; ag.announced != s {
		ag.announced = s
		a.undeclared = append(a.undeclared, Declaration{a.Name(n), s})
	}
}

// TakeUndeclared returns what the caller must now append to the journal, in order.
func (a *Registry) TakeUndeclared() (declarations []Declaration) {
	declarations, a.undeclared = a.undeclared, nil
	return declarations
}

// Write appends the declaration for [Registry.Declare].
func (d Declaration) Write(w *pack.Writer) {
	w.Byte(Tag(d.Kind))
	w.Text(d.ID)
	w.Text(string(d.verdict))
	w.Bool(d.rated)
	w.Uint(d.details)
}

// Declare takes any worker's declaration, and reports whether it is a flip.
func (a *Registry) Declare(r *pack.Reader) (who schemas.Agent, flipped bool) {
	who = schemas.Agent{Kind: KindOf(r.Byte()), ID: r.Text()}
	n, s := a.Number(who.Kind, who.ID), stance{schemas.Verdict(r.Keep()), r.Bool(), r.Uint()}
	ag := &a.all[n]
	if ag.announced != s {
		a.invalidate() // if we see it otherwise, our next assessment must say so again
	}
	flipped = ag.declared.verdict != "" && ag.declared != s
	ag.declared, ag.announced = s, s
	return who, flipped
}
