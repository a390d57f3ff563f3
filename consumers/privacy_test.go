package consumers

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// Each template has a patient's id as %[1]s and free text as %[2]s. All patients
// share the codes and the doctors, which is how text could pass between them.
var chartTemplates = []string{
	`{"type":"record","id":"r","patient":"%[1]s","practitioner":"tony","fields":[{"name":"L|1","display":"%[2]s"},{"name":"L|2","status":"%[2]s"}]}`,
	`{"type":"access","time":"2026-12-01T10:00:00Z","doctor":"tony","doctor_name":"%[2]s","patient":"%[1]s","indicators":["L|1"]}`,
	`{"type":"access","time":"2026-12-01T11:00:00Z","doctor":"tony","patient":"%[1]s","indicators":["L|1","L|2","%[3]s"]}`,
	`{"type":"access","time":"2026-12-01T12:00:00Z","doctor":"karen","doctor_name":"%[2]s","patient":"%[1]s","indicators":["%[2]s"],"action":"write"}`,
	`{"type":"audit_command","id":"c","time":"2026-12-02","patient":"%[1]s","indicators":["L|1","%[2]s"]}`,
	`{"type":"audit_command","id":"d","time":"2026-12-02","patient":"%[1]s","indicators":["L|2","%[3]s"]}`,
	`{"type":"audit_command","id":"all","time":"2026-12-02","patient":"%[1]s"}`,
	`{"resourceType":"Observation","id":"%[1]s-1","code":{"coding":[{"system":"L","code":"1","display":"%[2]s"}]},"subject":{"reference":"Patient/%[1]s"},
		"performer":[{"reference":"Practitioner/tony","display":"%[2]s"}]}`,
	`{"resourceType":"Observation","id":"%[1]s-2","code":{"coding":[{"system":"own","code":"%[2]s"},{"system":"L","code":"2"}],"text":"%[2]s"},
		"component":[{"code":{"text":"%[2]s part"}}],"subject":{"reference":"Patient/%[1]s"}}`,
	`{"resourceType":"AuditEvent","subtype":[{"code":"read"}],"recorded":"2026-12-01T13:00:00Z",
		"agent":[{"requestor":true,"who":{"reference":"Practitioner/karen","display":"%[2]s"}}],"entity":[{"what":{"reference":"Observation/%[1]s-2"}}]}`,
	`{"resourceType":"AuditEvent","subtype":[{"code":"search-type"}],"recorded":"2026-12-01T14:00:00Z",
		"agent":[{"requestor":true,"who":{"reference":"Practitioner/tony"}}],"entity":[{"query":"Observation?patient=%[1]s&code=L|1,2"}]}`,
	`{"resourceType":"AuditEvent","subtype":[{"code":"read"}],"recorded":"2026-12-01T15:00:00Z","agent":[{"requestor":true,"who":{"reference":"Practitioner/tony"}}],
		"entity":[{"what":{"reference":"Patient/%[1]s"}},{"what":{"reference":"Observation/sara-2"}}]}`,
	`{"resourceType":"AuditEvent","subtype":[{"code":"search-type"}],"recorded":"2026-12-01T16:00:00Z","agent":[{"requestor":true,"who":{"reference":"Practitioner/tony"}}],
		"entity":[{"what":{"reference":"Observation/%[1]s-1"}},{"what":{"reference":"Observation/sara-1"}}]}`,
}

func parse(t failer, text string) schemas.Event {
	t.Helper()
	event, err := new(schemas.Decoder).Decode([]byte(text), "")
	if err == nil {
		return event
	}
	resources, _, err := fhir.Decode([]byte(text))
	if err != nil || len(resources) != 1 {
		t.Fatalf("%s gives %d resources: %v", text, len(resources), err)
	}
	return resources[0]
}

// Sara's texts carry a mark, and come first in byte order. She also has her own
// spelling of an indicator that all have.
func TestNoTextCrossesPatients(t *testing.T) {
	const mark, spelling = "A mark", "WEIGHT"
	shown := 0
	rapid.Check(t, func(t *rapid.T) {
		b := newBench(t)
		var results []string
		for i := range rapid.IntRange(20, 80).Draw(t, "events") {
			patient := rapid.SampledFrom([]string{"sara", "sara", "sam", "zoe", "ian", "joy"}).Draw(t, "patient")
			text, indicator := rapid.SampledFrom([]string{"plain", ""}).Draw(t, "text"), "weight"
			if patient == "sara" {
				text, indicator = mark, spelling
			}
			event := strings.NewReplacer("%[1]s", patient, "%[2]s", text, "%[3]s", indicator).Replace(rapid.SampledFrom(chartTemplates).Draw(t, "event"))
			b.take(stamped{parse(t, event), schemas.Stamp{Millis: today.UnixMilli() + int64(i)}})
			if rarely.Draw(t, "restart") {
				b.restart(*DefaultModel())
			}
			for _, r := range b.answer() {
				results = append(results, b.text(r))
			}
		}
		for _, patient := range []string{"sara", "sam", "zoe"} {
			results = append(results, b.text(b.audit(patient)), b.text(b.recommend(patient)))
		}
		for _, result := range results {
			marked := strings.Contains(strings.ToLower(result), strings.ToLower(mark)) || strings.Contains(result, spelling)
			if marked && !strings.Contains(result, fmt.Sprintf(`"patient":%q`, "sara")) {
				t.Fatalf("Sara's text is in %s", result)
			}
			if marked {
				shown++
			}
		}
	})
	if shown == 0 {
		t.Error("Sara never saw her own text")
	}
}
