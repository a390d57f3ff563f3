package auditrec_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

func TestTheLimitIsNotFilledWithWhatFewAudit(t *testing.T) {
	seen := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	h := auditrec.NewHistory()
	// A rare test leaves alice with nobody similar.
	h.Add(&schemas.Access{Time: seen, Doctor: "bob", Patient: "alice", Indicators: []string{"sugar", "pulse", "weight", "rare test"}})
	for n := range 20 {
		patient := fmt.Sprint("p", n)
		h.Add(&schemas.Access{Time: seen, Doctor: "bob", Patient: patient, Indicators: []string{"sugar", "pulse", "weight"}})
		// Over a quarter as many audit their weight as their sugar, and under a quarter their pulse.
		for indicator, auditors := range map[string]int{"sugar": 16, "weight": 5, "pulse": 3} {
			if n < auditors {
				h.AddCommand(&schemas.AuditCommand{Time: seen, Patient: patient, Indicators: []string{indicator}})
			}
		}
	}
	var got []string
	for _, s := range h.Recommend(auditrec.DefaultParams(), &schemas.RecommendationRequest{Patient: "alice"}).Recommendations {
		got = append(got, s.Indicators...)
	}
	if want := []string{"sugar", "weight"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
