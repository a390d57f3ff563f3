package fhir

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/schemas"
)

func TestFields(t *testing.T) {
	const coded = `{"coding":[{"system":"s","code":"1","display":"One"},{"system":"t","code":"2"}]}`
	one := []schemas.Field{{Name: "s|1", Display: "One"}}
	tests := []struct {
		name, key, elements string
		want                []schemas.Field
	}{
		{"first coding", "Observation/r", `"code":` + coded, one},
		{"condition", "Condition/r", `"code":` + coded, one},
		{"procedure", "Procedure/r", `"code":` + coded, one},
		{"report", "DiagnosticReport/r", `"code":` + coded, one},
		{"allergy", "AllergyIntolerance/r", `"code":` + coded, one},
		{"vaccine", "Immunization/r", `"vaccineCode":` + coded, one},
		{"inline medication", "MedicationRequest/r", `"medicationCodeableConcept":` + coded, one},
		{"referenced medication", "MedicationRequest/r", `"medicationReference":` + to("Medication/m"), one},
		{"contained medication", "MedicationRequest/r", `"medicationReference":{"reference":"#c"},"contained":[` + resource("Medication/c", `"code":`+coded) + `]`, one},
		{"missing medication", "MedicationRequest/r", `"medicationReference":{"reference":"Medication/x","display":"Aspirin"}`, []schemas.Field{{Name: "Aspirin"}}},
		{"text as display", "Condition/r", `"code":{"coding":[{"system":"s","code":"1"}],"text":"One"}`, one},
		{"text alone", "Condition/r", `"code":{"text":" Asthma "}`, []schemas.Field{{Name: "Asthma"}}},
		{"no system, and a number", "Condition/r", `"code":{"coding":[{"code":42}]}`, []schemas.Field{{Name: "42"}}},
		{"no code", "Procedure/r", `"status":"completed"`, []schemas.Field{{Name: "Procedure"}}},
		{"components", "Observation/r", `"code":` + coded + `,"component":[{"code":{"text":"a"}},{"code":{"text":"a"}},{"code":` + coded + `},{}]`, append(one, schemas.Field{Name: "a"})},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			subject := ofSara
			if tt.key == "Immunization/r" || tt.key == "AllergyIntolerance/r" {
				subject = `"patient":` + to("Patient/sara")
			}
			inAnyOrder(t, []string{resource(tt.key, subject, tt.elements), resource("Medication/m", `"code":`+coded)}, func(m *mirror) {
				equal(t, "fields", m.records[[2]string{"sara", tt.key}].Fields, tt.want)
			})
		})
	}
}

// inAnyOrder checks the outcome of documents that arrive one by one: forwards,
// backwards, and as publish sends them.
func inAnyOrder(t *testing.T, documents []string, check func(*mirror)) {
	t.Helper()
	backwards := slices.Clone(documents)
	slices.Reverse(backwards)
	var published []string
	for _, document := range documents {
		for _, r := range decode(t, document) {
			published = append(published, slim(t, r))
		}
	}
	for _, order := range [][]string{documents, backwards, published} {
		m := newMirror()
		for _, document := range order {
			m.add(t, document)
			m.link(t)
		}
		check(m)
	}
}

func participant(code, reference string) string {
	if code == "" {
		return `{"individual":` + to(reference) + `}`
	}
	return fmt.Sprintf(`{"type":[{"coding":[{"code":%q}]}],"individual":%s}`, code, to(reference))
}

func visitWith(participants ...string) string {
	return resource("Encounter/e", ofSara, `"serviceProvider":`+to("Organization/ward"), `"participant":[`+strings.Join(participants, ",")+`]`)
}

// provenanceOf has Observation/r among its targets, and an author and a transmitter.
func provenanceOf(targets int) string {
	list := to("Observation/r/_history/2") + strings.Repeat(","+to("Condition/other"), targets-1)
	return resource("Provenance/p", `"target":[`+list+`]`, `"agent":[
		{"type":{"coding":[{"code":"transmitter"}]},"who":`+to("Practitioner/sender")+`,"onBehalfOf":`+to("Organization/exchange")+`},
		{"type":{"coding":[{"code":"author"}]},"who":`+to("Practitioner/p")+`,"onBehalfOf":`+to("Organization/p-org")+`}]`)
}

func TestWhoWroteIt(t *testing.T) {
	a, b, sara := to("Practitioner/a"), to("Practitioner/b"), to("Patient/sara")
	visit := visitWith(participant("PPRF", "Practitioner/visit"))
	role := resource("PractitionerRole/x", `"practitioner":`+a, `"organization":`+to("Organization/clinic"))
	const ward = "encounter: ward"
	tests := []struct {
		name, key, elements    string
		others                 []string
		practitioner, provider string
	}{
		{"nobody", "Observation/r", glucose, nil, "none", "none"},
		{"requester", "MedicationRequest/r", `"requester":` + a + `,"performer":` + b + `,"recorder":` + b, []string{visit}, "resource: a", ward},
		{"never a request's performer", "MedicationRequest/r", `"performer":` + b, nil, "none", "none"},
		{"asserter before recorder", "Condition/r", `"asserter":` + a + `,"recorder":` + b, nil, "resource: a", "none"},
		{"recorder before encounter", "Condition/r", `"recorder":` + b, []string{visit}, "resource: b", ward},
		{"several performers", "Observation/r", `"performer":[` + b + `,` + a + `,` + b + `]`, nil, "resource: a, b", "none"},
		{"actor on behalf of", "Procedure/r", `"performer":[{"actor":` + a + `,"onBehalfOf":` + to("Organization/o") + `}]`, []string{visit}, "resource: a", "resource: o"},
		{"laboratory and interpreter", "DiagnosticReport/r", `"performer":[` + to("Organization/lab") + `],"resultsInterpreter":[` + a + `]`, nil, "resource: a", "resource: lab"},
		{"each kind by itself", "Observation/r", `"performer":[` + to("Organization/lab") + `]`, []string{visit}, "encounter: visit", "resource: lab"},
		{"a device is no practitioner", "Observation/r", `"performer":[` + to("Device/a") + `]`, nil, "none", "none"},
		{"asserted by the patient", "Condition/r", `"asserter":` + sara + `,"recorder":` + a, []string{visit}, "none", ward},
		{"asserted by the patient, performed by a doctor", "Procedure/r", `"asserter":` + sara + `,"performer":[{"actor":` + a + `}]`, nil, "none", "none"},
		{"measured by the patient", "Observation/r", `"performer":[` + sara + `]`, []string{visit}, "none", ward},
		{"measured with the patient", "Observation/r", `"performer":[` + sara + `,` + a + `]`, nil, "resource: a", "none"},
		{"role", "Observation/r", `"performer":[` + to("PractitionerRole/x") + `]`, []string{role, visit}, "resource: a", "resource: clinic"},
		{"role that never came", "Observation/r", `"performer":[` + to("PractitionerRole/a") + `]`, nil, "resource: PractitionerRole/a", "none"},
		{"name from the resource", "Condition/r", `"asserter":` + a, []string{resource("Practitioner/a", `"name":[{"prefix":["Dr"],"given":["Ann"],"family":"Oke"}]`)}, "resource: a (Dr Ann Oke)", "none"},

		{"resource before provenance", "Observation/r", `"performer":[` + a + `]`, []string{provenanceOf(1)}, "resource: a", "provenance: p-org"},
		{"few targets before encounter", "Observation/r", glucose, []string{visit, provenanceOf(10)}, "provenance: p", "provenance: p-org"},
		{"encounter before many targets", "Observation/r", glucose, []string{visit, provenanceOf(11)}, "encounter: visit", ward},
		{"many targets last", "Observation/r", glucose, []string{provenanceOf(11)}, "bulk_provenance: p", "bulk_provenance: p-org"},
		{"provenance of another type with the id", "Condition/r", glucose, []string{provenanceOf(1)}, "none", "none"},
		{"contained provenance", "Observation/r", `"contained":[{"resourceType":"Provenance","target":[{"reference":"#"}],"agent":[{"who":` + a + `}]}]`, nil, "provenance: a", "none"},

		{"performer and attender", "Observation/r", glucose, []string{visitWith(participant("", "Practitioner/c"), participant("ATND", "Practitioner/b"), participant("PPRF", "Practitioner/a"))}, "encounter: a, b", ward},
		{"participant with no type", "Observation/r", glucose, []string{visitWith(participant("REF", "Practitioner/a"), participant("", "Practitioner/c"))}, "encounter: c", ward},
		{"never a referrer", "Observation/r", glucose, []string{visitWith(participant("REF", "Practitioner/a"))}, "none", ward},
		{"serviceProvider before a role", "Observation/r", glucose, []string{visitWith(participant("", "PractitionerRole/x")), role}, "encounter: a", ward},
		{"no serviceProvider", "Observation/r", glucose, []string{resource("Encounter/e", `"participant":[`+participant("", "PractitionerRole/x")+`]`), role}, "encounter: a", "encounter: clinic"},
		{"encounter in error", "Observation/r", glucose, []string{strings.Replace(visit, ofSara, `"status":"entered-in-error"`, 1)}, "none", "none"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inAnyOrder(t, append([]string{resource(tt.key, ofSara, inVisit, tt.elements)}, tt.others...), func(m *mirror) {
				r := m.record(t, tt.key)
				equal(t, "practitioner and provider", []string{r.Practitioners.String(), r.Providers.String()}, []string{tt.practitioner, tt.provider})
			})
		})
	}
}

func TestReferenceForms(t *testing.T) {
	others := []string{
		bundleOf("urn:uuid:0a1b", resource("Practitioner/far")),
		resource("Practitioner/0c2d"),
		resource("Patient/0e3f"),
		resource("Practitioner/inner", `"name":[{"text":"Not the contained one"}]`),
	}
	contained := `"contained":[` + resource("Practitioner/inner", `"name":[{"text":"Dr Inner"}]`) + `,` +
		resource("Practitioner/npi", `"identifier":[{"system":"s","value":"1"},{"system":"`+npiSystem+`","value":"77"}]`) + `]`
	for reference, want := range map[string]string{
		to("Practitioner/a"):                                "resource: a",
		to("/Practitioner/a"):                               "resource: a",
		to("https://ehr.example/fhir/R4/Practitioner/a"):    "resource: a",
		to("https://ehr.example/Practitioner/a/_history/3"): "resource: a",
		to("urn:uuid:0a1b"):                                 "resource: far",
		to("urn:uuid:0c2d"):                                 "resource: 0c2d",
		to("urn:uuid:0e3f"):                                 "none",
		to("urn:uuid:nowhere"):                              "none",
		to("#inner"):                                        "resource: (Dr Inner)",
		to("#npi"):                                          "resource: 77",
		to("#absent"):                                       "none",
		to("Practitioner?identifier=urn:staff|7"):           "resource: urn:staff|7",
		to("Practitioner?identifier=urn%3Astaff%7C7"):       "resource: urn:staff|7",
		to("Practitioner?identifier=" + npiSystem + "|007"): "resource: 007",
		to("Practitioner?name=Smith"):                       "none",
		`{"identifier":{"system":"urn:staff","value":"7"}}`: "resource: urn:staff|7",
		`{"identifier":{"value":" 7 "}}`:                    "resource: 7",
		`{"identifier":{"system":"urn:staff"}}`:             "none",
		`{"type":"Patient","identifier":{"value":"7"}}`:     "none",
		`{"display":"Dr Who"}`:                              "resource: (Dr Who)",
		`{"reference":"Practitioner/a","identifier":{"value":"7"},"display":"Dr A"}`: "resource: a (Dr A)",
	} {
		inAnyOrder(t, append([]string{resource("Condition/r", ofSara, contained, `"asserter":`+reference)}, others...), func(m *mirror) {
			equal(t, reference, m.record(t, "Condition/r").Practitioners.String(), want)
		})
	}
}

func TestReferencesByIdentifierLeadToResources(t *testing.T) {
	inAnyOrder(t, []string{
		resource("Observation/r", ofSara, `"encounter":`+to("Encounter?identifier=csn|9"), `"performer":[{"identifier":{"system":"lab","value":"1"}}]`),
		resource("Encounter/e", `"identifier":[{"system":"csn","value":"9"}]`, `"participant":[`+participant("", "Practitioner/a")+`]`),
		resource("Organization/o", `"identifier":[{"system":"lab","value":"1"}]`),
	}, func(m *mirror) {
		equal(t, "practitioner", m.record(t, "Observation/r").Practitioners.String(), "encounter: a")
		equal(t, "provider", m.record(t, "Observation/r").Providers.String(), "resource: lab|1")
	})
}

func TestPatientOfARecord(t *testing.T) {
	for subject, want := range map[string]string{
		to("https://ehr.example/Patient/7/_history/1"): "7",
		to("urn:uuid:0a1b"):                            "far",
		to("urn:uuid:0c2d"):                            "0c2d",
		to("Patient?identifier=mrn|7"):                 "mrn|7",
		`{"identifier":{"system":"mrn","value":"7"}}`:  "mrn|7",
		to("#baby"):          "Observation/r#baby",
		`{"display":"Sara"}`: "",
		to("Group/7"):        "",
	} {
		inAnyOrder(t, []string{
			resource("Observation/r", `"subject":`+subject, `"contained":[`+resource("Patient/baby")+`]`),
			bundleOf("urn:uuid:0a1b", resource("Patient/far")),
		}, func(m *mirror) {
			var got string
			for key := range m.records {
				got += key[0]
			}
			equal(t, subject, got, want)
		})
	}
}

func TestBundlesMayReuseAFullURL(t *testing.T) {
	chart := func(name string) string {
		return bundleOf("urn:uuid:1", resource("Observation/"+name, `"subject":`+to("urn:uuid:2")), "urn:uuid:2", resource("Patient/"+name))
	}
	inAnyOrder(t, []string{chart("ann"), chart("bo")}, func(m *mirror) {
		equal(t, "patients", []string{m.record(t, "Observation/ann").Patient, m.record(t, "Observation/bo").Patient}, []string{"ann", "bo"})
	})
}

func TestBareSystemsApplyToWhatWasSaved(t *testing.T) {
	m := read(t, resource("Observation/r", ofSara, `"performer":[`+to("Practitioner?identifier=staff|7")+`,`+to("Practitioner?identifier="+npiSystem+"|8")+`]`))
	m.options = Options{BareSystems: []string{"staff"}}
	m.reload(t)
	m.link(t)
	equal(t, "practitioners", m.record(t, "Observation/r").Practitioners.String(), "resource: 7, "+npiSystem+"|8")
}

func TestEnteredInErrorWithdraws(t *testing.T) {
	for key, status := range map[string]string{
		"Observation/r": `"status":"entered-in-error",` + ofSara,
		"Procedure/r":   `"status":"entered-in-error"`,
		"Condition/r":   `"verificationStatus":{"coding":[{"code":"entered-in-error"}]},` + ofSara,
	} {
		m := read(t, resource(key, ofSara))
		equal(t, "records before", len(m.records), 1)
		m.add(t, slim(t, decode(t, resource(key, status))[0]))
		m.link(t)
		equal(t, "records after withdrawing "+key, len(m.records), 0)
	}
}

func TestIdentities(t *testing.T) {
	identifiers := func(list string) string { return `"identifier":[` + list + `]` }
	const npi = `{"system":"` + npiSystem + `","value":"77"}`
	m := read(t,
		resource("Practitioner/a", identifiers(npi+`,{"system":"staff","value":"1"},{"system":"empty"},`+npi)),
		resource("Organization/a", identifiers(npi), `"name":"Ward"`),
	)
	equal(t, "practitioner", m.agents["Practitioner/a"], Identity{schemas.Practitioner, "Practitioner/a", "a", "", []string{"a", "77", "staff|1"}})
	equal(t, "organisation", m.agents["Organization/a"], Identity{schemas.Provider, "Organization/a", "a", "Ward", []string{"a", "77"}})
	equal(t, "conflicts", m.directory.Conflicts(), nil)

	m.add(t, resource("Practitioner/b", identifiers(npi+`,{"value":"a"}`)))
	m.link(t)
	equal(t, "first claimant", m.agents["Practitioner/a"].IDs, []string{"a", "staff|1"})
	equal(t, "second claimant", m.agents["Practitioner/b"].IDs, []string{"b"})
	both := []string{"Practitioner/a", "Practitioner/b"}
	equal(t, "conflicts", m.directory.Conflicts(), []Conflict{{schemas.Practitioner, "77", both}, {schemas.Practitioner, "a", both}})

	m.add(t, resource("Practitioner/b"))
	m.link(t)
	equal(t, "after the correction", m.agents["Practitioner/a"].IDs, []string{"a", "77", "staff|1"})
	equal(t, "conflicts", m.directory.Conflicts(), nil)
}
