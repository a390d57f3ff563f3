package producers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers"
)

// Each table is held to the JSON that says the same.
func TestColumnsTellEveryType(t *testing.T) {
	for table, event := range map[string]string{
		"id,time,provider,outcome\ne,2026-03-04,h,Bad":                                    `{"type":"experience","id":"e","time":"2026-03-04","provider":"h","outcome":"bad"}`,
		"id,time,practitioner,level,rater\nr,2026-03-04,d,excellent,ann":                  `{"type":"rating","id":"r","time":"2026-03-04","practitioner":"d","level":5,"rater":"ann"}`,
		"id,time,provider,practitioner,severity,withdrawn\nc,2026-03-04,h,d,none,FALSE":   `{"type":"report","id":"c","time":"2026-03-04","provider":"h","practitioner":"d","severity":"none"}`,
		"id,time,practitioner,severity,withdrawn\nc,2026-03-04,d,,yes":                    `{"type":"report","id":"c","time":"2026-03-04T23:59:59.999999999Z","practitioner":"d","withdrawn":true}`,
		"id,time,kind,same_as\nd,2026-03-04,Practitioner,007|npi-7":                       `{"type":"alias","id":"d","time":"2026-03-04","kind":"practitioner","same_as":["007","npi-7"]}`,
		"id,patient,time,doctor,fields\nr,p,2026-03-04,d,pulse;weight":                    `{"type":"record","id":"r","patient":"p","time":"2026-03-04","practitioner":"d","fields":[{"name":"pulse"},{"name":"weight"}]}`,
		"id,time,doctor,doctor_name,patient,indicators\n9,2026-03-04,d,Dr D,p,a; b|c":     `{"type":"access","time":"2026-03-04","doctor":"d","doctor_name":"Dr D","patient":"p","indicators":["a","b","c"]}`,
		"time,user,patient,indicator\n2026-03-04,d,p,http://loinc.org|8480-6|urn:x|1|a":   `{"type":"access","time":"2026-03-04","doctor":"d","patient":"p","indicators":["http://loinc.org|8480-6","urn:x|1","a"]}`,
		"id,time,patient,from,to,history,note\na,2026-03-04,p,2026-01-01,2026-01-31,1,hi": `{"type":"audit_command","id":"a","time":"2026-03-04","patient":"p","from":"2026-01-01","to":"2026-01-31T23:59:59.999999999Z","history":true}`,
		"id,time,patient\na,2026-03-04,p":                                                 `{"type":"audit_command","id":"a","time":"2026-03-04","patient":"p"}`,
		"id,patient,limit\nq,p,3":                                                         `{"type":"recommendation_request","id":"q","patient":"p","limit":3}`,
	} {
		read(t, none, table).wantEvents(t, read(t, none, event).wantRefusals(t).events...).wantRefusals(t)
	}
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const want = `{"type":"rating","id":"007","time":"2026-03-04T00:00:00Z","practitioner":"Zoë","level":4.5}`
	for name, table := range map[string]string{
		"clean":             "id,time,practitioner,level\n007,2026-03-04,Zoë,4.5\n",
		"tabs":              "id\ttime\tpractitioner\tlevel\n007\t2026-03-04\tZoë\t4.5\n",
		"bars":              "id|time|practitioner|level\n007|2026-03-04|Zoë|4.5\n",
		"decimal commas":    "id;time;practitioner;level\n007;2026-03-04;Zoë;4,5\n",
		"quoted decimal":    "\"id\",\"time\",\"practitioner\",\"level\"\n\"007\", \"2026-03-04\",\"Zoë\",\"4,5\"\n",
		"title":             "Ratings, by \"doctor, 2026\nsep=;\nTime;2026\n\nid;time;practitioner;level\n007;2026-03-04;Zoë;4,5\n",
		"empty rows":        "\n,,,\nid,time,practitioner,level\n\n , ,,\n007,2026-03-04,Zoë,4.5\n,,,\n",
		"empty columns":     ",id,time,practitioner,level,\n,007,2026-03-04,Zoë,4.5,,,\n",
		"header spelling":   " ID ,Time,\"Practitioner\nID\",LEVEL\n007,2026-03-04,Zoë,4.5\n",
		"sources' names":    "Review ID,Date,Doctor,Stars\n007,2026-03-04,Zoë,4.5 stars\n",
		"padded cells":      "id,time,practitioner,level\n 007 , 2026-03-04,\u00a0Zoë ,4.50\n",
		"kept as text":      "id,time,practitioner,level\n=\"007\",'2026-03-04,Zoë,4.5\n",
		"words for nothing": "id,time,provider,practitioner,level,rater\n007,2026-03-04,NULL,Zoë,4.5,N/A\n",
		"short row":         "id,time,practitioner,level,rater\n007,2026-03-04,Zoë,4.5\n",
		"repeated header":   "id,time,practitioner,level\n007,2026-03-04,Zoë,4.5\n\uFEFFid,time,practitioner,level\n",
		"database client":   "id,time,practitioner,level\n--,----,---,---\n007,2026-03-04,Zoë,4.5\n\n(1 row affected)\n",
		"type column":       "type,id,time,practitioner,level\nrating,007,2026-03-04,Zoë,4.5\n",
		"free text":         "id,text,time,practitioner,level\n007,\"a, \"\"b\"\"\n{c}\n\xff\",2026-03-04,Zoë,4.5\n",
		"inch mark":         "id,text,time,practitioner,level\n007,5'10\" tall,2026-03-04,Zoë,4.5\n",
		"backslash quotes":  "id,text,time,practitioner,level\n007,\"said \\\"hi\\\" twice\",2026-03-04,Zoë,4.5\n",
	} {
		t.Run(name, func(t *testing.T) { read(t, none, table).wantEvents(t, want).wantRefusals(t) })
	}
}

func TestBrokenRowCostsOnlyItself(t *testing.T) {
	for row, refusal := range map[string]string{
		`x,2026-03-04,"Zoë,good`:                                  "malformed…quote",
		`x,2026-03-04,"Zo"ë,good`:                                 "malformed…quote",
		"x,2026-03-04,Smith, J,good":                              "malformed…5 cells",
		"x,2026-03-04,1.23E+09,good":                              "invalid_value…as text",
		`x,2026-03-04,"1,23457E+11",good`:                         "invalid_value…as text",
		`x,2026-03-04,"1,234,567",good`:                           "invalid_value…as text",
		"x,2026-03-04,1234567.0,good":                             "invalid_value…as text",
		"x,2026-03-04,#REF!,good":                                 "invalid_value…error mark",
		"x,########,Zoë,good":                                     "invalid_value…error mark",
		"x,2026-03-04,Zo\xeb,good":                                "malformed…--encoding",
		"x,2026-02-30,Zoë,good":                                   `invalid_value: "time"`,
		",2026-03-04,Zoë,good":                                    `missing_field: "id"`,
		"x,2026-03-04,Zoë,":                                       `missing_field: "outcome"`,
		"x" + strings.Repeat(",", 20000):                          "over_limit",
		strings.Repeat("x", 513) + ",2026-03-04,Zoë,good":         "over_limit…512",
		"x,2026-03-04,secret-doctor,secret-word":                  "invalid_value…--words",
		"x,secret-date,secret-doctor,good":                        "invalid_value",
		"x,2026-03-04,secret-doctor,good,secret-cell,secret-cell": "malformed",
	} {
		table := experienceTable("a") + row + "\n" + strings.TrimPrefix(experienceTable("12E45", `"c"`), experienceTable())
		out := read(t, none, table).wantEvents(t, experience("a"), experience("12E45"), experience("c")).wantRefusals(t, "3 "+refusal)
		if said := fmt.Sprint(out.refusals, out.notices); strings.Contains(said, "secret") {
			t.Errorf("a cell is quoted: %s", said)
		}
	}
}

func TestHeadersThatNeedASetting(t *testing.T) {
	for header, refusal := range map[string]string{
		"Title\nid;time;Arzt;level":        "2 missing_field…--map practitioner=COLUMN",
		"doctor,patient,stars,time":        "1 ambiguous…rating and access",
		"id,time,provider,outcome,level":   "1 ambiguous…--type",
		"id,time,patient,reader":           "1 ambiguous…--type",
		"Doctor,License,Action,Date":       "1 ambiguous…--map practitioner=COLUMN",
		"time,practitioner,level,Level":    "1 ambiguous…columns 3 and 4",
		"e-1,2026-03-04,dr-a,good":         "1 malformed…header",
		"time,provider,level,type\n1,2,3,": "2 invalid_value",
	} {
		read(t, none, header+"\n").wantEvents(t).wantRefusals(t, refusal)
	}
	read(t, none, "type,id,time,provider,outcome\nreport,c,2026-03-04,h,bad\n").wantEvents(t).wantRefusals(t, "2 invalid_value…one type")
}

func TestTypeAndMap(t *testing.T) {
	read(t, producers.Options{Type: "Report"}, "id,time,provider,withdrawn\nc,2026-03-04T00:00:00Z,h,true\n").
		wantEvents(t, `{"type":"report","id":"c","time":"2026-03-04T00:00:00Z","provider":"h","withdrawn":true}`)

	// In the US a "provider" is often the doctor.
	o := producers.Options{Type: "rating", Map: map[string]string{"Doctor": "provider", "level": "Score (1-5)", "id": "ref", "rater": "Reviewer"}}
	out := read(t, o, "Ref,ID,Time,Provider,Patient,SCORE (1-5)\nr,17,2026-03-04,d,p,2\n").
		wantEvents(t, `{"type":"rating","id":"r","time":"2026-03-04T00:00:00Z","practitioner":"d","level":2}`)
	if !slices.Equal(out.summary.UnknownKeys, []string{"ID", "Patient"}) || !strings.Contains(fmt.Sprint(out.notices), `no column "Reviewer"`) {
		t.Errorf("unknown columns %q, notices %q", out.summary.UnknownKeys, out.notices)
	}

	read(t, producers.Options{Map: map[string]string{"provider": ""}}, "id,time,provider,practitioner,outcome\na,2026-03-04T09:30:00Z,h,Zoë,good\n").
		wantEvents(t, experience("a"))
}

func TestRowsOfARecordAreJoined(t *testing.T) {
	out := read(t, none, `id,patient,time,provider,practitioner,field,display
1,ann,2026-03-01,h,d,pulse,Pulse
1,bob,,h,d,pulse,
2,ann,,h,d,pulse,
1,ann,2026-03-02,h,d,http://loinc.org|8480-6,
1,bob,,h,e,weight,
1,bob,,h,d,,
1,bob,,,,height,
`).wantRefusals(t, "7 missing_field").wantEvents(t,
		`{"type":"record","id":"1","patient":"ann","time":"2026-03-02T00:00:00Z","provider":"h","practitioner":"d","fields":[{"name":"pulse","display":"Pulse"},{"name":"http://loinc.org|8480-6"}]}`,
		`{"type":"record","id":"1","patient":"bob","fields":[{"name":"pulse","provider":"h","practitioner":"d"},{"name":"weight","provider":"h","practitioner":"e"},{"name":"height"}]}`,
		`{"type":"record","id":"2","patient":"ann","provider":"h","practitioner":"d","fields":[{"name":"pulse"}]}`)
	if !slices.Equal(out.origins, []string{"in:2", "in:3", "in:4"}) {
		t.Errorf("origins are %q", out.origins)
	}
	read(t, none, "id,patient,field\n"+strings.Repeat("1,p,x\n", 10_001)).wantEvents(t).wantRefusals(t, "2 over_limit")
}

func TestWords(t *testing.T) {
	o := producers.Options{Words: map[string]string{
		"License  Revoked": "Extreme", "Dismissed": "withdrawn", "Name change": "skip",
		"1": "good", "10": "5", "removed": "true", "BP": "http://loinc.org|85354-9",
	}}
	out := read(t, o, `id,time,practitioner,severity
a,2026-03-04,d,LICENSE REVOKED
b,2026-03-04,d,dismissed
c,2026-03-04,d,Name Change
d,2026-03-04,d,low
e,2026-03-04,d,Fine
f,2026-03-04,d,Fine
g,2026-03-04,d,Censure
`).wantRefusals(t, "6 invalid_value…--words", "7 invalid_value", "8 invalid_value").wantEvents(t,
		`{"type":"sanction","id":"revoked-2026-03-04","time":"2026-03-04T00:00:00Z","practitioner":"d","status":"revoked"}`,
		`{"type":"report","id":"a","time":"2026-03-04T00:00:00Z","practitioner":"d","severity":"extreme"}`,
		`{"type":"report","id":"b","time":"2026-03-04T23:59:59.999999999Z","practitioner":"d","withdrawn":true}`,
		`{"type":"report","id":"d","time":"2026-03-04T00:00:00Z","practitioner":"d","severity":"low"}`)
	wantCounts(t, out.summary.UnmappedWords, map[string]int{"Fine": 2, "Censure": 1})
	wantCounts(t, out.summary.Skipped, map[string]int{`row whose word means "skip"`: 1})

	read(t, o, "id,time,practitioner,outcome\na,2026-03-04T09:30:00Z,Zoë,1\n").wantEvents(t, experience("a"))
	read(t, o, "id,time,provider,level,withdrawn\na,2026-03-04,h,1,\nb,2026-03-04,h,10,\nc,2026-03-04T00:00:00Z,h,0,Removed\n").wantEvents(t,
		`{"type":"rating","id":"a","time":"2026-03-04T00:00:00Z","provider":"h","level":1}`,
		`{"type":"rating","id":"b","time":"2026-03-04T00:00:00Z","provider":"h","level":5}`,
		`{"type":"rating","id":"c","time":"2026-03-04T00:00:00Z","provider":"h","withdrawn":true}`)
	read(t, o, "time,doctor,patient,indicators\n2026-03-04,d,p,bp;1\n").
		wantEvents(t, `{"type":"access","time":"2026-03-04T00:00:00Z","doctor":"d","patient":"p","indicators":["http://loinc.org|85354-9","1"]}`)
}

func (o outcome) ids() (ids []string) {
	for _, event := range o.events {
		_, rest, _ := strings.Cut(event, `"id":"`)
		id, _, _ := strings.Cut(rest, `"`)
		ids = append(ids, id)
	}
	return ids
}

func TestContentIDs(t *testing.T) {
	first := read(t, none, "doctor,stars,time\nd,4.5,2026-03-24\nd,4.5,2026-03-24\nd,1,2026-03-24\ne,1,2026-03-24\n").ids()
	if distinct := slices.Compact(slices.Sorted(slices.Values(first))); len(distinct) != 4 {
		t.Fatalf("four rows have the ids %q", first)
	}
	// Stored ids must never change. This one is from sha256sum of the length-prefixed content.
	if want := "row-6dd14be45c169b861877ef46-1"; first[0] != want {
		t.Errorf("the first id is %s, want %s", first[0], want)
	}
	again := read(t, producers.Options{Timezone: "Asia/Tokyo"}, "Row;Time;Stars;Doctor\n1;24.03.2026;1;e\n2;24.03.2026;bad;d\n3;24.03.2026;4,50;d\n4;24.03.2026;4,5;d\n").ids()
	if !slices.Equal(slices.Sorted(slices.Values(first)), slices.Sorted(slices.Values(again))) {
		t.Errorf("the same rows saved another way have the ids %q, not %q", again, first)
	}
	read(t, none, "doctor,stars,time\nd,withdrawn,2026-03-24\n").wantRefusals(t, `2 missing_field…"id"`)
}

func TestBoardListWithNoCaseIDs(t *testing.T) {
	o := producers.Options{Words: map[string]string{
		"Accusation Filed": "low", "First Amended Accusation": "medium", "Dismissed": "withdrawn", "Probation": "report:high",
		"Notice of Hearing": "case:low", "Complaint Upheld": "sanction:high",
	}}
	const header = "Licence,Type of Action,Date\n"
	out := read(t, o, header+`A1,Accusation Filed,45672
A1,First Amended Accusation,45700
A1,Notice of Hearing,45710
A1,Probation,45720
A1,Probation,45730
A1,Complaint Upheld,45740
B2,Accusation Filed,45672
`).wantRefusals(t)
	ids := append(out.ids(), read(t, o, header+"A1,Dismissed,45750\n").ids()...) // in next month's list
	var groups []int
	for _, id := range ids {
		groups = append(groups, slices.Index(ids, id))
	}
	if want := []int{0, 0, 0, 3, 4, 5, 6, 0}; !slices.Equal(groups, want) {
		t.Errorf("each row first shares its id with row %v, want %v", groups, want)
	}
}
