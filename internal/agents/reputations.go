package agents

import (
	"math"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/schemas"
)

// A Policy says which agents need a reputation result.
type Policy struct {
	// Named suits a run over files. It gives the reputation of every agent that
	// evidence has named, even in a repeat, and of no other unless its evidence or
	// its verdict has changed. Otherwise any change in a reputation counts.
	Named    bool
	Withheld publication.Withheld
}

// Unswept reports whether any agent may have changed since the last sweep.
func (a *Registry) Unswept() bool { return a.swept != a.changes }

// Sweep assesses every agent that matters, since other agents' evidence, a new
// month or a changed setting can move one that no event was about. It finds the
// flips to declare and, if this process gives reputations, the results to give.
func (a *Registry) Sweep(p Policy, givesReputations bool) {
	a.swept, a.needsResult = a.changes, a.needsResult[:0]
	for n := range uint32(len(a.all)) {
		if a.all[n].announced.verdict != "" {
			a.announce(n, a.current(n).stance)
		}
		if !givesReputations {
			continue
		}
		if _, needed := a.check(n, p); needed {
			a.needsResult = append(a.needsResult, n)
		}
	}
}

// NeedResults reports whether the last sweep's results are not all given.
func (a *Registry) NeedResults() bool { return len(a.needsResult) > 0 }

// Answer appends up to limit of the results that the last sweep found to be needed.
func (a *Registry) Answer(answers []publication.Answer, limit int, p Policy, revisions *publication.Clock, now time.Time) []publication.Answer {
	limit = min(limit, len(a.needsResult))
	for _, n := range a.needsResult[:limit] {
		fresh, needed := a.check(n, p)
		if !needed {
			continue
		}
		ag, result := &a.all[n], a.reputation(n)
		fresh.Revision = revisions.Next(now)
		result.Revision, ag.lastGiven, ag.named = fresh.Revision, fresh.Revision, false
		answers = append(answers, publication.Answer{Result: result, Receipt: publication.Receipt{Subject: a.subject(n), Published: fresh}, Before: ag.published})
	}
	a.needsResult = a.needsResult[limit:]
	return answers
}

func (a *Registry) subject(n uint32) publication.Subject {
	who := a.Name(n)
	return publication.Subject{Kind: publication.Agent, Owner: string(who.Kind), ID: who.ID}
}

// check sums up an agent's reputation, and reports whether it needs a result.
func (a *Registry) check(n uint32, p Policy) (fresh publication.Published, needed bool) {
	ag := &a.all[n]
	if ag.items == 0 && ag.published.Revision == 0 { // else its evidence was undone, and its readers must learn that
		return fresh, false
	}
	fresh, newest := a.summary(n), p.Withheld.Newest(a.subject(n), ag.published)
	if p.Named {
		return fresh, ag.named || fresh.Input != newest.Input || fresh.Outcome.Verdict() != newest.Outcome.Verdict()
	}
	return fresh, !fresh.Matches(newest)
}

// exactAgents is the largest community whose reputation results are kept exact.
// Every experience moves the base rate, and with it every score by a hair. Past
// this size such drift is published only when it shows in two decimals.
const exactAgents = 2000

// notUncertain is set in a digest so that it cannot be [publication.Uncertain].
const notUncertain = 1

// summary has the agent's evidence, ids, name and sanctions as its input.
func (a *Registry) summary(n uint32) publication.Published {
	p := a.current(n)
	w := a.key[:0]
	writeVectors(&w, p.counted)
	ids, _ := a.sameAs(n)
	w.Texts(ids)
	w.Text(a.DisplayName(n))
	w.Bool(p.stance.rated)
	w.Uint(p.stance.details)
	input := xxhash.Sum64(w) | notUncertain

	w = w[:0]
	if a.rated > exactAgents {
		w.Int(int64(math.Round(p.score * 100)))
	} else {
		r := a.reputation(n)
		r.Revision = 0
		w, _ = schemas.AppendResult(w, r) // were it to fail, so would sending the result
	}
	a.key = w
	return publication.Published{Input: input, Outcome: publication.NewOutcome(xxhash.Sum64(w), p.stance.verdict.Rank(), false)}
}

func writeVectors(w *pack.Writer, v schemas.Vectors) {
	for _, count := range v.Experiences {
		w.Int(count)
	}
	for level := range v.Ratings {
		w.Hash(math.Float64bits(v.Ratings[level]))
		w.Int(v.Reports[level])
	}
}

// Confirm takes the receipt of a reputation result.
func (a *Registry) Confirm(r publication.Receipt) {
	n := a.Number(schemas.Kind(r.Owner), r.ID)
	ag := &a.all[n]
	before := ag.published
	if ag.published.Merge(r.Published) && (r.Revision != ag.lastGiven || r.Input == publication.Uncertain) {
		a.changes++
	}
	a.verdicts.Replace(before, ag.published)
}

// ReceiptsAfter lists the receipts of the newest results that are above a revision.
func (a *Registry) ReceiptsAfter(revision int64) (receipts []publication.Receipt) {
	for n := range uint32(len(a.all)) {
		if p := a.all[n].published; p.Revision > revision {
			receipts = append(receipts, publication.Receipt{Subject: a.subject(n), Published: p})
		}
	}
	return receipts
}

// ForgetNamed starts a run afresh on a loaded registry: see [Policy].
func (a *Registry) ForgetNamed() {
	for n := range a.all {
		a.all[n].named = false
	}
}

// DirtyVectors returns the vectors of the agents that have changed since it last
// returned them, or of all agents.
func (a *Registry) DirtyVectors(all bool) map[schemas.Agent]schemas.Vectors {
	vectors := map[schemas.Agent]schemas.Vectors{}
	for n := range a.all {
		if ag := &a.all[n]; (ag.newestItem != 0 || ag.published.Revision != 0) && (all || !ag.vectorsClean) {
			ag.vectorsClean = true
			vectors[a.Name(uint32(n))] = ag.person.counted
		}
	}
	return vectors
}
