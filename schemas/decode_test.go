package schemas

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// secret stands in the refused input wherever a patient's data could.
const secret = "SECRET"

var (
	morning  = time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)
	dayStart = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	dayEnd   = time.Date(2026, 3, 1, 23, 59, 59, 999_999_999, time.UTC)

	about      = Evidence{ID: "e1", Time: morning, Practitioner: "tony"}
	withdrawal = Evidence{ID: "e1", Time: dayEnd, Practitioner: "tony", Withdrawn: true}
	expand     = strings.NewReplacer(
		"$time", `"time":"2026-03-01T09:30:00Z"`,
		"$about", `"id":"e1","time":"2026-03-01T09:30:00Z","practitioner":"tony"`,
		"$read", `"time":"2026-03-01T09:30:00Z","doctor":"bob","patient":"SECRET"`,
		"$ids", `"id":"q","patient":"SECRET"`,
	).Replace
)

func read(indicators ...string) *Access {
	return &Access{Time: morning, Doctor: "bob", Patient: secret, Indicators: indicators}
}

func repeat(entry string, n int) string { return entry + strings.Repeat(","+entry, n-1) }

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

var accepted = []struct {
	name  string
	topic Type
	json  string
	want  Event
}{
	{"experience", "", `{"type":"experience",$about,"outcome":"bad"}`, &Experience{about, Bad}},
	{"sanction", TypeSanction, `{$about,"status":"Revoked","until":"9999-12-31T00:00:00Z"}`, &Sanction{about, Revoked, time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)}},
	{"confirmation", TypeConfirmation, `{$time,"patient":"SECRET","record":7,"field":"bp","practitioner":"tony"}`,
		&Confirmation{Time: morning, Patient: secret, Record: "7", Field: "bp", Practitioner: "tony"}},
	{"staff", TypeStaff, `{$time,"id":7,"name":"Al","role":"Nurse","department":"ICU","service":0,"own_patient":"SECRET","ended":"2026-03-01T00:00:00Z"}`,
		&Staff{ID: "7", Time: morning, Name: "Al", Role: "Nurse", Department: "ICU", OwnPatient: secret, Ended: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}},
	{"encounter", TypeEncounter, `{"id":"e","patient":"SECRET","from":"2026-03-01T00:00:00Z","department":"ICU","staff":["al","unknown"]}`,
		&Encounter{ID: "e", Patient: secret, From: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), Department: "ICU", Staff: []string{"al"}}},
	{"relationship", TypeRelationship, `{$time,"doctor":"al","patient":"SECRET","kind":"Family"}`, &Relationship{Time: morning, Doctor: "al", Patient: secret, Kind: Family}},
	{"watch", TypeWatch, `{$time,"patient":"SECRET"}`, &Watch{Time: morning, Patient: secret}},
	{"purpose", TypeAccess, `{$time,"doctor":"al","patient":"SECRET","purpose":" BTG","restricted":"R"}`,
		&Access{Time: morning, Doctor: "al", Patient: secret, Purpose: "BTG", Restricted: true}},
	{"a purpose that is no text", TypeAccess, `{$time,"doctor":"al","patient":"SECRET","purpose":{"code":1},"restricted":"no"}`, &Access{Time: morning, Doctor: "al", Patient: secret}},
	{"type from the topic", TypeReport, `{$about,"severity":"none"}`, &Report{about, None}},
	{"type over the topic", TypeReport, `{$about,"level":4.7,"type":"rating"}`, &Rating{about, 4.7, ""}},
	{"ours on the FHIR topic", TypeFHIR, `{"type":"access",$read}`, read()},
	{"type over resourceType", "", `{"type":"access",$read,"resourceType":"Observation"}`, read()},
	{"any letter case", "", `{"TYPE":"Report","Id":"e1",$time,"PractitioneR":"tony","severity":" HIGH"}`, &Report{about, High}},
	{"escapes", TypeReport, `{"\u0069d":"\u00651",$time,"practitioner":"tony","severity":"low"}`, &Report{about, Low}},
	{"byte-order mark and space", TypeAccess, "\uFEFF {$read}\r\n", read()},
	{"level as a word", TypeRating, `{$about,"level":"Mediocre"}`, &Rating{about, 2, ""}},
	{"level as a string", TypeRating, `{$about,"level":"4.5"}`, &Rating{about, 4.5, ""}},
	{"rater for id", TypeRating, `{$time,"provider":"mc","rater":7,"level":5}`, &Rating{Evidence{Time: morning, Provider: "mc"}, 5, "7"}},
	{"null and blank are absent", TypeRating, `{$about,"type":null,"provider":null,"rater":" ","withdrawn":"","level":1}`, &Rating{about, 1, ""}},
	{"withdrawal by day", TypeExperience, `{"id":"e1","time":"2026-03-01","practitioner":"tony","withdrawn":true}`, &Experience{withdrawal, ""}},
	{"withdrawal as a string", TypeRating, `{"withdrawn":"True","id":"e1","time":"2026-03-01","practitioner":"tony","level":0}`, &Rating{withdrawal, 0, ""}},
	{"dismissal", TypeReport, `{"id":"e1","time":"2026-03-01","practitioner":"tony","severity":"dismissed","withdrawn":1}`, &Report{withdrawal, ""}},
	{
		"ids trimmed, integers exact", TypeAccess, `{"time":"2026-03-01","doctor":" Bob\t","patient":12345678901234567890123}`,
		&Access{Time: dayStart, Doctor: "Bob", Patient: "12345678901234567890123"},
	},
	{"one indicator", TypeAccess, `{$read,"indicators":"a;b"}`, read("a;b")},
	{"blank indicators", TypeAccess, `{$read,"indicators":[""," CD4 ",null,718]}`, read("CD4", "718")},
	{"only blank indicators", TypeAccess, `{$read,"indicators":[" "]}`, read()},
	{"brackets in strings", TypeAccess, `{"x":{"}":["]\"",1e3]} , $read ,"indicators" : [ "a\\" , "\",[" ] }`, read(`a\`, `",[`)},
	{"keys of other types", TypeAccess, `{$read,"level":{"a":[]},"fields":[[1],{"name":true}],"id":1.5}`, read()},
	{
		"record", TypeRecord, `{$ids,$time,"provider":"mc","fields":[{"Name":"bp","display":"BP","practitioner":9,"value":1},"pulse",{"name":"x","value":2}]}`,
		&Record{ID: "q", Patient: secret, Time: morning, Provider: "mc", Fields: []Field{{Name: "bp", Display: "BP", Practitioner: "9"}, {Name: "pulse"}, {Name: "x"}}},
	},
	{
		"audit of one day", TypeAuditCommand, `{$ids,$time,"from":"2026-03-01","to":"2026-03-01","indicators":["a"],"history":true}`,
		&AuditCommand{ID: "q", Time: morning, Patient: secret, From: dayStart, To: dayEnd, Indicators: []string{"a"}, History: true},
	},
	{"request", TypeRecommendationRequest, `{$ids,"to":"2026-03-01","limit":100.0}`, &RecommendationRequest{ID: "q", Patient: secret, To: dayEnd, Limit: 100}},
	{
		"from the beginning is not from absent", TypeRecommendationRequest, `{$ids,"from":"0001-01-01"}`,
		&RecommendationRequest{ID: "q", Patient: secret, From: time.Date(1, 1, 1, 0, 0, 0, 1e6, time.UTC)},
	},
	{"alias", TypeAlias, `{"id":"a",$time,"kind":"Provider","same_as":["x",2]}`, &Alias{ID: "a", Time: morning, Kind: Provider, SameAs: []string{"x", "2"}}},
	{"alias withdrawn", TypeAlias, `{"id":"a","time":"2026-03-01","kind":"provider","withdrawn":true}`, &Alias{ID: "a", Time: dayEnd, Kind: Provider, Withdrawn: true}},
	{
		"a version's date", TypeReport, `{$about,"severity":"low","recorded":"2026-03-01"}`,
		&Report{Evidence{ID: "e1", Time: morning, Practitioner: "tony", Recorded: dayStart}, Low},
	},
	{"record withdrawn", TypeRecord, `{$ids,"withdrawn":true,"recorded":"2026-03-01"}`, &Record{ID: "q", Patient: secret, Recorded: dayEnd, Withdrawn: true}},
	{"command withdrawn", TypeAuditCommand, `{$ids,"withdrawn":true}`, &AuditCommand{ID: "q", Patient: secret, Withdrawn: true}},
	{
		"access withdrawn", TypeAccess, `{"time":"2026-03-01","doctor":"bob","patient":"p","action":"Update","denied":1,"withdrawn":true,"is_deleted":true}`,
		&Access{Time: dayStart, Doctor: "bob", Patient: "p", Action: ActionWrite, Denied: true, Withdrawn: true},
	},
	{"a field's status", TypeRecord, `{$ids,"fields":[{"name":"a","status":"refuted"}]}`, &Record{ID: "q", Patient: secret, Fields: []Field{{Name: "a", Status: "refuted"}}}},
	{"deletion keys that are not set", TypeAccess, `{$read,"deleted":false,"voided_at":null,"IsDeleted":"N","__deleted":"0","op":"c","status":"final"}`, read()},
	{"filler for one subject", TypeReport, `{$about,"provider":"0000000000","severity":"low"}`, &Report{about, Low}},
	{"filler for a rater", TypeRating, `{$about,"rater":"Anonymous","level":1}`, &Rating{about, 1, ""}},
	{
		"fillers for authors", TypeRecord, `{"id":0,"patient":"p","provider":"N/A","fields":[{"name":"a","practitioner":"-"}]}`,
		&Record{ID: "0", Patient: "p", Fields: []Field{{Name: "a"}}},
	},
	{"filler among links", TypeAlias, `{"id":"a",$time,"kind":"provider","same_as":["000","x"]}`, &Alias{ID: "a", Time: morning, Kind: Provider, SameAs: []string{"x"}}},
	{"fillers in an access", TypeAccess, `{$time,"doctor":"NULL","patient":0}`, &Access{Time: morning, Doctor: DoctorUnknown, PatientUnknown: true}},
	{"longest name", TypeAccess, `{$read,"indicators":["` + strings.Repeat("é", 256) + `"]}`, read(strings.Repeat("é", 256))},
	{"longest list", TypeAccess, `{$read,"indicators":[` + repeat(`"a"`, 10_000) + `]}`, read(slices.Repeat([]string{"a"}, 10_000)...)},
	{"deepest nesting", TypeAccess, `{$read,"x":` + nested(99) + `}`, read()},
}

var refused = []struct {
	name   string
	topic  Type
	json   string
	cause  Cause
	detail string
}{
	{"empty", TypeRating, ``, CauseMalformed, "JSON object"},
	{"text", TypeRating, `SECRET`, CauseMalformed, "JSON object"},
	{"array", TypeAccess, `[{$read}]`, CauseMalformed, "JSON object"},
	{"cut short", TypeAccess, `{$read`, CauseMalformed, "ends before"},
	{"cut short in a list", TypeAccess, `{$read,"indicators":["SECRET",`, CauseMalformed, "ends before"},
	{"bare word", TypeAccess, `{"patient":SECRET}`, CauseMalformed, "byte 12"},
	{"trailing comma", TypeAccess, `{$read,}`, CauseMalformed, "invalid JSON"},
	{"two events", TypeAccess, `{$read}{$read}`, CauseMalformed, "one event a line"},
	{"Latin-1", TypeAccess, "{$read,\"indicators\":[\"SECRET\xe9\"]}", CauseMalformed, "UTF-8"},
	{"half a surrogate", TypeAccess, `{$read,"indicators":["SECRET\ud800 and so on"]}`, CauseMalformed, "invalid JSON"},
	{"duplicate", TypeAccess, `{$read,"patient":null}`, CauseMalformed, `duplicate key "patient"`},
	{"duplicate by case", TypeAccess, `{$read,"PATIENT":"b"}`, CauseMalformed, `duplicate key "patient"`},
	{"duplicate unknown", TypeAccess, `{"SECRET":1,$read,"x":1,"secret":2}`, CauseMalformed, "duplicate key"},
	{"duplicate in a field", TypeRecord, `{$ids,"fields":[{"name":"a","Name":"b"}]}`, CauseMalformed, `duplicate key "name"`},
	{"no type", "", `{$read}`, CauseUnknownType, `"type" is required`},
	{"no resourceType", TypeFHIR, `{$read}`, CauseUnknownType, "resourceType"},
	{"unknown type", TypeAccess, `{"type":"SECRET",$read}`, CauseUnknownType, "audit_command"},
	{"type of a result", TypeRecord, `{"type":"reliability",$ids,"fields":["a"]}`, CauseUnknownType, `"type"`},
	{"type as a list", TypeAccess, `{"type":["access"],$read}`, CauseUnknownType, `"type"`},
	{"no id", TypeReport, `{$time,"provider":"a","severity":"low"}`, CauseMissing, `"id"`},
	{"no id or rater", TypeRating, `{$time,"provider":"a","level":1}`, CauseMissing, `"rater"`},
	{"no subject", TypeExperience, `{"id":"a",$time,"provider":" ","outcome":"good"}`, CauseMissing, `"practitioner"`},
	{"no time", TypeAuditCommand, `{$ids}`, CauseMissing, `"time"`},
	{"no outcome", TypeExperience, `{$about,"withdrawn":false}`, CauseMissing, `"outcome"`},
	{"no level", TypeRating, `{$about}`, CauseMissing, `"level"`},
	{"no severity", TypeReport, `{$about}`, CauseMissing, `"severity"`},
	{"no doctor", TypeAccess, `{$time,"patient":"SECRET"}`, CauseMissing, `"doctor"`},
	{"no fields", TypeRecord, `{$ids,"fields":[]}`, CauseMissing, `"fields"`},
	{"no field name", TypeRecord, `{$ids,"fields":["a",{"display":"SECRET"}]}`, CauseMissing, `field 2: "name"`},
	{"no kind", TypeAlias, `{"id":"a",$time,"same_as":["b"]}`, CauseMissing, `"kind"`},
	{"no links", TypeAlias, `{"id":"a",$time,"kind":"provider"}`, CauseMissing, `"same_as"`},
	{"kind", TypeAlias, `{"id":"a",$time,"kind":"SECRET","same_as":["b"]}`, CauseInvalid, `"kind"`},
	{"outcome", TypeExperience, `{$about,"outcome":"SECRET"}`, CauseInvalid, "good or bad"},
	{"severity", TypeReport, `{$about,"severity":3}`, CauseInvalid, `"severity"`},
	{"level 0", TypeRating, `{$about,"level":0}`, CauseInvalid, "1 to 5"},
	{"level 5.01", TypeRating, `{$about,"level":5.01}`, CauseInvalid, "1 to 5"},
	{"level NaN", TypeRating, `{$about,"level":"NaN"}`, CauseInvalid, "1 to 5"},
	{"withdrawn", TypeRating, `{$about,"level":1,"withdrawn":"SECRET"}`, CauseInvalid, "true or false"},
	{"id as a float", TypeAccess, `{$time,"doctor":"a","patient":1.2e21}`, CauseInvalid, "string or an integer"},
	{"id as a boolean", TypeAccess, `{$time,"doctor":true,"patient":"a"}`, CauseInvalid, `"doctor"`},
	{"id as an object", TypeRating, `{$about,"level":1,"provider":{"id":"SECRET"}}`, CauseInvalid, `"provider"`},
	{"indicator as an object", TypeAccess, `{$read,"indicators":[{"name":"SECRET"}]}`, CauseInvalid, `"indicators"`},
	{"field as a list", TypeRecord, `{$ids,"fields":[["SECRET"]]}`, CauseInvalid, "field 1"},
	{"time as a number", TypeAuditCommand, `{$ids,"time":1772357400}`, CauseInvalid, "RFC 3339"},
	{"time never set", TypeAuditCommand, `{$ids,"time":"0001-01-01T00:00:00Z"}`, CauseInvalid, "never set"},
	{"to never set", TypeAuditCommand, `{$ids,$time,"to":"0001-01-01T00:00:00"}`, CauseInvalid, "never set"},
	{"year 0", TypeRecord, `{$ids,"time":"0000-06-01","fields":["a"]}`, CauseInvalid, "1 to 9999"},
	{"from after to", TypeAuditCommand, `{$ids,$time,"from":"2026-03-02","to":"2026-03-01"}`, CauseInvalid, `"from" is after "to"`},
	{"limit 0", TypeRecommendationRequest, `{$ids,"limit":0}`, CauseInvalid, "1 to 100"},
	{"limit 101", TypeRecommendationRequest, `{$ids,"limit":101}`, CauseInvalid, "1 to 100"},
	{"limit 2.5", TypeRecommendationRequest, `{$ids,"limit":2.5}`, CauseInvalid, "whole number"},
	{"access with no zone", TypeAccess, `{"time":"2026-03-01 09:30:00","doctor":"a","patient":"SECRET"}`, CauseAmbiguous, "--timezone"},
	{"action", TypeAccess, `{$read,"action":"SECRET"}`, CauseInvalid, `"action"`},
	{"patient known and unknown", TypeAccess, `{$read,"patient_unknown":true}`, CauseInvalid, `"patient_unknown"`},
	{"deletion flag", TypeReport, `{$about,"severity":"low","is_deleted":"Y"}`, CauseInvalid, "asks for a deletion"},
	{"deletion date", TypeAccess, `{$read,"DeletedAt":"2026-03-02"}`, CauseInvalid, "asks for a deletion"},
	{"deletion in a change feed", TypeRecord, `{$ids,"__op":"d"}`, CauseInvalid, "asks for a deletion"},
	{"deletion as a status", TypeRecord, `{$ids,"fields":["a"],"status":"entered-in-error"}`, CauseInvalid, "asks for a deletion"},
	{"deletion as an action", TypeRating, `{$about,"level":1,"action":"delete"}`, CauseInvalid, "asks for a deletion"},
	{"deletion of a field", TypeRecord, `{$ids,"fields":[{"name":"a","withdrawn":true}]}`, CauseInvalid, "asks for a deletion"},
	{"request withdrawn", TypeRecommendationRequest, `{$ids,"withdrawn":true}`, CauseInvalid, "asks for a deletion"},
	{"filler for the subject", TypeReport, `{"id":"a",$time,"practitioner":"0000000000","severity":"low"}`, CauseInvalid, `"practitioner" holds a filler`},
	{"filler for a case", TypeReport, `{"id":"N/A",$time,"practitioner":"a","severity":"low"}`, CauseInvalid, `"id" holds a filler`},
	{"filler for the only link", TypeAlias, `{"id":"a",$time,"kind":"provider","same_as":["none"]}`, CauseInvalid, `"same_as" holds a filler`},
	{"filler for a record's patient", TypeRecord, `{"id":"a","patient":"UNKNOWN","fields":["a"]}`, CauseInvalid, `"patient" holds a filler`},
	{"long name", TypeAccess, `{$read,"indicators":["x` + strings.Repeat("é", 256) + `"]}`, CauseLimit, "512 bytes"},
	// These four end early: they must be refused before the rest is read.
	{"many indicators in a command", TypeAuditCommand, `{$ids,"time":"2026-03-01","indicators":[` + repeat(`"a"`, 201) + `]}`, CauseLimit, "limit of 200"},
	{"many indicators", TypeAccess, `{$read,"indicators":[` + repeat(`"a"`, 10_001), CauseLimit, "10000"},
	{"many fields", TypeRecord, `{$ids,"fields":[` + repeat(`{}`, 10_001), CauseLimit, "10000"},
	{"many keys", TypeAccess, `{` + repeat(`"x":1`, 10_001), CauseLimit, "10000 keys"},
	{"deep", TypeAccess, `{$read,"SECRET":` + strings.Repeat("[", 100), CauseLimit, "100 levels"},
}

// One decoder serves each table, so that anything it carried over would show.
func TestDecodeAccepts(t *testing.T) {
	var d Decoder
	events := make([]Event, len(accepted))
	for i, c := range accepted {
		data := []byte(expand(c.json))
		var err error
		if events[i], err = d.Decode(data, c.topic); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
		if string(data) != expand(c.json) {
			t.Errorf("%s: the input was changed", c.name)
		}
		clear(data)
	}
	for i, c := range accepted {
		if !reflect.DeepEqual(events[i], c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", c.name, events[i], c.want)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	var d Decoder
	for _, c := range refused {
		t.Run(c.name, func(t *testing.T) {
			event, err := d.Decode([]byte(expand(c.json)), c.topic)
			if event != nil {
				t.Errorf("got an event: %+v", event)
			}
			wantRefusal(t, err, c.cause, c.detail)
			if got, err := d.Decode([]byte(expand(`{$read}`)), TypeAccess); err != nil || !reflect.DeepEqual(got, read()) {
				t.Errorf("the next event is %+v, %v", got, err)
			}
		})
	}
}

func wantRefusal(t *testing.T, err error, cause Cause, detail string) {
	t.Helper()
	invalid, ok := errors.AsType[*InvalidError](err)
	if !ok || invalid.Cause != cause || !strings.Contains(invalid.Detail, detail) {
		t.Fatalf("got %#v, want %s and a detail with %s", err, cause, detail)
	}
	if strings.Contains(strings.ToUpper(invalid.Detail), secret) {
		t.Errorf("the detail quotes the input: %s", invalid.Detail)
	}
}

func TestDecodeMessageLimit(t *testing.T) {
	data := bytes.Repeat([]byte(" "), 16<<20+1)
	copy(data, expand(`{$read}`))
	var d Decoder
	_, err := d.Decode(data, TypeAccess)
	wantRefusal(t, err, CauseLimit, "16 MiB")
	if _, err := d.Decode(data[:16<<20], TypeAccess); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestDecodeLeavesFHIR(t *testing.T) {
	d := Decoder{OnUnknownKey: func(name string) { t.Errorf("warned of %q", name) }}
	for _, resource := range []string{
		`{"resourceType":"Bundle","type":"collection"}`,
		`{"entry":[],"type":"collection","resourceType":"Bundle"}`,
		`{"type":{"code":"rest"},"patient":{"reference":"Patient/1"},"resourceType":"AuditEvent"}`,
		`{"id":"1","name":[{"family":"Ng"}],"resourceType":"Practitioner"}`,
	} {
		for _, topic := range []Type{"", TypeFHIR, TypeAccess} {
			if _, err := d.Decode([]byte(resource), topic); !errors.Is(err, ErrResource) {
				t.Errorf("%s on %q: got %v", resource, topic, err)
			}
		}
	}
}

func TestUnknownKeysAreReportedOnce(t *testing.T) {
	var names []string
	d := Decoder{OnUnknownKey: func(name string) { names = append(names, name) }}
	for _, line := range []string{
		`{"type":"access",$read,"traceId":{"inner":1}}`,
		`{"type":"access",$read,"TRACEID":2,"rater":"a"}`,
		`{"type":"record",$ids,"fields":[{"name":"a","time":1},{"name":"b","time":2}]}`,
		`{"type":"access",$read,"` + strings.Repeat("€", 1000) + `":1}`,
	} {
		if _, err := d.Decode([]byte(expand(line)), ""); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"traceId", "rater", "time", strings.Repeat("€", 21)}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}

	for i := range 1000 {
		if _, err := d.Decode(fmt.Appendf(nil, `{%s,"k%d":1}`, expand("$read"), i), TypeAccess); err != nil {
			t.Fatal(err)
		}
	}
	if len(names) != 256 {
		t.Errorf("reported %d names, want 256", len(names))
	}
}

func TestDecodeZonelessTimes(t *testing.T) {
	brisbane := zone(t, "Australia/Brisbane")
	for _, c := range []struct {
		name    string
		decoder *Decoder
		json    string
		hour    int
		notices int
	}{
		{"evidence", &Decoder{}, `{"type":"rating","time":"2026-03-01T19:30","provider":"a","rater":"b","level":1}`, 19, 1},
		{"access, allowed", &Decoder{AllowZonelessAccess: true}, `{"time":"2026-03-01T19:30","doctor":"a","patient":"b"}`, 19, 1},
		{"access, zone set", &Decoder{Location: brisbane}, `{"time":"2026-03-01T19:30","doctor":"a","patient":"b"}`, 9, 0},
		{"access, own zone", &Decoder{Location: brisbane}, `{"time":"2026-03-01T19:30Z","doctor":"a","patient":"b"}`, 19, 0},
	} {
		notices := 0
		c.decoder.OnZoneless = func() { notices++ }
		event, err := c.decoder.Decode([]byte(c.json), TypeAccess)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got := reflect.ValueOf(event).Elem().FieldByName("Time").Interface()
		if want := time.Date(2026, 3, 1, c.hour, 30, 0, 0, time.UTC); got != want || notices != c.notices {
			t.Errorf("%s: got %v and %d notices, want %v and %d", c.name, got, notices, want, c.notices)
		}
	}
}

func TestKeyNames(t *testing.T) {
	for k := range keyCount {
		if got := keyNamed([]byte(strings.ToLower(k.String()))); got != k {
			t.Errorf("%q is key %d, but is read as key %d", k, k, got)
		}
	}
}

func TestDecodeAllocatesTwice(t *testing.T) {
	d := Decoder{OnUnknownKey: func(string) {}}
	data := []byte(expand(`{$about,"Level":4.5,"rater":"\u00e9","source":"web","trace":[1]}`))
	allocations := testing.AllocsPerRun(100, func() {
		if _, err := d.Decode(data, TypeRating); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 2 {
		t.Errorf("%v allocations, want the event and its text", allocations)
	}
}

func FuzzDecode(f *testing.F) {
	seed := func(json string, topic Type) {
		if len(json) < 1000 {
			f.Add([]byte(expand(json)), string(topic))
		}
	}
	for _, c := range accepted {
		seed(c.json, c.topic)
	}
	for _, c := range refused {
		seed(c.json, c.topic)
	}
	f.Fuzz(func(t *testing.T, data []byte, topic string) {
		d := Decoder{OnUnknownKey: func(string) {}}
		event, err := d.Decode(data, Type(topic))
		if err != nil {
			if _, ok := errors.AsType[*InvalidError](err); !ok && !errors.Is(err, ErrResource) {
				t.Fatalf("an error of type %T: %v", err, err)
			}
			return
		}
		if !stdjson.Valid(bytes.TrimPrefix(data, []byte("\uFEFF"))) {
			t.Fatal("accepted what is not JSON")
		}
		encoded, err := AppendEvent(nil, event)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := d.Decode(encoded, ""); err != nil || !reflect.DeepEqual(again, event) {
			t.Fatalf("%+v was written as %s and read back as %+v, %v", event, encoded, again, err)
		}
	})
}
