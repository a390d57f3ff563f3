package links_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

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
	agent := func() string { return refer("Practitioner", "PractitionerRole", "Organization", "Patient") }
	identifiers := `"identifier":[{"system":"` + one("s", "s", npi) + `","value":"` + id() + `"}]`
	code := `"code":{"coding":[{"system":"` + one("s", "t") + `","code":"` + id() + `"}` + one("", `,{"code":"2"}`) + `]}`
	status, subject := `"status":"`+one("final", "final", "final", "entered-in-error")+`"`, `"subject":`+refer("Patient")

	var elements []string
	kind := one("AuditEvent", "Observation", "AuditEvent", "Observation", "MedicationRequest", "Encounter", "Provenance",
		"Medication", "Practitioner", "PractitionerRole", "Organization", "Patient", "CarePlan")
	switch kind {
	case "Observation":
		elements = []string{status, code, subject, `"encounter":` + refer("Encounter"), `"performer":[` + one("", agent()) + `]`}
	case "CarePlan":
		elements = []string{subject}
	case "MedicationRequest":
		elements = []string{subject, `"encounter":` + refer("Encounter"), `"medicationReference":` + refer("Medication")}
	case "Encounter":
		elements = []string{status, identifiers, subject, `"participant":[{"individual":` + agent() + `}]`}
	case "Provenance":
		padding := strings.Repeat(","+to("List/1"), rapid.SampledFrom([]int{0, 10}).Draw(t, ""))
		elements = []string{`"target":[` + one(refer("Observation", "MedicationRequest"), to("Observation/1/_history/"+id())) + padding + `]`, `"agent":[{"who":` + agent() + `}]`}
	case "Medication":
		elements = []string{identifiers, code}
	case "Practitioner":
		elements = []string{identifiers, `"name":[{"text":"` + one("A", "B") + `"}]`}
	case "Organization":
		elements = []string{identifiers, `"name":"` + one("A", "B") + `"`}
	case "PractitionerRole":
		elements = []string{identifiers, `"practitioner":` + refer("Practitioner"), `"organization":` + refer("Organization")}
	case "AuditEvent":
		recipient := one("", `,{"type":{"text":"IRCP"},"who":`+agent()+`}`)
		entities := []string{
			`{"what":` + refer("Observation", "MedicationRequest", "Encounter", "Patient", "CarePlan") + `}`,
			one("{}", `{"what":`+refer("Patient")+`}`, `{"role":{"code":"24"},"query":"code=`+id()+`"}`),
			one("{}", `{"type":{"code":"XrequestId"},"what":{"identifier":{"value":"r"}}}`),
		}
		elements = []string{
			one(aRead, aRead, `"action":"U"`, `"subtype":[{"code":"disclose"}]`), one(atNoon, `"recorded":"2026-03-01T12:00:01Z"`),
			`"agent":[{"requestor":true,"who":` + agent() + `}` + recipient + `]`, `"entity":[` + strings.Join(entities, ",") + `]`,
		}
	}
	meta := `"meta":{"versionId":"` + one("", "1", "2") + `","lastUpdated":"` + one("", "", "2026-03-01", "2026-03-02") + `"}`
	document := resource(kind+"/"+id(), append(elements, meta)...)
	bundle := fmt.Sprintf(`{"resourceType":"Bundle","type":"collection","entry":[{"fullUrl":"urn:uuid:%s","resource":%s}]}`, one("u", "v"), document)
	deleted := fmt.Sprintf(`{"resourceType":"Bundle","type":"history","entry":[{"request":{"method":"DELETE","url":"%s/%s"},"response":{"etag":%q}}]}`,
		one("Observation", "Encounter", "Practitioner"), id(), one("", "2"))
	return one(document, document, document, document, bundle, deleted)
}

// everybody has each id that anyDocument can give a patient.
var everybody = []string{"1", "2", "s|1", "s|2", "u", "v"}

// A site that links everything at once needs no watch and no wake. One that takes the same
// resources one by one, in any order, through faults and beside a load that is undone, must come to the same.
func TestTheOutcomeDependsOnlyOnTheSetOfResources(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := newSite(t, 1), newSite(t, 3)
		all := want.decode(rapid.SliceOfN(rapid.Custom(anyDocument), 15, 50).Draw(t, "documents")...)
		rollback := rapid.SampledFrom([]string{"roll back shards", "roll back the journal"}).Draw(t, "the node that fails")
		var paused []*shard.Report // reports that have yet to reach the journal
		mistakes := want.decode(rapid.SliceOfN(rapid.Custom(anyDocument), 0, 15).Draw(t, "mistakes")...)
		for i := range mistakes {
			mistakes[i].stamp.Load = wrong.Key()
		}
		for _, p := range rapid.Permutation(slices.Concat(all, all[:len(all)/3], mistakes)).Draw(t, "order") {
			published, err := schemas.AppendEvent(nil, p.resource)
			got.check(err)
			got.take(publication{got.decode(string(published))[0].resource, p.stamp})
			for range rapid.IntRange(0, 3).Draw(t, "steps") {
				paused = got.step(t, rollback, paused)
			}
		}
		for _, report := range paused {
			got.report(report)
		}
		got.undo()
		got.settle()

		want.model = got.model
		want.restart()
		want.take(all...)
		want.settle()
		if got, want := got.outcome(everybody...), want.outcome(everybody...); got != want {
			t.Fatalf("got:\n%s\nwant:\n%s", got, want)
		}
		if got, want := fmt.Sprint(got.state.Mismatches()), fmt.Sprint(want.state.Mismatches()); got != want {
			t.Fatalf("got the mismatches %s, want %s", got, want)
		}
	})
}

// step has one owner move, or something go wrong.
func (s *site) step(t *rapid.T, rollback string, paused []*shard.Report) []*shard.Report {
	owner := rapid.IntRange(0, len(s.owners)-1).Draw(t, "owner")
	switch rapid.SampledFrom([]string{
		"flush", "flush", "flush", "flush", "flush", "flush", "flush", "flush", "file", "file",
		"pause", "wake", rollback, rollback, "change options", "load a checkpoint", "undo",
	}).Draw(t, "step") {
	case "flush":
		s.flush(owner)
	case "file":
		s.file(owner)
	case "pause":
		if report := s.commit(owner); report != nil {
			s.owners[owner], paused = nil, append(paused, report)
		}
	case "wake":
		if len(paused) > 0 {
			s.report(paused[0])
			paused = paused[1:]
		}
	case "roll back shards":
		s.rollBackShards(s.shardsOf(owner), rapid.IntRange(1, 20).Draw(t, "commits"))
	case "roll back the journal":
		s.rollBackJournal(rapid.IntRange(1, 8).Draw(t, "entries"))
		return nil // an append names the entry that its sender has read up to
	case "undo":
		s.undo()
	case "change options":
		s.model.FHIR = fhir.Options{BareSystems: rapid.SampledFrom([][]string{nil, {npi}, {"s"}}).Draw(t, "systems")}
		s.restart()
	case "load a checkpoint":
		loaded := state.New(s.model)
		loaded.Backlog.Keep = s.state.Backlog.Keep
		s.check(s.state.Save(func(part []byte) error { return loaded.Apply(0, string(part)) }))
		s.state = loaded
		clear(s.owners)
	}
	return paused
}

// rollBackShards takes back those of the last commits that were to some shards.
func (s *site) rollBackShards(shards shard.Set, last int) {
	commits := s.tables.commits
	*s.tables = tables{Memory: new(store.Memory)}
	for i, c := range commits {
		if i < len(commits)-last || !shards.Has(c.Shard) {
			_, err := s.tables.Commit(context.Background(), []store.Commit{c})
			s.check(err)
		}
	}
}

// rollBackJournal takes back the last entries, and then reads their input again.
func (s *site) rollBackJournal(last int) {
	kept := max(0, len(s.journal)-last)
	lost := slices.Clone(s.journal[kept:])
	s.journal = s.journal[:kept]
	s.restart()
	slices.Reverse(lost) // other partitions may be read first this time
	for _, e := range lost {
		if e.input {
			s.append(e.data, true)
		}
	}
	s.restart()
}
