package state

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// sweep assesses every agent that matters. Other agents' evidence, a new month
// or a changed setting can move one that no event was about.
func (s *State) sweep(named bool) {
	a := s.agents
	s.swept, s.reputations = a.changes, s.reputations[:0]
	for i := range a.all {
		n, ag := uint32(i), &a.all[i]
		if ag.wrote == 0 && ag.piece == 0 {
			continue
		}
		a.current(n)
		if _, owed := a.owed(n, named); owed && s.share.HasAgents() {
			s.reputations = append(s.reputations, n)
		}
	}
}

func (s *State) answerAgents(named bool, answers []Answer) []Answer {
	a, count := s.agents, min(len(s.reputations), answerAgents)
	for _, n := range s.reputations[:count] {
		fresh, owed := a.owed(n, named)
		if !owed {
			continue
		}
		result := a.reputation(n)
		fresh.revision = s.nextRevision()
		result.Revision, a.all[n].named = fresh.revision, false
		receipt := Receipt{subjectAgent, string(result.Kind), result.ID, fresh}
		answers = append(answers, Answer{Result: result, Revision: fresh.revision, Receipt: receipt, number: n, before: a.all[n].said})
	}
	s.reputations = s.reputations[count:]
	return answers
}

// owed reports whether an agent needs a reputation result, and what that would say.
func (a *agents) owed(n uint32, named bool) (said, bool) {
	ag := &a.all[n]
	if ag.piece == 0 {
		return said{}, false
	}
	fresh := a.fresh(n)
	if named {
		return fresh, ag.named || fresh.question != ag.said.question || fresh.rank() != ag.said.rank()
	}
	return fresh, fresh.question != ag.said.question || fresh.answer != ag.said.answer
}

// exactAgents is the largest community whose reputation results are kept exact.
// Every experience moves the base rate, and with it every score by a hair. Past
// this size such drift is published only when it shows in two decimals.
const exactAgents = 2000

// fresh sums up an agent's reputation: its question is the evidence, and its
// answer the outcome.
func (a *agents) fresh(n uint32) said {
	p := a.current(n)
	w := a.key[:0]
	writeVectors(&w, p.counted)
	ids, _ := a.sameAs(n)
	w.Texts(ids)
	question := xxhash.Sum64(w)

	w = w[:0]
	if a.rated > exactAgents {
		w.Int(int64(math.Round(p.score * 100)))
	} else {
		r := a.reputation(n)
		r.Revision = 0
		w, _ = schemas.AppendResult(w, r) // were it to fail, so would sending the result
	}
	a.key = w
	return said{question: question | 1, answer: xxhash.Sum64(w)<<3 | uint64(p.verdict.Rank())}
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

// Unshown returns the vectors of the agents that have changed since it last
// returned them, or of all agents.
func (s *State) Unshown(all bool) map[schemas.Agent]schemas.Vectors {
	s.resolve()
	vectors := map[schemas.Agent]schemas.Vectors{}
	for n := range s.agents.all {
		if ag := &s.agents.all[n]; ag.piece != 0 && (all || !ag.shown) {
			ag.shown = true
			vectors[s.agents.name(uint32(n))] = ag.person.counted
		}
	}
	return vectors
}
