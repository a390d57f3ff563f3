package fhir

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

const aSearch = `"subtype":[{"code":"search-type"}]`

func TestAReadOfAnyTypeFindsItsPatient(t *testing.T) {
	sara := to("Patient/sara")
	for key, elements := range map[string]string{
		"DocumentReference/1":  ofSara,
		"CarePlan/1":           ofSara,
		"Claim/1":              `"patient":` + sara,
		"Coverage/1":           `"beneficiary":` + sara,
		"Task/1":               `"for":` + sara,
		"Appointment/1":        `"participant":[{"actor":` + to("Practitioner/a") + `},{"actor":` + sara + `}]`,
		"Group/1":              `"member":[{"entity":` + sara + `}]`,
		"Communication/1":      `"sender":` + to("Practitioner/a") + `,"recipient":[` + sara + `]`,
		"Communication/2":      `"sender":` + sara,
		"List/1":               `"entry":[{"item":` + sara + `}]`,
		"Binary/1":             `"securityContext":` + sara,
		"AVendorsOwnType/1":    ofSara,
		"DeviceUseStatement/1": `"subject":` + to("https://ehr.example/fhir/Patient/sara"),
	} {
		expectLog(t, []string{resource(key, elements), event(aRead, atNoon, byTony, entities(what(key)))}, noon("sara", "tony"))
	}
	note := resource("DocumentReference/n", ofSara, `"type":{"text":"Letter"},"content":[{"attachment":{"url":"Binary/b"}}]`)
	expectLog(t, []string{event(aRead, atNoon, byTony, entities(what("Binary/b"))), note}, noon("sara", "tony", "Letter"))
}

func TestAPatientNamedInAQuery(t *testing.T) {
	for query, want := range map[string]string{
		"Observation?patient=Patient/sara":                                   "sara",
		"Observation?patient=Patient%2Fsara":                                 "sara",
		"Observation?subject=https://ehr.example/Patient/sara":               "sara",
		"Observation?subject:Patient=sara":                                   "sara",
		"Observation?subject=sara":                                           "sara",
		"Observation?patient._id=sara":                                       "sara",
		"Observation?patient=bo,sara":                                        "bo sara",
		"Observation?patient.identifier=mrn|5":                               "mrn|5",
		"Observation?subject:identifier=mrn|5":                               "mrn|5",
		"Observation?subject:Patient.identifier=mrn|5":                       "mrn|5",
		"Observation?encounter=visit":                                        "sara",
		"Observation?encounter.patient=sara":                                 "sara",
		"Observation?_id=1":                                                  "sara",
		"Observation?_filter=patient eq sara":                                "sara",
		"Observation?status=final&amp;patient=sara":                          "sara",
		"studies?00100020=sara":                                              "sara",
		"Coverage?beneficiary=sara":                                          "sara",
		"Appointment?actor=Patient/sara":                                     "sara",
		"Patient?_id=sara":                                                   "sara",
		"Patient?identifier=mrn|5":                                           "mrn|5",
		"GET /fhir/Patient/sara/Condition":                                   "sara",
		"GET /fhir/Patient/sara/*":                                           "sara",
		"GET /fhir/Patient/sara/_history":                                    "sara",
		"GET /fhir/$export?patient=Patient/sara":                             "sara",
		"POST /fhir/Observation/_search HTTP/1.1\n\npatient=sara":            "sara",
		`GET /$graphql?query={Patient(id:"sara"){name{family}}}`:             "sara",
		`{"parameter":[{"name":"patient","valueId":"sara"}]}`:                "sara",
		`{"entry":[{"request":{"method":"GET","url":"Flag?patient=sara"}}]}`: "sara",

		"Observation?patient:not=sara":                  "",
		"Observation?subject=Group/sara":                "",
		"Observation?performer=Practitioner/sara":       "",
		"Observation?patient={id}":                      "",
		"Patient?name=sara":                             "",
		"Patient?identifier=" + ssnSystem + "|12345678": "",
	} {
		for _, logged := range []string{query, base64.StdEncoding.EncodeToString([]byte(query))} {
			var lines []string
			for patient := range strings.FieldsSeq(want) {
				lines = append(lines, noon(patient, "tony"))
			}
			expectLog(t, []string{
				event(entities(asking(logged)), aSearch, atNoon, byTony), resource("Encounter/visit", ofSara), resource("Observation/1", ofSara),
			}, lines...)
		}
	}
}

func TestOtherPlacesWhereALogNamesThePatient(t *testing.T) {
	const contained = `"contained":[{"resourceType":"Patient","id":"p","identifier":[{"system":"mrn","value":"5"}]},
		{"resourceType":"Specimen","id":"s","subject":{"reference":"Patient/sara"}}]`
	for _, tt := range []struct {
		name, elements string
		want           []string
	}{
		{"STU3", `"agent":[{"requestor":true,"reference":` + to("Practitioner/tony") + `,"userId":{"value":"u"}}],"entity":[{"reference":` + to("Patient/sara") + `}]`,
			[]string{noon("sara", "tony")}},
		{"STU3 by identifiers", `"agent":[{"requestor":true,"userId":{"value":"u"}}],"entity":[{"identifier":{"value":"5"},"role":{"code":"1"}}]`,
			[]string{noon("5", "u")}},
		{"results in detail", byTony + `,` + entities(`{"what":`+to("Bundle/b")+`,"detail":[{"type":"ResourceKey","valueString":"Patient/bo/_history/1"},
			{"type":"result","valueBase64Binary":"`+base64.StdEncoding.EncodeToString([]byte(`["Patient/sara"]`))+`"}]}`),
			[]string{noon("bo", "tony"), noon("sara", "tony")}},
		{"a reference in detail", byTony + `,` + entities(`{"detail":[{"type":{"text":"result"},"valueReference":`+to("Patient/sara")+`}]}`),
			[]string{noon("sara", "tony")}},
		{"R5's patient in R4", byTony + `,"extension":[{"url":"http://hl7.org/fhir/5.0/StructureDefinition/extension-AuditEvent.patient","valueReference":` +
			to("Patient/sara") + `},{"url":"urn:other","valueReference":` + to("Patient/bo") + `}]`, []string{noon("sara", "tony")}},
		{"a login name beside a full name", `"agent":[{"requestor":true,"altId":"js2","name":"Jo Smith"}],` + entities(what("Patient/sara")),
			[]string{noon("sara", "js2")}},
		{"a program's name beside its process", `"agent":[{"requestor":true,"type":{"code":"110150"},"altId":"6580","name":"Viewer"}],` + entities(what("Patient/sara")),
			[]string{noon("sara", "Viewer")}},
		{"prose in detail", byTony + `,` + entities(`{"detail":[{"type":"note","valueString":"see the Patient/Family leaflet"}]}`), nil},
		{"a contained patient", byTony + `,` + contained + `,` + entities(what("#p")), []string{noon("mrn|5", "tony")}},
		{"a contained resource", byTony + `,` + contained + `,` + entities(what("#s")), []string{noon("sara", "tony")}},
		{"an e-prescription", `"agent":[{"type":{"coding":[{"code":"humanuser"}]},"who":{"identifier":{"system":"https://gematik.de/id","value":"3"}}}],` +
			entities(`{"what":`+to("Task/1")+`,"name":"K000000001"}`), []string{noon("K000000001", "https://gematik.de/id|3")}},
	} {
		t.Run(tt.name, func(t *testing.T) { expectLog(t, []string{event(aRead, atNoon, tt.elements)}, tt.want...) })
	}
}

func TestReadsWithoutAPatientAreCounted(t *testing.T) {
	m := newMirror()
	for _, step := range []struct {
		name, document string
		want           int
	}{
		{"a login", event(`"type":{"code":"110114"}`, atNoon, byTony), 0},
		{"a read of a value set", event(aRead, atNoon, byTony, entities(what("ValueSet/1"))), 0},
		{"a search for doctors", event(aSearch, atNoon, byTony, entities(asking("Practitioner?name=a"))), 0},
		{"a write", event(`"action":"U"`, atNoon, byTony, entities(what("Observation/1"))), 0},
		{"a read of what has not come", event(aRead, atNoon, byTony, entities(what("Observation/1"))), 1},
		{"the same again", event(aRead, atNoon, byTony, entities(what("Observation/1"))), 1},
		{"a search by name", event(aSearch, atNoon, byTony, entities(asking("Patient?name=a"))), 2},
		{"a read of a placeholder", event(aRead, atNoon, byTony, entities(what("Patient/null"))), 3},
		{"what was read", resource("Observation/1", ofSara), 2},
	} {
		for _, r := range decode(t, step.document) {
			m.add(t, slim(t, r))
		}
		for range 2 {
			m.link(t)
			reads := m.lostReads
			equal(t, "after "+step.name, reads, step.want)
			m.reload(t)
		}
	}
}

func TestADisclosureShowsItsRecipientAndWhoMadeIt(t *testing.T) {
	agent := func(role, who string, requestor bool) string {
		return fmt.Sprintf(`{"type":{"coding":[{"code":%q}]},"who":%s,"requestor":%t}`, role, who, requestor)
	}
	system, insurer := agent("110153", `{"identifier":{"value":"ehr"}}`, true), agent("110152", to("Organization/insurer"), false)
	for _, tt := range []struct{ agents, want []string }{
		{[]string{system, insurer}, []string{"Organization/insurer"}},
		{[]string{system, insurer, agent("429577009", to("Patient/sara"), true)}, []string{"Organization/insurer"}},
		{[]string{system, insurer, agent("429577009", to("Practitioner/tony"), true)}, []string{"Organization/insurer"}},
		{[]string{system, insurer, agent("humanuser", to("Practitioner/tony"), true)}, []string{"Organization/insurer", "tony"}},
		{[]string{system, agent("110152", to("Device/usb"), false), agent("humanuser", to("Practitioner/tony"), true)}, []string{"tony"}},
	} {
		var lines []string
		for _, doctor := range tt.want {
			lines = append(lines, noon("sara", doctor))
		}
		expectLog(t, []string{event(`"agent":[`+strings.Join(tt.agents, ",")+`]`, `"subtype":[{"code":"disclose"}]`, atNoon, entities(saraEntity))}, lines...)
	}
}

func TestARepeatedRequestIDHidesNoRead(t *testing.T) {
	logged := func(who, day string) string {
		return event(aRead, `"recorded":"2026-03-0`+day+`T12:00:00Z"`, `"agent":[{"requestor":true,"who":`+who+`}]`,
			entities(saraEntity, `{"type":{"code":"XrequestId"},"what":{"identifier":{"value":"r"}}}`))
	}
	login := func(system, value string) string {
		return fmt.Sprintf(`{"identifier":{"system":%q,"value":%q}}`, system, value)
	}
	tony := logged(to("Practitioner/tony"), "1")
	expectLog(t, []string{tony, logged(to("Practitioner/zed"), "1")}, noon("sara", "tony"), noon("sara", "zed"))
	expectLog(t, []string{tony, logged(to("Practitioner/tony"), "2")}, noon("sara", "tony"), "sara 2026-03-02T12:00:00Z tony []")
	expectLog(t, []string{logged(login("s", "1"), "1"), logged(login("s", "2"), "1")}, noon("sara", "s|1"), noon("sara", "s|2"))
	expectLog(t, []string{logged(login("s", "1"), "1"), logged(login("t", "2"), "1")}, noon("sara", "s|1"))
}

func TestATimeWithNoZone(t *testing.T) {
	document := []byte(event(aRead, `"recorded":"2026-03-01T06:00:00"`, byTony, entities(saraEntity)))
	resources, _, err := Decoder{Location: time.FixedZone("", -6*60*60)}.Decode(document)
	equal(t, "error", err, nil)
	equal(t, "time", resources[0].Dated().UTC().Format(time.RFC3339), "2026-03-01T12:00:00Z")
}

// wideSearch is one search for many codes among many patients.
func wideSearch(patients, codes int) string {
	list := func(prefix string, n int) string {
		items := make([]string, n)
		for i := range items {
			items[i] = fmt.Sprint(prefix, i+1)
		}
		return strings.Join(items, ",")
	}
	return event(aSearch, atNoon, byTony, entities(asking("Observation?patient="+list("p", patients)+"&code="+list("s|", codes))))
}

func TestAWideSearchCostsItsPatientsPlusItsCodes(t *testing.T) {
	equal(t, "indicators of a narrower search", len(read(t, wideSearch(100, 100)).accesses["p1"][0].Indicators), 100)

	var m *mirror
	document := wideSearch(4000, 4000)
	if allocations := testing.AllocsPerRun(1, func() { m = read(t, document) }); allocations > 100*(4000+4000) {
		t.Errorf("%.0f allocations", allocations)
	}
	equal(t, "patients", len(m.accesses), 4000)
	equal(t, "accesses in an audit of a code", m.audit("p4000", "s|4000"), 1)
}

func TestALargeGroupIsTaken(t *testing.T) {
	member := `{"entity":` + to("Patient/sara") + `}`
	group := resource("Group/g", `"member":[`+strings.Repeat(member+",", schemas.MaxItems)+member+`]`)
	equal(t, "accesses", read(t, group, event(aRead, atNoon, byTony, entities(what("Group/g")))).log(), []string{noon("sara", "tony")})
}

// Some servers log every POST with the action C.
func TestAnOperationLoggedAsACreation(t *testing.T) {
	for elements, want := range map[string]string{
		`"subtype":[{"code":"$everything"}],` + entities(what("Patient/sara")):                     "",
		`"subtype":[{"code":"operation"}],` + entities(what("Patient/sara")):                       "",
		`"subtype":[{"code":"operation"}],` + entities(asking("POST /Patient/sara/$health-cards")): "",
		`"subtype":[{"code":"operation"}],` + entities(asking("POST /Patient/sara/$meta-add")):     " write",
		`"subtype":[{"code":"$merge"}],` + entities(what("Patient/sara")):                          " write",
		entities(what("Patient/sara")): " write",
	} {
		expectLog(t, []string{event(`"action":"C"`, atNoon, byTony, elements)}, noon("sara", "tony")+want)
	}
}

// Each code would otherwise bring all the others as its synonyms.
func TestASearchByEachOfARecordsManyCodings(t *testing.T) {
	var codings, codes []string
	for i := range 500 {
		codings, codes = append(codings, fmt.Sprintf(`{"system":"s","code":"c%d"}`, i)), append(codes, fmt.Sprint("c", i))
	}
	m := read(t, resource("Observation/1", ofSara, `"code":{"coding":[`+strings.Join(codings, ",")+`]}`),
		event(aSearch, atNoon, byTony, entities(asking("Observation?patient=sara&code="+strings.Join(codes, ",")))))
	equal(t, "terms", len(m.accesses["sara"][0].Terms), 0)
	equal(t, "accesses in an audit", m.audit("sara", "s|c7"), 1)
}
