package auditrec

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// round keeps nine decimals. It comes before every threshold and ordering, so
// that what is equal on paper is equal here.
func round(x float64) float64 { return math.Round(x*1e9) / 1e9 }

// A search compares one patient with others inside a window.
type search struct {
	*Index
	query  *Query
	window window
	asker  *auditor // nil if the patient has no commands

	own     sparse[float64] // B(patient, j)
	square  float64         // the square of the norm of the patient's row of M
	factors []factor        // by indicator; zero until it is weighed
	weighed []uint32
	touched Moment // keeps the compiler from dropping prefetch's loads
	sifted  []uint32
	votes   sparse[vote] // by set
}

// A factor is what a cell of one indicator brings to a cosine.
type factor struct {
	square float64 // w²
	own    float64 // w² · B(patient, j)
}

// newSearch reuses the memory of the last search, which it ends.
func (x *Index) newSearch(q *Query) *search {
	s := &x.search
	s.Index, s.query, s.window, s.asker = x, q, q.window, nil
	if n, audits := x.patients.Find(q.request.Patient); audits {
		s.asker = x.auditors.At(n)
	}
	s.own.reset()
	for _, r := range q.profile {
		if r.time >= q.window.from {
			*s.own.at(x.number(r.indicator))++ // Eq. 1
		}
	}

	for _, j := range s.weighed {
		s.factors[j] = factor{}
	}
	grow(&s.factors, uint32(x.names.Len()))
	s.weighed, s.square = s.weighed[:0], 0
	for i, j := range s.own.keys {
		s.weigh(j)
		f, doctors := &s.factors[j], s.own.values[i]
		f.own = f.square * doctors
		s.square += f.own * doctors
	}
	return s
}

// inverse is the weight of an indicator that was read in the window (Eq. 2, 3):
//
//	w = 1 / (the patients of whom it was last read on or after the window's first day
//	         - those of whom it was first read after the window's last day)
//
// That is the number of patients of whom it was read on the window's days, and also any
// of whom it was read both before and after them. To leave those out would take a count
// for every pair of days, or a pass over all logs.
func (s *search) inverse(j uint32) float64 {
	patients := s.indicators[j].lastReads.since(s.window.from.Day())
	if first := s.query.FirstReads; first != nil {
		if counts := first.byName[s.names.At(j)]; counts != nil {
			patients -= counts.since(s.window.to.Day() + 1)
		}
	}
	// The counts can lack a read that came while the patient's log was being fetched.
	return 1 / float64(max(patients, 1))
}

func (s *search) weigh(j uint32) {
	w := 1.0
	if s.query.params.Weights == Inverse {
		w = s.inverse(j)
	}
	s.factors[j].square, s.weighed = w*w, append(s.weighed, j)
}

// cosine returns the similarity of the patient and the owner of a row. It is
// Eq. 5 with the square roots that the paper leaves out, over the rows of Eq. 4:
//
//	M(k, j) = B(k, j) · w(j)
//	sim     = M(i) · M(k) / (|M(i)| · |M(k)|)
func (s *search) cosine(r []cell) float64 {
	var dot, square float64
	for _, c := range r {
		if c.time < s.window.from {
			break
		}
		f := &s.factors[c.indicator]
		if f.square == 0 {
			s.weigh(c.indicator)
		}
		dot += f.own
		square += f.square * float64(c.step)
	}
	if dot == 0 {
		return 0
	}
	return dot / math.Sqrt(s.square*square)
}

// similar yields the other auditors whose cosine is above the threshold.
func (s *search) similar(threshold float64) iter.Seq2[*auditor, float64] {
	return func(yield func(*auditor, float64) bool) {
		s.sifted = s.sift(s.sifted[:0], s.candidates(threshold), threshold)
		for batch := range slices.Chunk(s.sifted, 32) {
			s.prefetch(batch)
			for _, n := range batch {
				a := s.auditors.At(n)
				if a == s.asker || a.row.readAfter(s.window.to) {
					continue
				}
				if sim := s.cosine(s.cells(&a.row)); round(sim) > threshold && !yield(a, sim) {
					return
				}
			}
		}
		for patient, sim := range s.query.cosines {
			n, audits := s.patients.Find(patient)
			if audits && s.auditors.At(n).row.readAfter(s.window.to) && round(sim) > threshold && !yield(s.auditors.At(n), sim) {
				return
			}
		}
	}
}

// prefetch touches the rows and commands of some auditors. Waiting for memory
// is most of the search, and with no decision between these loads the processor
// waits for them all at once.
func (s *search) prefetch(auditors []uint32) {
	const lines, cellsPerLine = 6, 4 // enough for most rows
	var sum Moment
	for _, n := range auditors {
		a := s.auditors.At(n)
		sum += Moment(len(a.commands) + len(a.row.cells))
	}
	for _, n := range auditors {
		a := s.auditors.At(n)
		if r := a.row.cells; len(r) > 0 {
			for i := range lines {
				sum += r[min(i*cellsPerLine, len(r)-1)].time
			}
		}
		if len(a.commands) > 0 {
			sum += a.commands[0].time
		}
	}
	s.touched = sum
}

// candidates returns a set of auditors that has all those above the threshold.
//
// By the Cauchy-Schwarz inequality, someone who shares only some of the
// patient's indicators has a cosine of at most the part of the patient's norm
// that lies in those. So the commonest indicators, whose lists of auditors are longest
// and whose weights are least, need no walk while that part stays below the
// threshold.
func (s *search) candidates(threshold float64) bitset {
	mass := func(j uint32) float64 { return s.factors[j].own * *s.own.find(j) }
	cost := func(j uint32) float64 { return float64(s.indicators[j].auditors.count) / mass(j) }
	indicators := slices.Clone(s.own.keys)
	slices.SortFunc(indicators, func(a, b uint32) int { return cmp.Compare(cost(b), cost(a)) })

	safe := max(0, threshold-1e-9) // rounding could lift a cosine that is just below
	spare := safe * safe * s.square
	s.marks.reset(s.auditors.Len())
	for _, j := range indicators {
		if mass(j) < spare {
			spare -= mass(j)
		} else {
			s.marks.add(&s.indicators[j].auditors)
		}
	}
	return s.marks
}
