package agents

import (
	"github.com/credence-health/credence/internal/pack"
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
	Verdict schemas.Verdict
}

// announce notes that a verdict is in use. Every verdict that reaches a record's
// result passes through here, so a flip counts even if it is undone at once.
func (a *Registry) announce(n uint32, verdict schemas.Verdict) {
	if ag := &a.all[n]; ag.announced != verdict {
		ag.announced = verdict
		a.undeclared = append(a.undeclared, Declaration{a.Name(n), verdict})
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
	w.Text(string(d.Verdict))
}

// Declare takes any worker's declaration, and reports whether it is a flip.
func (a *Registry) Declare(r *pack.Reader) (who schemas.Agent, flipped bool) {
	who = schemas.Agent{Kind: KindOf(r.Byte()), ID: r.Text()}
	n, verdict := a.Number(who.Kind, who.ID), schemas.Verdict(r.Keep())
	ag := &a.all[n]
	if ag.announced != verdict {
		a.invalidate() // if we see it otherwise, our next assessment must say so again
	}
	flipped = ag.declared != "" && ag.declared != verdict
	ag.declared, ag.announced = verdict, verdict
	return who, flipped
}
