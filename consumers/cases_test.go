package consumers_test

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

// expected is the union of the reference cases' files.
type expected struct {
	Records map[string]struct {
		Score   *float64        `json:"score"`
		Fused   *float64        `json:"fused_score"`
		Verdict schemas.Verdict `json:"verdict"`
	} `json:"records"`
	Agents map[string]struct {
		Score    float64               `json:"score"`
		Verdict  schemas.Verdict       `json:"verdict"`
		BaseRate float64               `json:"base_rate"`
		Route    schemas.Route         `json:"route"`
		Opinions map[string][4]float64 `json:"opinions"`
	} `json:"agents"`
	Ask *struct {
		From    time.Time            `json:"from"`
		Similar []schemas.Suggestion `json:"similar_patients"`
	} `json:"ask"`
	Check []schemas.AuditedAccess `json:"check"`
}

func runCases(t *testing.T, open func(*testing.T) driver) {
	for _, name := range []string{"paper", "safety", "audit"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			input, err := os.ReadFile("../testdata/cases/" + name + ".jsonl")
			check(t, err)
			text, err := os.ReadFile("../testdata/cases/" + name + ".expected.json")
			check(t, err)
			var want expected
			check(t, json.Unmarshal(text, &want))
			got := newReader(t)
			got.take(open(t)(parseEvents(t, string(input))))
			want.checkReliability(t, got.newest)
			want.checkAudit(t, got.newest)
		})
	}
}

func near(t *testing.T, what string, got, want *float64) {
	t.Helper()
	if (got == nil) != (want == nil) || got != nil && math.Abs(*got-*want) > 1e-6 {
		text, _ := json.Marshal([]*float64{got, want})
		t.Errorf("%s: got and want are %s, not within 1e-6", what, text)
	}
}

func (e expected) checkReliability(t *testing.T, newest map[string]schemas.Result) {
	for id, want := range e.Records {
		got := newest["record sara/"+id].(*schemas.Reliability)
		near(t, id+" score", got.Score, want.Score)
		near(t, id+" fused score", got.Fields[0].FusedScore, want.Fused)
		if got.Verdict != want.Verdict {
			t.Errorf("%s is %s, want %s", id, got.Verdict, want.Verdict)
		}
	}
	for key, want := range e.Agents {
		got := newest["agent "+key].(*schemas.Reputation)
		near(t, key+" score", &got.Score, &want.Score)
		near(t, key+" base rate", &got.BaseRate, &want.BaseRate)
		if got.Verdict != want.Verdict || got.Route != want.Route {
			t.Errorf("%s is %s and %s, want %s and %s", key, got.Verdict, got.Route, want.Verdict, want.Route)
		}
		text, err := json.Marshal(got.Opinions)
		check(t, err)
		var opinions map[string]schemas.Opinion
		check(t, json.Unmarshal(text, &opinions))
		for name, values := range want.Opinions {
			o := opinions[name]
			for i, value := range []float64{o.Belief, o.Disbelief, o.Uncertainty, o.BaseRate} {
				near(t, key+" "+name, &value, &values[i])
			}
		}
	}
}

func sameNames(a, b []string) bool { return slices.EqualFunc(a, b, strings.EqualFold) }

func (e expected) checkAudit(t *testing.T, newest map[string]schemas.Result) {
	if e.Ask == nil {
		return
	}
	ask := newest["recommendation alice/ask"].(*schemas.Recommendation)
	similar := slices.DeleteFunc(slices.Clone(ask.Recommendations), func(s schemas.Suggestion) bool { return s.Basis != schemas.SimilarPatients })
	if !ask.From.Equal(e.Ask.From) || !slices.EqualFunc(similar, e.Ask.Similar, func(a, b schemas.Suggestion) bool {
		return sameNames(a.Indicators, b.Indicators) && math.Abs(a.Priority-b.Priority) <= 1e-6
	}) {
		t.Errorf("from %v: %v, want %v", ask.From, similar, *e.Ask)
	}
	accesses := newest["audit alice/check"].(*schemas.AuditResult).Accesses
	if !slices.EqualFunc(accesses, e.Check, func(a, b schemas.AuditedAccess) bool {
		return a.Time.Equal(b.Time) && a.Doctor == b.Doctor && sameNames(a.Indicators, b.Indicators)
	}) {
		t.Errorf("the audit shows %v, want %v", accesses, e.Check)
	}
}
