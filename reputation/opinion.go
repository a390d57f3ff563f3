package reputation

import "math"

// An Opinion is a binomial opinion of subjective logic. Belief, Disbelief and
// Uncertainty sum to 1, and BaseRate is what uncertainty is expected to hide.
// An opinion is vacuous if it is all uncertainty, and dogmatic if it has none.
type Opinion struct {
	Belief, Disbelief, Uncertainty, BaseRate float64
}

// Expectation is the probability that the opinion stands for (Eq. 7):
//
//	E = b + a·u
func (o Opinion) Expectation() float64 {
	return o.Belief + o.BaseRate*o.Uncertainty
}

// Evidence inverts [Beta.Opinion]. The opinion must not be dogmatic.
//
//	r = W·b/u,  s = W·d/u
func (o Opinion) Evidence() Beta {
	return Beta{R: W * o.Belief / o.Uncertainty, S: W * o.Disbelief / o.Uncertainty}
}

// Discount weakens advice by p, the expectation of the trust in whoever gave
// it (Eq. 20):
//
//	b' = p·b,  d' = p·d,  u' = 1 − b' − d'
//
// However much evidence lay behind o, the result holds less than W·p/(1 − p).
func (o Opinion) Discount(p float64) Opinion {
	return Opinion{
		Belief:      p * o.Belief,
		Disbelief:   p * o.Disbelief,
		Uncertainty: 1 - p + p*o.Uncertainty, // 1 − b' − d' could round below zero
		BaseRate:    o.BaseRate,
	}
}

// Fuse is cumulative fusion, the ⊕ of Eq. 11 and 16, of one or more opinions.
// It adds their evidence, and weighs their base rates by it; vacuous opinions
// alone give their mean base rate. Doing this for all at once, not pair by
// pair, keeps the result independent of their order.
//
// Dogmatic opinions stand for endless evidence, so where there are any the
// result is their mean.
func Fuse(opinions ...Opinion) Opinion {
	var (
		pooled          Beta
		weighted, plain float64 // sums of base rates
		dogmatic        Opinion
		dogmas          float64
	)
	for _, o := range opinions {
		if o.Uncertainty == 0 {
			dogmatic.Belief += o.Belief
			dogmatic.Disbelief += o.Disbelief
			dogmatic.BaseRate += o.BaseRate
			dogmas++
			continue
		}
		e := o.Evidence()
		pooled = pooled.Add(e)
		weighted += o.BaseRate * e.Total()
		plain += o.BaseRate
	}
	switch {
	case dogmas > 0:
		return Opinion{Belief: dogmatic.Belief / dogmas, Disbelief: dogmatic.Disbelief / dogmas, BaseRate: dogmatic.BaseRate / dogmas}
	case pooled.Total() == 0:
		return pooled.Opinion(plain / float64(len(opinions)))
	}
	return pooled.Opinion(min(weighted/pooled.Total(), 1))
}

// Compare judges a source by one agent that both we and the source know
// (Eq. 17). The further apart the two scores, the more the source is
// disbelieved; the less either side knows, the less the comparison says:
//
//	d = |(r + 1)/(r + s + 2) − ε|
//	u = min(1 − d, max(u_own, u_source))
//
// Belief is the rest. The paper has no cap on u, and so can make it negative.
func Compare(own Beta, source Opinion) (disbelief, uncertainty float64) {
	ours := own.Opinion(0.5)
	disbelief = math.Abs(ours.Expectation() - source.Expectation())
	return disbelief, min(1-disbelief, max(ours.Uncertainty, source.Uncertainty))
}
