package fhir

import (
	"strings"
	"testing"
)

// Each record is of a visit to doctor "visit", who is its author unless it says otherwise.
func TestAuthorsInEveryVersionOfFHIR(t *testing.T) {
	a, sara, aunt := to("Practitioner/a"), to("Patient/sara"), to("RelatedPerson/aunt")
	part := func(function, who string) string {
		return `"participant":[{"function":{"coding":[{"code":"` + function + `"}]},"actor":` + who + `}]`
	}
	const byA, nobody, byVisit = "resource: a", "none", "encounter: visit"
	for _, tt := range [][3]string{
		{"Condition", `"asserter":` + aunt + `,"recorder":` + a, nobody},
		{"Observation", `"performer":[` + aunt + `]`, nobody},
		{"Observation", `"performer":[` + to("#aunt") + `],"contained":[` + resource("RelatedPerson/aunt") + `]`, nobody},
		{"MedicationRequest", `"reportedReference":` + sara + `,"requester":` + a, nobody},
		{"MedicationRequest", `"reportedBoolean":true`, nobody},
		{"MedicationRequest", `"reportedReference":` + a, byA},
		{"MedicationStatement", `"informationSource":` + sara, nobody},
		{"MedicationStatement", `"informationSource":` + a, byA},
		{"Immunization", `"primarySource":false,"performer":[{"actor":` + a + `}]`, nobody},
		{"Observation", `"meta":{"tag":[{"system":"http://hl7.org/fhir/us/core/CodeSystem/us-core-tags","code":"patient-supplied"}]}`, nobody},
		{"Condition", `"meta":{"security":[{"code":"R"},{"code":"PATRPT"}]},"recorder":` + a, nobody},
		{"Condition", `"meta":{"security":[{"code":"CLINAST"}]}`, byVisit},
		{"Immunization", `"performer":[{"function":{"coding":[{"code":"OP"}]},"actor":` + to("Practitioner/b") + `},{"actor":` + a + `}]`, byA},
		{"Immunization", `"primarySource":true`, byVisit},
		{"DocumentReference", `"author":[` + a + `]`, byA},
		{"DocumentReference", `"author":[` + sara + `]`, nobody},
		{"Composition", `"author":[` + a + `]`, byA},
		{"MedicationAdministration", `"performer":[{"actor":` + a + `}]`, byA},
		{"ServiceRequest", `"requester":` + a + `,"performer":[` + to("Practitioner/b") + `]`, byA},

		// STU3
		{"Immunization", `"practitioner":[{"actor":` + a + `}]`, byA},
		{"MedicationRequest", `"requester":{"agent":` + a + `}`, byA},
		{"ProcedureRequest", `"requester":{"agent":` + a + `}`, byA},
		{"DiagnosticReport", `"performer":[{"role":{"text":"x"},"actor":` + a + `}]`, byA},

		// R5
		{"Condition", part("author", a), byA},
		{"AllergyIntolerance", part("informant", sara), nobody},
		{"Condition", part("custodian", a), byVisit},
		{"MedicationRequest", `"reported":true,"informationSource":[` + aunt + `],"requester":` + a, nobody},
		{"MedicationAdministration", `"performer":[{"actor":{"reference":` + a + `}}]`, byA},
		{"Immunization", `"informationSource":{"reference":` + sara + `}`, nobody},
	} {
		key := tt[0] + "/r"
		inAnyOrder(t, []string{resource(key, ofSara, inVisit, tt[1]), visitWith(participant("", "Practitioner/visit"))}, func(m *mirror) {
			equal(t, key+" with "+tt[1], m.record(t, key).Practitioners.String(), tt[2])
		})
	}
	for key, context := range map[string]string{"Observation/r": to("Encounter/e"), "DocumentReference/r": `{"encounter":[` + to("Encounter/e") + `]}`} {
		m := read(t, resource(key, ofSara, `"context":`+context), visitWith(participant("", "Practitioner/visit")))
		equal(t, key+" with a context", m.record(t, key).Practitioners.String(), byVisit)
	}
}

func TestWhatARecordAsserts(t *testing.T) {
	const code, drug = `"code":{"text":"x"},`, `"medicationCodeableConcept":{"text":"x"},`
	for _, tt := range [][3]string{
		{"AllergyIntolerance", code + `"verificationStatus":{"coding":[{"code":"refuted"}]}`, "refuted"},
		{"Condition", code + `"verificationStatus":"refuted"`, "refuted"},
		{"Condition", code + `"verificationStatus":"confirmed"`, ""},
		{"Procedure", code + `"status":"not-done"`, "not-done"},
		{"Procedure", code + `"notDone":true`, "not-done"},
		{"Immunization", `"vaccineCode":{"text":"x"},"notGiven":true`, "not-done"},
		{"MedicationStatement", drug + `"taken":"n"`, "not-taken"},
		{"MedicationRequest", drug + `"doNotPerform":true`, "do-not-perform"},
		{"MedicationRequest", `"medication":{"concept":{"text":"x"}}`, ""},
		{"MedicationRequest", `"medication":{"reference":` + to("Medication/m") + `}`, ""},
		{"ServiceRequest", `"code":{"concept":{"text":"x"}},"status":"revoked"`, "revoked"},
		{"DocumentReference", `"type":{"text":"x"}`, ""},
	} {
		key := tt[0] + "/r"
		inAnyOrder(t, []string{resource(key, ofSara, tt[1]), resource("Medication/m", `"code":{"text":"x"}`)}, func(m *mirror) {
			field := m.record(t, key).Fields[0]
			equal(t, key+" with "+tt[1], [2]string{field.Name, field.Status}, [2]string{"x", tt[2]})
		})
	}
}

func TestPlaceholdersAreNoIDs(t *testing.T) {
	references := []string{
		`{"identifier":{"system":"` + npiSystem + `","value":"0000000000"}}`,
		`{"identifier":{"system":"http://terminology.hl7.org/CodeSystem/v3-NullFlavor","value":"ASKU"}}`,
		`{"display":"Unknown"}`,
	}
	for _, id := range []string{"{id}", "{{id}}", "${id}", "null", "undefined", "unknown", "00000000-0000-0000-0000-000000000000"} {
		references = append(references, to("Type/"+id))
	}
	for _, reference := range references {
		inAnyOrder(t, []string{
			resource("Observation/r", ofSara, `"performer":[`+strings.Replace(reference, "Type", practitioner, 1)+`]`),
			resource("Observation/lost", `"subject":`+strings.Replace(reference, "Type", patient, 1)),
		}, func(m *mirror) {
			lost := m.lostRecords
			equal(t, "practitioner "+reference, m.record(t, "Observation/r").Practitioners.String(), "none")
			equal(t, "records with a patient, and without", [2]int{len(m.records), lost}, [2]int{1, 1})
		})
	}
}

func TestIDsCompareAfterNFC(t *testing.T) {
	const composed, decomposed = "zo\u00eb", "zoe\u0308"
	inAnyOrder(t, []string{
		resource("Observation/"+decomposed, `"subject":`+to("Patient/"+decomposed), `"encounter":`+to("Encounter/"+decomposed)),
		resource("Encounter/"+composed, `"participant":[`+participant("", "Practitioner/"+decomposed)+`]`),
		event(aRead, atNoon, byTony, entities(what("Observation/"+composed))),
	}, func(m *mirror) {
		equal(t, "practitioner", m.record(t, "Observation/"+composed).Practitioners.String(), "encounter: "+composed)
		equal(t, "accesses", m.log(), []string{noon(composed, "tony")})
	})
}
