package assessment

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/reputation"
	"github.com/credence-health/credence/schemas"
)

func year(y int) time.Time {
	if y == 0 {
		return time.Time{}
	}
	return time.Date(y, time.January, 1, 0, 0, 0, 0, time.UTC)
}

// sanctioned assesses a proven doctor in 2026, with sanctions such as "suspended 2020 2021".
func sanctioned(t *testing.T, lines ...string) *Source {
	t.Helper()
	var sanctions []schemas.Sanction
	for _, line := range lines {
		var s schemas.Sanction
		var from, until int
		if n, _ := fmt.Sscan(line, &s.Status, &from, &until); n < 2 {
			t.Fatalf("cannot read %q", line)
		}
		s.ID, s.Time, s.Until = line, year(from), year(until)
		sanctions = append(sanctions, s)
	}
	a := worldOf(repeat(50, ann, 0, good)).assess(ann)
	a.Sanction(Periods(sanctions), today.Start())
	return NewSource(a)
}

func TestSanctionsStandUntilLifted(t *testing.T) {
	for lines, want := range map[string]string{
		"revoked 1990":                                   "unreliable barred",
		"suspended 2020 2030":                            "unreliable barred",
		"surrendered 2020, restricted 2024":              "unreliable barred",
		"restricted 2020":                                "uncertain restricted",
		"suspended 2030":                                 "reliable good_experiences",
		"suspended 2020 2021":                            "reliable good_experiences past_sanction",
		"reinstated 2022, revoked 2020, suspended 2019":  "reliable good_experiences past_sanction",
		"revoked 2020, reinstated 2022, suspended 2023":  "unreliable barred",
		"revoked 2020, reinstated 2030":                  "unreliable barred",
		"revoked 2020, reinstated 2020":                  "unreliable barred",
		"excluded 2020, reinstated 2022":                 "unreliable barred",
		"revoked 2020, unsuspended 2021":                 "unreliable barred",
		"suspended 2020, unrestricted 2021":              "unreliable barred",
		"restricted 2019, revoked 2020, reinstated 2022": "uncertain restricted",
		"restricted 2019, unrestricted 2022":             "reliable good_experiences past_sanction",
	} {
		s := sanctioned(t, strings.Split(lines, ", ")...)
		if got := fmt.Sprint(s.Verdict, " ", codes(s.Reasons)); got != want {
			t.Errorf("%s: got %s, want %s", lines, got, want)
		}
	}
}

func TestEntriesMadeUnderABarStayUnreliable(t *testing.T) {
	s := sanctioned(t, "suspended 2020 2022", "restricted 2022 2024")
	for made, want := range map[int]schemas.Verdict{
		0: schemas.Reliable, 2019: schemas.Reliable, 2020: schemas.Unreliable, 2021: schemas.Unreliable, 2022: schemas.Reliable, 2023: schemas.Reliable,
	} {
		if f := Field(nil, s.At(year(made))); f.Verdict != want || want == schemas.Unreliable && (*f.Score != 0 || f.Reasons[0].Code != "during_sanction") {
			t.Errorf("an entry of %d is %s (%s), want %s", made, f.Verdict, codes(f.Reasons), want)
		}
	}
}

func TestWeightsAddUpToWhatIsCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		history := anyHistory.Draw(t, "history")
		w := worldOf(history)
		a := w.assess(ann)
		scale, sum := a.Scale(w.tally(ann), today), reputation.Beta{}
		for _, b := range history {
			if b.agent == ann {
				sum = sum.Add(scale.Weigh(b.month, b.vote))
			}
		}
		if want := a.Counted(); math.Abs(sum.R-want.R) > 1e-6 || math.Abs(sum.S-want.S) > 1e-6 {
			t.Errorf("the weights add up to %v, want %v", sum, want)
		}
	})
}
