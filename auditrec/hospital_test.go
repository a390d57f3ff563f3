package auditrec_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/audittest"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

var defaults = auditrec.DefaultParams()

func day(n int) time.Time { return time.Date(2026, 1, 1+n, 0, 0, 0, 0, time.UTC) }

func read(t time.Time, doctor, patient string, indicators ...string) *schemas.Access {
	return &schemas.Access{Time: t, Doctor: doctor, Patient: patient, Indicators: indicators}
}

func auditOf(h *auditrec.History, patient string, indicators ...string) []schemas.AuditedAccess {
	return h.Audit(&schemas.AuditCommand{Patient: patient, Indicators: indicators}).Accesses
}

func adviceFor(h *auditrec.History, patient string) []schemas.Suggestion {
	return h.Recommend(defaults, &schemas.RecommendationRequest{Patient: patient}).Recommendations
}

// A hospital is the part of a simulated one that audits are about.
type hospital struct {
	audittest.Oracle
	patients []string
}

func newHospital(tb testing.TB, patients int, auditors float64) *hospital {
	tb.Helper()
	config := simulate.DefaultConfig()
	config.Patients, config.Auditors = patients, auditors
	simulated, err := simulate.New(config)
	if err != nil {
		tb.Fatal(err)
	}
	s := &hospital{}
	for p := range simulated.Patients() {
		s.patients = append(s.patients, p.ID)
		for _, e := range p.Events {
			switch e := e.(type) {
			case *schemas.Access:
				s.Stored = append(s.Stored, *e)
			case *schemas.AuditCommand:
				s.Commands = append(s.Commands, *e)
			}
		}
	}
	return s
}

func (s *hospital) history() *auditrec.History {
	h := auditrec.NewHistory()
	for i := range s.Stored {
		h.Add(&s.Stored[i])
	}
	s.addCommands(h)
	return h
}

func (s *hospital) addCommands(h *auditrec.History) {
	for i := range s.Commands {
		h.AddCommand(&s.Commands[i])
	}
}

// Here the filters of the search have real work: rare indicators, second
// diseases and windows that start anywhere.
func TestHospitalRecommendationsEqualBruteForce(t *testing.T) {
	s := newHospital(t, 120, 0.8)
	h := s.history()
	for i, patient := range s.patients[:16] {
		p, r := defaults, &schemas.RecommendationRequest{Patient: patient}
		p.MinPatients, p.Similarity = 1+i%3, []float64{0.8, 0.4}[i%2]
		if i%4 == 3 {
			r.To = day(-20)
		}
		got, want := h.Recommend(p, r).Recommendations, s.Recommend(p, r)
		if !slices.EqualFunc(got, want, sameSuggestion) {
			t.Errorf("%s:\ngot  %v\nwant %v", patient, got, want)
		}
	}
}

// Logs that give only dates have many ties, which must not be settled by arrival.
func TestHospitalResultsIgnoreArrival(t *testing.T) {
	s := newHospital(t, 500, 0.5)
	for i := range s.Stored {
		s.Stored[i].Time = s.Stored[i].Time.Truncate(30 * 24 * time.Hour)
	}
	inOrder, shuffled := s.history(), auditrec.NewHistory()
	s.addCommands(shuffled)
	derived := map[string][]schemas.Access{}
	for n, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(s.Stored)) {
		a := s.Stored[i]
		if i%4 == 0 {
			derived[a.Patient] = append(derived[a.Patient], a)
			shuffled.SetDerived(a.Patient, asDerived(derived[a.Patient]))
		} else {
			shuffled.Add(&a)
		}
		if n%50 == 0 { // so that the indexes have to follow
			auditOf(shuffled, a.Patient)
			adviceFor(shuffled, a.Patient)
		}
	}
	for _, patient := range s.patients {
		if got, want := auditOf(shuffled, patient), auditOf(inOrder, patient); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
		if got, want := adviceFor(shuffled, patient), adviceFor(inOrder, patient); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
	}
}
