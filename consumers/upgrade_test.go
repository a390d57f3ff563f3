package consumers

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// The release of format 1 wrote these stores, from input with ties, corrections,
// FHIR and ids that are not in NFC. It also wrote what they held, and the results
// that they still owed.
const upgradeFixture = "testdata/format-1-versions"

func TestAnUpgradeChangesNoResult(t *testing.T) {
	for name, open := range map[string]func(fixture) wholeStore{"folder": fixture.folder, "redis": fixture.redis} {
		t.Run(name, func(t *testing.T) {
			f := fixture{t, upgradeFixture}
			journal := open(f)
			defer journal.Close()
			e := f.on(journal)
			var owed []schemas.Result
			f.check(e.Answer(t.Context(), func(r schemas.Result) error {
				// A field that is not rated gets a revision that says so.
				record, _ := r.(*schemas.Reliability)
				if r.Type() != schemas.TypeReputation && (record == nil || record.PreviousVerdict != schemas.Uncertain || record.Fields[0].Rated) {
					owed = append(owed, r)
				}
				return nil
			}, nil))
			f.mustBeFrozen("at the upgrade", "owed.jsonl", owed)
			f.mustBeFrozen("at the upgrade", "held.jsonl", f.held(e))

			f.check(journal.Save(t.Context(), e.replica.at, e.replica.state.Save))
			f.check(journal.Trim(t.Context()))
			e = f.on(journal)
			f.mustBeFrozen("from a new checkpoint", "held.jsonl", f.held(e))

			// Format 1 forgot the versions that had lost, so these look like corrections.
			f.ingest(e, "checkpoint.jsonl")
			f.ingest(e, "journal.jsonl")
			f.mustBeFrozen("once its files are loaded again", "held.jsonl", f.held(e))
		})
	}
}

func (f fixture) held(e *Embedded) (results []schemas.Result) {
	view, err := e.View(f.Context())
	f.check(err)
	agents, _ := view.Agents(AgentFilter{}, 1000)
	for _, r := range agents {
		if results = append(results, r); r.ID == "b" { // format 1 listed her under each id that has evidence
			standing, err := view.Standing(f.Context(), schemas.Agent{Kind: r.Kind, ID: "karen"})
			f.check(err)
			results = append(results, standing.Reputation)
		}
	}
	for _, patient := range []string{"sara", "sam", "Zoe\u0308"} {
		records, _, err := view.Records(f.Context(), patient, "", 1000)
		f.check(err)
		for _, r := range records {
			results = append(results, r)
		}
		audit, err := view.Audit(f.Context(), &schemas.AuditCommand{ID: "all", Patient: patient})
		f.check(err)
		recommendation, err := view.Recommend(f.Context(), &schemas.RecommendationRequest{ID: "all", Patient: patient})
		f.check(err)
		results = append(results, audit, recommendation)
	}
	return results
}

// notFrozen matches revisions, the keys that results have gained, and the score and the reasons,
// whose model has changed since. The evidence, the paper's numbers and these verdicts have not.
var notFrozen = regexp.MustCompile(`,"revision":\d+|,"score":[\d.]+|,"rated":\w+|,"sanctions":\[\]|,"(practitioner_)?name":"Dr Karen"|,"reasons":\[[^]]*\]|,"patient_known":true|,"other_accesses":\[\]|,"action":"read"`)

func (f fixture) mustBeFrozen(when, file string, results []schemas.Result) {
	f.Helper()
	frozen, err := os.ReadFile(filepath.Join(f.dir, file))
	f.check(err)
	var got []string
	for _, r := range results {
		got = append(got, notFrozen.ReplaceAllString(string(f.encode(r)), ""))
	}
	want := strings.Split(strings.TrimSpace(norm.NFC.String(notFrozen.ReplaceAllString(string(frozen), ""))), "\n")
	for _, line := range slices.Concat(got, want) {
		if !slices.Contains(got, line) || !slices.Contains(want, line) {
			f.Errorf("%s, only one of the store and %s (%v) has %s", when, file, slices.Contains(want, line), line)
		}
	}
}

func (f fixture) encode(r schemas.Result) []byte {
	text, err := schemas.AppendResult(nil, r)
	f.check(err)
	return text
}

// Format 1 forgot a request once it was answered, so each receipt covers only the asks since then.
func TestAnUpgradeDoesNotRepeatARequestThatWasAnsweredTwice(t *testing.T) {
	const factRequest, factReceipt, ofRequest = 6, 8, 4
	var request pack.Writer
	request.Text("again")
	request.Time(time.Time{})
	request.Time(time.Time{})
	request.Uint(5)
	for answered, wantOwed := range []int{1, 1, 0} {
		entry := pack.Writer{0} // it covers no offsets
		for i := range 2 {
			stamp := schemas.Stamp{Millis: 1, Offset: int64(i)}
			entry.Byte(factRequest)
			entry.Int(stamp.Millis)
			entry = append(entry, 0, 0, byte(stamp.Offset)) // the topic, the partition and the offset
			entry.Text("sara")
			if entry = append(entry, request...); i < answered {
				entry = append(entry, factReceipt, ofRequest)
				entry.Text("sara")
				entry.Text(string(request))
				publication.Published{Revision: int64(1 + i), Input: publication.StampDigest(stamp)}.Write(&entry)
			}
		}
		b := newBench(t)
		_, err := b.store.Append(t.Context(), store.Position{}, entry)
		check(t, err)
		b.start(*DefaultModel())
		if owed := len(b.answer()); owed != wantOwed {
			t.Errorf("with %d of two asks answered it owes %d results, want %d", answered, owed, wantOwed)
		}
	}
}

// Only one worker writes the next checkpoint. The others keep their translator.
func TestAnUpgradeKeepsNoListOfPatients(t *testing.T) {
	f := fixture{t, upgradeFixture}
	journal := f.folder()
	defer journal.Close()
	if kept := reflect.ValueOf(f.on(journal).replica.upgrader).Elem().FieldByName("patients").Len(); kept > 0 {
		t.Errorf("the translator still has %d patients", kept)
	}
}
