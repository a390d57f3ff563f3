package assessment

import "github.com/credence-health/credence/reputation"

// A Scale weighs single pieces of one agent's evidence.
type Scale struct {
	of        Assessment
	now       Month
	goodSince map[Month]int64 // for the months that have findings
}

// Scale returns the one for the tally that a was made from, as of the same month.
func (a *Assessment) Scale(t *Tally, now Month) Scale {
	s := Scale{*a, now, map[Month]int64{}}
	later := t.totals[goodSlot]
	for _, c := range t.cells {
		if c.slot == goodSlot {
			later -= c.count
		} else if c.slot.serious() {
			s.goodSince[c.month] = later
		}
	}
	return s
}

// Weigh returns what a vote of some month counts for and against the agent, in
// experiences, after age and trust. All of them add up to [Assessment.Counted].
func (s Scale) Weigh(m Month, v Vote) reputation.Beta {
	p, age := s.of.params, m.ageAt(s.now)
	weight, grade := p.weight(age), slot(v&gradeMask)
	var piece reputation.Beta
	var part Part
	switch v &^ gradeMask {
	case experienceVote:
		piece, part = reputation.Beta{R: float64(grade), S: float64(1 - grade)}, s.of.Experiences
	case ratingVote:
		value := (v.Level() - 1) / 4
		piece, part = reputation.Beta{R: p.RatingWeight * value, S: p.RatingWeight * (1 - value)}, s.of.Ratings
	case reportVote:
		var one reputation.Levels
		one[grade] = 1
		piece, part = p.reportEvidence(one), s.of.Reports
		if (reportSlot + grade).serious() && p.stands(age, s.goodSince[m]) {
			weight = 1
		}
	}
	if part.Aged.Total() == 0 {
		return reputation.Beta{}
	}
	weight *= part.Counted.Total() / part.Aged.Total()
	return reputation.Beta{R: round(weight * piece.R), S: round(weight * piece.S)}
}
