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
	// unreliable: score 0.05, fused score 0.93
	// Our staff recorded 1 good experience and 20 bad with the practitioner.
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
	// Base rate: Going by our experiences with all practitioners, one that we know nothing of scores 0.800. That weighs as much as 2 experiences.
	// Experiences: Our staff recorded 7 good experiences and 1 bad. Evidence counts half after 60 months, which leaves 7.00 for and 1.00 against.
	// Ratings: The reputation centre has no ratings.
	// Reports: The authority has 1 report (1 of severity extreme). Aged and weighed by severity, that is 0.00 for and 2.00 against. At a trust of 0.90 it counts as 0.00 for and 1.64 against.
	// Score: Together that is 7.00 for and 2.64 against. The score is (7.00 + 2 × 0.800) / (7.00 + 2.64 + 2) = 0.739.
	// Verdict: Uncertain: the score is high enough, but an extreme or high report bars reliable for 24 months.
}
