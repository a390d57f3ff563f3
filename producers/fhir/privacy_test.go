package fhir

import (
	"fmt"
	"strings"
	"testing"
)

// In each case Bo's data has the text SECRET, and Sara has a result that could pick it up.
func TestNoTextCrossesPatients(t *testing.T) {
	const (
		ofBo   = `"subject":{"reference":"Patient/bo"}`
		secret = `"code":{"coding":[{"system":"s","code":"1","display":"SECRET"},{"system":"SECRET","code":"2"}],"text":"SECRET"}`
	)
	bos := resource("Observation/b", ofBo, secret, `"performer":[{"reference":"Practitioner/tony","display":"SECRET"}]`)
	search := func(list ...string) string { return event(aSearch, atNoon, byTony, entities(list...)) }
	readBy := func(who string) string {
		return event(aRead, atNoon, `"agent":[{"requestor":true,"who":`+who+`}]`, entities(saraEntity))
	}
	for name, documents := range map[string][]string{
		"a search by code":           {bos, search(asking("Observation?patient=sara&code=s|1"))},
		"a code with no system":      {bos, search(asking("Observation?patient=sara&code=2"))},
		"his record beside her name": {bos, search(saraEntity, what("Observation/b"))},
		"results of both":            {bos, resource("Observation/s", ofSara), search(what("Observation/s"), what("Observation/b"))},
		"a query for each":           {search(asking("Observation?patient=sara&code=1"), asking("Observation?patient=bo&code=SECRET"))},
		"his query, and her name":    {search(saraEntity, asking("Observation?patient=bo&code=SECRET"))},
		"his query, and her fullUrl": {bundleOf("urn:uuid:s", resource("Patient/sara")), search(what("urn:uuid:s"), asking("Observation?patient=bo&code=SECRET"))},
		"the author's name":          {bos, resource("Observation/s", ofSara, `"performer":[`+to("Practitioner/tony")+`]`)},
		"he read":                    {readBy(`{"reference":"Patient/SECRET","display":"SECRET"}`)},
		"his relative read":          {resource("RelatedPerson/r", `"patient":`+to("Patient/bo")), readBy(`{"reference":"RelatedPerson/r","display":"SECRET"}`)},
		"his encounter": {
			resource("Encounter/e", ofBo, `"participant":[{"individual":{"reference":"Practitioner/tony","display":"SECRET"}}]`),
			resource("Observation/s", ofSara, inVisit),
		},
		"a record that moved to him": {
			resource("Observation/b", ofSara, `"meta":{"versionId":"1"}`), resource("Observation/b", ofBo, secret, `"meta":{"versionId":"2"}`),
			search(asking("Observation?patient=sara&code=s|1")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			inAnyOrder(t, documents, func(m *mirror) {
				var hers []any
				for _, a := range m.accesses["sara"] {
					hers = append(hers, a)
				}
				for key, r := range m.records {
					if key[0] == "sara" {
						hers = append(hers, r)
					}
				}
				if text := fmt.Sprintf("%#v", hers); hers == nil || strings.Contains(text, "SECRET") {
					t.Errorf("Sara has %s", text)
				}
			})
		})
	}
}
