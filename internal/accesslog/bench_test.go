package accesslog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A workload is a year's log with a hundred accesses for each patient, whose ids are
// UUIDs. Each has a team of six and a disease with five of two thousand LOINC codes.
type workload struct {
	name  string
	burst int // rows for each opening of a chart
}

var workloads = []workload{{"bursts", 12}, {"even", 1}}

func (w workload) each(patients int, visit func(*schemas.Access, schemas.Stamp)) (accesses int) {
	dice := rand.New(rand.NewPCG(1, 2))
	ids, codes, doctors := make([]string, patients), make([]string, 2020), make([]string, 6*(1+patients/600))
	for i := range ids {
		ids[i] = fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", dice.Uint32(), dice.IntN(1<<16), dice.IntN(1<<16), dice.IntN(1<<16), dice.Uint64()>>16)
	}
	for i := range codes {
		codes[i] = fmt.Sprintf("http://loinc.org|%d-%d", 10_000+i, i%10)
	}
	for i := range doctors {
		doctors[i] = fmt.Sprint(1_000_000_000 + dice.IntN(1e6))
	}
	var a schemas.Access
	for openings, n := 100*patients/w.burst, 0; n < openings; n++ {
		k := dice.IntN(patients)
		a.Time, a.Patient = day(0).Add(365*24*time.Hour/time.Duration(openings)*time.Duration(n)), ids[k]
		a.Doctor = doctors[k%(len(doctors)/6)*6+dice.IntN(6)]
		for range w.burst {
			first := 20 + k%400*5 + dice.IntN(4)
			a.Time = a.Time.Add(time.Duration(dice.IntN(4000)) * time.Millisecond)
			a.Indicators = append(a.Indicators[:0], codes[first], codes[first+1], codes[dice.IntN(20)])[:1+dice.IntN(3)]
			accesses++
			visit(&a, schemas.Stamp{Millis: a.Time.UnixMilli() + dice.Int64N(500), Offset: int64(accesses)})
		}
	}
	return accesses
}

// load folds a workload in four parts, a shard at a time, as an owner with inboxes does.
func (w workload) load(s *site, patients int) (accesses int, folding time.Duration) {
	n := 0
	fold := func() {
		for _, inbox := range s.take(shard.All) {
			start := time.Now()
			s.fold([]Inbox{inbox})
			s.commit()
			folding += time.Since(start)
		}
	}
	accesses = w.each(patients, func(a *schemas.Access, stamp schemas.Stamp) {
		if audits := a.Patient[0] < '3'; audits && s.commands[a.Patient] == nil { // about a fifth
			s.addCommand(&schemas.AuditCommand{Time: a.Time, Patient: a.Patient, Indicators: slices.Clone(a.Indicators)})
		}
		s.packer.Access(&s.sections, a, stamp)
		if n++; n%(25*patients) == 0 {
			fold()
		}
	})
	fold()
	return accesses, folding
}

func (s *site) bytes(prefix string) (n int) {
	s.rows(prefix, func(_ store.Scan, row store.Row) { n += len(row.Field) + len(row.Value) })
	return n
}

// The budgets are for a disk, which compresses. They hold without that too, as in Redis.
func TestBytesForEachAccess(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	for i, budget := range []float64{32, 56} {
		s := newSite(t)
		accesses, _ := workloads[i].load(s, 2000)
		if got := float64(s.bytes("")) / float64(accesses); got > budget {
			t.Errorf("%s: %.1f bytes, want at most %v", workloads[i].name, got, budget)
		}
	}
}

func BenchmarkFold(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			for b.Loop() {
				s := newSite(b)
				accesses, folding := w.load(s, 40_000)
				b.ReportMetric(float64(folding)/float64(accesses), "ns/access")
				for unit, prefix := range map[string]string{"log-B": "l", "timeline-B": "w", "tally-B": "tally", "roster-B": rostersKey} {
					b.ReportMetric(float64(s.bytes(prefix))/float64(accesses), unit+"/access")
				}
			}
		})
	}
}

func BenchmarkPacker(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			var accesses []schemas.Access
			w.each(100, func(a *schemas.Access, _ schemas.Stamp) {
				accesses = append(accesses, *read(a.Time, a.Doctor, a.Patient, append([]string{}, a.Indicators...)...))
			})
			s, n := newSite(b), 0
			b.ReportAllocs()
			for b.Loop() {
				if n++; n == len(accesses) {
					b.ReportMetric(float64(s.sections.Len())/float64(n), "B/fact")
					s.sections.Reset()
					s.packer.Reset()
					n = 0
				}
				s.packer.Access(&s.sections, &accesses[n], schemas.Stamp{Millis: 1.8e12, Offset: 1e7})
			}
		})
	}
}

// Each round starts cold, and answers one command of each patient who audits.
func BenchmarkRound(b *testing.B) {
	h, s := newHospital(b, 30_000), newSite(b)
	s.add(h.accesses...)
	for _, c := range h.commands {
		s.addCommand(c)
	}
	s.file()
	round := func(b *testing.B, audit func(*schemas.AuditCommand), recommend func(*schemas.RecommendationRequest)) {
		start := time.Now()
		for i := range 6000 {
			audit(&schemas.AuditCommand{Patient: h.patients[5*i]})
		}
		b.ReportMetric(time.Since(start).Seconds(), "s/audits")
		start = time.Now()
		for i := range 6000 {
			recommend(&schemas.RecommendationRequest{Patient: h.patients[5*i]})
		}
		b.ReportMetric(time.Since(start).Seconds(), "s/recommendations")
	}
	b.Run("shards", func(b *testing.B) {
		for b.Loop() {
			r := s.reader()
			auditor, rc := NewAuditor(r), NewRecommender(defaults)
			round(b,
				func(c *schemas.AuditCommand) { must(auditor.Audit(b.Context(), c, Chart{}))(b) },
				func(q *schemas.RecommendationRequest) { must(rc.Recommend(b.Context(), r, q, Chart{}))(b) })
		}
	})
	b.Run("memory", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			history := auditrec.NewHistory()
			for _, a := range h.accesses {
				history.Add(a)
			}
			for _, c := range h.commands {
				history.AddCommand(c)
			}
			b.StartTimer()
			round(b,
				func(c *schemas.AuditCommand) { history.Audit(c) },
				func(q *schemas.RecommendationRequest) { history.Recommend(defaults, q) })
		}
	})
}

func BenchmarkLongLog(b *testing.B) {
	s, n := newSite(b), 0
	add := func() {
		n++
		s.add(read(day(0).Add(time.Duration(n)*time.Second), fmt.Sprint(n%20), "busy", fmt.Sprint(n%30)))
	}
	for n < 1_000_000 {
		if add(); n%100_000 == 0 {
			s.file()
		}
	}
	b.Run("one more", func(b *testing.B) {
		for b.Loop() {
			add()
			s.file()
		}
	})
	b.Run("its audit", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(NewAuditor(s.reader()).Audit(b.Context(), &schemas.AuditCommand{Patient: "busy"}, Chart{}))(b)
		}
	})
	b.Run("recommend", func(b *testing.B) {
		rc := NewRecommender(defaults)
		for b.Loop() {
			s.recommend(rc, &schemas.RecommendationRequest{Patient: "busy"})
		}
	})
}
