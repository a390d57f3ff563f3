package reputation_test

import (
	"fmt"

	"github.com/credence-health/credence/reputation"
)

func ExampleBeta_Expectation() {
	e := reputation.Beta{R: 8, S: 2}
	fmt.Println(e.Expectation(0.5))
	// Output: 0.75
}

// Five ratings at each end of the scale average out.
func ExampleDirichlet() {
	d := reputation.Dirichlet{
		Counts: reputation.Levels{5, 0, 0, 0, 5},
		Prior:  reputation.Levels{0.2, 0.2, 0.2, 0.2, 0.2},
		Values: reputation.EvenValues(),
	}
	fmt.Printf("%.3f scores %.1f\n", d.Distribution(), d.Score())
	// Output: [0.450 0.033 0.033 0.033 0.450] scores 0.5
}

// Advice from a source that is half trusted counts for less than two
// observations, even if it rests on a thousand.
func ExampleOpinion_Discount() {
	advice := reputation.Beta{R: 1000}.Opinion(0.5)
	fmt.Printf("%.2f\n", advice.Discount(0.5).Evidence().R)
	// Output: 1.99
}

// Fusing opinions adds up the evidence behind them.
func ExampleFuse() {
	ours := reputation.Beta{R: 3, S: 1}.Opinion(0.5)
	theirs := reputation.Beta{R: 5, S: 1}.Opinion(0.5)
	fmt.Printf("%.0f\n", reputation.Fuse(ours, theirs).Evidence())
	// Output: {8 2}
}
