package assessment

import (
	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

// verified is the evidence that somebody answers for. Anyone can write a rating, and
// false ones that trickle in look like true ones, so no verdict rests on ratings.
func (a *Assessment) verified() reputation.Beta { return a.Experiences.Counted.Add(a.Reports.Counted) }

// enough reports whether there is enough evidence for a verdict either way.
func (a *Assessment) enough() (inFavour, against bool) {
	e := a.verified()
	return round(e.R) >= a.params.ReliableEvidence, round(e.S) >= a.params.UnreliableEvidence
}

func (a *Assessment) barred() bool { return a.SeriousReport || a.Outweighed }

func (a *Assessment) onRun() bool { return a.Run.Bad > 0 }

// runCeiling is the most that an agent on a run can score, whatever came before,
// so that a list by score has it among the unreliable.
func (p *Params) runCeiling() float64 { return round(0.9 * p.UnreliableScore) }

// expectation is the score that some evidence gives:
//
//	(r + weight·prior) / (r + s + weight)
func (p *Params) expectation(e reputation.Beta) float64 {
	return round((e.R + p.PriorWeight*p.PriorScore) / (e.Total() + p.PriorWeight))
}

// judge gives the verdict.
func (a *Assessment) judge() {
	p := a.params
	inFavour, against := a.enough()
	a.Verdict, a.Rated = schemas.Uncertain, true
	switch {
	case a.onRun():
		a.Verdict, a.Score = schemas.Unreliable, min(a.Score, p.runCeiling())
	case a.Merit < p.UnreliableScore && against:
		a.Verdict = schemas.Unreliable
	case a.barred(), a.Merit < p.ReliableScore && (inFavour || round(a.verified().S) > 0):
	case inFavour:
		a.Verdict = schemas.Reliable
	default:
		a.Rated = false
	}
}
