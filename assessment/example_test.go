package assessment_test

import (
	"fmt"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/schemas"
)

var now = assessment.MonthOf(time.Date(2026, time.December, 1, 0, 0, 0, 0, time.UTC))

func experiences(good, bad int) *assessment.Tally {
	t := new(assessment.Tally)
	for range good {
		t.Add(now, assessment.VoteOf(&schemas.Experience{Outcome: schemas.Good}))
	}
	for range bad {
		t.Add(now, assessment.VoteOf(&schemas.Experience{Outcome: schemas.Bad}))
	}
	return t
}

// A good hospital hides a bad doctor from the paper's fused score, but not
// from the verdict.
func Example() {
	hospital, doctor := experiences(950, 50), experiences(1, 20)
	c := assessment.NewCommunity(assessment.DefaultParams())
	c.Add(schemas.Provider, hospital.Vectors())
	c.Add(schemas.Practitioner, doctor.Vectors())

	f := assessment.Field(
		assessment.NewSource(c.Assess(schemas.Provider, hospital, now)),
		assessment.NewSource(c.Assess(schemas.Practitioner, doctor, now)),
	)
	fmt.Printf("%s: score %.2f, fused score %.2f\n", f.Verdict, *f.Score, *f.FusedScore)
	for _, r := range f.Reasons {
		fmt.Println(r.Text)
	}
	// Output:
	// unreliable: score 0.18, fused score 0.93
	// Since 1 December 2026, our staff have recorded 20 bad experiences with the practitioner, and 1 good.
	// Confirm this entry before relying on it.
}

func ExampleTally_Vectors() {
	var t assessment.Tally
	t.Add(now, assessment.VoteOf(&schemas.Rating{Level: 4.7}))
	fmt.Println(t.Vectors().Ratings)
	// Output: [0 0 0 0.3 0.7]
}

func ExampleAssessment_Explain() {
	doctor := experiences(7, 1)
	doctor.Add(now, assessment.VoteOf(&schemas.Report{Severity: schemas.Extreme}))
	c := assessment.NewCommunity(assessment.DefaultParams())
	c.Add(schemas.Practitioner, doctor.Vectors())

	a := c.Assess(schemas.Practitioner, doctor, now)
	for _, step := range a.Explain() {
		if !step.Paper {
			fmt.Printf("%s: %s\n", step.Title, step.Text)
		}
	}
	// Output:
	// Starting point: A practitioner that we know nothing of scores 0.900. That weighs as much as 4 experiences.
	// Experiences: Our staff recorded 7 good experiences and 1 bad. Evidence counts half after 60 months, which leaves 7.00 for and 1.00 against.
	// Ratings: The reputation centre has no ratings.
	// Reports: The authority has 1 report (1 of severity extreme). Aged and weighed by severity, that is 0.00 for and 2.00 against. At a trust of 0.90 it counts as 0.00 for and 1.64 against. A serious finding does not age until it is 24 months old and 8 good experiences have followed it. The newest has had 0.
	// Run: Going back from the newest experience, each bad one adds 1.5 and each good one takes off 0.5. The sum never reaches the limit of 6.5.
	// Score: Together that is 7.00 for and 2.64 against, which gives (7.00 + 4 × 0.900) / (7.00 + 2.64 + 4) = 0.777.
	// Verdict: Uncertain: the score is high enough, but a serious finding bars reliable while it stands.
}
