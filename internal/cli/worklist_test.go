package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

func TestCasesOfFilesAndOfAFolder(t *testing.T) {
	data := t.TempDir()
	for _, args := range [][]string{
		{"testdata/faults/pharmacist-vouches/ward.jsonl"},
		{"--data", data, "testdata/faults/pharmacist-vouches"},
		{"--data", data},
	} {
		found := results[*schemas.Case](t, shell{}.call(t, "", append([]string{"cases"}, args...)...))
		if len(found) != 1 || fmt.Sprintln(found[0].Doctor, found[0].Patients, found[0].State) != "snoop [vip] open\n" {
			t.Errorf("with %v the cases are %v", args, found)
		}
	}
	for format, want := range map[string]string{"table": "1 open, 0 proper", "csv": ",open,"} {
		if got := (shell{}).call(t, "", "cases", "--data", data, "--format", format); !strings.Contains(got, want) || !strings.Contains(got, "snoop") {
			t.Errorf("as %s:\n%s", format, got)
		}
	}
}

func TestContextFromSpreadsheets(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"log.csv": "time,user_id,patient_id,action,purpose\n2026-12-01T10:00:00Z,kin,p1,read,TREAT\n2026-12-01T10:00:00Z,gone,p2,read,\n" +
			"2026-12-01T10:00:00Z,vain,p3,read,\n2026-12-01T10:00:00Z,nurse,p4,read,\n",
		"staff.csv": "employee_id,date,name,role,department,own_patient,ended\ngone,2026-11-20,G. One,Clerk,Billing,,2026-11-15\nvain,2026-11-20,V. Ain,Nurse,ICU,p3,\n",
		"ties.csv":  "date,doctor,patient,relationship\n2026-01-01,kin,p1,family\n",
		"stays.csv": "encounter_id,patient,admitted,discharged,department,staff\ne1,p4,2026-11-30,2026-12-03,ICU,nurse\n",
		"watch.csv": "date,patient,until\n2026-11-30,p4,2026-12-31\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	got := map[string]string{}
	for _, c := range results[*schemas.Case](t, shell{}.call(t, "", "cases", "--timezone", "UTC", dir)) {
		got[c.Doctor] = c.Role + " " + c.Reasons[0].Code
	}
	if want := "map[gone:Clerk after_leaving kin: family vain:Nurse own_chart]"; fmt.Sprint(got) != want {
		t.Errorf("the cases are %v, want %s", got, want)
	}
}

func TestAProxyNeverLearnsOfARestrictedTest(t *testing.T) {
	data := t.TempDir()
	shell{}.call(t, "", "run", "--data", data, "testdata/faults/restricted-test")
	pipeline, err := consumers.Open(t.Context(), data, consumers.Settings{})
	must(t, err)
	defer pipeline.Close()
	view, err := pipeline.View(t.Context())
	must(t, err)
	for view, mayKnow := range map[*consumers.View]bool{view.ForPatient(): true, view.ForProxy(): false} {
		audit, err := view.Audit(t.Context(), &schemas.AuditCommand{Patient: "teen"})
		must(t, err)
		advice, err := view.Recommend(t.Context(), &schemas.RecommendationRequest{Patient: "teen"})
		must(t, err)
		for _, word := range []string{"2106-3", "Pregnancy", "good", "2026-12-20"} {
			if shown := fmt.Sprint(audit.Accesses, advice.Recommendations); strings.Contains(shown, word) != mayKnow {
				t.Errorf("%q is in %s: %v", word, shown, !mayKnow)
			}
		}
	}
}
