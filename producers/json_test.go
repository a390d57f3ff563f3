package producers_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

func pretty(t testing.TB, text string) string {
	t.Helper()
	data, err := json.MarshalIndent(json.RawMessage(text), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func observation(id string) string {
	return `{"resourceType":"Observation","id":"` + id + `","subject":{"reference":"Patient/p"},"code":{"text":"pulse"}}`
}

func TestJSONLayouts(t *testing.T) {
	a, b := experience("a"), experience(`b}\"{`)
	for name, text := range map[string]string{
		"lines":              a + "\n\n" + b + "\n",
		"indented lines":     "  " + a + "  \n\t" + b,
		"lines with commas":  a + ",\n" + b + ",\n",
		"one line":           a + b,
		"array":              "[" + a + "," + b + "]",
		"pretty array":       pretty(t, "["+a+","+b+"]"),
		"array a line":       "[" + a + "]\n[" + b + "]\n",
		"pretty documents":   pretty(t, a) + "\n" + pretty(t, b),
		"pretty, then lines": pretty(t, a) + "\n" + b,
		"appended files":     "\uFEFF" + a + "\n\uFEFF" + b,
		"text sequence":      "\x1e" + a + "\n\x1e" + b + "\n",
	} {
		for _, file := range []string{"in.json", "in.jsonl"} {
			t.Run(name+"/"+file, func(t *testing.T) {
				readNamed(t, none, file, strings.NewReader(text)).wantEvents(t, a, b).wantRefusals(t)
			})
		}
	}
}

func TestBrokenLineCostsOnlyItself(t *testing.T) {
	a, b := experience("a"), experience("b")
	broken := []string{
		"not json", "[INFO] export done", "42", `"text"`, "}", "]", "\x00\x00\x00",
		`{"type":"rating"}`, `{"type":"rating",}`, `{"id":"x","id":"y"}`, `{'type':'rating'}`,
		a + " and more", a + "}", strings.Replace(a, "ë", "\xeb", 1),
		`[{"type":`, `{"fields":[`, `{"fields":[{"name":"x"},`,
		`{"x":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}",
	}
	for i := 1; i < len(a); i++ {
		broken = append(broken, a[:i])
	}
	for _, line := range broken {
		for at := range 3 {
			lines := slices.Insert([]string{a, b}, at, line)
			out := read(t, none, strings.Join(lines, "\n")+"\n").wantEvents(t, a, b).wantRefusals(t, fmt.Sprint(at+1, " "))
			if t.Failed() {
				t.Fatalf("with %q as line %d; summary %+v", line, at+1, out.summary)
			}
		}
	}
}

func TestBrokenDocuments(t *testing.T) {
	a, b, c := experience("a"), experience("b"), experience("c")
	array := pretty(t, "["+a+","+b+","+c+"]") // b is on lines 9 to 15
	for name, test := range map[string]struct {
		text     string
		events   []string
		refusals []string
	}{
		"missing comma":       {strings.Replace(array, `"b",`, `"b"`, 1), []string{a, c}, []string{"12 malformed"}},
		"unclosed quote":      {strings.Replace(array, `"b",`, `"b,`, 1), []string{a, c}, []string{"9 malformed…lines 9 to 15"}},
		"invalid element":     {strings.Replace(array, `"b"`, `""`, 1), []string{a, c}, []string{"9 missing_field"}},
		"array cut short":     {strings.Split(array, `"c"`)[0], []string{a, b}, []string{"16 malformed", "1 malformed…never closed"}},
		"elements of no kind": {"[" + a + ",null,[1,2]," + c + "]", []string{a, c}, []string{"1 malformed", "1 malformed"}},
		"unclosed document":   {strings.TrimSuffix(pretty(t, a), "}") + pretty(t, b), []string{b}, []string{"1 malformed…lines 1 to 6"}},
	} {
		t.Run(name, func(t *testing.T) {
			read(t, none, test.text).wantEvents(t, test.events...).wantRefusals(t, test.refusals...)
		})
	}
}

func TestStrayElementsOfALongArray(t *testing.T) {
	const n = 2000 // so that some lie across the edge of a buffer
	out := read(t, none, "["+strings.Repeat(experience("a")+`,"`+strings.Repeat("x", 97)+`",`, n)+"]")
	if len(out.events) != n || len(out.refusals) != n {
		t.Errorf("%d events and %d refusals, want %d of each", len(out.events), len(out.refusals), n)
	}
}

func TestFHIRInAnyContainer(t *testing.T) {
	one, two := observation("1"), observation("2")
	bundle := func(resources ...string) string {
		return `{"entry":[{"resource":` + strings.Join(resources, `},{"resource":`) + `}],"resourceType":"Bundle"}`
	}
	const claim = `{"resourceType":"Claim","id":"c"}`
	want := read(t, none, one+"\n"+two).events
	if len(want) != 2 {
		t.Fatalf("NDJSON gave %q", want)
	}
	for _, text := range []string{one + "\n" + claim + "\n" + two, "[" + one + "," + claim + "," + two + "]", pretty(t, bundle(one, claim, two))} {
		out := read(t, none, text).wantEvents(t, want...).wantRefusals(t)
		wantCounts(t, out.summary.Skipped, map[string]int{"Claim": 1})
	}
	const bad = `{"resourceType":"Observation","id":"x","code":7}`
	read(t, none, bundle(bad, one, bad, two)).wantEvents(t, want...).wantRefusals(t, "1 invalid_value", "1 invalid_value")
}

func TestResultsAndManifestsAreSkipped(t *testing.T) {
	out := read(t, none, `{"type":"reputation","kind":"provider","id":"h","score":0.5}
{"type":"reliability","id":"r","patient":"p","fields":[{"name":"x","provider":{"id":"h"}}]}
{"exportId":"7","timestamp":"2026-01-01T00:00:00Z","eventId":"kickoff"}
`+pretty(t, `{"transactionTime":"2026-01-01T00:00:00Z","output":[{"type":"Patient","url":"x"}]}`)).wantEvents(t).wantRefusals(t)
	wantCounts(t, out.summary.Skipped, map[string]int{"Credence result": 2, "bulk export manifest": 1, "bulk export log line": 1})
	if len(out.notices) > 0 {
		t.Errorf("notices: %q", out.notices)
	}
}

func TestSettingsReachJSON(t *testing.T) {
	const access = `{"time":"2026-03-04 09:30","doctor":"d","patient":"p","ward":3}` + "\n"
	out := read(t, producers.Options{Type: "access", Timezone: "Europe/Berlin"}, access+experience("a")+"\n"+access)
	local := `{"type":"access","time":"2026-03-04T08:30:00Z","doctor":"d","patient":"p"}`
	out.wantEvents(t, local, experience("a"), local)
	if !slices.Equal(out.summary.UnknownKeys, []string{"ward"}) || len(out.notices) != 1 {
		t.Errorf("unknown keys %q, notices %q", out.summary.UnknownKeys, out.notices)
	}
	r := newReader(t, producers.Options{Type: "access"})
	r.Durable = true
	collect(t, r, r.Stream(t.Context(), "in", strings.NewReader(access))).wantRefusals(t, "1 ambiguous…--timezone")
}

// repeated returns n bytes of a text over and over, without holding them.
func repeated(text string, n int) io.Reader {
	block := strings.Repeat(text, 1<<16/len(text))
	var blocks []io.Reader
	for range n/len(block) + 1 {
		blocks = append(blocks, strings.NewReader(block))
	}
	return io.LimitReader(io.MultiReader(blocks...), int64(n))
}

func between(before string, middle io.Reader, after string) io.Reader {
	return io.MultiReader(strings.NewReader(before), middle, strings.NewReader(after))
}

func TestLongLinesAreRefusedInBoundedMemory(t *testing.T) {
	const length = 5 * schemas.MaxMessageBytes
	for name, test := range map[string]struct{ before, after, refusal string }{
		"in":        {`{"id":"`, "\"}\n" + experience("a"), "1 over_limit…16 MiB"},
		"in.ndjson": {`{"resourceType":"Binary","data":"`, "\"}\n" + experience("a"), "1 over_limit…16 MiB"},
		"in.csv":    {experienceTable(), "\na,2026-03-04T09:30:00Z,Zoë,good\n", "2 over_limit…16 MiB"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		readNamed(t, none, name, between(test.before, repeated("x", length), test.after)).
			wantEvents(t, experience("a")).wantRefusals(t, test.refusal)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > length/2 {
			t.Errorf("%s: a line of %d bytes took %d", name, length, allocated)
		}
	}
}

func TestDocumentMayOutgrowALine(t *testing.T) {
	in := between(`{"resourceType":"Bundle","entry":[`, repeated(" ", schemas.MaxMessageBytes), `{"resource":`+observation("1")+`}]}`)
	if out := readNamed(t, none, "in.json", in).wantRefusals(t); len(out.events) != 1 {
		t.Errorf("events: %q", out.events)
	}
}

func TestSyntheaExports(t *testing.T) {
	for set, want := range map[string]int{"synthea-bulk-ndjson": 4528, "synthea-bundles-smart": 141} {
		dir := "../../shared/data/" + set
		if _, err := os.Stat(dir); err != nil {
			t.Skipf("no public test data: %v", err)
		}
		records := 0
		for item, err := range newReader(t, none).Paths(t.Context(), dir) {
			if err != nil || item.Err != nil {
				t.Fatalf("%v: %v %v", item.Origin, item.Err, err)
			}
			if resource, ok := item.Event.(*fhir.Resource); ok && resource.IsRecord() {
				records++
			}
		}
		if records != want {
			t.Errorf("%s has %d records, want %d", set, records, want)
		}
	}
}

func TestRecordsOfTwoServers(t *testing.T) {
	from := func(base, id string) string {
		return `{"resourceType":"Bundle","entry":[{"fullUrl":"` + base + `/Observation/` + id + `","resource":` + observation(id) + "}]}\n"
	}
	read(t, none, from("https://a/fhir", "1")+from("http://a/fhir", "2")).wantRefusals(t)
	both := from("https://a/fhir", "1") + from("https://b/fhir", "2")
	read(t, none, both).wantRefusals(t, "2 ambiguous…--shared-ids")
	read(t, producers.Options{SharedIDs: true}, both).wantRefusals(t)

	const uuid = "3f2b8c1e-9a4d-4e7b-8c2f-1d5e6a7b8c9d"
	read(t, none, strings.ReplaceAll(from("https://a/fhir", "1")+from("https://b/fhir", uuid), "Patient/p", "Patient/"+uuid)).wantRefusals(t)

	deletion := func(base, id string) string {
		return `{"resourceType":"Bundle","type":"history","entry":[{"fullUrl":"` + base + `/Observation/` + id +
			`","request":{"method":"DELETE","url":"Observation/` + id + `"}}]}` + "\n"
	}
	read(t, none, from("https://a/fhir", "1")+deletion("https://b/fhir", "1")).wantRefusals(t, "2 ambiguous…--shared-ids")
	read(t, none, from("https://a/fhir", "1")+deletion("https://a/fhir", "1")+deletion("https://b/fhir", uuid)).wantRefusals(t)

	second := func(key, elements string) string {
		kind, id, _ := strings.Cut(key, "/")
		return from("https://a/fhir", "1") + `{"resourceType":"Bundle","entry":[{"fullUrl":"https://b/fhir/` + key +
			`","resource":{"resourceType":"` + kind + `","id":"` + id + `"` + elements + "}}]}"
	}
	for _, key := range []string{"Practitioner/7", "Organization/7", "Patient/7", "PractitionerRole/7"} {
		read(t, none, second(key, "")).wantRefusals(t, "2 ambiguous")
	}
	read(t, none, second("Practitioner/"+uuid, "")).wantRefusals(t)
	readOf := func(patient string) string {
		return `,"action":"R","recorded":"2026-03-01T10:00:00Z","entity":[{"what":{"reference":"` + patient + `"}}]`
	}
	read(t, none, second("AuditEvent/1", readOf("Patient/7"))).wantRefusals(t, "2 ambiguous")
	read(t, none, second("AuditEvent/1", readOf("https://a/fhir/Patient/7"))).wantRefusals(t)
}
