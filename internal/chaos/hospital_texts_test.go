//go:build chaos

package chaos

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/schemas"
)

// TestHospitalsTextsReachEachKindOfResult shows that [wantOwnTexts] has something
// to find: results about a patient hold marked texts, also under FHIR's codes.
func TestHospitalsTextsReachEachKindOfResult(t *testing.T) {
	t.Parallel()
	h := newHospital(*seed)
	input := h.take(20_000)
	h.startAsking()
	marked := map[string]int{}
	for key, text := range runClean(t, append(input, h.take(10_000)...)).results {
		if kind, _, _ := strings.Cut(key, " "); ownerOfText.MatchString(text) && strings.Contains(text, codeSystem) {
			marked[kind]++
		}
	}
	t.Logf("results with a code of FHIR's and a marked text: %v", marked)
	for _, kind := range []schemas.Type{schemas.TypeReliability, schemas.TypeAuditResult, schemas.TypeRecommendation} {
		if marked[string(kind)] == 0 {
			t.Errorf("no %s has both", kind)
		}
	}
}
