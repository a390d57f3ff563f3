package evaluate

import (
	"context"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// A marking counts suggestions against the audits that patients should run.
type marking struct{ right, given, wanted int }

func (m *marking) mark(p *simulate.Patient, suggestions []schemas.Suggestion) {
	m.given += len(suggestions)
	m.wanted += len(p.Groups)
	for _, s := range suggestions {
		if p.ShouldAudit(s.Indicators) {
			m.right++
		}
	}
}

func (m marking) precision() float64 { return fraction{m.right, m.given}.share() }
func (m marking) recall() float64    { return fraction{m.right, m.wanted}.share() }

// recommend asks what each patient should audit, and returns the answers by patient.
func recommend(ctx context.Context, params auditrec.Params, patients []*simulate.Patient,
	request func(*simulate.Patient) *schemas.RecommendationRequest,
) (map[string]*schemas.Recommendation, error) {
	model := consumers.DefaultModel()
	model.Audit = params
	results, err := process(ctx, model, charts(patients, func(p *simulate.Patient) schemas.Event { return request(p) }))
	if err != nil {
		return nil, err
	}
	return answers(results, len(patients), func(r *schemas.Recommendation) string { return ours(r.ID, r.Patient) })
}

// oneForEachGroup asks for as many suggestions as there are right ones, as the
// paper's experiment does.
func oneForEachGroup(p *simulate.Patient) *schemas.RecommendationRequest {
	return &schemas.RecommendationRequest{ID: questionID, Patient: p.ID, Limit: len(p.Groups)}
}

func defaultLimit(p *simulate.Patient) *schemas.RecommendationRequest {
	return &schemas.RecommendationRequest{ID: questionID, Patient: p.ID}
}

var recommenders = [...]struct {
	name    string
	params  auditrec.Params
	request func(*simulate.Patient) *schemas.RecommendationRequest
}{
	{"Credence", auditrec.DefaultParams(), oneForEachGroup},
	{"The paper's RABM", auditrec.PaperParams(auditrec.Inverse), oneForEachGroup},
	{"The paper's ABM", auditrec.PaperParams(auditrec.None), oneForEachGroup},
	{"Credence, default limit", auditrec.DefaultParams(), defaultLimit},
}

var cohorts = [...]struct {
	name string
	has  func(*simulate.Patient) bool
}{
	{"All", func(*simulate.Patient) bool { return true }},
	{"No rare test", func(p *simulate.Patient) bool { return p.RareTest == "" }},
	{"A rare test", func(p *simulate.Patient) bool { return p.RareTest != "" }},
	{"Two diseases", func(p *simulate.Patient) bool { return len(p.Diseases) == 2 }},
}

// recommendations asks what every patient of the default hospital should audit.
type recommendations struct {
	marks [len(recommenders)][len(cohorts)]marking
}

func (*recommendations) name() string { return "recommendations" }

func (x *recommendations) observe(ctx context.Context, seed uint64) error {
	patients, err := defaultPatients(seed)
	if err != nil {
		return err
	}
	for i, r := range recommenders {
		got, err := recommend(ctx, r.params, patients, r.request)
		if err != nil {
			return err
		}
		for _, p := range patients {
			for j, cohort := range cohorts {
				if cohort.has(p) {
					x.marks[i][j].mark(p, got[p.ID].Recommendations)
				}
			}
		}
	}
	return nil
}

func (x *recommendations) section() Section {
	overall := Table{Title: "Method", Columns: []Column{{"Wanted", Count}, {"Given", Count}, {"Right", Count}, {"Precision", Index}, {"Recall", Index}}}
	for i, r := range recommenders {
		m := x.marks[i][0]
		overall.add(r.name, float64(m.wanted), float64(m.given), float64(m.right), m.precision(), m.recall())
	}
	recall := Table{Title: "Recall among patients", Columns: []Column{{recommenders[0].name, Index}, {recommenders[1].name, Index}, {recommenders[2].name, Index}}}
	for j, cohort := range cohorts {
		recall.add(cohort.name, x.marks[0][j].recall(), x.marks[1][j].recall(), x.marks[2][j].recall())
	}
	credence, paper, atDefault := x.marks[0][0], x.marks[1][0], x.marks[3][0]
	return Section{
		Title:  "Recommendations",
		Tables: []Table{overall, recall},
		Targets: []Target{
			{"Precision is at least 0.9", Index.format(credence.precision()), credence.precision() >= 0.9},
			{"Recall is at least 0.9", Index.format(credence.recall()), credence.recall() >= 0.9},
			{"That is at least twice the recall of RABM", against(Index, credence.recall(), paper.recall()), credence.recall() >= 2*paper.recall()},
			{
				"At the default limit, both are at least 0.85", Index.format(atDefault.precision()) + " and " + Index.format(atDefault.recall()),
				min(atDefault.precision(), atDefault.recall()) >= 0.85,
			},
		},
		plots: []Plot{barPlot("recommendations.svg", "Audits worth running that were recommended", recall)},
	}
}
