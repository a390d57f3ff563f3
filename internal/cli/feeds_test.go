package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

const (
	feedsExample  = "../../examples/feeds"
	feedsConfig   = feedsExample + "/credence.toml"
	storyEvidence = "../../examples/story/evidence.jsonl"
)

// storyOutcome lists the verdicts and the audit of the example's story, without the records' ids.
func storyOutcome(t *testing.T, printed string) (lines []string) {
	for _, r := range newest(t, printed) {
		for _, f := range r.Fields {
			lines = append(lines, fmt.Sprint(r.Patient, " ", f.Name, " ", f.Practitioner, " ", f.Provider, " ", f.Verdict))
		}
	}
	for _, audit := range results[*schemas.AuditResult](t, printed) {
		for _, a := range slices.Concat(audit.Accesses, audit.OtherAccesses) {
			lines = append(lines, fmt.Sprint(audit.Patient, " ", a.Time.Format("01-02 15:04"), " ", a.Doctor, " ", a.Action, " denied=", a.Denied))
		}
	}
	slices.Sort(lines)
	return lines
}

// The verdicts are those of examples/story. The glucose was corrected by another doctor, and the potassium withdrawn.
var toldStory = []string{
	"sara 09-14 08:30 dr-karen read denied=false",
	"sara 09-14 09:00 dr-karen write denied=false",
	"sara 09-19 23:41 dr-reyes read denied=false",
	"sara 09-20 00:05 dr-reyes search denied=true",
	"sara http://hl7.org/fhir/sid/icd-10|D22.9 dr-tony hill-clinic unreliable",
	"sara http://loinc.org|2345-7 dr-karen city-hospital reliable",
	"sara http://www.nlm.nih.gov/research/umls/rxnorm|7980 dr-newman city-hospital uncertain",
}

func TestOneStoryInEachFormat(t *testing.T) {
	for format, path := range map[string]string{"JSON": "testdata/feeds/story.jsonl", "FHIR": "testdata/feeds/story.ndjson", "HL7 v2 and ATNA": feedsExample} {
		printed := shell{}.call(t, "", "run", "--now", "2026-12-01", "--config", feedsConfig, storyEvidence, path, feedsExample+"/command.jsonl")
		if got := storyOutcome(t, printed); !slices.Equal(got, toldStory) {
			t.Errorf("in %s:\n%s", format, strings.Join(got, "\n"))
		}
	}
}

// privateInExample are the example's clinical values, its notes, and the patient's name, birthday and national number.
var privateInExample = []string{"97.25", "92.75", "6.875", "Hives", "Haemolysed", "Lindqvist", "19840312", "219-09-9999"}

// wantNothingPrivate looks in some text and in the files of a store. It first finds a code, to show that it can see into them.
func wantNothingPrivate(t *testing.T, store, text string) {
	t.Helper()
	var stored []byte
	must(t, filepath.WalkDir(store, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			stored = append(stored, data...)
		}
		return err
	}))
	if !strings.Contains(string(stored), "2345-7") {
		t.Error("the store's files do not show a code that it holds")
	}
	for _, value := range privateInExample {
		if strings.Contains(text+string(stored), value) {
			t.Errorf("%q was kept or printed", value)
		}
	}
}

func TestFeedsLeaveNothingPrivate(t *testing.T) {
	dir, o := t.TempDir(), newRunOutcome(t)
	o.run("", "--data", dir, "--config", feedsConfig, feedsExample)
	wantNothingPrivate(t, dir, o.printed+o.messages)
}

func TestCheckExplainsFeeds(t *testing.T) {
	var report checkReport
	must(t, json.Unmarshal([]byte(shell{}.call(t, "", "check", "--config", feedsConfig, feedsExample)), &report))
	got := fmt.Sprint(report.Messages, report.PractitionerFrom, report.ProviderFrom, report.Skipped)
	const want = "map[ADT^A08:1 ADT^A60:1 ATNA:4 ORU^R01:2] map[DG1-16:1 IAM-18:1 OBX-16:3] map[MSH-4:5] " +
		"map[HL7 encounter (not read yet):1 file of another kind:1]"
	if got != want {
		t.Errorf("check says %s", got)
	}
}
