package auditrec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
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
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(s.stored)), "ns/access")
}

// anyone returns a seeded source of patients.
func (s *hospital) anyone() func() string {
	dice := rand.New(rand.NewPCG(1, 2))
	return func() string { return s.patients[dice.IntN(len(s.patients))] }
}

func BenchmarkAdd(b *testing.B) {
	bySize(b, func(b *testing.B, s *hospital) {
		s.commands = nil
		add := func(b *testing.B) {
			for b.Loop() {
				s.history()
			}
			s.perAccess(b)
		}
		slices.SortFunc(s.stored, func(a, b schemas.Access) int { return a.Time.Compare(b.Time) })
		b.Run("in order", add)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(s.stored), func(i, j int) { s.stored[i], s.stored[j] = s.stored[j], s.stored[i] })
		b.Run("shuffled", add)
		for i := 0; i < len(s.stored); i += 2 {
			s.stored[i].Patient, s.stored[i].Doctor = "busy", "busy"
		}
		b.Run("half for one patient and doctor", add)
	})
}

func BenchmarkCheckpoint(b *testing.B) {
	bySize(b, func(b *testing.B, s *hospital) {
		h := s.history()
		parts := partsOf(b, h)
		b.Run("save", func(b *testing.B) {
			var size int
			for b.Loop() {
				size = 0
				if err := h.Save(func(part []byte) error { size += len(part); return nil }); err != nil {
					b.Fatal(err)
				}
			}
			s.perAccess(b)
			b.ReportMetric(float64(size)/float64(len(s.stored)), "B/access")
		})
		b.Run("load and recommend", func(b *testing.B) {
			for b.Loop() {
				loaded := auditrec.NewHistory()
				for _, part := range parts {
					if err := loaded.Load(part); err != nil {
						b.Fatal(err)
					}
				}
				s.addCommands(loaded)
				adviceFor(loaded, s.patients[0])
			}
			s.perAccess(b)
		})
	})
}

func BenchmarkQuestions(b *testing.B) {
	bySize(b, func(b *testing.B, s *hospital) {
		h, anyone, now := s.history(), s.anyone(), day(0)
		for range 1000 { // builds the indexes
			adviceFor(h, anyone())
			s.auditAll(h, anyone())
		}
		for _, q := range []struct {
			name string
			ask  func()
		}{
			{"audit", func() { s.auditAll(h, anyone()) }},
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

// A question that follows one more access must not read the whole log again.
func BenchmarkLongLog(b *testing.B) {
	for _, accesses := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(accesses), func(b *testing.B) {
			h, n := auditrec.NewHistory(), 0
			add := func() {
				n++
				h.Add(read(day(0).Add(time.Duration(n)*time.Second), fmt.Sprint(n%20), "busy", fmt.Sprint(n%30)))
			}
			for range accesses {
				add()
			}
			adviceFor(h, "busy")
			for b.Loop() {
				add()
				adviceFor(h, "busy")
			}
		})
	}
}
