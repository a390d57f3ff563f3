package reputation

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"testing"

	"pgregory.net/rapid"
)

func masses(o Opinion) [4]float64 {
	return [4]float64{o.Belief, o.Disbelief, o.Uncertainty, o.BaseRate}
}

func checkOpinion(t rapid.TB, name string, got Opinion, want []float64, tolerance float64) {
	t.Helper()
	for i, w := range want {
		if !(math.Abs(masses(got)[i]-w) <= tolerance) {
			t.Errorf("%s = %v, want %v within %g", name, got, want, tolerance)
			return
		}
	}
}

// The values are those printed in section 7 of the paper, to two decimals.
func TestPaperExample(t *testing.T) {
	const printed = 0.005 + 1e-12
	values := Levels{0, 0.2, 0.43, 0.67, 1}
	doctors := Levels{0.002, 0.006, 0.008, 0.01, 0.974}

	tony := Dirichlet{Levels{3, 5, 4, 2, 0}, doctors, values}.Opinion()
	checkOpinion(t, "authority on Tony", tony, []float64{0.33, 0.55, 0.13, 0.38}, printed)

	karen := Dirichlet{Levels{0, 0, 0, 1, 0}, doctors, values}.Opinion()
	d, u := Compare(Beta{6, 1}, karen)
	trust := Opinion{1 - d - u, d, u, 0.8}
	checkOpinion(t, "trust in the authority", trust, []float64{0.23, 0.10, 0.67, 0.8}, printed)
	checkOpinion(t, "discounted", tony.Discount(trust.Expectation()), []float64{0.25, 0.42, 0.33}, printed)

	// Table 1 has one extreme report on the centre, which the text leaves out.
	centre := Dirichlet{Levels{0, 2, 2, 5, 0}, Levels{0.002, 0.004, 0.008, 0.01, 0.976}, values}.Opinion()
	checkOpinion(t, "authority on the centre", centre, []float64{0.49, 0.33, 0.18, 0.60}, printed)
}

// TestPublishedVectors checks the operators against the test vectors of other
// subjective logic libraries. Those for averaging and for multinomial fusion
// do not apply: the model uses neither operator.
func TestPublishedVectors(t *testing.T) {
	data, err := os.ReadFile("../../shared/data/subjective-logic-vectors.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the published vectors are not on this machine")
	}
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Vectors []struct {
			ID, Op    string
			Inputs    json.RawMessage
			Expected  []*float64 // only the last can be null
			Tolerance float64
		}
	}
	decode(t, data, &file)

	checked := 0
	for _, v := range file.Vectors {
		var got Opinion
		switch v.Op {
		case "cumulative":
			got = Fuse(decodeOpinions(t, v.Inputs)...)
		case "discount":
			got = follow(decodeOpinions(t, v.Inputs))
		case "discount_then_cumulative":
			var paths []json.RawMessage
			decode(t, v.Inputs, &paths)
			var advice []Opinion
			for _, path := range paths {
				advice = append(advice, follow(decodeOpinions(t, path)))
			}
			got = Fuse(advice...)
		default:
			continue
		}
		var want []float64
		for _, x := range v.Expected {
			if x != nil {
				want = append(want, *x)
			}
		}
		checkOpinion(t, v.ID, got, want, v.Tolerance)
		checked++
	}
	if checked != 38 {
		t.Errorf("checked %d vectors, want 38", checked)
	}
}

// follow discounts the last opinion of a path by each trust before it.
func follow(path []Opinion) Opinion {
	advice := path[len(path)-1]
	for _, trust := range path[:len(path)-1] {
		advice = advice.Discount(trust.Expectation())
	}
	return advice
}

func decode(t *testing.T, data []byte, into any) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatal(err)
	}
}

func decodeOpinions(t *testing.T, data []byte) (opinions []Opinion) {
	t.Helper()
	var rows [][4]float64
	decode(t, data, &rows)
	for _, r := range rows {
		opinions = append(opinions, Opinion{r[0], r[1], r[2], r[3]})
	}
	return opinions
}

var anyOpinion = rapid.Custom(func(t *rapid.T) Opinion {
	count := func(name string) float64 { return float64(rapid.Int64Range(0, 1e12).Draw(t, name)) / 100 }
	return Beta{count("r"), count("s")}.Opinion(rapid.Float64Range(0, 1).Draw(t, "a"))
})

func TestFusionIgnoresOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		opinions := rapid.SliceOfN(anyOpinion, 1, 6).Draw(t, "opinions")
		want := masses(Fuse(opinions...))
		checkOpinion(t, "shuffled", Fuse(rapid.Permutation(opinions).Draw(t, "order")...), want[:], 1e-12)
	})
}

func TestDiscountCapsEvidence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := rapid.Float64Range(0, 0.99).Draw(t, "p")
		got := anyOpinion.Draw(t, "advice").Discount(p).Evidence().Total()
		if limit := W * p / (1 - p); !(got <= limit+1e-9) {
			t.Errorf("discounted advice holds %g, want at most %g", got, limit)
		}
	})
}
