package fhir

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A mirror keeps what a graph has reported, as a user of Drain would.
type mirror struct {
	graph    *Graph
	puts     int64
	records  map[[2]string]Record // by patient and id
	accesses map[string][]auditrec.Derived
	agents   map[string]Identity
}

func newMirror() *mirror {
	return &mirror{
		graph:    NewGraph(DefaultOptions()),
		records:  map[[2]string]Record{},
		accesses: map[string][]auditrec.Derived{},
		agents:   map[string]Identity{},
	}
}

// read returns the mirror of documents, taken in the order given.
func read(t failer, documents ...string) *mirror {
	t.Helper()
	m := newMirror()
	m.add(t, documents...)
	m.drain()
	return m
}

func decode(t failer, document string) []*Resource {
	t.Helper()
	resources, _, err := Decode([]byte(document))
	if err != nil {
		t.Fatalf("Decode(%.300s): %v", document, err)
	}
	return resources
}

func slim(t failer, r *Resource) string {
	t.Helper()
	data, err := schemas.AppendEvent(nil, r)
	if err != nil {
		t.Fatalf("marshal %s: %v", r.Key(), err)
	}
	return string(data)
}

func (m *mirror) add(t failer, documents ...string) {
	t.Helper()
	for _, document := range documents {
		m.puts++
		for _, r := range decode(t, document) {
			m.put(t, r, schemas.Stamp{Offset: m.puts})
		}
	}
}

func (m *mirror) put(t failer, r *Resource, stamp schemas.Stamp) {
	t.Helper()
	in := pack.NewReader(string(packed(r)))
	if m.graph.Put(in, stamp); in.Err() != nil || in.More() {
		t.Fatalf("Put(%s): error %v, bytes left %t", r.Key(), in.Err(), in.More())
	}
}

// drain returns the ids of the records that were reported.
func (m *mirror) drain() (reported []string) {
	m.graph.busyFrom = 1
	m.graph.Drain(Changes{
		Record: func(r Record) {
			reported = append(reported, r.ID)
			if key := [2]string{r.Patient, r.ID}; r.Gone {
				delete(m.records, key)
			} else {
				m.records[key] = r
			}
		},
		Accesses: func(patient string, all []auditrec.Derived) {
			if m.accesses[patient] = all; len(all) == 0 {
				delete(m.accesses, patient)
			}
		},
		MoreAccesses: func(patient string, more []auditrec.Derived) {
			m.accesses[patient] = slices.SortedFunc(slices.Values(slices.Concat(m.accesses[patient], more)),
				func(a, b auditrec.Derived) int { return sighting{Derived: a}.compare(sighting{Derived: b}) })
		},
		Agent: func(i Identity) { m.agents[i.Resource] = i },
	})
	return reported
}

// reload replaces the graph with one loaded from what it saves.
func (m *mirror) reload(t failer) {
	t.Helper()
	loaded := NewGraph(m.graph.options)
	if err := m.graph.Save(func(part []byte) error { return loaded.Load(string(part)) }); err != nil {
		t.Fatalf("save and load: %v", err)
	}
	m.graph = loaded
}

func (m *mirror) record(t failer, id string) Record {
	t.Helper()
	for key, r := range m.records {
		if key[1] == id {
			return r
		}
	}
	t.Fatalf("no record %s", id)
	return Record{}
}

// String is the authors as "encounter: a, b (Dr B)", or "none".
func (a Authors) String() string {
	if len(a.Candidates) == 0 {
		return "none"
	}
	var each []string
	for _, c := range a.Candidates {
		if c.Name != "" {
			c.ID = strings.TrimSpace(c.ID + " (" + c.Name + ")")
		}
		each = append(each, c.ID)
	}
	return fmt.Sprintf("%s: %s", a.From, strings.Join(each, ", "))
}

// log lists the accesses as "patient time doctor [indicators]". One that revealed
// nothing ends in its action, and in "denied" if it was.
func (m *mirror) log() (lines []string) {
	for _, patient := range slices.Sorted(maps.Keys(m.accesses)) {
		for _, a := range m.accesses[patient] {
			line := fmt.Sprintf("%s %s %s %v", a.Patient, a.Time.Format(time.RFC3339), a.Doctor, a.Indicators)
			if a.Denied || !a.Action.Reveals() {
				line += " " + did(a.Access)
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// did returns an access's action, such as "read" or "write denied".
func did(a schemas.Access) string {
	if a.Denied {
		return string(a.Action) + " denied"
	}
	return string(a.Action)
}

// audit returns how many accesses a real audit of an indicator shows.
func (m *mirror) audit(patient, indicator string) int {
	h := auditrec.NewHistory()
	h.SetDerived(patient, m.accesses[patient])
	command := &schemas.AuditCommand{ID: "a", Patient: patient, Indicators: []string{indicator}}
	return len(h.Audit(auditrec.DefaultParams(), command, nil).Accesses)
}

func (m *mirror) mustEqual(t failer, want *mirror) {
	t.Helper()
	for key, r := range want.records {
		equal(t, "record", m.records[key], r)
	}
	equal(t, "number of records", len(m.records), len(want.records))
	equal(t, "accesses", m.accesses, want.accesses)
	equal(t, "agents", m.agents, want.agents)
	equal(t, "conflicts", m.graph.Conflicts(), want.graph.Conflicts())
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// dataSet returns the documents of one of the public data sets.
func dataSet(t testing.TB, name string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("..", "..", "..", "shared", "data", name, "*json"))
	if len(paths) == 0 {
		t.Skipf("the data set %s is not in ../shared/data", name)
	}
	return documents(t, paths)
}

func documents(t testing.TB, paths []string) (all []string) {
	t.Helper()
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if filepath.Ext(path) == ".ndjson" {
			all = append(all, strings.Split(string(bytes.TrimSpace(data)), "\n")...)
		} else {
			all = append(all, string(data))
		}
	}
	return all
}

// resource writes a resource with the given elements.
func resource(key string, elements ...string) string {
	kind, id, _ := strings.Cut(key, "/")
	return fmt.Sprintf(`{"resourceType":%q,"id":%q%s}`, kind, id, strings.Join(append([]string{""}, elements...), ","))
}

func to(reference string) string { return fmt.Sprintf(`{"reference":%q}`, reference) }

// bundleOf takes pairs of a fullUrl and a resource.
func bundleOf(pairs ...string) string {
	var entries []string
	for pair := range slices.Chunk(pairs, 2) {
		entries = append(entries, fmt.Sprintf(`{"fullUrl":%q,"resource":%s}`, pair[0], pair[1]))
	}
	return `{"resourceType":"Bundle","type":"collection","entry":[` + strings.Join(entries, ",") + `]}`
}

const (
	ofSara  = `"subject":{"reference":"Patient/sara"}`
	inVisit = `"encounter":{"reference":"Encounter/e"}`
	glucose = `"code":{"coding":[{"system":"http://loinc.org","code":"2339-0","display":"Glucose"},{"system":"urn:lab","code":"GLU"}],"text":"Blood sugar"}`
)
