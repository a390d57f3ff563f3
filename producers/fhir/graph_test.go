package fhir

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/rapidseed"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

// anyDocument draws from a world so small that references, versions and
// identifiers collide all the time.
func anyDocument(t *rapid.T) string {
	one := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "") }
	id := func() string { return one("1", "2") }
	refer := func(kinds ...string) string {
		kind := one(kinds...)
		return one(to(kind+"/"+id()), to(kind+"/"+id()), to("urn:uuid:"+one("1", "u", "v")),
			to(kind+"?identifier=s|"+id()), `{"identifier":{"system":"s","value":"`+id()+`"}}`)
	}
	agent := func() string { return refer(practitioner, practitionerRole, organization, patient) }
	identifiers := `"identifier":[{"system":"` + one("s", "s", npiSystem) + `","value":"` + id() + `"}]`
	code := `"code":{"coding":[{"system":"` + one("s", "t") + `","code":"` + id() + `"}` + one("", `,{"code":"2"}`) + `]}`
	status := `"status":"` + one("final", "final", "final", enteredInError) + `"`

	var elements []string
	kind := one("CarePlan", observation, medicationRequest, encounter, provenance, medication, practitioner, practitionerRole, organization, patient, auditEvent)
	switch kind {
	case observation:
		elements = []string{status, code, `"subject":` + refer(patient), `"encounter":` + refer(encounter), `"performer":[` + one("", agent()) + `]`}
	case "CarePlan":
		elements = []string{`"subject":` + refer(patient)}
	case medicationRequest:
		elements = []string{`"subject":` + refer(patient), `"encounter":` + refer(encounter), `"medicationReference":` + refer(medication)}
	case encounter:
		elements = []string{status, identifiers, `"subject":` + refer(patient), `"participant":[{"individual":` + agent() + `}]`}
	case provenance:
		padding := strings.Repeat(","+to("List/1"), rapid.SampledFrom([]int{0, fewTargets}).Draw(t, ""))
		elements = []string{`"target":[` + one(refer(observation, medicationRequest), to("Observation/1/_history/"+id())) + padding + `]`, `"agent":[{"who":` + agent() + `}]`}
	case medication:
		elements = []string{identifiers, code}
	case practitioner:
		elements = []string{identifiers, `"name":[{"text":"` + one("A", "B") + `"}]`}
	case organization:
		elements = []string{identifiers, `"name":"` + one("A", "B") + `"`}
	case practitionerRole:
		elements = []string{identifiers, `"practitioner":` + refer(practitioner), `"organization":` + refer(organization)}
	case auditEvent:
		recipient := one("", `,{"type":{"text":"IRCP"},"who":`+agent()+`}`)
		elements = []string{one(aRead, aRead, `"action":"U"`, `"subtype":[{"code":"disclose"}]`), atNoon, `"agent":[{"requestor":true,"who":` + agent() + `}` + recipient + `]`, entities(
			`{"what":`+refer(observation, medicationRequest, encounter, patient, "CarePlan")+`}`,
			one("{}", `{"what":`+refer(patient)+`}`, asking("code="+id())),
			one("{}", `{"type":{"code":"XrequestId"},"what":{"identifier":{"value":"r"}}}`))}
	}
	meta := `"meta":{"versionId":"` + one("", "1", "2") + `","lastUpdated":"` + one("", "", "2026-03-01", "2026-03-02") + `"}`
	document := resource(kind+"/"+id(), append(elements, meta)...)
	deleted := entriesOf("history", deleting(one(observation, encounter, practitioner)+"/"+id(), `"etag":"`+one("", "2")+`"`))
	return one(document, document, document, document, bundleOf("urn:uuid:"+one("u", "v"), document), deleted)
}

func TestOutcomeDependsOnlyOnTheSetOfResources(t *testing.T) {
	type version struct {
		resource *Resource
		stamp    schemas.Stamp
	}
	rapid.Check(t, func(t *rapid.T) {
		var versions []version
		want := newMirror()
		for _, document := range rapid.SliceOfN(rapid.Custom(anyDocument), 20, 60).Draw(t, "documents") {
			for _, r := range decode(t, document) {
				v := version{r, schemas.Stamp{Millis: rapid.Int64Range(0, 5).Draw(t, "stamp"), Offset: int64(len(versions))}}
				versions = append(versions, v)
				want.put(t, v.resource, v.stamp)
			}
		}
		want.drain()

		got := newMirror()
		for _, v := range rapid.Permutation(append(versions, versions[:len(versions)/3]...)).Draw(t, "order") {
			got.put(t, decode(t, slim(t, v.resource))[0], v.stamp)
			switch rapid.IntRange(0, 40).Draw(t, "then") {
			case 20:
				got.reload(t)
			case 21, 22, 23, 24, 25, 26, 27, 28, 29:
			default:
				got.drain()
			}
		}
		got.drain()
		got.mustEqual(t, want)
		equal(t, "reads and records without a patient", fmt.Sprint(got.graph.WithoutPatient()), fmt.Sprint(want.graph.WithoutPatient()))

		fresh := newMirror()
		fresh.graph = got.graph
		fresh.reload(t)
		fresh.drain()
		fresh.mustEqual(t, want)
	})
}

func TestDrainReportsOnlyWhatChanged(t *testing.T) {
	record := resource("Observation/mine", ofSara, inVisit)
	doctor := resource("Practitioner/a", `"name":[{"text":"Dr A"}]`)
	m := read(t, record, resource("Observation/other", ofSara, `"encounter":`+to("Encounter/f")))
	for _, step := range []struct {
		name, document string
		want           []string
	}{
		{"a late encounter", visitWith(participant("", "Practitioner/a")), []string{"Observation/mine"}},
		{"its practitioner", doctor, []string{"Observation/mine"}},
		{"the same practitioner again", doctor, nil},
		{"another type with the encounter's id", resource("Medication/e"), nil},
		{"the patient", resource("Patient/sara"), nil},
		{"the same record again", record, []string{"Observation/mine"}},
	} {
		m.add(t, step.document)
		equal(t, "reported after "+step.name, m.drain(), step.want)
	}
	equal(t, "stamp of the repeat", m.record(t, "Observation/mine").Stamp, schemas.Stamp{Offset: m.puts})

	m.put(t, decode(t, resource("Observation/mine", `"subject":`+to("Patient/bo")))[0], schemas.Stamp{})
	equal(t, "reported after an older version", m.drain(), nil)
	equal(t, "allocations of an idle Drain", testing.AllocsPerRun(10_000, func() { m.graph.Drain(Changes{}) }), 0)
}

func TestLateAuthorsLeaveAccessesAlone(t *testing.T) {
	m := read(t, resource("Observation/r", ofSara, inVisit), event(aRead, atNoon, entities(what("Observation/r"))))
	equal(t, "accesses", m.log(), []string{noon("sara", "unknown")})
	m.add(t, visitWith(participant("", "Practitioner/a")))
	m.graph.Drain(Changes{Accesses: func(string, []auditrec.Derived) { t.Error("a late Encounter has the accesses worked out again") }})
}

func TestABusyPatientsAccessesAreNotReportedAgain(t *testing.T) {
	by := func(name string, read ...string) string {
		return event(aRead, atNoon, fmt.Sprintf(`"agent":[{"requestor":true,"name":%q}]`, name), entities(append(read, what("Patient/sara"))...))
	}
	m := newMirror()
	var whole, added int
	count := Changes{
		Accesses:     func(_ string, all []auditrec.Derived) { whole = len(all) },
		MoreAccesses: func(_ string, more []auditrec.Derived) { added += len(more) },
	}
	for i := range 300 {
		m.add(t, by(fmt.Sprint("reader ", i)))
		m.graph.Drain(count)
	}
	equal(t, "accesses in the last whole report, and added since", []int{whole, added}, []int{256, 44})

	m.add(t, by("reader 7", what("Observation/unknown")))
	m.graph.Drain(count)
	equal(t, "the same, after another account of a known access", []int{whole, added}, []int{300, 44})
}

func TestSaveSplitsIntoParts(t *testing.T) {
	m := newMirror()
	for i := range 3000 {
		m.add(t, resource(fmt.Sprintf("Observation/%0400d", i), ofSara, glucose))
	}
	m.drain()
	loaded, parts := newMirror(), 0
	err := m.graph.Save(func(part []byte) error {
		parts++
		return loaded.graph.Load(string(part))
	})
	equal(t, "error", err, nil)
	equal(t, "parts of 1.2 MB of ids", parts, 2)
	loaded.drain()
	loaded.mustEqual(t, m)

	equal(t, "error of emit", m.graph.Save(func([]byte) error { return os.ErrClosed }), os.ErrClosed)
}

func TestCorruptInputIsNoticed(t *testing.T) {
	whole := string(packed(decode(t, resource("Observation/r", ofSara, glucose))[0]))
	for end := range len(whole) {
		m, in := newMirror(), pack.NewReader(whole[:end])
		m.graph.Put(in, schemas.Stamp{})
		equal(t, "error", in.Err(), pack.ErrCorrupt)
		equal(t, "reported", m.drain(), nil)
	}
	err := read(t, resource("Patient/p")).graph.Save(func(part []byte) error {
		return NewGraph(Options{}).Load(string(part[:len(part)-1]))
	})
	if err == nil {
		t.Error("Load took a part that was cut short")
	}
}

func FuzzGraph(f *testing.F) {
	var all pack.Writer
	for _, document := range examples(f) {
		for _, r := range decode(f, document) {
			r.Pack(&all)
		}
	}
	f.Add(string(all))
	journal, checkpoint := format1Files(f)
	f.Add(journal)
	f.Add(checkpoint)
	if err := read(f, examples(f)...).graph.Save(func(part []byte) error { f.Add(string(part)); return nil }); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, data string) {
		put := newMirror()
		for in := pack.NewReader(data); in.More(); put.drain() {
			put.graph.Put(in, schemas.Stamp{})
		}
		put.reload(t)

		if loaded := newMirror(); loaded.graph.Load(data) == nil {
			loaded.drain()
			loaded.graph.Conflicts()
			loaded.reload(t)
		}
	})
}
