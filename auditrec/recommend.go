package auditrec

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Recommend tells a patient what to audit, up to the limit: what similar patients
// audited, and then what many who share the indicators did. Only where that is
// nothing does it fall back on the patient's own record.
//
// A window with an end needs more than the index has: see [Index.NeedsFirstReads]
// and [Index.NeedsProfiles].
func (x *Index) Recommend(q *Query) *schemas.Recommendation {
	r, p := q.request, q.params
	out := &schemas.Recommendation{ID: r.ID, Patient: r.Patient, Recommendations: []schemas.Suggestion{}}
	if !r.From.IsZero() {
		out.From = new(r.From.UTC())
	} else if q.window.from != allTime.from {
		out.From = new(q.window.from.Time())
	}
	if !r.To.IsZero() {
		out.To = new(r.To.UTC())
	}
	if len(q.profile) == 0 {
		return out
	}

	s := x.newSearch(q)
	list := shortlist{byName: x.byName, limit: cmp.Or(r.Limit, p.Limit)}
	list.fill(schemas.SimilarPatients, s.fromSimilarPatients(p))
	if !p.SimilarOnly && !list.full() {
		list.fill(schemas.SharedIndicators, s.fromSharedIndicators(p))
	}
	if !p.SimilarOnly && len(list.chosen) == 0 {
		list.fill(schemas.OwnRecord, s.fromOwnRecord())
	}
	for _, o := range list.chosen {
		indicators := make([]*Indicator, len(o.indicators))
		for i, j := range o.indicators {
			indicators[i] = &Indicator{Name: x.names.At(j)}
			if !s.own.has(j) {
				s.borrowSpelling(j)
			}
		}
		names, displays := q.wording.show(indicators)
		out.Recommendations = append(out.Recommendations,
			schemas.Suggestion{Indicators: names, Displays: displays, Priority: o.priority, Basis: o.basis})
	}
	return out
}

// borrowSpelling spells an indicator that only other patients' commands name, in a
// way that enough of them share for it to be no one patient's text.
func (s *search) borrowSpelling(j uint32) {
	name, own := s.names.At(j), s.query.wording.spellings
	if own[name] != "" {
		return
	}
	for spelling, auditors := range s.spellings[j] {
		if auditors >= s.query.params.MinPatients {
			keepLeast(own, name, spelling)
		}
	}
}

// An offer is a possible recommendation.
type offer struct {
	indicators []uint32
	priority   float64
	basis      schemas.Basis
}

// A vote is what the similar patients have said for one set of indicators.
type vote struct {
	interest exactSum
	users    int
	lastUser *auditor
}

// fromSimilarPatients is the paper's method. With C(k, t) the number of times
// that similar patient k audited the set of indicators t in the window,
//
//	C*(k, t) = C(k, t) / Σₜ C(k, t)             (Eq. 6)
//	P(t)     = Σₖ sim(k) · C*(k, t) / Σₖ sim(k)  (Eq. 7)
//
// over those with a command in the window, since the others would be 0/0.
func (s *search) fromSimilarPatients(p Params) []offer {
	var total exactSum
	s.votes.reset()
	for a, sim := range s.similar(p.Similarity) {
		commands := 0
		for _, c := range a.commands {
			if s.window.holds(c.time) {
				commands++
			}
		}
		if commands == 0 {
			continue
		}
		total.add(sim)
		for _, c := range a.commands {
			if s.window.holds(c.time) {
				v := s.votes.at(c.set)
				v.interest.add(sim / float64(commands))
				if v.lastUser != a {
					v.users, v.lastUser = v.users+1, a
				}
			}
		}
	}

	var offers []offer
	for i, t := range s.votes.keys {
		v, indicators := s.votes.values[i], s.sets[t].indicators
		if v.users >= p.MinPatients && (p.KeepUnrelated || slices.ContainsFunc(indicators, s.own.has)) {
			offers = append(offers, offer{indicators: indicators, priority: round(v.interest.value() / total.value())})
		}
	}
	return offers
}

// fromSharedIndicators offers what enough other patients audited, at any time,
// of indicators that were all read in this patient's window. The priority is the
// share who audited the set, among the patients of whom all of it was ever read.
//
// In a large hospital a few patients have audited almost anything. So a set is
// left out if its share is far below the best one's.
func (s *search) fromSharedIndicators(p Params) []offer {
	var offers []offer
	var best float64
	for _, j := range s.own.keys {
		for _, t := range s.indicators[j].sets {
			set := &s.sets[t]
			others := set.users
			if others >= p.MinPatients && s.asker != nil && s.asker.uses(t) {
				others--
			}
			if others < p.MinPatients || !s.own.hasAll(set.indicators) {
				continue
			}
			share := float64(set.holdingUsers) / max(s.holders(t), 1)
			offers = append(offers, offer{indicators: set.indicators, priority: round(share)})
			best = max(best, round(share))
		}
	}
	return slices.DeleteFunc(offers, func(o offer) bool { return o.priority < best*leastOfBest })
}

// leastOfBest is the part of the highest share that another must reach.
const leastOfBest = 0.25

// fromOwnRecord offers each of the patient's indicators, rarest first.
func (s *search) fromOwnRecord() []offer {
	var offers []offer
	for _, j := range s.own.keys {
		offers = append(offers, offer{indicators: []uint32{j}, priority: round(s.inverse(j))})
	}
	return offers
}

// A shortlist takes offers tier by tier, none twice.
type shortlist struct {
	byName func(a, b uint32) int
	limit  int
	chosen []offer
}

func (l *shortlist) full() bool { return len(l.chosen) >= l.limit }

// fill takes offers by priority, then by their sorted names.
func (l *shortlist) fill(basis schemas.Basis, offers []offer) {
	for i := range offers {
		offers[i].basis = basis
		offers[i].indicators = slices.Clone(offers[i].indicators)
		slices.SortFunc(offers[i].indicators, l.byName)
	}
	slices.SortFunc(offers, func(a, b offer) int {
		if a.priority != b.priority {
			return cmp.Compare(b.priority, a.priority)
		}
		return slices.CompareFunc(a.indicators, b.indicators, l.byName)
	})
	for _, o := range offers {
		if l.full() {
			return
		}
		if !slices.ContainsFunc(l.chosen, func(c offer) bool { return slices.Equal(c.indicators, o.indicators) }) {
			l.chosen = append(l.chosen, o)
		}
	}
}

// An exactSum adds numbers from 0 to 1 in fixed point, so that the order of its
// terms cannot show in the result as it does with floats.
type exactSum struct{ high, low uint64 }

func (s *exactSum) add(x float64) {
	var carry uint64
	s.low, carry = bits.Add64(s.low, uint64(int64(x*0x1p62)), 0)
	s.high += carry
}

func (s exactSum) value() float64 { return (float64(s.high)*0x1p64 + float64(s.low)) / 0x1p62 }
