package links_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/links"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

func (s *site) add(documents ...string) {
	s.take(s.decode(documents...)...)
	s.settle()
}

func (s *site) expect(want ...string) {
	s.t.Helper()
	if got, want := s.outcome("sara"), strings.Join(want, "\n"); got != want {
		s.t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestLateResourcesReviseRecordsAndReads(t *testing.T) {
	s := newSite(t, 3)
	s.add(resource("AuditEvent/1", aRead, atNoon, `"agent":[{"requestor":true,"who":`+to("PractitionerRole/r")+`}]`, `"entity":[{"what":`+to("MedicationRequest/m")+`}]`))
	s.expect("0 records, 0 accesses; without a patient 0 and 1")

	s.add(resource("MedicationRequest/m", ofSara, `"encounter":`+to("Encounter/e"), `"medicationReference":`+to("Medication/d")))
	s.add(resource("Encounter/e", `"participant":[{"individual":`+to("PractitionerRole/r")+`}]`))
	s.expect("sara MedicationRequest/m: MedicationRequest by PractitionerRole/r () encounter at  () ",
		"sara read by PractitionerRole/r () []", "1 records, 1 accesses; without a patient 0 and 0")

	s.add(resource("PractitionerRole/r", `"practitioner":`+to("Practitioner/tony")))
	s.add(resource("Practitioner/tony", `"name":[{"text":"Dr Tony"}]`))
	s.add(resource("Medication/d", `"code":{"text":"warfarin"}`))
	s.expect("sara MedicationRequest/m: warfarin by tony (Dr Tony) encounter at  () ",
		"sara read by tony (Dr Tony) [warfarin]", "1 records, 1 accesses; without a patient 0 and 0")

	s.add(resource("MedicationRequest/m", `"subject":`+to("Patient/bo")))
	s.expect("1 records, 1 accesses; without a patient 0 and 0")
}

func TestAChangeOfBareSystemsLinksAgain(t *testing.T) {
	s := newSite(t, 2)
	s.add(resource("Observation/r", ofSara, `"performer":[`+to("Practitioner?identifier=staff|7")+`]`))
	s.model.FHIR = fhir.Options{BareSystems: []string{"staff"}}
	s.restart()
	s.settle()
	s.expect("sara Observation/r: Observation by 7 () resource at  () ", "1 records, 0 accesses; without a patient 0 and 0")
}

func TestUndoingAResourceLinksAgainWhatReferredToIt(t *testing.T) {
	s := newSite(t, 2)
	s.add(byTony(1)...)
	mistake := s.decode(resource("Practitioner/tony", `"name":[{"text":"Dr Wrong"}]`))[0]
	mistake.stamp.Load = wrong.Key()
	s.take(mistake)
	s.settle()
	s.expect("sara Observation/0: Observation by tony (Dr Wrong) resource at  () ", "1 records, 0 accesses; without a patient 0 and 0")
	s.undo()
	s.settle()
	s.expect("sara Observation/0: Observation by tony () resource at  () ", "1 records, 0 accesses; without a patient 0 and 0")
}

// Only the patient's own shard still knows that she was given the read.
func TestAReadLeavesItsPatientThoughItsHomeAndTheJournalRolledBack(t *testing.T) {
	s := newSite(t, 2)
	s.add(resource("Observation/r", ofSara),
		resource("AuditEvent/1", aRead, atNoon, `"agent":[{"requestor":true,"who":`+to("Practitioner/tony")+`}]`, `"entity":[{"what":`+to("Observation/r")+`}]`))
	if got := s.outcome("sara"); !strings.Contains(got, "sara read by tony") {
		t.Fatalf("at first she has\n%s", got)
	}

	var hers shard.Set
	hers.Add(shard.Of("sara"))
	s.rollBackShards(shard.All.Without(hers), len(s.tables.commits))
	s.rollBackJournal(len(s.journal))
	s.add(resource("Observation/r", `"subject":`+to("Patient/bo")))
	s.expect("1 records, 1 accesses; without a patient 0 and 0")
}

func TestACrowdedFilerPutsBackTheWakesThatItDoesNotTake(t *testing.T) {
	var facts links.Facts
	s := newSite(t, 1)
	for _, wake := range links.Relink(fhir.Options{}, fhir.Options{BareSystems: []string{"staff"}}) { // one for each shard
		s.check(facts.Read(wake, 1))
	}
	tx, err := shard.Begin(t.Context(), s.tables, shard.All)
	s.check(err)
	var outbox shard.Sections
	s.check(links.Filer{Tx: tx, Crowded: true, Outbox: func(uint64) *shard.Sections { return &outbox }}.File(t.Context(), &facts))
	if back := len(outbox.List()); back == 0 || back == store.Shards {
		t.Errorf("%d of %d wakes were put back, want some but not all", back, store.Shards)
	}
}

// byTony returns records that each refer to one practitioner.
func byTony(n int) (documents []string) {
	for i := range n {
		documents = append(documents, resource(fmt.Sprint("Observation/", i), ofSara, `"performer":[`+to("Practitioner/tony")+`]`))
	}
	return documents
}

func TestALatePractitionerReachesEveryPageOfWatchers(t *testing.T) {
	const records = 20_000 // over two pages in most shards
	s, doctor := newSite(t, 2), resource("Practitioner/tony", `"name":[{"text":"Dr Tony"}]`)
	s.add(byTony(records)...)
	s.add(doctor)
	if named := strings.Count(s.outcome("sara"), "Dr Tony"); named != records {
		t.Errorf("%d of %d records name him", named, records)
	}
	s.handed = 0
	if s.add(doctor); s.handed != 0 {
		t.Errorf("a repeat of the practitioner makes %d bytes of facts", s.handed)
	}
}

func TestAnAuditEventCostsTheSameHoweverManyItsPatientHas(t *testing.T) {
	read := func(second int) string {
		return resource("AuditEvent/1", aRead, fmt.Sprintf(`"recorded":"2026-03-01T%02d:%02d:%02dZ"`, second/3600, second/60%60, second%60),
			`"agent":[{"requestor":true,"name":"Tony"}]`, `"entity":[{"what":`+to("Patient/sara")+`}]`)
	}
	var handed [2]int
	for i, earlier := range []int{1, 2000} {
		s := newSite(t, 1)
		var documents []string
		for second := range earlier {
			documents = append(documents, read(second))
		}
		s.add(documents...)
		s.handed = 0
		s.add(read(80_000))
		handed[i] = s.handed
	}
	if handed[0] == 0 || handed[1] != handed[0] {
		t.Errorf("it makes %d bytes of facts after one event, and %d after 2,000", handed[0], handed[1])
	}
}

// BenchmarkSkew gives one patient, practitioner, identifier and Provenance to everything,
// and has the encounters come late. The time for each resource should not grow with their number.
func BenchmarkSkew(b *testing.B) {
	for _, size := range []int{5_000, 50_000} {
		var early, late []string
		targets := make([]string, size)
		for i := range size {
			record, visit := fmt.Sprint("Observation/", i), fmt.Sprint("Encounter/", i)
			targets[i] = to(record)
			early = append(early, resource(record, ofSara, `"code":{"text":"glucose"}`, `"encounter":`+to(visit)),
				resource(fmt.Sprint("Practitioner/", i+1), `"identifier":[{"value":"shared"}]`),
				resource("AuditEvent/1", aRead, fmt.Sprintf(`"recorded":"2026-03-01T12:00:00.%06dZ"`, i), `"entity":[{"what":`+to(record)+`}]`))
			late = append(late, resource(visit, `"participant":[{"individual":`+to("Practitioner/tony")+`}]`))
		}
		early = append(early, resource("Provenance/all", `"target":[`+strings.Join(targets, ",")+`]`))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				s := newSite(b, 1)
				s.add(early...)
				s.add(late...)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*(len(early)+len(late))), "ns/resource")
		})
	}
}
