package accesslog

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// clinic has six patients whose sugar was read on day 1 and day 9, and who audit it.
// Their pulse was read too, and so was that of a seventh, loner, who is like none of them.
func clinic(t *testing.T) *site {
	s := newSite(t)
	for n := range 6 {
		patient := fmt.Sprint("p", n)
		s.add(read(day(1), "ng", patient, "sugar", "pulse"), read(day(9), "ng", patient, "sugar", "pulse"))
		s.addCommand(&schemas.AuditCommand{Time: day(2), Patient: patient, Indicators: []string{"sugar"}})
	}
	s.add(read(day(1), "ng", "loner", "pulse"), read(day(9), "ng", "loner", "pulse"))
	s.file()
	return s
}

// wantSugar checks the advice to one of the six, which rests on the rosters.
func wantSugar(t *testing.T, got *schemas.Recommendation) {
	t.Helper()
	wantAdvice(t, got, schemas.Suggestion{Indicators: []string{"sugar"}, Priority: 1, Basis: schemas.SimilarPatients})
}

// wantPulse checks the advice to loner, whose priority shows the count of those whose pulse was read.
func wantPulse(t *testing.T, got *schemas.Recommendation, holders float64) {
	t.Helper()
	wantAdvice(t, got, schemas.Suggestion{Indicators: []string{"pulse"}, Priority: float64(int(1e9/holders+0.5)) / 1e9, Basis: schemas.OwnRecord})
}

func wantAdvice(t *testing.T, got *schemas.Recommendation, want ...schemas.Suggestion) {
	t.Helper()
	if !reflect.DeepEqual(got.Recommendations, want) {
		t.Errorf("got %v, want %v", got.Recommendations, want)
	}
}

func TestFollowWaitsForTheFirstRequest(t *testing.T) {
	s := clinic(t)
	rc, gets := NewRecommender(defaults), 0
	s.tables.beforeGet = func([]store.Cell) error { gets++; return nil }
	if err := rc.Follow(t.Context(), s.reader()); err != nil || gets > 0 {
		t.Errorf("got %v after %d reads", err, gets)
	}
	wantSugar(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p0"}))

	s.add(read(day(9), "ng", "new", "pulse"))
	s.file()
	if err := rc.Follow(t.Context(), s.reader()); err != nil {
		t.Fatal(err)
	}
	gets = 0
	if wantPulse(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "loner"}), 8); gets != 1 {
		t.Errorf("%d reads, want only that of the patient's log", gets)
	}
}

func TestAPastWindowCountsThoseWhoseReadsReachIt(t *testing.T) {
	s := clinic(t)
	rc := NewRecommender(defaults)
	for _, step := range []struct {
		access  *schemas.Access
		holders float64
	}{
		{read(day(9), "ng", "new", "pulse"), 7},
		{read(day(6), "ng", "new", "pulse"), 7},
		{read(day(5).Add(time.Hour), "ng", "new", "pulse"), 8},
		{withdrawal(read(day(5).Add(time.Hour), "ng", "new", "pulse")), 7},
		{read(day(0), "ng", "old", "pulse"), 7},
		{read(day(8), "ng", "old", "pulse"), 8}, // before the window and after it
		{withdrawal(read(day(0), "ng", "old", "pulse")), 7},
	} {
		s.add(step.access)
		s.tables.beforeScan = nil
		s.file()
		s.tables.beforeScan = func(context.Context) error { t.Error("a pass over the logs"); return nil }
		wantPulse(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "loner", To: day(5)}), step.holders)
	}
}

func TestARequestAboutThePastHoldsUpNoOther(t *testing.T) {
	for _, slow := range []func(store.Cell) bool{
		func(c store.Cell) bool { return c.Key == fmt.Sprint("tally", shard.FirstReads) },
		func(c store.Cell) bool { return c == logs.directoryCell("p3") },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := clinic(t)
			rc, release := NewRecommender(defaults), make(chan struct{})
			var waiting atomic.Bool
			s.tables.beforeGet = func(cells []store.Cell) error {
				if slices.ContainsFunc(cells, slow) {
					waiting.Store(true)
					<-release
				}
				return nil
			}
			var askers sync.WaitGroup
			for range 2 {
				askers.Go(func() { wantSugar(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p0", To: day(5)})) })
			}
			if synctest.Wait(); !waiting.Load() {
				t.Error("nobody made the slow read")
			}
			wantSugar(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p1"}))
			close(release)
			askers.Wait()
		})
	}
}

func TestTheFirstRequestReadsNoLogButItsPatients(t *testing.T) {
	s := clinic(t)
	s.commands = nil
	s.tables.beforeGet = func(cells []store.Cell) error {
		for _, c := range cells {
			if strings.HasPrefix(c.Key, "l") && c.Field != "p0" {
				t.Errorf("it read the log of %s", c.Field)
			}
		}
		return nil
	}
	wantSugar(t, s.recommend(NewRecommender(defaults), &schemas.RecommendationRequest{Patient: "p0"}))
}

// neighbours returns patients of one shard.
func neighbours(n int) (patients []string) {
	for i := 0; len(patients) < n; i++ {
		if patient := fmt.Sprint("n", i); shard.Of(patient) == 7 {
			patients = append(patients, patient)
		}
	}
	return patients
}

func TestAChangeToOneAuditorRewritesFewOthers(t *testing.T) {
	s, patients := newSite(t), neighbours(1000)
	for _, patient := range patients {
		s.add(read(day(1), "ng", patient, "sugar", "pulse"))
		s.addCommand(&schemas.AuditCommand{Time: day(2), Patient: patient, Indicators: []string{"sugar"}})
	}
	s.file()
	rc, whole := NewRecommender(defaults), s.bytes(rostersKey)
	s.tables.written = 0
	for i, patient := range patients {
		s.add(read(day(2), schemas.DoctorUnknown, patient, "sugar", "pulse"))
		if s.file(); i%100 == 99 {
			wantSugar(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: patient}))
		}
	}
	if each, stored := s.tables.written/len(patients), s.bytes(rostersKey); each > whole/20 || stored > 2*whole {
		t.Errorf("rosters of %d bytes have grown to %d, and each change wrote %d", whole, stored, each)
	}
}

func TestRostersAreMergedUnderAReader(t *testing.T) {
	s, merges := clinic(t), 0
	s.tables.beforeGet = func(cells []store.Cell) error {
		if cells[0].Key == rostersKey && cells[0] != rosterListCell(cells[0].Shard) && merges == 0 {
			merges++
			for n := range 6 {
				s.add(read(day(8), "ng", fmt.Sprint("p", n), "sugar"))
			}
			s.file()
		}
		return nil
	}
	if wantSugar(t, s.recommend(NewRecommender(defaults), &schemas.RecommendationRequest{Patient: "p0"})); merges == 0 {
		t.Error("no roster was read")
	}
}

func TestALostRosterIsAnError(t *testing.T) {
	s, lost := clinic(t), shard.Of("p1")
	s.tx.Set(must(getRosterLists(t.Context(), s.tx, []store.Shard{lost}))(t)[0][0].cell(lost), "")
	s.commit()
	if _, err := NewRecommender(defaults).Recommend(t.Context(), s.reader(), &schemas.RecommendationRequest{Patient: "p0"}, Chart{}); !errors.Is(err, pack.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestARecommenderRecoversFromAFailedRead(t *testing.T) {
	s := clinic(t)
	s.failEach(func() func() (any, error) {
		rc := NewRecommender(defaults)
		return func() (any, error) {
			return rc.Recommend(t.Context(), s.reader(), &schemas.RecommendationRequest{Patient: "p0", To: day(5)}, Chart{})
		}
	})
}

// The tally keeps only so many rows of changes.
func TestARecommenderThatWasLeftAloneStartsOver(t *testing.T) {
	s := clinic(t)
	rc, request := NewRecommender(defaults), &schemas.RecommendationRequest{Patient: "loner"}
	s.recommend(rc, request)
	before := rc.index
	s.add(read(day(9), "ng", "new", "pulse"))
	for n := range 2100 {
		s.add(read(day(10+n), schemas.DoctorUnknown, "p5", "pulse"))
		s.file()
	}
	if wantPulse(t, s.recommend(rc, request), 8); rc.index == before {
		t.Error("it did not have to start over")
	}
}

// Each new read moves a patient from one day's count to the next, and no asker may see half of that.
func TestAskersBesideAnOwner(t *testing.T) {
	s := clinic(t)
	rc := NewRecommender(defaults)
	var askers sync.WaitGroup
	for n := range 40 {
		s.add(read(day(10+n), "ng", fmt.Sprint("p", n%6), "sugar", "pulse"))
		s.file()
		r := s.reader()
		ask := func(patient string, to time.Time) *schemas.Recommendation {
			return must(rc.Recommend(t.Context(), r, &schemas.RecommendationRequest{Patient: patient, To: to}, Chart{}))(t)
		}
		for _, to := range []time.Time{{}, day(3 + n%6)} {
			askers.Go(func() { wantSugar(t, ask("p1", to)) })
			askers.Go(func() { wantPulse(t, ask("loner", to), 7) })
		}
	}
	askers.Wait()
}
