package fhir

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

const (
	atNoon     = `"recorded":"2026-03-01T13:00:00+01:00"`
	byTony     = `"agent":[{"requestor":true,"who":{"reference":"Practitioner/tony"}}]`
	aRead      = `"subtype":[{"code":"read"}]`
	saraEntity = `{"what":{"reference":"Patient/sara"}}`
	sugar      = "http://loinc.org|2339-0"
)

func event(elements ...string) string { return resource("AuditEvent/1", elements...) }
func entities(list ...string) string  { return `"entity":[` + strings.Join(list, ",") + `]` }
func what(reference string) string    { return `{"what":` + to(reference) + `}` }
func asking(query string) string      { return fmt.Sprintf(`{"role":{"code":"24"},"query":%q}`, query) }

// noon is a line of a mirror's log.
func noon(patient, doctor string, indicators ...string) string {
	return fmt.Sprintf("%s 2026-03-01T12:00:00Z %s %v", patient, doctor, indicators)
}

func expectLog(t *testing.T, documents []string, want ...string) {
	t.Helper()
	inAnyOrder(t, documents, func(m *mirror) { equal(t, documents[0], m.log(), want) })
}

func TestWhatAnEventDid(t *testing.T) {
	check := func(document, want string) {
		t.Helper()
		inAnyOrder(t, []string{document}, func(m *mirror) {
			var got string
			for _, a := range m.accesses["sara"] {
				got += did(a.Access)
			}
			equal(t, document, got, want)
		})
	}
	for elements, want := range map[string]string{
		`"subtype":[{"code":"search-type"}],"action":"E"`:                           "search",
		`"subtype":[{"code":"search-type"}],"action":"R"`:                           "search",
		`"subtype":[{"code":"vread"}],"outcome":"0"`:                                "read",
		`"type":{"code":"110107"},"subtype":[{"code":"disclose"}],"action":"C"`:     "disclose",
		`"type":{"code":"110107"},"subtype":[{"code":"ITI-43"}],"action":"C"`:       "read",
		`"type":{"code":"110112"},"action":"E"`:                                     "search",
		`"type":{"code":"110106"}`:                                                  "disclose",
		`"type":{"code":"110110"},"action":"R"`:                                     "read",
		`"code":{"coding":[{"code":"read"}]},"outcome":{"code":{"code":"success"}}`: "read",
		`"category":[{"coding":[{"code":"110112"}]}],"action":"E"`:                  "search",
		`"subtype":[{"code":"operation"}],"action":"E"`:                             "read",
		`"subtype":[{"code":"batch"}],"action":"E"`:                                 "read",
		`"type":{"code":"a-vendors-own"}`:                                           "read",

		`"subtype":[{"code":"update"}],"action":"R"`:                                  "write",
		`"type":{"code":"110110"},"action":"U"`:                                       "write",
		`"type":{"code":"110106"},"subtype":[{"code":"ATC_POL_UPDATE"}],"action":"C"`: "write",
		`"subtype":[{"code":"delete"}]`:                                               "delete",
		`"subtype":[{"code":"read"}],"outcome":"4"`:                                   "read denied",
		`"subtype":[{"code":"create"}],"outcome":8`:                                   "write denied",
		`"code":{"coding":[{"code":"read"}]},"outcome":{"code":{"code":"error"}}`:     "read denied",
		`"subtype":[{"code":"AuthZ-Consent"}],"outcome":"8"`:                          "read denied",

		`"type":{"code":"110114"},"subtype":[{"code":"110122"}],"action":"R"`:        "",
		`"type":{"code":"110113"},"subtype":[{"code":"AuthZ-Consent"}],"action":"E"`: "",
	} {
		check(event(elements, atNoon, byTony, entities(saraEntity)), want)
	}
	for request, want := range map[string]string{
		"GET /fhir/Patient/sara/$everything":      "search",
		"POST /fhir/Patient/sara/$ehi-export":     "read",
		"GET /fhir/Composition/c/$document":       "read",
		"POST /fhir/Patient/sara/$erase?reason=x": "delete",
		"PUT /fhir/Observation?identifier=s|1":    "write",
		"DELETE /fhir/Observation?patient=sara":   "delete",
		"POST /fhir/Observation/_search":          "search",
	} {
		check(event(`"subtype":[{"code":"operation"}],"action":"E"`, atNoon, byTony, entities(saraEntity, asking(request))), want)
	}
	check(event(aRead, atNoon, byTony, entities(what("ValueSet/1"))), "")
}

func TestWhoRead(t *testing.T) {
	const machine = `{"who":{"reference":"Device/7"}},`
	for agents, doctor := range map[string]string{
		`{"who":{"reference":"Practitioner/a"}},{"requestor":true,"who":{"reference":"Practitioner/b"}}`: "b",
		machine + `{"who":{"reference":"Practitioner/a"}}`:                                               "a",
		machine + `{"type":{"coding":[{"code":"humanuser"}]},"who":{"identifier":{"value":"u1"}}}`:       "u1",
		machine + `{"who":{"display":"host.example"}}`:                                                   "unknown",
		`{"requestor":true}`:                                                   "unknown",
		`{"requestor":true,"name":"Dr Who"}`:                                   "Dr Who",
		`{"requestor":true,"who":{"reference":"Device/7"}}`:                    "Device/7",
		`{"requestor":true,"who":{"reference":"PractitionerRole/x"}}`:          "a",
		`{"requestor":true,"who":{"reference":"Patient/sara"}}`:                "self",
		`{"requestor":true,"who":{"identifier":{"system":"mrn","value":"5"}}}`: "self",
		`{"requestor":true,"who":{"reference":"Patient/bo"}}`:                  "unknown",
		`{"requestor":true,"who":{"reference":"Practitioner/sara"}}`:           "sara",
		`{"requestor":true,"who":{"display":"Sara Lind"}}`:                     "unknown",
		`{"requestor":true,"who":{"display":"self"}}`:                          "Practitioner/self",
	} {
		const sara = `{"what":{"reference":"Patient/sara","identifier":{"system":"mrn","value":"5"},"display":"Sara Lind"}}`
		expectLog(t, []string{
			event(`"agent":[`+agents+`]`, aRead, atNoon, entities(sara)),
			resource("PractitionerRole/x", `"practitioner":`+to("Practitioner/a")),
		}, noon("sara", doctor))
	}
}

func TestWhoseDataWasRead(t *testing.T) {
	chart := []string{
		resource("Observation/1", ofSara, glucose),
		resource("Condition/1", `"subject":`+to("Patient/bo"), `"code":{"text":"Asthma"}`),
		resource("Encounter/1", ofSara),
	}
	for elements, want := range map[string][]string{
		entities(`{"role":{"code":"1"},"what":{"identifier":{"system":"mrn","value":"5"}}}`): {noon("mrn|5", "tony")},
		entities(`{"role":{"code":"1"},"what":{"display":"Sara"}}`):                          nil,
		entities(saraEntity, what("Patient/bo")):                                             {noon("bo", "tony"), noon("sara", "tony")},
		entities(what("Observation/1")):                                                      {noon("sara", "tony", sugar)},
		entities(what("Observation/1"), what("Condition/1")):                                 {noon("bo", "tony", "Asthma"), noon("sara", "tony", sugar)},
		entities(what("Encounter/1")):                                                        {noon("sara", "tony")},
		entities(what("Observation/absent")):                                                 nil,
		entities(saraEntity, what("Observation/absent")):                                     {noon("sara", "tony")},
		entities(saraEntity, what("Observation/1"), what("List/1")):                          {noon("sara", "tony")},
		entities(asking("Observation?patient=sara")):                                         {noon("sara", "tony")},
		entities(asking("GET /fhir/Observation/1 HTTP/1.1")):                                 {noon("sara", "tony", sugar)},
		`"patient":` + to("Patient/sara"):                                                    {noon("sara", "tony")},
	} {
		expectLog(t, append([]string{event(elements, aRead, atNoon, byTony)}, chart...), want...)
	}
}

func TestWhenItWasRead(t *testing.T) {
	for _, when := range []string{
		atNoon + `,"period":{"start":"2020-01-01T00:00:00Z"}`,
		`"period":{"start":"2026-03-01T12:00:00Z","end":"2026-03-01T12:05:00Z"}`,
		`"occurredDateTime":"2026-03-01T12:00:00Z"`,
		`"occurredPeriod":{"start":"2026-03-01T12:00:00Z"}`,
	} {
		expectLog(t, []string{event(when, aRead, byTony, entities(saraEntity))}, noon("sara", "tony"))
	}

	r := decode(t, event(atNoon, aRead, entities(saraEntity)))[0]
	dayBefore := time.Date(2026, 2, 28, 12, 0, 0, 0, time.UTC)
	equal(t, "dated 24 hours ahead", schemas.CheckDate(r, dayBefore), nil)
	if schemas.CheckDate(r, dayBefore.Add(-time.Second)) == nil {
		t.Error("an event dated over 24 hours after it was published passes")
	}
}

func TestIndicatorsOfASearch(t *testing.T) {
	for query, want := range map[string][]string{
		"code=" + sugar: {sugar},
		"Observation?patient=sara&code=http%3A%2F%2Floinc.org%7C2339-0":  {sugar},
		"https://ehr.example/Patient/sara/Observation?code=s|2,s|1":      {"s|1", "s|2"},
		"Observation?code=2339-0":                                        {sugar},
		"GET /Observation?code=s|1 HTTP/1.1\r\nCookie: a&code=x\r\n\r\n": {"s|1"},
		"POST /Observation/_search HTTP/1.1\r\nHost: h\r\n\r\ncode=s|1":  {"s|1"},
		"Observation?patient=sara":                                       nil,
		"Observation?code:not=s|1":                                       nil,
		"Observation?code=s|1,http://loinc.org|":                         nil,
		"Observation?code=s|1&_include:iterate=Observation:has-member":   nil,
		"Observation?_revinclude=*&code=s|1":                             nil,
		"Observation?postal-code=1":                                      nil,
		"<query/>":                                                       nil,
	} {
		for _, logged := range []string{query, base64.StdEncoding.EncodeToString([]byte(query))} {
			expectLog(t, []string{
				event(entities(asking(logged), saraEntity), `"subtype":[{"code":"search"}]`, atNoon, byTony),
				resource("Observation/1", ofSara, glucose),
			}, noon("sara", "tony", want...))
		}
	}
}

func TestAuditMatchesAnyCodingOrTheDisplay(t *testing.T) {
	record := resource("Observation/1", ofSara, glucose, `"component":[{"code":{"text":"Fasting"}}]`)
	for entity, indicators := range map[string][]string{
		what("Observation/1"):   {sugar, "urn:lab|GLU", "glucose", "Blood sugar", "Fasting"},
		asking("code=" + sugar): {sugar, "urn:lab|GLU", "glucose"},
		asking("code=GLU"):      {sugar, "urn:lab|GLU", "GLU"},
		asking("code=718-7"):    {"http://loinc.org|718-7", "718-7"},
	} {
		inAnyOrder(t, []string{event(aRead, atNoon, byTony, entities(saraEntity, entity)), record}, func(m *mirror) {
			for _, indicator := range indicators {
				equal(t, entity+" in an audit of "+indicator, m.audit("sara", indicator), 1)
			}
			equal(t, entity+" in an audit of something else", m.audit("sara", "Asthma"), 0)
		})
	}
}

func TestClientAndServerLogOneRequest(t *testing.T) {
	logged := func(who, request, target, second string) string {
		return event(aRead, `"recorded":"2026-03-01T12:00:0`+second+`Z"`, `"agent":[{"requestor":true,"who":`+who+`}]`,
			entities(saraEntity, what(target), `{"type":{"code":"XrequestId"},"what":{"identifier":{"value":"`+request+`"}}}`))
	}
	byName := logged(`{"display":"A Tony"}`, "r1", "List/1", "0")
	byLogin := logged(`{"identifier":{"value":"login"}}`, "r1", "List/1", "1")
	byReference := logged(to("Practitioner/tony"), "r1", "List/1", "2")
	expectLog(t, []string{byName, byLogin}, noon("sara", "login"))
	expectLog(t, []string{byName, byReference, byLogin}, noon("sara", "tony"))

	apart := []string{noon("sara", "A Tony"), noon("sara", "tony")}
	expectLog(t, []string{byName, logged(to("Practitioner/tony"), "r2", "List/1", "0")}, apart...)
	expectLog(t, []string{byName, logged(to("Practitioner/tony"), "r1", "List/2", "0")}, apart...)
	expectLog(t, []string{byName, strings.Replace(logged(to("Practitioner/tony"), "r1", "List/1", "0"), `"read"`, `"disclose"`, 1)}, apart...)
}
