package fhir

import (
	"fmt"
	"strings"
	"testing"

	"github.com/credence-health/credence/schemas"
)

// saying is a version of Condition/r with a text for its code.
func saying(text, versionID, day string) string {
	if day != "" {
		day = "2026-03-" + day + "T12:00:00Z"
	}
	return resource("Condition/r", ofSara, fmt.Sprintf(`"code":{"text":%q},"meta":{"versionId":%q,"lastUpdated":%q}`, text, versionID, day))
}

func entriesOf(kind string, entries ...string) string {
	return `{"resourceType":"Bundle","type":"` + kind + `","entry":[` + strings.Join(entries, ",") + `]}`
}

func deleting(url, response string) string {
	return `{"request":{"method":"DELETE","url":"` + url + `"},"response":{` + response + `}}`
}

// said returns the text of the version of Condition/r that counts, or "gone".
func (m *mirror) said() string {
	if r, ok := m.records[[2]string{"sara", "Condition/r"}]; ok {
		return r.Fields[0].Name
	}
	return "gone"
}

func TestTheRightVersionWins(t *testing.T) {
	a, b, first, second := saying("a", "", ""), saying("b", "", ""), saying("a", "1", "01"), saying("b", "2", "02")
	deleted := entriesOf("transaction", deleting("Condition/r", ""))
	marked := func(mark string) string {
		return resource("Condition/r", ofSara, `"meta":{"versionId":"2","lastUpdated":"2026-03-02T12:00:00Z",`+mark+`}`)
	}
	softDeleted := marked(`"extension":[{"url":"http://azurehealthcareapis.com/data-extensions/deleted-state","valueString":"soft-deleted"}]`)
	subset := marked(`"tag":[{"code":"SUBSETTED"}]`)
	exported := func(day string) string {
		return strings.Replace(deleted, `"type"`, `"meta":{"lastUpdated":"2026-03-`+day+`T00:00:00Z"},"type"`, 1)
	}
	history := entriesOf("history", deleting("Condition/r", `"status":"204"`), `{"resource":`+first+`}`)
	for _, tt := range []struct {
		name       string
		documents  []string
		want       string
		superseded bool // the last document is
	}{
		{"a correction", []string{a, b}, "b", false},
		{"a retry after a correction", []string{a, b, a}, "b", true},
		{"a repeat of the winner", []string{a, b, b}, "b", false},
		{"a bulk export's deletion, read first", []string{exported("03"), second}, "gone", true},
		{"a version made after that deletion", []string{second, exported("01")}, "b", true},
		{"Azure's soft deletion", []string{first, softDeleted}, "gone", false},
		{"a tombstone", []string{first, marked(`"deleted":true`)}, "gone", false},
		{"a subset of the same version", []string{second, subset}, "b", true},
		{"a subset of a later version", []string{first, subset}, "Condition", false},
		{"a stale version", []string{second, first}, "b", true},
		{"lastUpdated before versionId", []string{saying("b", "1", "02"), saying("a", "2", "01")}, "b", true},
		{"versionId as a number", []string{saying("b", "10", ""), saying("a", "9", "")}, "b", true},
		{"versionId within one moment", []string{saying("b", "2", "01"), first}, "b", true},
		{"a versionId that is no number", []string{saying("a", "z", ""), saying("b", "y", "")}, "b", false},
		{"a correction that gives no date", []string{first, b, first}, "b", true},
		{"going back, with a date", []string{first, second, saying("a", "3", "03")}, "a", false},
		{"dates before places in a Bundle", []string{bundleOf("", second, "", first)}, "b", false},
		{"a retry of what a Bundle corrected", []string{bundleOf("", a, "", b), a}, "b", true},
		{"a stale version after an error", []string{resource("Condition/r", `"verificationStatus":"entered-in-error","meta":{"versionId":"2"}`), first}, "gone", true},

		{"a deletion", []string{first, deleted}, "gone", false},
		{"a retry after a deletion", []string{first, deleted, first}, "gone", true},
		{"a new version after a deletion", []string{first, deleted, second}, "b", false},
		{"a deletion in a history", []string{history}, "gone", false},
		{"an old history", []string{second, history}, "b", true},
		{"a deletion with its version", []string{entriesOf("history", deleting("Condition/r", `"etag":"W/\"3\""`)), second}, "gone", true},
		{"a deletion that failed", []string{first, entriesOf("history", deleting("Condition/r", `"status":"409 Conflict"`))}, "a", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, restarts := range []bool{false, true} {
				m, superseded := newMirror(), false
				for i, document := range tt.documents {
					for _, r := range decode(t, document) {
						published := decode(t, slim(t, r))[0]
						superseded = m.put(t, published, schemas.Stamp{Offset: int64(i + 1)})
					}
					if restarts {
						m.reload(t)
					}
					m.link(t)
				}
				equal(t, "winner, and whether the last was superseded", []any{m.said(), superseded}, []any{tt.want, tt.superseded})
			}
		})
	}
}

func TestADeletionThatCannotBeAppliedIsRefused(t *testing.T) {
	for entry, names := range map[string]string{
		deleting("Condition?patient=sara", ""):               "conditional",
		deleting("Patient/sara?_cascade=delete", ""):         "cascading",
		deleting("Condition/r/_history/1", ""):               "one version",
		deleting("AuditEvent/1", ""):                         "stays in the audit",
		deleting("", ""):                                     "Type/id",
		`{"request":{"method":"PATCH","url":"Condition/r"}}`: "PATCH",
	} {
		if resources, _, err := Decode([]byte(entriesOf("transaction", entry))); err == nil || resources != nil || !strings.Contains(err.Error(), names) {
			t.Errorf("%s gives %v and %v, want a refusal with %q", entry, keys(resources), err, names)
		}
	}
}

func TestADeletionHidesNoRead(t *testing.T) {
	expectLog(t, []string{
		event(aRead, atNoon, byTony, entities(what("Condition/r"))),
		saying("a", "1", ""), entriesOf("history", deleting("Condition/r", `"etag":"2"`)),
	}, noon("sara", "tony", "a"))
}

func TestProvenanceOfAVersion(t *testing.T) {
	wrote := func(who, target string) string {
		return resource("Provenance/"+who, `"target":[`+to(target)+`]`, `"agent":[{"who":`+to("Practitioner/"+who)+`}]`)
	}
	for versionID, want := range map[string]string{"1": "provenance: bad", "2": "provenance: good", "3": "none", "": "provenance: bad, good"} {
		inAnyOrder(t, []string{saying("a", versionID, ""), wrote("bad", "Condition/r/_history/1"), wrote("good", "Condition/r/_history/2")}, func(m *mirror) {
			equal(t, "author of version "+versionID, m.record(t, "Condition/r").Practitioners.String(), want)
		})
	}
}
