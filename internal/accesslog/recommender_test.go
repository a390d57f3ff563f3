package accesslog

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// clinic has six patients whose sugar was read on day 1 and day 9, and who audit it.
func clinic(t *testing.T) *site {
	s := newSite(t)
	for n := range 6 {
		patient := fmt.Sprint("p", n)
		s.add(read(day(1), "ng", patient, "sugar", "pulse"), read(day(9), "ng", patient, "sugar", "pulse"))
		s.addCommand(&schemas.AuditCommand{Time: day(2), Patient: patient, Indicators: []string{"sugar"}})
	}
	s.file()
	return s
}

func wantAdvice(t *testing.T, got *schemas.Recommendation, pulseHolders float64) {
	t.Helper()
	if want := []schemas.Suggestion{
		{Indicators: []string{"sugar"}, Priority: 1, Basis: schemas.SimilarPatients},
		{Indicators: []string{"pulse"}, Priority: float64(int(1e9/pulseHolders+0.5)) / 1e9, Basis: schemas.OwnRecord},
	}; !reflect.DeepEqual(got.Recommendations, want) {
		t.Errorf("got %v, want %v", got.Recommendations, want)
	}
}

func TestFollowWaitsForTheFirstRequest(t *testing.T) {
	s := clinic(t)
	rc, gets := s.recommender(defaults), 0
	s.tables.beforeGet = func([]store.Cell) error { gets++; return nil }
	if err := rc.Follow(t.Context(), s.reader()); err != nil || gets > 0 {
		t.Errorf("got %v after %d reads", err, gets)
	}
	wantAdvice(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p0"}), 6)

	s.add(read(day(9), "ng", "new", "pulse"))
	s.file()
	if err := rc.Follow(t.Context(), s.reader()); err != nil {
		t.Fatal(err)
	}
	gets = 0
	if wantAdvice(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p0"}), 7); gets != 1 {
		t.Errorf("%d reads, want only that of the patient's log", gets)
	}
}

func TestAPassIsKeptUntilAReadInsideItChanges(t *testing.T) {
	s := clinic(t)
	rc, scans := s.recommender(defaults), 0
	s.tables.beforeScan = func(context.Context) error { scans++; return nil }
	for _, step := range []struct {
		access  *schemas.Access
		passes  bool
		holders float64
	}{
		{read(day(9), "ng", "new", "pulse"), true, 6},
		{read(day(6), "ng", "new", "pulse"), false, 6},
		{read(day(5).Add(1e12), "ng", "new", "pulse"), true, 7},
		{withdrawal(read(day(5).Add(1e12), "ng", "new", "pulse")), true, 6},
	} {
		s.add(step.access)
		s.file()
		scans = 0
		if wantAdvice(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p0", To: day(5)}), step.holders); scans > 0 != step.passes {
			t.Errorf("after %v there are %d scans", step.access, scans)
		}
	}
}

func TestAPassHoldsUpOnlyThoseWhoNeedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := clinic(t)
		rc, past, release := s.recommender(defaults), &schemas.RecommendationRequest{Patient: "p0", To: day(5)}, make(chan struct{})
		s.tables.beforeScan = func(ctx context.Context) error {
			select {
			case <-release:
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		var askers sync.WaitGroup
		impatient, leave := context.WithCancel(t.Context())
		askers.Go(func() {
			if _, err := rc.Recommend(impatient, s.reader(), past, Chart{}); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
		synctest.Wait()
		askers.Go(func() { wantAdvice(t, s.recommend(rc, past), 6) })
		synctest.Wait()
		wantAdvice(t, s.recommend(rc, &schemas.RecommendationRequest{Patient: "p1"}), 6)
		leave()
		synctest.Wait()
		close(release)
		askers.Wait()
	})
}

func TestARecommenderRecoversFromAFailedRead(t *testing.T) {
	s := clinic(t)
	s.failEach(func() func() (any, error) {
		rc := s.recommender(defaults)
		return func() (any, error) {
			return rc.Recommend(t.Context(), s.reader(), &schemas.RecommendationRequest{Patient: "p0", To: day(5)}, Chart{})
		}
	})
}

// The tally keeps only so many rows of changes.
func TestARecommenderThatWasLeftAloneStartsOver(t *testing.T) {
	s := clinic(t)
	rc, request := s.recommender(defaults), &schemas.RecommendationRequest{Patient: "p0"}
	s.recommend(rc, request)
	before := rc.index
	s.add(read(day(9), "ng", "new", "pulse"))
	for n := range 2100 {
		s.add(read(day(10+n), schemas.DoctorUnknown, "p5", "pulse"))
		s.file()
	}
	if wantAdvice(t, s.recommend(rc, request), 7); rc.index == before {
		t.Error("it did not have to start over")
	}
}

// Each new read moves a patient from one day's count to the next, and no asker may see half of that.
func TestAskersBesideAnOwner(t *testing.T) {
	s := clinic(t)
	rc := s.recommender(defaults)
	var askers sync.WaitGroup
	for n := range 40 {
		s.add(read(day(10+n), "ng", fmt.Sprint("p", n%6), "sugar", "pulse"))
		s.file()
		r := s.reader()
		for _, request := range []*schemas.RecommendationRequest{{Patient: "p1"}, {Patient: "p2", To: day(3 + n%6)}} {
			askers.Go(func() { wantAdvice(t, must(rc.Recommend(t.Context(), r, request, Chart{}))(t), 6) })
		}
	}
	askers.Wait()
}
