package fhir

import (
	"bytes"
	"cmp"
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

// A mirror keeps listings in memory, and links all their resources afresh when asked.
type mirror struct {
	options   Options
	listings  map[string]*Listing
	directory *Directory
	puts      int64

	records  map[[2]string]Record // by patient and id
	accesses map[string][]auditrec.Derived
	agents   map[string]Identity

	lostReads, lostRecords int
}

func newMirror() *mirror {
	m := &mirror{options: DefaultOptions(), listings: map[string]*Listing{}, agents: map[string]Identity{}}
	m.directory = NewDirectory(m.options, m.identify)
	return m
}

func (m *mirror) identify(i Identity) { m.agents[i.Resource] = i }

// read returns the mirror of documents, taken in the order given.
func read(t testing.TB, documents ...string) *mirror {
	t.Helper()
	m := newMirror()
	m.add(t, documents...)
	m.link(t)
	return m
}

func decode(t testing.TB, document string) []*Resource {
	t.Helper()
	resources, _, err := Decode([]byte(document))
	if err != nil {
		t.Fatalf("Decode(%.300s): %v", document, err)
	}
	return resources
}

func slim(t testing.TB, r *Resource) string {
	t.Helper()
	data, err := schemas.AppendEvent(nil, r)
	if err != nil {
		t.Fatalf("marshal %s: %v", r.Key(), err)
	}
	return string(data)
}

func (m *mirror) add(t testing.TB, documents ...string) {
	t.Helper()
	for _, document := range documents {
		m.puts++
		for _, r := range decode(t, document) {
			m.put(t, r, schemas.Stamp{Offset: m.puts})
		}
	}
}

func (m *mirror) listing(value string) *Listing {
	if m.listings[value] == nil {
		m.listings[value] = new(Listing)
	}
	return m.listings[value]
}

func (m *mirror) put(t testing.TB, r *Resource, stamp schemas.Stamp) (superseded bool) {
	t.Helper()
	p, mentions := r.Publish(stamp)
	return m.take(t, p, mentions)
}

// take keeps a publication as it is after being stored.
func (m *mirror) take(t testing.TB, p Publication, mentions []Mention) (superseded bool) {
	t.Helper()
	p = stored(t, p.Write, ReadPublication)
	for _, mention := range mentions {
		m.listing(mention.Value).Mention(mention)
	}
	if p.IsAgent() {
		equal(t, "error", m.directory.Put(&p), nil)
	}
	return m.listing(p.ID).Add(&p)
}

// stored returns what read makes of all that write appends.
func stored[T any](t testing.TB, write func(*pack.Writer), read func(*pack.Reader) T) T {
	t.Helper()
	var w pack.Writer
	write(&w)
	in := pack.NewReader(string(w))
	out := read(in)
	if in.Err() != nil || in.More() {
		t.Fatalf("read a %T: error %v, bytes left %t", out, in.Err(), in.More())
	}
	return out
}

func (m *mirror) link(t testing.TB) {
	t.Helper()
	m.records, m.accesses, m.lostReads, m.lostRecords = map[[2]string]Record{}, map[string][]auditrec.Derived{}, 0, 0
	linker := Linker{Find: func(n Name) *Listing { return cmp.Or(m.listings[n.Value], new(Listing)) }, IsBare: m.options.IsBare}
	var sightings []*Sighting
	for _, listing := range m.listings {
		for v := range listing.Resources() {
			links, err := linker.Link(v, nil)
			equal(t, "error", err, nil)
			for _, r := range links.Records {
				if !r.Gone {
					m.records[[2]string{r.Patient, r.ID}] = r
				}
			}
			if sightings = append(sightings, links.Sightings...); links.Orphan && v.IsAuditEvent() {
				m.lostReads++
			} else if links.Orphan {
				m.lostRecords++
			}
		}
	}
	for _, g := range groupsOf(sightings) {
		g.Seek(m.vocabulary(g.Patient, g.Codes()))
		g = stored(t, g.Write, func(r *pack.Reader) *Group { return ReadGroup(g.Patient, g.Name, r) })
		m.accesses[g.Patient] = append(m.accesses[g.Patient], g.Accesses()...)
	}
	for patient, all := range m.accesses {
		slices.SortFunc(all, func(a, b auditrec.Derived) int { return account{Derived: a}.compare(account{Derived: b}) })
		m.accesses[patient] = slices.CompactFunc(all, func(a, b auditrec.Derived) bool { return reflect.DeepEqual(a, b) })
	}
}

// groupsOf takes what format 1 stored first, as an upgrade does.
func groupsOf(sightings []*Sighting) map[[2]string]*Group {
	slices.SortFunc(sightings, func(a, b *Sighting) int { return cmp.Compare(bit(b.inherited, 1), bit(a.inherited, 1)) })
	groups := map[[2]string]*Group{}
	for _, s := range sightings {
		for _, name := range s.Groups() {
			key := [2]string{s.Patient, name}
			groups[key] = cmp.Or(groups[key], &Group{Patient: s.Patient, Name: name})
			groups[key].Put(s)
		}
	}
	return groups
}

func (m *mirror) vocabulary(patient string, codes []string) Vocabulary {
	v := Vocabulary{}
	for _, code := range codes {
		v[code] = nil
	}
	for _, r := range m.records {
		if len(v) > 0 && r.Patient == patient {
			v.Learn(r.Codings)
		}
	}
	return v
}

// reload replaces the listings and the directory with what is stored of them.
func (m *mirror) reload(t testing.TB) {
	t.Helper()
	for value, listing := range m.listings {
		*listing = stored(t, listing.Write, func(r *pack.Reader) Listing { return ReadListing(value, r) })
	}
	loaded := NewDirectory(m.options, m.identify)
	equal(t, "error", m.directory.Save(func(part []byte) error { return loaded.Load(string(part)) }), nil)
	m.directory = loaded
}

func (m *mirror) record(t testing.TB, id string) Record {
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
	return len(h.Audit(command).Accesses)
}

func equal[T any](t testing.TB, what string, got, want T) {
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
