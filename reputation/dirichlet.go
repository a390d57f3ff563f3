package reputation

// Levels holds one number for each of five levels, worst first: a count, a
// probability or a point value.
type Levels [5]float64

// EvenValues returns the point values of an evenly spaced scale (Eq. 6).
func EvenValues() Levels { return Levels{0, 0.25, 0.5, 0.75, 1} }

// Total sums the levels.
func (l Levels) Total() (sum float64) {
	for _, x := range l {
		sum += x
	}
	return sum
}

// Split divides each level between the two sides by its point value m:
//
//	r = Σ m·l,  s = Σ (1 − m)·l
func (l Levels) Split(values Levels) (e Beta) {
	for i, m := range values {
		e.R += m * l[i]
		e.S += (1 - m) * l[i]
	}
	return e
}

// Dirichlet is multinomial evidence about one agent, with the scale that it
// was given on.
type Dirichlet struct {
	Counts Levels // R (Eq. 3)
	Prior  Levels // a, which sums to 1
	Values Levels // m, each in [0, 1]
}

// Distribution is the chance of each level in the next observation (Eq. 4):
//
//	S(i) = (R(i) + W·a(i)) / (W + ΣR)
func (d Dirichlet) Distribution() (s Levels) {
	n := W + d.Counts.Total()
	for i := range s {
		s[i] = (d.Counts[i] + W*d.Prior[i]) / n
	}
	return s
}

// Score is the point estimate ε = Σ m(i)·S(i) (Eq. 6 and 10).
func (d Dirichlet) Score() float64 {
	// Rounding can carry a sum of probabilities just past 1.
	return min(d.Distribution().Split(d.Values).R, 1)
}

// Opinion is the binomial opinion whose expectation is the score. Its evidence
// is r = ε·ΣR and s = ΣR − r (Eq. 18), and with that Eq. 19 reduces to a = ε.
func (d Dirichlet) Opinion() Opinion {
	score, n := d.Score(), d.Counts.Total()
	return Beta{R: score * n, S: (1 - score) * n}.Opinion(score)
}
