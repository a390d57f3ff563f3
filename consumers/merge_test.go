package consumers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/schemas"
)

func patientAlias(survivor string, retired ...string) *schemas.Alias {
	return &schemas.Alias{Kind: schemas.PatientKind, ID: survivor, SameAs: retired, Time: today}
}

func (b *bench) idsOf(patient string) []string {
	ids, err := b.view().PatientIDs(b.t.Context(), patient)
	check(b.t, err)
	return ids
}

func TestWhichIDsAreOnePatient(t *testing.T) {
	patient := func(id, rest string) schemas.Event {
		return resourceOf(t, `{"resourceType":"Patient","id":%q,%s}`, id, rest)
	}
	number := func(id, system, value string) schemas.Event {
		return patient(id, fmt.Sprintf(`"identifier":[{"system":%q,"value":%q}]`, system, value))
	}
	link := func(id, kind, other string) schemas.Event {
		return patient(id, fmt.Sprintf(`"link":[{"type":%q,"other":{"reference":"Patient/%s"}}]`, kind, other))
	}
	replaces := func(other string) schemas.Event {
		resources, _, err := resourceDecoder.Decode([]byte(`{"resourceType":"Bundle","type":"collection","entry":[{"fullUrl":"https://here.example/fhir/Patient/new",
			"resource":{"resourceType":"Patient","id":"new","link":[{"type":"replaces","other":` + other + `}]}}]}`))
		check(t, err)
		return resources[0]
	}
	var crowd []string
	for n := range identity.MaxIDs {
		crowd = append(crowd, fmt.Sprint("id", n))
	}
	for name, c := range map[string]struct {
		events   []schemas.Event
		patients [][]string // each with the survivor first
	}{
		"a chain":                     {[]schemas.Event{patientAlias("b", "a"), patientAlias("c", "b")}, [][]string{{"c", "a", "b"}}},
		"a chain that is spelt out":   {[]schemas.Event{patientAlias("b", "a"), patientAlias("c", "a", "b")}, [][]string{{"c", "a", "b"}}},
		"a ring":                      {[]schemas.Event{patientAlias("b", "a"), patientAlias("a", "b")}, [][]string{{"a", "b"}}},
		"two strangers claim an id":   {[]schemas.Event{patientAlias("a", "x"), patientAlias("b", "x")}, [][]string{{"a"}, {"b"}, {"x"}}},
		"a correction":                {[]schemas.Event{patientAlias("a", "x"), patientAlias("a", "y")}, [][]string{{"a", "y"}, {"x"}}},
		"too many":                    {[]schemas.Event{patientAlias("a", crowd...)}, [][]string{{"a"}, {"id7"}}},
		"replaces":                    {[]schemas.Event{link("new", "replaces", "a")}, [][]string{{"new", "a"}}},
		"replaced-by":                 {[]schemas.Event{link("a", "replaced-by", "new")}, [][]string{{"new", "a"}}},
		"a link in full":              {[]schemas.Event{replaces(`{"reference":"https://here.example/fhir/Patient/a"}`)}, [][]string{{"new", "a"}}},
		"another server's patient":    {[]schemas.Event{replaces(`{"reference":"https://there.example/fhir/Patient/a"}`)}, [][]string{{"new"}, {"a"}}},
		"a contained patient":         {[]schemas.Event{replaces(`{"reference":"#a"}`)}, [][]string{{"new"}, {"a"}}},
		"a link by a bare number":     {[]schemas.Event{replaces(`{"identifier":{"value":"a"}}`)}, [][]string{{"new"}, {"a"}}},
		"a link by a record number":   {[]schemas.Event{replaces(`{"identifier":{"system":"mrn","value":"4"}}`)}, [][]string{{"new", "mrn|4"}}},
		"see also":                    {[]schemas.Event{link("a", "seealso", "b")}, [][]string{{"a"}, {"b"}}},
		"a link that is taken away":   {[]schemas.Event{link("new", "replaces", "a"), patient("new", `"active":true`)}, [][]string{{"new"}, {"a"}}},
		"a record number":             {[]schemas.Event{number("a", "mrn", "5")}, [][]string{{"a", "5", "mrn|5"}}},
		"another system":              {[]schemas.Event{number("a", "insurer", "5")}, [][]string{{"a"}, {"5"}, {"insurer|5"}}},
		"a filler":                    {[]schemas.Event{number("a", "mrn", "000000")}, [][]string{{"a"}, {"mrn|000000"}}},
		"a shared number":             {[]schemas.Event{number("a", "mrn", "5"), number("b", "mrn", "5")}, [][]string{{"a"}, {"b"}, {"mrn|5"}}},
		"shared, and merged":          {[]schemas.Event{number("a", "mrn", "5"), number("b", "mrn", "5"), patientAlias("b", "a")}, [][]string{{"b", "5", "a", "mrn|5"}}},
		"a number that is also an id": {[]schemas.Event{number("a", "mrn", "5"), number("5", "mrn", "9")}, [][]string{{"a", "mrn|5"}, {"5", "9", "mrn|9"}}},
		"numbers that were merged":    {[]schemas.Event{number("a", "mrn", "5"), patientAlias("mrn|5", "mrn|4")}, [][]string{{"a", "5", "mrn|4", "mrn|5"}}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			check(t, b.Ingest(t.Context(), slices.Values(c.events)))
			for _, want := range c.patients {
				for _, id := range want {
					if got := b.idsOf(id); !slices.Equal(got, want) {
						t.Errorf("%s has the ids %q, want %q", id, got, want)
					}
				}
			}
		})
	}
}

// joinByRule is the rule itself: an id joins its claimants once they are all one patient.
func joinByRule(claims map[string][]string, ids []string) map[string]string {
	leader := map[string]string{}
	for _, id := range ids {
		leader[id] = id
	}
	for range ids {
		for _, id := range ids {
			var theirs []string
			for claimant, claimed := range claims {
				if claimant != id && slices.Contains(claimed, id) {
					theirs = append(theirs, leader[claimant])
				}
			}
			if len(slices.Compact(slices.Sorted(slices.Values(theirs)))) == 1 {
				for other, old := range maps.Clone(leader) {
					if old == leader[id] && other != id {
						leader[other] = theirs[0]
					}
				}
				leader[id] = theirs[0]
			}
		}
	}
	return leader
}

func TestAnyClaimsJoinByTheRule(t *testing.T) {
	ids := []string{"a", "b", "c", "d", "e", "f"}
	rapid.Check(t, func(t *rapid.T) {
		claims := rapid.MapOf(rapid.SampledFrom(ids), rapid.SliceOfN(rapid.SampledFrom(ids), 1, 3)).Draw(t, "claims")
		b, leader := newBench(t), joinByRule(claims, ids)
		for id, claimed := range claims {
			b.take(stamped{Event: patientAlias(id, claimed...)})
		}
		for _, id := range ids {
			want := slices.DeleteFunc(slices.Clone(ids), func(other string) bool { return leader[other] != leader[id] })
			if got := slices.Sorted(slices.Values(b.idsOf(id))); !slices.Equal(got, want) {
				t.Fatalf("%s has the ids %q, want %q", id, got, want)
			}
		}
	})
}

func TestMergeThenUnmergeEqualsNeither(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOfN(rapid.OneOf(rapid.Custom(anEvent), rapid.Custom(aFurtherEvent)), 20, 60).Draw(t, "events")
		survivor, retired := somePatients[0], somePatients[1]
		merge, unmerge := schemas.Event(patientAlias(survivor, retired)), schemas.Event(&schemas.Alias{Kind: schemas.PatientKind, ID: survivor, Time: today.Add(time.Hour), Withdrawn: true})
		if rapid.Bool().Draw(t, "in FHIR") {
			const version = `{"resourceType":"Patient","id":%q,"meta":{"versionId":"%d"},"link":[%s]}`
			merge = resourceOf(t, version, retired, 1, `{"type":"replaced-by","other":{"reference":"Patient/`+survivor+`"}}`)
			unmerge = resourceOf(t, version, retired, 2, "")
		}
		all, neither := inLoads(t, append(events, merge, unmerge)), newBench(t)
		all[len(events)].load.ID = "the merge"
		neither.load(all[:len(events)]...)

		merged := newBench(t)
		merged.load(all[:len(events)+1]...)
		readsOf := func(b *bench, patients ...string) (reads []string) {
			for _, patient := range patients {
				for _, a := range b.audit(patient).Accesses {
					reads = append(reads, strings.ToLower(fmt.Sprint(a.Time, a.Doctor, a.Indicators)))
				}
			}
			return slices.Compact(slices.Sorted(slices.Values(reads)))
		}
		for _, id := range []string{survivor, retired} {
			if got, want := readsOf(merged, id), readsOf(neither, survivor, retired); !slices.Equal(got, want) {
				t.Fatalf("the audit of %s has %q, want %q", id, got, want)
			}
			if got, want := len(merged.records(id)), len(neither.records(survivor))+len(neither.records(retired)); got != want {
				t.Fatalf("%s has %d records, want %d", id, got, want)
			}
		}
		merged.undo("the merge", today.Add(time.Hour))
		mustEqual(t, merged.fresh(), neither.fresh())

		b := newBench(t) // each order of arrival is some rebuild's
		b.loadInAnyOrder(t, all, func() { b.fresh() })
		mustEqual(t, b.fresh(), neither.fresh())
	})
}
