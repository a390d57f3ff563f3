package auditrec_test

import (
	"fmt"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

func ExampleHistory_Audit() {
	march := func(day int) time.Time { return time.Date(2026, time.March, day, 9, 0, 0, 0, time.UTC) }
	h := auditrec.NewHistory()
	h.Add(&schemas.Access{Time: march(2), Doctor: "bob", Patient: "alice", Indicators: []string{"Cholesterol", "weight"}})
	h.Add(&schemas.Access{Time: march(3), Doctor: "bob", Patient: "alice", Indicators: []string{"pulse"}})
	h.Add(&schemas.Access{Time: march(5), Doctor: "eve", Patient: "alice"}) // the whole chart

	command := &schemas.AuditCommand{Patient: "alice", Indicators: []string{"cholesterol"}}
	for _, a := range h.Audit(command).Accesses {
		fmt.Println(a.Time.Format(time.DateOnly), a.Doctor, a.Indicators)
	}
	// Output:
	// 2026-03-02 bob [Cholesterol weight]
	// 2026-03-05 eve []
}

func ExampleHistory_Recommend() {
	seen := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	h := auditrec.NewHistory()
	for _, patient := range []string{"alice", "ben", "carla", "dev"} {
		h.Add(&schemas.Access{Time: seen, Doctor: "bob", Patient: patient, Indicators: []string{"CD4 count", "viral load", "weight"}})
	}
	for _, patient := range []string{"ben", "carla", "dev"} {
		h.AddCommand(&schemas.AuditCommand{Time: seen.AddDate(0, 0, 7), Patient: patient, Indicators: []string{"CD4 count", "viral load"}})
	}

	for _, s := range h.Recommend(auditrec.DefaultParams(), &schemas.RecommendationRequest{Patient: "alice"}).Recommendations {
		fmt.Printf("%q %v %s\n", s.Indicators, s.Priority, s.Basis)
	}
	// Output:
	// ["CD4 count" "viral load"] 1 similar_patients
}

// With Eq. 2's weights a shared rare disease outweighs a common second one.
func ExampleHistory_Similarities() {
	seen := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	h := auditrec.NewHistory()
	h.Add(&schemas.Access{Time: seen, Doctor: "bob", Patient: "alice", Indicators: []string{"viral load"}})
	h.Add(&schemas.Access{Time: seen, Doctor: "bob", Patient: "ben", Indicators: []string{"viral load", "temperature"}})
	for n := range 9 {
		h.Add(&schemas.Access{Time: seen, Doctor: "bob", Patient: fmt.Sprint(n), Indicators: []string{"temperature"}})
	}

	for _, weights := range []auditrec.Weights{auditrec.None, auditrec.Inverse} {
		sims := h.Similarities(auditrec.PaperParams(weights), &schemas.RecommendationRequest{Patient: "alice"})
		fmt.Printf("%s %.3f\n", weights, sims["ben"])
	}
	// Output:
	// none 0.707
	// inverse 0.981
}
