package reputation

// Beta is binomial evidence: R observations for an agent and S against.
// Neither need be whole.
type Beta struct {
	R, S float64
}

// Add pools two bodies of evidence.
func (e Beta) Add(f Beta) Beta { return Beta{e.R + f.R, e.S + f.S} }

// Total is the amount of evidence, r + s.
func (e Beta) Total() float64 { return e.R + e.S }

// Expectation is the chance that the next observation is good, given the base
// rate a (Eq. 1 and 2):
//
//	E = (r + W·a) / (r + s + W)
func (e Beta) Expectation(a float64) float64 {
	return (e.R + W*a) / (e.Total() + W)
}

// Opinion turns evidence into an opinion with the base rate a (Eq. 12):
//
//	(b, d, u) = (r, s, W) / (r + s + W)
func (e Beta) Opinion(a float64) Opinion {
	n := e.Total() + W
	return Opinion{Belief: e.R / n, Disbelief: e.S / n, Uncertainty: W / n, BaseRate: a}
}

// BaseRate is what to expect of a stranger, given the pooled evidence on the
// whole community (Eq. 13) and the rate a0 assumed before there was any.
//
// It takes one step of Eq. 14. The paper feeds each rate into the next, which
// makes the result depend on how often it is computed.
func BaseRate(community Beta, a0 float64) float64 {
	return community.Expectation(a0)
}
