package auditrec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

// bySize runs a benchmark on simulated hospitals, each ten times the last. The
// largest takes minutes and several GB, and -short leaves it out.
func bySize(b *testing.B, run func(*testing.B, *hospital)) {
	for _, patients := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(patients), func(b *testing.B) {
			if testing.Short() && patients > 100_000 {
				b.Skip("too large for -short")
			}
			run(b, newHospital(b, patients, 0.2))
		})
	}
}

func (s *hospital) perAccess(b *testing.B) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(s.Stored)), "ns/access")
}

// anyone returns a seeded source of patients.
func (s *hospital) anyone() func() string {
	dice := rand.New(rand.NewPCG(1, 2))
	return func() string { return s.patients[dice.IntN(len(s.patients))] }
}

func BenchmarkAdd(b *testing.B) {
	bySize(b, func(b *testing.B, s *hospital) {
		s.Commands = nil
		add := func(b *testing.B) {
			for b.Loop() {
				s.history()
			}
			s.perAccess(b)
		}
		slices.SortFunc(s.Stored, func(a, b schemas.Access) int { return a.Time.Compare(b.Time) })
		b.Run("in order", add)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(s.Stored), func(i, j int) { s.Stored[i], s.Stored[j] = s.Stored[j], s.Stored[i] })
		b.Run("shuffled", add)
		for i := 0; i < len(s.Stored); i += 2 {
			s.Stored[i].Patient, s.Stored[i].Doctor = "busy", "busy"
		}
		b.Run("half for one patient and doctor", add)
	})
}

func BenchmarkQuestions(b *testing.B) {
	bySize(b, func(b *testing.B, s *hospital) {
		h, anyone, now := s.history(), s.anyone(), day(0)
		for range 1000 { // builds the indexes
			adviceFor(h, anyone())
			auditOf(h, anyone())
		}
		for _, q := range []struct {
			name string
			ask  func()
		}{
			{"audit", func() { auditOf(h, anyone()) }},
			{"recommend", func() { adviceFor(h, anyone()) }},
			{"recommend up to a new date", func() {
				now = now.Add(time.Second)
				h.Recommend(defaults, &schemas.RecommendationRequest{Patient: anyone(), To: now.AddDate(0, -1, 0)})
			}},
			{"ten adds and recommend", func() {
				for range 10 {
					now = now.Add(time.Second)
					h.Add(read(now, "ng", anyone(), "ECG", "weight"))
				}
				adviceFor(h, anyone())
			}},
		} {
			b.Run(q.name, func(b *testing.B) {
				for b.Loop() {
					q.ask()
				}
			})
		}
	})
}
