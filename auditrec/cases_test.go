package auditrec_test

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

func readCase(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../testdata/cases/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReferenceCase(t *testing.T) {
	var want struct {
		Ask struct {
			From    time.Time
			Similar []schemas.Suggestion `json:"similar_patients"`
		}
		Check []schemas.AuditedAccess
	}
	if err := json.Unmarshal(readCase(t, "audit.expected.json"), &want); err != nil {
		t.Fatal(err)
	}

	var (
		h       = auditrec.NewHistory()
		decoder schemas.Decoder
		ask     schemas.RecommendationRequest
		check   *schemas.AuditResult
	)
	for line := range bytes.Lines(readCase(t, "audit.jsonl")) {
		event, err := decoder.Decode(line, "")
		switch e := event.(type) {
		case *schemas.Access:
			h.Add(e)
		case *schemas.RecommendationRequest:
			ask = *e
		case *schemas.AuditCommand:
			if h.AddCommand(e); !e.History {
				check = h.Audit(e)
			}
		default:
			t.Fatalf("got %T, %v", event, err)
		}
	}

	got := h.Recommend(defaults, &ask)
	if !got.From.Equal(want.Ask.From) || got.To != nil {
		t.Errorf("the window is %v to %v, want from %v on", got.From, got.To, want.Ask.From)
	}
	similar := slices.DeleteFunc(got.Recommendations, func(s schemas.Suggestion) bool { return s.Basis != schemas.SimilarPatients })
	if !slices.EqualFunc(similar, want.Ask.Similar, func(a, b schemas.Suggestion) bool {
		return sameNames(a.Indicators, b.Indicators) && math.Abs(a.Priority-b.Priority) <= 1e-6
	}) {
		t.Errorf("got  %v\nwant %v", similar, want.Ask.Similar)
	}
	if !slices.EqualFunc(check.Accesses, want.Check, func(a, b schemas.AuditedAccess) bool {
		return a.Time.Equal(b.Time) && a.Doctor == b.Doctor && sameNames(a.Indicators, b.Indicators)
	}) {
		t.Errorf("got  %v\nwant %v", check.Accesses, want.Check)
	}
}
