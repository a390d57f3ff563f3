package fhir

import (
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/credence-health/credence/schemas"
)

func examples(t testing.TB) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("..", "..", "examples", "fhir", "*json"))
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	return documents(t, paths)
}

func keys(resources []*Resource) (list []string) {
	for _, r := range resources {
		list = append(list, r.Key())
	}
	return list
}

func TestRefusals(t *testing.T) {
	long := strings.Repeat("SECRET", 86) // 516 bytes
	nested := func(depth int) string {
		return resource("Patient/p", `"x":`+strings.Repeat("[", depth-1)+`"\"[["`+strings.Repeat("]", depth-1))
	}
	components := func(n int) string {
		return resource("Observation/r", ofSara, `"component":[`+strings.Repeat(`{"code":{"text":"a"}},`, n-2)+`{"code":{"text":"b"}}]`)
	}
	for _, atLimit := range []string{nested(100), components(10_000), resource("Observation/r", ofSara, `"code":{"text":"`+long[:512]+`"}`)} {
		equal(t, "resources at a limit", len(decode(t, atLimit)), 1)
	}
	for _, tt := range []struct {
		document string
		cause    schemas.Cause
		names    string
	}{
		{`["SECRET"]`, schemas.CauseMalformed, "JSON object"},
		{`{"id":"SECRET"}`, schemas.CauseMissing, "resourceType"},
		{`{"resourceType":"SECRET 1"}`, schemas.CauseUnknownType, "resourceType"},
		{`{"resourceType":"Observation","id":SECRET}`, schemas.CauseMalformed, "JSON"},
		{`{"resourceType":"Claim","SECRET":`, schemas.CauseMalformed, "JSON"},
		{`{"resourceType":"Patient","SECRET":1,"SECRET":2}`, schemas.CauseMalformed, "twice"},
		{"{\"resourceType\":\"Patient\",\"id\":\"SECRET\xff\"}", schemas.CauseMalformed, "UTF-8"},
		{resource("Observation/r", `"subject":"SECRET"`), schemas.CauseInvalid, "/subject"},
		{resource("Observation/r", `"performer":[{"identifier":{"value":{"SECRET":1}}}]`), schemas.CauseInvalid, "/performer/0/identifier/value"},
		{resource("Observation/SECRET/1"), schemas.CauseInvalid, "id"},
		{event(aRead, entities(saraEntity)), schemas.CauseMissing, "recorded"},
		{event(aRead, entities(saraEntity), `"recorded":"SECRET"`), schemas.CauseInvalid, "RFC 3339"},
		{event(aRead, entities(saraEntity), `"recorded":"2026-03-01T12:00:00"`), schemas.CauseAmbiguous, "zone"},
		{resource("Patient/" + long), schemas.CauseLimit, "512"},
		{resource("Observation/r", `"subject":`+to("Patient/"+long)), schemas.CauseLimit, "512"},
		{resource("Observation/r", ofSara, `"code":{"text":"`+long+`"}`), schemas.CauseLimit, "512"},
		{components(10_001), schemas.CauseLimit, "10000"},
		{nested(101), schemas.CauseLimit, "100 deep"},
	} {
		resources, _, err := Decode([]byte(tt.document))
		refusal, ok := errors.AsType[*schemas.InvalidError](err)
		if !ok || resources != nil || refusal.Cause != tt.cause || !strings.Contains(refusal.Detail, tt.names) || strings.Contains(refusal.Detail, "SECRET") {
			t.Errorf("Decode(%.80s) = %v, %#v; want %s naming %q and quoting nothing", tt.document, keys(resources), err, tt.cause, tt.names)
		}
	}
	if _, _, err := Decode(make([]byte, schemas.MaxDocumentBytes+1)); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("a document over the limit gives %v", err)
	}
}

func TestLongDisplayIsShortened(t *testing.T) {
	m := read(t, resource("Observation/r", ofSara, `"code":{"coding":[{"code":"1","display":"x`+strings.Repeat("é", 300)+`"}]}`))
	equal(t, "display", m.record(t, "Observation/r").Fields[0].Display, "x"+strings.Repeat("é", 255))
}

func TestBundle(t *testing.T) {
	resources, skipped, err := Decode([]byte(bundleOf(
		"", resource("Observation/good", ofSara),
		"", resource("Observation/bad", `"subject":7`),
		"", resource("Claim/1", `"subject":7`),
		"", `{"resourceType":"Patient","id":"a","id":"b"}`,
		"", bundleOf("", `{"id":"inner","resourceType":"Patient"}`, "", `7`),
		"", resource("Observation/water", `"subject":`+to("Location/1")),
		"", event(`"action":"C"`),
		"https://ehr.example/Patient/from-url", `{"resourceType":"Patient"}`,
	)))
	equal(t, "resources", keys(resources), []string{"Observation/good", "Patient/inner", "Observation/water", "Patient/from-url"})
	equal(t, "skipped", skipped, map[string]int{"Claim": 1, "AuditEvent that is no access": 1})
	equal(t, "errors", strings.Split(fmt.Sprint(err), "\n"), []string{
		"Bundle entry 2: the FHIR element /subject has the wrong JSON type",
		"Bundle entry 4: a JSON object has the same key twice",
		"Bundle entry 5: Bundle entry 2: a FHIR resource must be a JSON object",
	})
}

func TestNewestVersionInABundleWins(t *testing.T) {
	version := func(code string) string { return resource("Condition/r", ofSara, `"code":{"text":"`+code+`"}`) }
	collection := bundleOf("", version("first"), "", version("z"), "", version("last"))
	equal(t, "collection", read(t, collection).record(t, "Condition/r").Fields[0].Name, "last")
	equal(t, "history", read(t, strings.Replace(collection, "collection", "history", 1)).record(t, "Condition/r").Fields[0].Name, "first")
}

func TestIdentityFromContent(t *testing.T) {
	m := read(t,
		`{"resourceType":"Observation",`+ofSara+`,"valueInteger":1}`,
		`{ "valueInteger": 1, "resourceType": "Observation", `+ofSara+` }`,
		`{"resourceType":"Observation",`+ofSara+`,"valueInteger":2}`,
	)
	equal(t, "records of two readings, one of them sent twice", len(m.records), 2)
}

func TestPublishedJSONIsPrivate(t *testing.T) {
	const (
		ssn     = `{"system":"` + ssnSystem + `","value":"SECRET"}`
		mrn     = `{"system":"mrn","value":"SECRET"}`
		sara    = `{"reference":"Patient/sara","display":"SECRET name","identifier":` + mrn + `}`
		details = `"text":{"div":"SECRET"},"address":[{"city":"SECRET"}],"telecom":[{"value":"SECRET"}],"extension":[{"valueString":"SECRET"}]`
		request = "GET https://SECRET.example/Observation?patient.identifier=SECRET&code=s|1&value-quantity=SECRET&access_token=SECRET HTTP/1.1\nAuthorization: Bearer SECRET"
	)
	person := resource("Patient/sara", details, `"name":[{"family":"SECRET"}],"identifier":[`+ssn+`,`+mrn+`]`)
	search := func(agent string) string {
		return event(aRead, atNoon, `"agent":[{"requestor":true,"network":{"address":"SECRET"},`+agent+`}]`, entities(
			`{"what":`+sara+`,"name":"SECRET"}`, `{"what":{"identifier":`+mrn+`},"role":{"code":"20"}}`,
			`{"what":{"reference":"Observation/1","display":"SECRET"},"detail":[{"valueString":"SECRET"}]}`,
			asking(request), asking(base64.StdEncoding.EncodeToString([]byte(request)))))
	}
	for _, document := range []string{
		person,
		resource("Practitioner/a", details, `"identifier":[`+ssn+`,{"type":{"coding":[{"code":"PPN"}]},"value":"SECRET"}]`),
		resource("Organization/o", details),
		resource("Observation/r", details, `"subject":`+sara, `"valueString":"SECRET"`, `"note":[{"text":"SECRET"}]`,
			`"component":[{"code":{"text":"a"},"valueString":"SECRET"}]`, `"encounter":{"reference":"Encounter/e","display":"SECRET"}`,
			`"contained":[`+person+`,`+resource("Condition/c", `"code":{"text":"SECRET"}`)+`]`,
			`"performer":[`+sara+`,{"display":"SECRET name"},{"identifier":`+mrn+`},{"identifier":`+ssn+`},{"reference":"urn:uuid:1","display":"SECRET"},
				{"reference":"#sara","display":"SECRET"},{"reference":"RelatedPerson/1","display":"SECRET"},{"reference":"Patient?name=SECRET"}]`),
		resource("Encounter/e", `"subject":`+sara, `"reasonCode":[{"text":"SECRET"}]`, `"participant":[{"individual":`+sara+`}]`),
		resource("Provenance/p", `"target":[`+sara+`,{"identifier":`+mrn+`}]`, `"agent":[{"who":`+sara+`,"onBehalfOf":`+sara+`}]`),
		search(`"who":` + sara + `,"name":"SECRET"`),
		search(`"who":{"identifier":` + mrn + `,"display":"SECRET"}`),
		search(`"name":"SECRET name"`),
		search(`"who":{"type":"Patient","identifier":{"value":"SECRET other"}},"name":"SECRET other"`),
		search(`"role":[{"coding":[{"code":"PAT"}]}],"name":"SECRET other"`),
	} {
		r := decode(t, document)[0]
		sent := slim(t, r) + string(packed(r))
		for _, query := range regexp.MustCompile(`"query":"([^"]*)"`).FindAllStringSubmatch(sent, -1) {
			plain, err := base64.StdEncoding.DecodeString(query[1])
			equal(t, "error", err, nil)
			sent += string(plain)
		}
		if strings.Contains(sent, "SECRET") {
			t.Errorf("%s leaks: %q", r.Key(), sent)
		}
	}
}

func TestDefaultOptionsMatchTheirTags(t *testing.T) {
	equal(t, "bare systems", DefaultOptions().BareSystems, strings.Split(reflect.TypeFor[Options]().Field(0).Tag.Get("default"), ","))
}

func TestPatientForAKey(t *testing.T) {
	for document, want := range map[string]string{
		resource("Patient/sara"):                           "sara",
		resource("Observation/r", ofSara):                  "sara",
		event(aRead, atNoon, byTony, entities(saraEntity)): "sara",
		resource("Practitioner/a"):                         "",
	} {
		equal(t, document, decode(t, document)[0].Patient(), want)
	}
}

// FuzzDecode holds that errors are refusals, and that whatever is taken can be
// published, read back, packed and reported.
func FuzzDecode(f *testing.F) {
	for _, document := range examples(f) {
		f.Add(document)
	}
	for _, document := range documents(f, []string{"testdata/format-1/input.ndjson"}) {
		f.Add(document)
	}
	f.Add(entriesOf("history", deleting("Condition/r", `"etag":"3"`), `{"resource":`+saying("a", "1", "01")+`}`, `{"resource":`+saying("b", "", "")+`}`))
	f.Add(resource("Group/g", `"member":[{"entity":`+to("Patient/sara")+`},{"entity":`+to("urn:uuid:1")+`}]`))
	f.Add(provenanceOf(2))
	f.Add(resource("MedicationRequest/r", `"subject":`+to("#p"), `"requester":`+to("#x"), `"medicationReference":`+to("#m"), `"contained":[`+
		resource("Patient/p")+`,`+resource("Medication/m", glucose)+`,`+resource("PractitionerRole/x", `"practitioner":`+to("Practitioner?identifier=s|1"))+`]`))
	f.Add(event(`"code":{"coding":[{"code":"search"}]},"outcome":{"code":{"code":"success"}},"occurredDateTime":"2026-03-01"`, byTony,
		entities(asking("POST /Patient/1/Observation/_search HTTP/1.1\n\ncode=a|b,c&_id=1"))))
	f.Fuzz(func(t *testing.T, document string) {
		resources, _, err := Decode([]byte(document))
		if _, ok := errors.AsType[*schemas.InvalidError](err); err != nil && !ok {
			t.Fatalf("not a refusal: %v", err)
		}
		m := newMirror()
		for _, r := range resources {
			again := decode(t, slim(t, r))
			equal(t, "resources in "+slim(t, r), len(again), 1)
			equal(t, "read back from "+slim(t, r), string(packed(again[0])), string(packed(r)))
			m.put(t, r, schemas.Stamp{})
		}
		m.link(t)
	})
}

func TestAKnownTypeInOtherCaseIsRefused(t *testing.T) {
	_, skipped, err := Decode([]byte(`{"resourceType":"PRACTITIONER","id":"tony"}`))
	if err == nil || !strings.Contains(err.Error(), "as Practitioner") || len(skipped) > 0 {
		t.Errorf("got %v and skipped %v, want a refusal that gives the spelling", err, skipped)
	}
}
