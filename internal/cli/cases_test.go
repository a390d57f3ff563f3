package cli

import (
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

type object = map[string]any

// TestReferenceCases holds what run prints to the values in testdata/cases.
func TestReferenceCases(t *testing.T) {
	for _, name := range []string{"paper", "safety", "audit"} {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile("../../testdata/cases/" + name + ".expected.json")
			must(t, err)
			var want object
			must(t, json.Unmarshal(text, &want))
			got := excerpt(t, shell{}.call(t, "", "run", "--now", want["now"].(string), "../../testdata/cases/"+name+".jsonl"))
			for _, note := range []string{"now", "opinions_are", "indicators_are"} {
				delete(want, note)
			}
			contains(t, name, got, want)
		})
	}
}

// excerpt arranges results as the expected files do.
func excerpt(t *testing.T, lines string) object {
	records, agents := object{}, object{}
	all := object{"records": records, "agents": agents}
	for line := range strings.Lines(lines) {
		var r object
		must(t, json.Unmarshal([]byte(line), &r))
		switch id := r["id"].(string); schemas.Type(r["type"].(string)) {
		case schemas.TypeReliability:
			r["fused_score"] = r["fields"].([]any)[0].(object)["fused_score"]
			records[id] = r
		case schemas.TypeReputation:
			opinions := r["opinions"].(object)
			for step, opinion := range opinions {
				o := opinion.(object)
				opinions[step] = []any{o["belief"], o["disbelief"], o["uncertainty"], o["base_rate"]}
			}
			agents[r["kind"].(string)+"/"+id] = r
		case schemas.TypeAuditResult:
			all[id] = r["accesses"]
		case schemas.TypeRecommendation:
			var similar []any
			for _, s := range r["recommendations"].([]any) {
				if s.(object)["basis"] == string(schemas.SimilarPatients) {
					similar = append(similar, s)
				}
			}
			if all[id] == nil { // or else it follows an audit
				all[id] = object{"from": r["from"], "similar_patients": similar}
			}
		}
	}
	return all
}

// contains compares numbers to 1e-6, and indicators in any letter case.
func contains(t *testing.T, path string, got, want any) {
	t.Helper()
	same := reflect.TypeOf(got) == reflect.TypeOf(want)
	if same {
		switch want := want.(type) {
		case object:
			for key, value := range want {
				contains(t, path+"."+key, got.(object)[key], value)
			}
		case []any:
			same = len(got.([]any)) == len(want)
			for i := 0; same && i < len(want); i++ {
				contains(t, path, got.([]any)[i], want[i])
			}
		case float64:
			same = math.Abs(got.(float64)-want) <= 1e-6
		case string:
			same = got == want || strings.HasSuffix(path, ".indicators") && strings.EqualFold(got.(string), want)
		default:
			same = got == want
		}
	}
	if !same {
		t.Errorf("%s is %v, want %v", path, got, want)
	}
}
