package auditrec

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Recommend tells a patient what to audit, in three tiers that are filled in
// order up to the limit. The parameters must be valid.
//
// The first call indexes all logs. A window that ends before the last access of
// the whole log takes another pass over those that go on after it, unless the
// last such window had the same end.
func (h *History) Recommend(p Params, r *schemas.RecommendationRequest) *schemas.Recommendation {
	out := &schemas.Recommendation{ID: r.ID, Patient: r.Patient, Recommendations: []schemas.Suggestion{}}
	if !r.From.IsZero() {
		out.From = new(r.From.UTC())
	}
	if !r.To.IsZero() {
		out.To = new(r.To.UTC())
	}
	k, known := h.patients.Find(r.Patient)
	if !known {
		return out
	}
	s := h.indexed().newSearch(k, p, r)
	if out.From == nil && s.window.from != allTime.from {
		out.From = new(s.window.from.time())
	}

	list := shortlist{names: &h.names, limit: cmp.Or(r.Limit, p.Limit)}
	list.fill(schemas.SimilarPatients, s.fromSimilarPatients(p))
	if !p.SimilarOnly && !list.full() {
		list.fill(schemas.SharedIndicators, s.fromSharedIndicators(p))
	}
	if !p.SimilarOnly && !list.full() {
		list.fill(schemas.OwnRecord, s.fromOwnRecord(list.chosen))
	}
	if len(list.chosen) == 0 {
		return out
	}
	own := h.wordingOf(k)
	for _, o := range list.chosen {
		for _, j := range o.indicators {
			if !s.own.has(j) {
				own.borrow(j, p.MinPatients)
			}
		}
		names, displays := own.show(o.indicators, nil)
		out.Recommendations = append(out.Recommendations,
			schemas.Suggestion{Indicators: names, Displays: displays, Priority: o.priority, Basis: o.basis})
	}
	return out
}

// windowFor resolves a request's window. Without a start it begins at patient
// k's earliest read that is less than p.WindowDays before their latest.
func (x *index) windowFor(k uint32, p Params, r *schemas.RecommendationRequest) window {
	w := windowOf(r.From, r.To)
	if !r.From.IsZero() {
		return w
	}
	times := x.readTimes(k)
	if end, _ := slices.BinarySearch(times, w.to+1); end > 0 {
		start, _ := slices.BinarySearch(times, times[end-1]-moment(p.WindowDays)*day+1)
		w.from = times[start]
	}
	return w
}

// An offer is a possible recommendation.
type offer struct {
	indicators []uint32
	priority   float64
	basis      schemas.Basis
}

// A vote is what the similar patients have said for one topic.
type vote struct {
	interest exactSum
	users    int
	lastUser *auditor
}

// fromSimilarPatients is the paper's method. With C(k, t) the number of times
// that similar patient k audited topic t in the window,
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
				v := s.votes.at(c.topic)
				v.interest.add(sim / float64(commands))
				if v.lastUser != a {
					v.users, v.lastUser = v.users+1, a
				}
			}
		}
	}

	var offers []offer
	for i, t := range s.votes.keys {
		v, indicators := s.votes.values[i], s.h.commands.topics[t].indicators
		if v.users >= p.MinPatients && (p.KeepUnrelated || slices.ContainsFunc(indicators, s.own.has)) {
			offers = append(offers, offer{indicators: indicators, priority: round(v.interest.value() / total.value())})
		}
	}
	return offers
}

// fromSharedIndicators offers what enough other patients audited, at any time,
// of indicators that were all read in this patient's window.
func (s *search) fromSharedIndicators(p Params) []offer {
	var offers []offer
	book := &s.h.commands
	for t := range topicsWithin(book, &s.own) {
		others := len(book.topics[t].users)
		if others >= p.MinPatients && book.uses[use{s.patient, t}] > 0 {
			others--
		}
		if others >= p.MinPatients {
			offers = append(offers, offer{indicators: book.topics[t].indicators, priority: round(s.share(t))})
		}
	}
	return offers
}

// fromOwnRecord offers each of the patient's indicators that is in no earlier
// recommendation, rarest first.
func (s *search) fromOwnRecord(earlier []offer) []offer {
	covered := make(map[uint32]bool)
	for _, o := range earlier {
		for _, j := range o.indicators {
			covered[j] = true
		}
	}
	var offers []offer
	for _, j := range s.own.keys {
		if !covered[j] {
			offers = append(offers, offer{indicators: []uint32{j}, priority: round(s.inverse(j))})
		}
	}
	return offers
}

// A shortlist takes offers tier by tier, none twice.
type shortlist struct {
	names  *vocabulary
	limit  int
	chosen []offer
}

func (l *shortlist) full() bool { return len(l.chosen) >= l.limit }

// fill takes offers by priority, then by their sorted names.
func (l *shortlist) fill(basis schemas.Basis, offers []offer) {
	for i := range offers {
		offers[i].basis = basis
		offers[i].indicators = slices.Clone(offers[i].indicators)
		slices.SortFunc(offers[i].indicators, l.names.compare)
	}
	slices.SortFunc(offers, func(a, b offer) int {
		if a.priority != b.priority {
			return cmp.Compare(b.priority, a.priority)
		}
		return slices.CompareFunc(a.indicators, b.indicators, l.names.compare)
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
