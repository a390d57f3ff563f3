package auditrec

import "math"

// A sketch is twelve bytes about a row, from which most candidates can be
// turned down. The sketches of a million patients fit in a processor's cache,
// where their rows do not.
//
// It rests on the row's rarest indicator r. While r is in the window, the row's
// norm is at least w(r), and no entry is above the peak number of doctors. So
//
//	sim(i, k) ≤ peak / w(r) · Σⱼ B(i, j) · w(j)² / |M(i)|
//
// where the first factor is the row's alone, and the second the search's.
type sketch struct {
	last     Tick    // of the latest cell
	rareLast Tick    // of the latest cell of r
	reach    float32 // at least peak / w(r) in any window; zero if there is no sketch
}

// sketchOf is good until the row changes or one of its indicators goes up a level.
func (x *Index) sketchOf(r []cell) sketch {
	if len(r) == 0 {
		return sketch{reach: 1}
	}
	rarest, step := r[0], r[0].step
	for _, c := range r {
		if x.indicators[c.indicator].level < x.indicators[rarest.indicator].level {
			rarest = c
		}
		step = max(step, c.step)
	}
	peak := float64(step+1) / 2
	return sketch{
		last:     r[0].time.Tick(),
		rareLast: rarest.time.Tick(),
		reach:    float32(math.Ldexp(peak, x.indicators[rarest.indicator].level)),
	}
}

// sift appends the candidates whose sketches allow a cosine above the threshold.
func (s *search) sift(kept []uint32, candidates bitset, threshold float64) []uint32 {
	var gain float64
	for _, j := range s.own.keys {
		gain += s.factors[j].own
	}
	const slack = 0.999 // far more than any rounding
	needed, from := float32(slack*threshold*math.Sqrt(s.square)/gain), s.window.from.Tick()
	for a := range candidates.all {
		k := &s.sketches[a]
		if k.reach == 0 {
			*k = s.sketchOf(s.decode(&s.auditors.At(a).row))
		}
		if k.last >= from && (k.rareLast <= from || k.reach >= needed) {
			kept = append(kept, a)
		}
	}
	return kept
}
