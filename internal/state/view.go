package state

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/schemas"
)

// Records assesses up to limit of a patient's records, in the order of their
// ids, starting past the id after.
func (s *State) Records(now time.Time, patient, after string, limit int) (page []*schemas.Reliability, more bool) {
	s.at(now)
	id := func(n uint32) string { _, id := s.records.name(n); return id }
	var later []uint32
	for n := range s.records.of(schemas.CleanID(patient)) {
		if id(n) > after {
			later = append(later, n)
		}
	}
	slices.SortFunc(later, func(m, n uint32) int { return strings.Compare(id(m), id(n)) })
	for _, n := range later[:min(limit, len(later))] {
		page = append(page, s.records.reliability(n))
	}
	return page, len(later) > limit
}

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
}

// historyMonths is how far back a [Standing] looks.
const historyMonths = 36

// Standing assesses an agent.
func (s *State) Standing(now time.Time, who schemas.Agent) Standing {
	s.at(now)
	a := s.agents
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
		if tally := p.tally.Until(m); !tally.Empty() {
			then := a.community.Assess(who.Kind, tally, m)
			st.Months = append(st.Months, MonthScore{start.Format("2006-01"), then.Score, then.Verdict})
		}
	}
	return st
}

// Audit answers a command without remembering it.
func (s *State) Audit(c *schemas.AuditCommand) *schemas.AuditResult {
	s.resolve()
	clean := *c
	clean.Patient = schemas.CleanID(c.Patient)
	result := s.audits.history.Audit(s.audits.params, &clean, s.wrote(clean.Patient))
	for range s.records.of(clean.Patient) {
		result.PatientKnown = true
		break
	}
	return result
}

// Recommend answers a request.
func (s *State) Recommend(r *schemas.RecommendationRequest) *schemas.Recommendation {
	s.resolve()
	clean := *r
	clean.Patient = schemas.CleanID(r.Patient)
	return s.audits.history.Recommend(s.audits.params, &clean)
}

// Community returns a kind's good and bad experiences, and its base rate.
func (s *State) Community(kind schemas.Kind) (experiences [2]int64, baseRate float64) {
	s.resolve()
	return s.agents.community.Totals(kind), s.agents.community.BaseRate(kind)
}

// Totals counts what the state holds. It costs the same at any size.
type Totals struct {
	Taken   map[schemas.Type]int64 `json:"taken"` // events, repeats included
	Refused int64                  `json:"refused"`

	Agents   int `json:"agents"` // ids with evidence
	Records  int `json:"records"`
	Patients int `json:"patients"` // with accesses
	Accesses int `json:"accesses"`

	UnmatchedWithdrawals int `json:"unmatched_withdrawals"`
	// Superseded counts the events that lost, as they arrived, to another version.
	Superseded int64 `json:"superseded"`
	// No audit shows the first, and the second get no verdict.
	ReadsWithoutPatient   int `json:"reads_without_patient"`
	RecordsWithoutPatient int `json:"records_without_patient"`

	// The verdicts of the newest results.
	RecordVerdicts map[schemas.Verdict]int64 `json:"record_verdicts"`
	AgentVerdicts  map[schemas.Verdict]int64 `json:"agent_verdicts"`
}

// Totals returns the state's totals.
func (s *State) Totals() Totals {
	s.resolve()
	t := Totals{
		Taken:                maps.Clone(s.counters.taken),
		Refused:              s.counters.refused,
		Agents:               s.agents.rated,
		Records:              s.records.live,
		UnmatchedWithdrawals: s.agents.unmatched,
		Superseded:           s.counters.superseded,
		RecordVerdicts:       s.records.said.byVerdict(),
		AgentVerdicts:        s.agents.said.byVerdict(),
	}
	t.Patients, t.Accesses = s.audits.history.Size()
	t.ReadsWithoutPatient, t.RecordsWithoutPatient = s.graph.WithoutPatient()
	_, unplaced := s.audits.unplaced.Size()
	t.ReadsWithoutPatient += unplaced
	return t
}

func (c verdictCounts) byVerdict() map[schemas.Verdict]int64 {
	counts := map[schemas.Verdict]int64{}
	for _, v := range []schemas.Verdict{schemas.Unreliable, schemas.Uncertain, schemas.Reliable} {
		counts[v] = c[v.Rank()]
	}
	return counts
}

// Refusals lists the latest refusals, newest first.
func (s *State) Refusals() []Refusal {
	latest := slices.Clone(s.counters.refusals)
	slices.Reverse(latest)
	return latest
}
