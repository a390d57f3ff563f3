package agents

import (
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/schemas"
)

// Standing is all there is to say about an agent.
type Standing struct {
	Reputation *schemas.Reputation
	Assessment assessment.Assessment
	// Months gives the score at the end of each recent month, oldest first, from
	// the evidence up to then and today's base rate and trust.
	Months  []MonthScore
	Records int  // how many name it
	Known   bool // whether any input has; if not, the rest is that of a stranger
}

// MonthScore is one point of an agent's history.
type MonthScore struct {
	Month   string          `json:"month"` // such as 2026-12
	Score   float64         `json:"score"`
	Verdict schemas.Verdict `json:"verdict"`
	Rated   bool            `json:"rated"`
}

// historyMonths is how far back a [Standing] looks.
const historyMonths = 36

// Standing assesses an agent.
func (a *Registry) Standing(now time.Time, who schemas.Agent) Standing {
	n, known := a.find(who.Kind, schemas.CleanID(who.ID))
	if !known {
		stranger := a.community.Assess(who.Kind, &assessment.Tally{}, a.month)
		return Standing{Reputation: stranger.Reputation(who.ID), Assessment: stranger}
	}
	st := Standing{Reputation: a.reputation(n), Assessment: a.assess(n), Known: true}
	p := a.all[n].person
	for _, member := range p.members {
		st.Records += a.all[member].wrote
	}
	year, month, _ := now.UTC().Date()
	for back := time.Month(historyMonths - 1); back >= 0; back-- {
		start := time.Date(year, month-back, 1, 0, 0, 0, 0, time.UTC)
		m := assessment.MonthOf(start)
		end := (m + 1).Start().Add(-time.Microsecond)
		if back == 0 {
			end = now
		}
		if tally := p.tally.Until(m); !tally.Empty() || len(p.sanctions) > 0 && !p.sanctions[0].Time.After(end) {
			then := a.community.Assess(who.Kind, tally, m)
			then.Sanction(p.sanctions, end)
			st.Months = append(st.Months, MonthScore{start.Format("2006-01"), then.Score, then.Verdict, then.Rated})
		}
	}
	return st
}

// Community returns a kind's good and bad experiences, and its base rate.
func (a *Registry) Community(kind schemas.Kind) (experiences [2]int64, baseRate float64) {
	return a.community.Totals(kind), a.community.BaseRate(kind)
}

// Totals returns the number of agents with evidence, of withdrawals that match no evidence, and
// of the newest results by verdict. An agent with several ids counts once.
func (a *Registry) Totals() (rated, unmatched int, verdicts map[schemas.Verdict]int64) {
	a.Settle()
	rated, counts := a.rated, a.verdicts
	for n := range uint32(len(a.all)) {
		if ag := &a.all[n]; ag.items > 0 && len(ag.links) > 0 && a.spokesman(n) != n {
			rated--
			counts.Replace(ag.published, publication.Published{})
		}
	}
	return rated, a.unmatched, counts.ByVerdict()
}
