package evaluate

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// TestTargets holds the targets on the first two reporting seeds.
func TestTargets(t *testing.T) {
	for name, targets := range map[string]int{"doctors": 5, "recommendations": 4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := run(t, name)
			if got := len(r.Sections[0].Targets); got != targets {
				t.Errorf("%d targets, want %d", got, targets)
			}
			for _, target := range r.Missed() {
				// The first is missed, as docs/accuracy.md says. The second takes more doctors
				// than two seeds have to tell 0.5% from chance, so here it only stays under 1%.
				if !strings.Contains(target.Claim, "turned bad") && (!strings.Contains(target.Claim, "sound ones") || !strings.HasPrefix(target.Measured, "0.")) {
					t.Errorf("missed: %s: %s", target.Claim, target.Measured)
				}
			}
		})
	}
}

func TestPapersMainFindingsHold(t *testing.T) {
	findings := run(t, "study").Sections[0].Findings
	for _, f := range []Target{findings[0], findings[3]} { // figures 2 and 5
		if !f.Met {
			t.Errorf("does not hold: %s: %s", f.Claim, f.Measured)
		}
	}
}

// run carries out one experiment, and checks that its report can be shown.
func run(t *testing.T, name string) *Report {
	t.Helper()
	var done, total int
	r, err := Run(t.Context(), Config{FirstSeed: 101, Seeds: 2, Only: []string{name}}, func(d, n int) { done, total = d, n })
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Sections) != 1 || len(r.Plots()) == 0 || done != 2 || total != 2 {
		t.Fatalf("%d sections, %d plots and progress %d of %d", len(r.Sections), len(r.Plots()), done, total)
	}
	if _, err := json.Marshal(r); err != nil {
		t.Error(err)
	}
	for _, p := range r.Plots() {
		if err := xml.Unmarshal(p.SVG, new(struct{})); err != nil || bytes.Contains(p.SVG, []byte("NaN")) {
			t.Errorf("%s is malformed or has a NaN: %v", p.Name, err)
		}
	}
	return r
}

func TestRunRefusesBadSettings(t *testing.T) {
	_, err := Run(t.Context(), Config{Only: []string{"docters"}}, nil)
	if err == nil || !strings.Contains(err.Error(), "seeds is 0") || !strings.Contains(err.Error(), `"docters"`) {
		t.Errorf("got %v, want both settings named", err)
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Run(ctx, Config{Seeds: maxSeeds, Only: []string{"study"}}, func(int, int) { cancel() })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
}

func TestDetector(t *testing.T) {
	d := newDetector([]float64{0.6, 0.1, 0.5, 0.9}, []float64{0.8, 0.5, 0.7, 0.95, 0.7})
	// A bad score that ties with a sound one cannot be caught without it.
	for alarms, want := range map[float64]float64{0: 0.25, 0.19: 0.25, 0.2: 0.75, 0.79: 0.75, 0.8: 1} {
		if got := d.caught(alarms); got != want {
			t.Errorf("at %v false alarms %v are caught, want %v", alarms, got, want)
		}
	}
	// The four bad scores lie below 5, 4½, 4 and 1 of the five sound ones.
	if got := d.auc(); got != 14.5/20 {
		t.Errorf("AUC = %v, want %v", got, 14.5/20)
	}
}

func TestCeiling(t *testing.T) {
	cohorts := []cohort{{turned: 2, sound: 48}, {}, {turned: 4, sound: 2}, {sound: 50}, {turned: 2}}
	// Of 8 and 100, the last cohort costs no alarm, and the third two.
	for alarms, want := range map[float64]float64{0: 2.0 / 8, 0.01: 4.0 / 8, 0.02: 6.0 / 8, 0.5: 1} {
		if got := ceiling(cohorts, alarms); got != want {
			t.Errorf("at %v false alarms the ceiling is %v, want %v", alarms, got, want)
		}
	}
}

func TestOnlyWholeGroupsAreRight(t *testing.T) {
	var m marking
	m.mark(&simulate.Patient{Groups: [][]string{{"a", "b"}, {"c"}}}, []schemas.Suggestion{
		{Indicators: []string{"b", "a"}}, {Indicators: []string{"a"}}, {Indicators: []string{"c", "d"}}, {Indicators: []string{"e"}},
	})
	if m.precision() != 0.25 || m.recall() != 0.5 {
		t.Errorf("precision %v and recall %v, want 0.25 and 0.5", m.precision(), m.recall())
	}
}

func TestTextShowsAMissedTarget(t *testing.T) {
	r := Report{FirstSeed: 7, Seeds: 3, Sections: []Section{{
		Title:   "Trial",
		Tables:  []Table{{"Rule", []Column{{"Of", Count}, {"Caught", Share}}, []Row{{"naïve", []float64{120, 0.005}}}}},
		Targets: []Target{{"Half", "0.50%", false}, {"Any", "0.50%", true}},
	}}}
	const want = `All figures are simulated, and pooled over seeds 7 to 9.

## Trial

| Rule  |  Of | Caught |
| ----- | --: | -----: |
| naïve | 120 |  0.50% |

| Target | Measured | Outcome |
| ------ | -------- | ------- |
| Half   | 0.50%    | MISSED  |
| Any    | 0.50%    | met     |
`
	var got strings.Builder
	if err := r.WriteText(&got); err != nil || got.String() != want || len(r.Missed()) != 1 {
		t.Errorf("got %v, %d missed and\n%s", err, len(r.Missed()), &got)
	}
}
