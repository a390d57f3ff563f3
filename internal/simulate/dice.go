package simulate

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"
)

// A stream is a purpose that random numbers are drawn for. Keeping purposes
// apart means that turning up slander, say, changes nothing else.
type stream uint64

const (
	doctorTraits stream = iota
	doctorEvidence
	doctorCampaign
	providerTraits
	providerEvidence
	patientCare
	patientAudits
	patientSnooper
	liveEvents
	studyPatients
	doctorCourse
)

// dice adds the distributions that the simulation needs to a generator.
type dice struct{ *rand.Rand }

// newDice returns the generator for the nth subject of a stream. It is ChaCha8
// because neighbouring seeds must give unrelated numbers.
func newDice(seed uint64, s stream, n int) dice {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[0:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(s))
	binary.LittleEndian.PutUint64(key[16:], uint64(n))
	return dice{rand.New(rand.NewChaCha8(key))}
}

func (h *Hospital) dice(s stream, n int) dice { return newDice(h.config.Seed, s, n) }

func (d dice) chance(p float64) bool { return d.Float64() < p }

func (d dice) uniform(low, high float64) float64 { return low + (high-low)*d.Float64() }

// between includes both ends.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) logNormal(median, sigma float64) float64 {
	return median * math.Exp(sigma*d.NormFloat64())
}

// within returns a whole number of seconds, less than span.
func (d dice) within(span time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(span))).Truncate(time.Second)
}

// arrivals returns the times of a Poisson process.
func (d dice) arrivals(perYear float64, from, to time.Time) (times []time.Time) {
	span := float64(to.Sub(from))
	for at := 0.0; ; {
		if at += d.ExpFloat64() / perYear * float64(year); at >= span {
			return times
		}
		times = append(times, from.Add(time.Duration(at)).Truncate(time.Second))
	}
}

func pick[T any](d dice, from []T) T { return from[d.IntN(len(from))] }
