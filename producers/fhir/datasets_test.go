package fhir

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

func TestSyntheaRecordsHaveAuthors(t *testing.T) {
	for name, want := range map[string][2]int{"synthea-bulk-ndjson": {4528, 4517}, "synthea-bundles-smart": {141, 141}} {
		t.Run(name, func(t *testing.T) {
			m, both := read(t, dataSet(t, name)...), 0
			for _, r := range m.records {
				identified := func(a Authors) bool { return len(a.Candidates) == 1 && a.Candidates[0].ID != "" }
				if identified(r.Practitioners) && identified(r.Providers) {
					both++
				}
			}
			equal(t, "records, and those with both sources", [2]int{len(m.records), both}, want)
		})
	}
}

func TestHL7ClinicalExamples(t *testing.T) {
	m := read(t, dataSet(t, "hl7-r4-clinical")...)

	asserted := m.record(t, "Condition/f001")
	equal(t, "practitioner of what patient f001 asserted", asserted.Practitioners.String(), "none")
	equal(t, "its provider", asserted.Providers.String(), "encounter: f001 (Burgers University Medical Center)")

	const shared = "urn:oid:2.16.528.1.1007.3.1|118265112"
	equal(t, "f004", m.agents["Practitioner/f004"].IDs, []string{"f004", "urn:oid:2.16.840.1.113883.2.4.6.3|523ASA1LK927"})
	equal(t, "f005", m.agents["Practitioner/f005"].IDs, []string{"f005", "urn:oid:2.16.840.1.113883.2.4.6.3|191REW8WE916"})
	conflicts := m.directory.Conflicts()
	i := slices.IndexFunc(conflicts, func(c Conflict) bool { return c.ID == shared })
	if i < 0 {
		t.Fatalf("the identifier of both is not among %v", conflicts)
	}
	equal(t, "claimants", conflicts[i].Resources, []string{"Practitioner/f004", "Practitioner/f005"})

	newborns := map[string]bool{}
	for _, minute := range []string{"1", "2", "5", "10", "20"} {
		newborns[m.record(t, "Observation/"+minute+"minute-apgar-score").Patient] = true
	}
	equal(t, "patients of the five Apgar scores", len(newborns), 5)

	for key := range m.records {
		if slices.Contains([]string{"Observation/f202", "Observation/herd1", "Observation/vp-oyster"}, key[1]) {
			t.Errorf("%s is entered in error or about no patient, but is a record", key[1])
		}
	}
	equal(t, "accesses", m.log(), nil)
}

func TestHL7AuditExamples(t *testing.T) {
	// The other five are a login, a logout, a start-up, and a failed write and a search that name no patient.
	m := read(t, dataSet(t, "hl7-r4-audit-provenance")...)
	lost := m.lostReads
	equal(t, "reads without a patient", lost, 1)
	equal(t, "accesses", m.log(), []string{
		"e3cdfc81a0d24bd^^^&2.16.840.1.113883.4.2&ISO 2015-08-26T23:42:24Z 95 []", // pixQuery
		"e3cdfc81a0d24bd^^^&2.16.840.1.113883.4.2&ISO 2015-08-27T23:42:24Z 95 []", // media
		"example 2013-06-20T23:42:24Z 95 []",                                      // rest
		"example 2013-09-22T00:08:00Z SomeIdiot@nowhere []",                       // disclosure: who made it
		"example 2013-09-22T00:08:00Z example []",                                 // and who got it
	})
}

func TestBALPExamples(t *testing.T) {
	m := read(t, dataSet(t, "ihe-balp")...)
	// All but the last are dated alike, so the events with one reader and action are one access.
	const then = "ex-patient 2020-04-29T09:49:00Z "
	equal(t, "accesses", m.log(), []string{
		then + "Betty Jones [] delete", then + "Betty Jones [] write",
		then + "Charley Miller [] delete", then + "Charley Miller [] write",
		then + "Device/ex-device []", // PrivacyDisclosure-recipient*, which the patient authorised
		then + "John Smith [] delete",
		then + "John Smith []", // Query*
		then + "John Smith [] write",
		then + "http://localhost:5100|35fb1058-7f36-415b-b862-677a37c95f35 []", // five Read* of one request
		then + "myMachine.example.org [] delete",
		then + "myMachine.example.org []", // the other PrivacyDisclosure*
		then + "myMachine.example.org []", // ReadNoUser
		then + "myMachine.example.org [] write",
		"ex-patient 2021-12-27T09:49:00Z ex-practitioner [] read denied", // AuthZconsent-deny
	})

	lost := m.lostReads
	equal(t, "reads without a patient, which are ReadNoPatient and QueryGetNoPatient", lost, 2)

	search := slices.DeleteFunc(dataSet(t, "ihe-balp"), func(d string) bool { return !strings.Contains(d, `"ex-auditBasicQueryGetServer"`) })
	equal(t, "a search of all Observations, in an audit of any indicator", read(t, search...).audit("ex-patient", "anything"), 1)
}

func TestDataSetsCutAndShuffled(t *testing.T) {
	for _, name := range []string{"synthea-bulk-ndjson", "synthea-bundles-smart", "hl7-r4-clinical", "hl7-r4-audit-provenance", "ihe-balp"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			whole := dataSet(t, name)
			var raw, published []string
			want := newMirror()
			for _, document := range whole {
				raw = append(raw, cut(t, document)...)
				for _, r := range decode(t, document) {
					want.put(t, r, schemas.Stamp{})
					published = append(published, slim(t, r))
				}
			}
			want.link(t)

			for _, pieces := range [][]string{raw, published} {
				random := rand.New(rand.NewPCG(1, 2))
				random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
				got := newMirror()
				for i, piece := range pieces {
					for _, r := range decode(t, piece) {
						got.put(t, r, schemas.Stamp{})
					}
					if i == len(pieces)/2 {
						got.reload(t)
					}
				}
				got.link(t)
				equal(t, "records", got.records, want.records)
				equal(t, "accesses", got.accesses, want.accesses)
				equal(t, "agents", got.agents, want.agents)
				equal(t, "conflicts", got.directory.Conflicts(), want.directory.Conflicts())
			}
		})
	}
}

// cut returns the resources of a Bundle without their fullUrls, or else the document.
func cut(t *testing.T, document string) (resources []string) {
	if !strings.Contains(document, `"Bundle"`) {
		return []string{document}
	}
	var b struct {
		Entry []struct {
			Resource jsontext.Value `json:"resource"`
		} `json:"entry"`
	}
	if err := json.Unmarshal([]byte(document), &b); err != nil {
		t.Fatal(err)
	}
	for _, e := range b.Entry {
		resources = append(resources, string(e.Resource))
	}
	return resources
}
