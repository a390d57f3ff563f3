package producers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers"
)

// access returns an access of 4 March 2026 with some keys after its time.
func access(keys string) string {
	return `{"type":"access","time":"2026-03-04T00:00:00Z",` + keys + `}`
}

func TestOpenEMRLog(t *testing.T) {
	o := producers.Options{Timezone: "America/Chicago"}
	r := newReader(t, o)
	out := collect(t, r, r.Paths(t.Context(), "../examples/csv/openemr-log.csv")).wantRefusals(t).wantNotices(t).wantEvents(t,
		`{"type":"access","time":"2026-02-10T15:01:15Z","doctor":"mruiz","patient":"17"}`,
		`{"type":"access","time":"2026-02-10T15:01:40Z","doctor":"mruiz","patient":"17"}`,
		`{"type":"access","time":"2026-02-10T15:06:03Z","doctor":"mruiz","patient":"17","action":"write"}`,
		`{"type":"access","time":"2026-02-10T17:20:44Z","doctor":"tokafor","patient":"17","denied":true}`,
		`{"type":"access","time":"2026-02-12T01:45:09Z","doctor":"self","patient":"17"}`)
	wantCounts(t, out.summary.Skipped, map[string]int{"login or the like": 1})

	o.Preset, o.Map = "OpenEMR", pairs{"indicators": "category"}
	read(t, o, "date,user,patient_id,category\n2026-07-01 09:00:00,,17,Vitals\n").
		wantEvents(t, `{"type":"access","time":"2026-07-01T14:00:00Z","doctor":"unknown","patient":"17","indicators":["Vitals"]}`)
}

func TestOpenEMREvents(t *testing.T) {
	const header = "date,event,category,user,patient_id,success,log_from,comments\n2026-03-04,"
	o := producers.Options{Map: pairs{"indicators": "category"}}
	for row, want := range map[string]string{
		"view,view,u,0,1,,MTc=":                                     `"doctor":"u","patient":"17"`,
		"view,view,u,,1,,\xff Roe":                                  `"doctor":"u","patient_unknown":true`,
		"lab-results-Query,,u,0,1,,17":                              `"doctor":"u","patient_unknown":true`,
		"patient-record-select,patient-record,u,17,1,,#REF!":        `"doctor":"u","patient":"17"`,
		"patient-record-insert,Vitals,u,17,1":                       `"doctor":"u","patient":"17","indicators":["Vitals"],"action":"write"`,
		"patient-record-delete,,u,17,0":                             `"doctor":"u","patient":"17","action":"delete","denied":true`,
		"delete,delete,u,NULL,1":                                    `"doctor":"u","action":"delete","patient_unknown":true`,
		"http-request-update,http-request-update,u,17,1":            `"doctor":"u","patient":"17"`,
		"prior-auth-select,,u,17,1":                                 `"doctor":"u","patient":"17"`,
		"security-access-denied,,u,17,0":                            `"doctor":"u","patient":"17","denied":true`,
		"download document,,u,17,1,portal-dashboard":                `"doctor":"u","patient":"17"`,
		"disclosure-payment,,u,17,,,Recipient Name:Acme;Info:claim": `"doctor":"Acme","patient":"17","action":"disclose"`,
	} {
		read(t, o, header+row+"\n").wantRefusals(t).wantEvents(t, access(want))
	}
	for _, row := range []string{"login,,JaneRoe17,17,1,onsite-portal", "password reset attempt,,,,0", "security-administration-update,,u,0,1"} {
		wantCounts(t, read(t, o, header+row+"\n").wantEvents(t).summary.Skipped, map[string]int{"login or the like": 1})
	}
}

func TestClarityAccessLog(t *testing.T) {
	r := newReader(t, producers.Options{Timezone: "UTC", Words: pairs{"20710": "pulse"}})
	collect(t, r, r.Paths(t.Context(), "../examples/csv/clarity-access-log.csv")).wantRefusals(t).wantEvents(t,
		`{"type":"access","time":"2026-02-12T07:30:11Z","doctor":"004417","patient":"0031"}`,
		`{"type":"access","time":"2026-02-12T07:31:02Z","doctor":"004417","patient":"0031","indicators":["pulse"]}`,
		`{"type":"access","time":"2026-02-12T08:00:00Z","doctor":"007750","patient_unknown":true}`,
		`{"type":"access","time":"2026-02-13T22:14:37Z","doctor":"012093","patient":"0031"}`)

	out := read(t, producers.Options{Words: pairs{"3": "write", "900": "denied", "901": "skip"}}, `ACCESS_TIME,USER_ID,PAT_ID,METRIC_ID,METRIC_NAME,ACCESS_ACTION_C
2026-03-04,u,p,100,Note saved,3
2026-03-04,u,p,900,,
2026-03-04,u,,901,,
2026-03-04,u,,902,User login,
`).wantRefusals(t).wantEvents(t, access(`"doctor":"u","patient":"p","action":"write"`), access(`"doctor":"u","patient":"p","denied":true`))
	wantCounts(t, out.summary.Skipped, map[string]int{"login or the like": 1, `row whose word means "skip"`: 1})
}

func TestActionsAndDeniedAttempts(t *testing.T) {
	out := read(t, producers.Options{Words: pairs{"Faxed": "disclose"}}, `time,user,patient,action,denied
2026-03-04,d,p,View,no
2026-03-04,d,p,Updated,
2026-03-04,d,p,faxed,
2026-03-04,d,p,delete,yes
2026-03-04,d,p,Denied,
2026-03-04,d,p,Chart review,reason 7
2026-03-04,d,,search,
2026-03-04,N/A,p,,
2026-03-04,d,0,Logout,
2026-03-04,,,,
`).wantRefusals(t, `11 missing_field: "doctor"`).wantNotices(t, `column "action"`, `column "denied"`).wantEvents(t,
		access(`"doctor":"d","patient":"p"`),
		access(`"doctor":"d","patient":"p","action":"write"`),
		access(`"doctor":"d","patient":"p","action":"disclose"`),
		access(`"doctor":"d","patient":"p","action":"delete","denied":true`),
		access(`"doctor":"d","patient":"p","denied":true`),
		access(`"doctor":"d","patient":"p"`),
		access(`"doctor":"d","action":"search","patient_unknown":true`),
		access(`"doctor":"unknown","patient":"p"`))
	wantCounts(t, out.summary.Skipped, map[string]int{"login or the like": 1})

	// What --map names is no guess, so a word with no meaning is refused.
	mapped := producers.Options{Map: pairs{"action": "Op", "success": "Result"}}
	out = read(t, mapped, "time,doctor,patient,Op,Result\n2026-03-04,d,p,U,Failure\n2026-03-04,d,p,R,0\n2026-03-04,d,p,Sign,1\n").
		wantRefusals(t, "4 invalid_value…--words").
		wantEvents(t, access(`"doctor":"d","patient":"p","action":"write","denied":true`), access(`"doctor":"d","patient":"p","denied":true`))
	wantCounts(t, out.summary.UnmappedWords, map[string]int{"Sign": 1})
}

func TestActionColumnOfABoardOrALog(t *testing.T) {
	board := producers.Options{Words: pairs{"Revoked": "extreme", "Dismissed": "withdrawn"}}
	const table = "id,time,doctor,patient,action\n1,2026-03-04,d,p,edit\n2,2026-03-04,d,p,Revoked\n3,2026-03-04,d,p,Dismissed\n"
	read(t, board, table).wantEvents(t, access(`"doctor":"d","patient":"p","action":"write"`)).wantRefusals(t, "3 ambiguous…--type", "4 ambiguous…--type")
}

func TestPatientsInFHIRRequests(t *testing.T) {
	for cell, want := range map[string][]string{
		"Patient/p1/_history/2":                                  {"p1"},
		"GET /fhir/Patient/p1/$everything HTTP/1.1":              {"p1"},
		"https://h/r4/Patient/p1/Observation?code=x":             {"p1"},
		"Observation?patient=p1,p2&code=http://loinc.org|8480-6": {"p1", "p2"},
		"https://h/Observation?subject=Patient%2Fp1":             {"p1"},
		"/Condition?subject:Patient=p1":                          {"p1"},
		"/Condition?patient.identifier=urn:mrn|5":                {"urn:mrn|5"},
		"https://h/Patient?_id=p1":                               {"p1"},
		"https://h/Patient?name=Roe":                             {""},
		"https://h/Patient/_search":                              {""},
		"https://h/Observation?subject=Group/g":                  {""},
		"Observation/7":                                          {""},
		// These are ids.
		"http://h/Patient/mrn|5": {"http://h/Patient/mrn|5"},
		"2026/0031":              {"2026/0031"},
		"AB/Cd/12":               {"AB/Cd/12"},
		"https://h/people/5":     {"https://h/people/5"},
	} {
		var got []string
		for _, event := range read(t, none, "time\tdoctor\tpatient\n2026-03-04\td\t"+cell+"\n").wantRefusals(t).events {
			_, rest, _ := strings.Cut(event, `"patient":"`)
			patient, _, _ := strings.Cut(rest, `"`)
			got = append(got, patient)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s names the patients %q, want %q", cell, got, want)
		}
	}
	read(t, none, "time\tdoctor\tpatient\tindicators\n2026-03-04\td\tCondition?patient=a,b,c\t"+strings.Repeat("x;", 6000)).
		wantEvents(t).wantRefusals(t, "2 over_limit")
	read(t, none, "id,patient,limit\nq,Patient/p,3\n").wantEvents(t, `{"type":"recommendation_request","id":"q","patient":"p","limit":3}`)
}

func TestAKeyThatSaysHowAnAttemptEnded(t *testing.T) {
	const allowed, denied = `"doctor":"d","patient":"p"`, `"doctor":"d","patient":"p","denied":true`
	for _, c := range [][3]string{
		{"success", `false`, denied},
		{"Success", `0`, denied},
		{"success", `true`, allowed},
		{"success", `null`, allowed},
		{"isSuccessful", `"N"`, denied},
		{"allowed", `"no"`, denied},
		{"is_denied", `true`, denied},
		{"failed", `1`, denied},
		{"failed", `false`, allowed},
		{"outcome", `"Denied"`, denied},
		{"ResultType", `"Failed"`, denied},
		{"status", `"blocked"`, denied},
		{"decision", `"ACCESS_DENIED"`, denied},
		{"errorCode", `"AccessDenied"`, denied},
		{"event.outcome", `"failure"`, denied},
		{"StatusCode", `403`, denied},
		{"status", `401`, denied},
		{"http_status", `"503"`, denied},
		{"http_status", `403.0`, denied},
		{"StatusCode", `200`, allowed},
		{"result", `"success"`, allowed},
		{"outcome", `8`, denied},   // DICOM's serious failure
		{"outcome", `0`, allowed},  // success in DICOM, and failure elsewhere
		{"result", `403`, allowed}, // as likely a count of results
	} {
		for _, input := range []string{
			"time,user,patient," + c[0] + "\n2026-03-04,d,p," + c[1] + "\n",
			access(allowed + `,"` + c[0] + `":` + c[1]),
		} {
			read(t, none, input).wantRefusals(t).wantNotices(t).wantEvents(t, access(c[2]))
		}
	}
	for keys, want := range map[string]string{
		`"event":{"kind":"event","outcome":"failure"}`: denied,
		`"http":{"response":{"status_code":403}}`:      denied,
		`"outcome":{"result":"DENY"}`:                  denied,
		`"event":{"outcome":"success"}`:                allowed,
		`"resource":{"status":"failed"}`:               allowed,
		`"success":false,"denied":false`:               allowed,
	} {
		read(t, none, access(allowed+","+keys)).wantRefusals(t).wantEvents(t, access(want))
	}
	read(t, producers.Options{Map: pairs{"denied": ""}}, "time,user,patient,status\n2026-03-04,d,p,denied\n").wantEvents(t, access(allowed))
}

func TestOtherNamesOfTheAction(t *testing.T) {
	const who = `"doctor":"d","patient":"p"`
	for _, c := range [][3]string{{"event_type", "update", "write"}, {"OperationName", "delete", "delete"}, {"action", "Exported", "disclose"}} {
		read(t, none, "time,user,patient,"+c[0]+"\n2026-03-04,d,p,"+c[1]+"\n").wantRefusals(t).wantEvents(t, access(who+`,"action":"`+c[2]+`"`))
	}
	read(t, none, access(who+`,"action":"Exported"`)).wantEvents(t, access(who+`,"action":"disclose"`))
}

func TestZeroBytesPadNoIDInJSON(t *testing.T) {
	read(t, none, access(`"doctor":"d\u0000","patient":"p \u0000\u0000","indicators":["pulse\u0000","\u0000"]`)).
		wantEvents(t, access(`"doctor":"d","patient":"p","indicators":["pulse"]`))
}

func TestReadsInTheHourThatRepeatsStayApart(t *testing.T) {
	for zone, c := range map[string]struct{ clock, first, second string }{
		"America/New_York":    {"2026-11-01 01:30", "2026-11-01T05:30:00Z", "2026-11-01T06:30:00Z"},
		"Europe/Berlin":       {"2026-10-25 02:30", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z"},
		"Australia/Lord_Howe": {"2026-04-05 01:45", "2026-04-04T14:45:00Z", "2026-04-04T15:15:00Z"},
	} {
		line := accessAt(c.clock) + "\n"
		for _, input := range []string{accessesAt(c.clock, c.clock), line + line} {
			r := newReader(t, producers.Options{Timezone: zone})
			for range 2 { // a second reading of the file must give the same two
				out := collect(t, r, r.Stream(t.Context(), "in", strings.NewReader(input)))
				slices.Sort(out.events)
				out.wantEvents(t, accessAt(c.first), accessAt(c.second))
			}
		}
	}
}

func TestAuditEventsInTheHourThatRepeatsStayApart(t *testing.T) {
	event := func(id string) string {
		return `{"resourceType":"AuditEvent","id":"` + id + `","action":"R","recorded":"2026-11-01T01:30:00",` +
			`"agent":[{"who":{"reference":"Practitioner/d"}}],"entity":[{"what":{"reference":"Patient/p"}}]}` + "\n"
	}
	events := read(t, producers.Options{Timezone: "America/New_York"}, event("a")+event("a")+event("b")).wantNotices(t, "clocks go back").events
	if !slices.EqualFunc(events, []string{"T05:30:00Z", "T05:30:00Z", "T06:30:00Z"}, strings.Contains) {
		t.Errorf("got %q, want the repeat at the time of the first, and the other an hour later", events)
	}
}

func TestReadersKnownByNameAloneDifferInTheHourThatRepeats(t *testing.T) {
	event := func(name string) string {
		return `{"resourceType":"AuditEvent","action":"R","recorded":"2026-11-01T01:30:00",` +
			`"agent":[{"name":"` + name + `","requestor":true}],"entity":[{"what":{"reference":"Patient/p"}}]}` + "\n"
	}
	events := read(t, producers.Options{Timezone: "America/New_York"}, event("Ann")+event("Bob")).events
	if !slices.EqualFunc(events, []string{"T05:30:00Z", "T05:30:00Z"}, strings.Contains) {
		t.Errorf("got %q, want both at one time, or else their order decides who is an hour later", events)
	}
}

func TestOnlyEqualRowsInTheHourThatRepeatsAreMoved(t *testing.T) {
	zoned := accessAt("2026-11-01T01:30:00-04:00") + "\n"
	for name, input := range map[string]string{
		"another hour":   accessesAt("2026-11-01 02:30", "2026-11-01 02:30"),
		"a stated zone":  zoned + zoned,
		"one chart open": "ACCESS_TIME,USER_ID,PAT_ID,METRIC_ID\n2026-11-01 01:30,d,p,1\n2026-11-01 01:30,d,p,2\n",
	} {
		if events := read(t, producers.Options{Timezone: "America/New_York"}, input).events; len(events) != 2 || events[0] != events[1] {
			t.Errorf("%s: got %q, want one access twice", name, events)
		}
	}
}

func TestARequestInACellIsReadAsInAnAuditEvent(t *testing.T) {
	const known, unknown = `"doctor":"d","patient":"p"`, `"doctor":"d","patient_unknown":true`
	for cell, want := range map[string]string{
		"https://h/Observation?encounter.patient=p":   known,
		"https://h/Coverage?beneficiary=p":            known,
		"https://h/Observation?subject:not=Patient/p": unknown,
		"CarePlan/7": unknown,
		"Ward/7":     `"doctor":"d","patient":"Ward/7"`,
	} {
		read(t, none, "time,user,patient\n2026-03-04,d,"+cell+"\n").wantEvents(t, access(want))
	}
}
