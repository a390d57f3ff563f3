package cli

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

func publicData(t *testing.T, name string) string {
	dir := filepath.Join("../../../shared/data", name)
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the public data set %s is not in ../shared/data", name)
	}
	return dir
}

// newest keeps the highest revision of each record that has not been withdrawn.
func newest(t *testing.T, lines string) map[string]*schemas.Reliability {
	all := results[*schemas.Reliability](t, lines)
	slices.SortFunc(all, func(a, b *schemas.Reliability) int { return int(a.Revision - b.Revision) })
	byKey := map[string]*schemas.Reliability{}
	for _, r := range all {
		if byKey[r.Key()] = r; r.Withdrawn {
			delete(byKey, r.Key())
		}
	}
	return byKey
}

// sameVerdicts compares the newest results by all that a revision keeps
// current: each field's name, sources and verdict.
func sameVerdicts(t *testing.T, gotLines, wantLines string) {
	t.Helper()
	gist := func(r *schemas.Reliability) (s string) {
		for i := 0; r != nil && i < len(r.Fields); i++ {
			f := r.Fields[i]
			s += fmt.Sprintln(f.Name, f.Practitioner, f.Provider, f.Verdict)
		}
		return s
	}
	got, want := newest(t, gotLines), newest(t, wantLines)
	if len(got) != len(want) {
		t.Errorf("%d records, want %d", len(got), len(want))
	}
	for key, r := range want {
		if gist(got[key]) != gist(r) {
			t.Fatalf("%s has\n%swant\n%s", key, gist(got[key]), gist(r))
		}
	}
}

// evidenceAgainst sets bad experiences with one doctor beside good ones with another.
func evidenceAgainst(doctor string) (lines string) {
	for i := range 8 {
		const line = `{"type":"experience","id":"e%d","time":"2026-11-01","practitioner":%q,"outcome":%q}` + "\n"
		lines += fmt.Sprintf(line, i, doctor, "bad") + fmt.Sprintf(line, i, "another", "good")
	}
	return lines
}

const badNPI = "9999974493"

func TestSyntheaThroughRunAndThroughKafka(t *testing.T) {
	for _, set := range []struct {
		name              string
		records, withBoth int
		hasBadDoctor      bool
	}{{"synthea-bulk-ndjson", 4528, 4517, true}, {"synthea-bundles-smart", 141, 141, false}} {
		t.Run(set.name, func(t *testing.T) {
			t.Parallel()
			dir := publicData(t, set.name)
			env, _ := onServers(t)
			ran := env.call(t, evidenceAgainst(badNPI), "run", dir, "-")
			records, withBoth, unreliable := newest(t, ran), 0, 0
			for _, r := range records {
				f := r.Fields[0]
				if f.Practitioner != "" && f.Provider != "" {
					withBoth++
				}
				if r.Verdict == schemas.Unreliable {
					unreliable++
				}
				if (r.Verdict == schemas.Unreliable) != (f.Practitioner == badNPI) {
					t.Fatalf("%s by %s is %s", r.ID, f.Practitioner, r.Verdict)
				}
			}
			if len(records) != set.records || withBoth != set.withBoth || (unreliable > 0) != set.hasBadDoctor {
				t.Errorf("%d records, %d with both sources, %d unreliable; want %+v", len(records), withBoth, unreliable, set)
			}

			// Here the evidence comes late, so the verdicts arrive as revisions.
			env.call(t, "", "publish", dir)
			env.settle(t)
			env.call(t, evidenceAgainst(badNPI), "publish", "-")
			env.settle(t)
			sameVerdicts(t, env.call(t, "", "tail", "reliability"), ran)
		})
	}
}

func TestFHIRCutUpAndShuffled(t *testing.T) {
	for _, name := range []string{"synthea-bulk-ndjson", "synthea-bundles-smart", "hl7-r4-clinical", "hl7-r4-audit-provenance", "ihe-balp"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := publicData(t, name)
			env, _ := onServers(t)
			messages := singleResources(t, dir)
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
			// Settling halfway makes sure that some are answered before what they refer to has come.
			for half := range slices.Chunk(messages, (len(messages)+1)/2) {
				env.produce(t, half...)
				env.settle(t)
			}
			questions := evidenceAgainst(badNPI)
			for _, patient := range []string{"example", "ex-patient"} {
				questions += fmt.Sprintf(`{"type":"audit_command","id":"all","time":"2026-12-01","patient":%q}`+"\n", patient)
			}
			env.call(t, questions, "publish", "-")
			env.settle(t)

			got, want := env.call(t, "", "tail", "reliability", "audit-results"), env.call(t, questions, "run", dir, "-")
			sameVerdicts(t, got, want)
			if !slices.Equal(reads(t, got), reads(t, want)) {
				t.Errorf("the audits show\n%q\nwant\n%q", reads(t, got), reads(t, want))
			}
			if len(newest(t, want))+len(reads(t, want)) == 0 {
				t.Error("the set gave neither records nor reads")
			}
		})
	}
}

func reads(t *testing.T, lines string) (all []string) {
	for _, audit := range results[*schemas.AuditResult](t, lines) {
		for _, a := range audit.Accesses {
			all = append(all, fmt.Sprintln(audit.Patient, a.Time, a.Doctor, a.Indicators))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// singleResources takes each resource out of its file and its Bundle.
func singleResources(t *testing.T, dir string) (messages []*kgo.Record) {
	paths, err := filepath.Glob(filepath.Join(dir, "*json"))
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		documents := []string{string(text)}
		if filepath.Ext(path) == ".ndjson" {
			documents = slices.Collect(strings.Lines(string(text)))
		}
		for _, document := range documents {
			var bundle struct {
				ResourceType string `json:"resourceType"`
				Entry        []struct {
					Resource jsontext.Value `json:"resource"`
				} `json:"entry"`
			}
			must(t, json.Unmarshal([]byte(document), &bundle))
			if bundle.ResourceType != "Bundle" {
				messages = append(messages, &kgo.Record{Topic: "credence.fhir", Value: []byte(document)})
				continue
			}
			for _, entry := range bundle.Entry {
				messages = append(messages, &kgo.Record{Topic: "credence.fhir", Value: entry.Resource})
			}
		}
	}
	return messages
}
