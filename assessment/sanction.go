package assessment

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// Periods returns the times for which an agent's live sanctions hold, the earliest first.
// A sanction that lifts others is no period: it ends those that began before it.
func Periods(sanctions []schemas.Sanction) (periods []schemas.SanctionPeriod) {
	sanctions = slices.SortedFunc(slices.Values(sanctions), func(a, b schemas.Sanction) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID))
	})
	open := map[schemas.SanctionStatus][]int{} // places in periods, of those that nothing has lifted
	for _, s := range sanctions {
		if s.Status.Bars() || s.Status == schemas.Restricted {
			open[s.Status] = append(open[s.Status], len(periods))
			periods = append(periods, schemas.SanctionPeriod{ID: s.ID, Status: s.Status, Time: s.Time, Until: s.Until})
		}
		for status, places := range open {
			for ; s.Status.Lifts(status) && len(places) > 0 && periods[places[0]].Time.Before(s.Time); places = places[1:] {
				if p := &periods[places[0]]; p.Covers(s.Time) {
					p.Until = s.Time
				}
			}
			open[status] = places
		}
	}
	return periods
}

// Sanction applies an agent's [Periods] to its assessment, as of a time. While one bars
// practice the agent is unreliable, whatever the evidence, and a restriction bars reliable.
func (a *Assessment) Sanction(periods []schemas.SanctionPeriod, now time.Time) {
	a.Sanctions = slices.Clone(periods)
	for i := range a.Sanctions {
		p := &a.Sanctions[i]
		if p.InForce = p.Covers(now); !p.Time.After(now) && (a.sanction == nil || gravity(p) >= gravity(a.sanction)) {
			a.sanction = p
		}
	}
	switch gravity(a.sanction) {
	case barring:
		a.Verdict, a.Rated, a.Score = schemas.Unreliable, true, 0
	case restricting:
		a.Verdict, a.Rated = worse(a.Verdict, schemas.Uncertain), true
	}
}

// How much a sanction matters now.
const (
	lifted = iota
	restricting
	barring
)

func gravity(p *schemas.SanctionPeriod) int {
	switch {
	case p == nil || !p.InForce:
		return lifted
	case p.Status.Bars():
		return barring
	}
	return restricting
}

// The codes of the reasons that name a sanction.
const (
	barredCode, restrictedCode, pastSanction, duringSanction = "barred", "restricted", "past_sanction", "during_sanction"
)

// subject is the start of a sentence that ends with the sanction's status.
func (a *Assessment) subject(p *schemas.SanctionPeriod) string {
	if p.Status == schemas.Excluded {
		return fmt.Sprintf("The %s", a.Kind)
	}
	return fmt.Sprintf("The %s's licence", a.Kind)
}

func (a *Assessment) sanctionReason() schemas.Reason {
	p, code := a.sanction, restrictedCode
	switch gravity(p) {
	case lifted:
		return reason(pastSanction, "%s was %s from %s to %s.", a.subject(p), p.Status, day(p.Time), day(p.Until))
	case barring:
		code = barredCode
	}
	return reason(code, "%s has been %s since %s.", a.subject(p), p.Status, day(p.Time))
}

// BarredAt returns the sanction that barred the agent from practice at a time, or nil.
func (a *Assessment) BarredAt(t time.Time) *schemas.SanctionPeriod {
	for i := range a.Sanctions {
		if p := &a.Sanctions[i]; p.Status.Bars() && p.Covers(t) {
			return p
		}
	}
	return nil
}

// At returns the source for an entry that was made at a time, which may be zero.
// What was written under a bar stays unreliable after the bar is lifted.
func (s *Source) At(made time.Time) *Source {
	p := s.BarredAt(made)
	if p == nil || made.IsZero() {
		return s
	}
	then := &Source{Assessment: s.Assessment}
	then.Verdict, then.Rated, then.Score = schemas.Unreliable, true, 0
	then.Reasons = []schemas.Reason{reason(duringSanction, "%s was %s when this entry was made.", s.subject(p), p.Status)}
	for _, r := range s.Reasons {
		if s.passesOn(r, s.Verdict == schemas.Unreliable) {
			then.Reasons = append(then.Reasons, r)
		}
	}
	return then
}
