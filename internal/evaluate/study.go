package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// The audit paper's two methods, and its four subjects.
const (
	rabm = iota
	abm
	methods
)

const (
	alice = iota
	bob
	cathy
	david
	subjects
)

var (
	methodNames   = [methods]string{"RABM", "ABM"}
	methodWeights = [methods]auditrec.Weights{auditrec.Inverse, auditrec.None}
)

// study repeats the audit paper's experiment.
type study struct {
	neighbours [subjects][methods]neighbours
	marks      [subjects][methods]marking
	everyone   [methods]marking
	seeds      int

	// The first seed's patients, for the plots.
	first        *simulate.Study
	similarities [subjects][methods]map[string]float64
}

// neighbours counts who was found similar to a subject, by whether they have
// the subject's first disease.
type neighbours struct {
	alone, withAnother fraction // of the patients who have it
	without            int
}

func (*study) name() string { return "study" }

func (x *study) observe(ctx context.Context, seed uint64) error {
	s := simulate.NewStudy(seed)
	x.first = cmp.Or(x.first, s)
	x.seeds++
	request := func(p *simulate.Patient) *schemas.RecommendationRequest {
		r := oneForEachGroup(p)
		r.From, r.To = s.From, s.To
		return r
	}

	// No result names another patient, so similarities cannot come through the
	// stages. They come from the history that the stages are built on.
	history := auditrec.NewHistory()
	for _, p := range s.Patients {
		for _, e := range p.Events {
			if a, ok := e.(*schemas.Access); ok {
				history.Add(a)
			}
		}
	}

	for m, weights := range methodWeights {
		params := auditrec.PaperParams(weights)
		got, err := recommend(ctx, params, s.Patients, request)
		if err != nil {
			return err
		}
		for _, p := range s.Patients {
			x.everyone[m].mark(p, got[p.ID].Recommendations)
		}
		for i, p := range s.Subjects {
			x.marks[i][m].mark(p, got[p.ID].Recommendations)
			similarities := history.Similarities(params, request(p))
			for _, other := range others(s, p) {
				x.neighbours[i][m].count(p, other, similarities[other.ID] > params.Similarity)
			}
			if s == x.first {
				x.similarities[i][m] = similarities
			}
		}
	}
	return nil
}

func others(s *simulate.Study, subject *simulate.Patient) []*simulate.Patient {
	return slices.DeleteFunc(slices.Clone(s.Patients), func(p *simulate.Patient) bool { return p == subject })
}

func sharesDisease(subject, other *simulate.Patient) bool {
	return slices.Contains(other.Diseases, subject.Diseases[0])
}

func (n *neighbours) count(subject, other *simulate.Patient, similar bool) {
	switch {
	case sharesDisease(subject, other) && len(other.Diseases) == 1:
		n.alone.count(similar)
	case sharesDisease(subject, other):
		n.withAnother.count(similar)
	case similar:
		n.without++
	}
}

func (x *study) label(subject int) string {
	p := x.first.Subjects[subject]
	return fmt.Sprintf("%s (%s)", p.ID, strings.Join(p.Diseases, ", "))
}

func (x *study) strangers(subject, method int) float64 {
	return float64(x.neighbours[subject][method].without) / float64(x.seeds)
}

func (x *study) section() Section {
	similar := Table{Title: "Found similar to", Columns: []Column{
		{"With that disease alone", Share}, {"With it and another", Share}, {"Patients without it", Mean},
	}}
	accuracy := Table{Title: "Accuracy", Columns: []Column{{methodNames[rabm], Index}, {methodNames[abm], Index}}}
	for i := range subjects {
		for m, n := range x.neighbours[i] {
			similar.add(x.label(i)+", "+methodNames[m], n.alone.share(), n.withAnother.share(), x.strangers(i, m))
		}
		accuracy.add(x.label(i), x.marks[i][rabm].precision(), x.marks[i][abm].precision())
	}
	accuracy.add("All 141 patients", x.everyone[rabm].precision(), x.everyone[abm].precision())
	return Section{
		Title:    "The audit paper's experiment",
		Tables:   []Table{similar, accuracy},
		Findings: x.findings(),
		plots:    []Plot{x.plot(), barPlot("study-accuracy.svg", "Right recommendations over all (the paper's figure 6)", accuracy)},
	}
}

// findings puts each of the paper's claims as a comparison of RABM with ABM.
func (x *study) findings() []Target {
	// A share must differ by this much to count as better, and by less to
	// count as the same.
	const margin = 0.02
	more := func(r, a float64) bool { return r-a >= margin }
	less := func(r, a float64) bool { return a-r >= margin }
	same := func(r, a float64) bool { return math.Abs(r-a) < margin }

	finding := func(claim string, u Unit, measure func(subject, method int) float64, subject int, holds func(r, a float64) bool) Target {
		r, a := measure(subject, rabm), measure(subject, abm)
		return Target{claim, fmt.Sprintf("RABM %s, ABM %s", u.format(r), u.format(a)), holds(r, a)}
	}
	despiteSecond := func(subject, m int) float64 { return x.neighbours[subject][m].withAnother.share() }
	accuracy := func(subject, m int) float64 { return x.marks[subject][m].precision() }
	return []Target{
		finding("Fig. 2: RABM finds HIV despite a second disease", Share, despiteSecond, alice, more),
		finding("Fig. 3: RABM gives Bob fewer neighbours without HIV", Mean, x.strangers, bob, less),
		finding("Fig. 4: RABM finds diabetes despite a second disease", Share, despiteSecond, cathy, more),
		finding("Fig. 5: RABM gives David fewer neighbours without flu", Mean, x.strangers, david, less),
		finding("Fig. 6: ABM is more accurate for Alice", Index, accuracy, alice, less),
		finding("Fig. 6: RABM is more accurate for Bob", Index, accuracy, bob, more),
		finding("Fig. 6: they are about equal for Cathy", Index, accuracy, cathy, same),
		finding("Fig. 6: RABM is more accurate for David", Index, accuracy, david, more),
	}
}

// plot draws the like of the paper's figures 2 to 5. Where the paper lists the
// patients as they come, these put first the ones who share the disease.
func (x *study) plot() Plot {
	threshold := auditrec.PaperParams(auditrec.Inverse).Similarity
	f := newFigure("Similarity to each other patient (the paper's figures 2 to 5)", 2, 2, methodNames[:]...)
	for i, subject := range x.first.Subjects {
		var sharing, rest []*simulate.Patient
		patients := others(x.first, subject)
		slices.SortStableFunc(patients, func(a, b *simulate.Patient) int {
			return cmp.Compare(x.similarities[i][abm][b.ID], x.similarities[i][abm][a.ID])
		})
		for _, p := range patients {
			if sharesDisease(subject, p) {
				sharing = append(sharing, p)
			} else {
				rest = append(rest, p)
			}
		}

		p := f.panel(i, x.label(i), Index, fmt.Sprintf("Patients by ABM similarity; shaded: the %d with %s", len(sharing), subject.Diseases[0]))
		width := 1 / float64(len(patients))
		p.shade(width * float64(len(sharing)))
		p.guide(point{0, threshold}, point{1, threshold})
		radii := [methods]float64{abm: 3.2, rabm: 1.8} // so that both show where they coincide
		for _, m := range []int{abm, rabm} {
			for n, other := range slices.Concat(sharing, rest) {
				p.dot(m, point{(float64(n) + 0.5) * width, x.similarities[i][m][other.ID]}, radii[m])
			}
		}
	}
	return f.plot("study-similarity.svg")
}
