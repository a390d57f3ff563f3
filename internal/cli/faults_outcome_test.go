package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/schemas"
)

// A runOutcome is what a user has after one or more runs: the newest result for
// each subject, and the last run's exit status and messages.
type runOutcome struct {
	*testing.T
	status   int
	messages string // with each run of white space as one space
	printed  string

	records map[string]*schemas.Reliability // by id
	agents  map[string]*schemas.Reputation  // by id
	audits  map[string]*schemas.AuditResult // by "patient id"
}

func newRunOutcome(t *testing.T) *runOutcome {
	return &runOutcome{
		T: t, records: map[string]*schemas.Reliability{}, agents: map[string]*schemas.Reputation{}, audits: map[string]*schemas.AuditResult{},
	}
}

func (o *runOutcome) run(stdin string, args ...string) {
	process, stdout, stderr := shell{}.process(stdin)
	o.status = Main(o.Context(), process, slices.Concat([]string{"run", "--now", "2027-01-04"}, args))
	o.messages = strings.Join(strings.Fields(stderr.String()), " ")
	o.printed += stdout.String()
	o.Logf("credence run %s exited %d:\n%s%s", strings.Join(args, " "), o.status, stdout, stderr)
	for _, result := range results[schemas.Result](o.T, stdout.String()) {
		switch r := result.(type) {
		case *schemas.Reliability:
			o.records[r.ID] = r
		case *schemas.Reputation:
			o.agents[r.ID] = r
		case *schemas.AuditResult:
			o.audits[r.Patient+" "+r.ID] = r
		}
	}
}

// firstHalves copies a folder, with only the first half of each file of JSON lines.
func firstHalves(t *testing.T, folder string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(folder)))
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	must(t, err)
	for _, name := range names {
		if ext := filepath.Ext(name); ext == ".jsonl" || ext == ".ndjson" {
			text, err := os.ReadFile(name)
			must(t, err)
			lines := slices.Collect(bytes.Lines(text))
			must(t, os.WriteFile(name, slices.Concat(lines[:(len(lines)+1)/2]...), 0o600))
		}
	}
	return dir
}

// want compares by how the values print.
func (o *runOutcome) want(what string, got, want any) {
	o.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		o.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (o *runOutcome) says(patterns ...string) {
	o.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(o.messages) {
			o.Errorf("no message matches %s", pattern)
		}
	}
}

func lookUp[R any](o *runOutcome, all map[string]*R, key string) *R {
	o.Helper()
	if all[key] == nil {
		o.Fatalf("there is no result for %q", key)
	}
	return all[key]
}

func (o *runOutcome) audit(key string) *schemas.AuditResult {
	o.Helper()
	return lookUp(o, o.audits, key)
}
func (o *runOutcome) agent(id string) *schemas.Reputation { o.Helper(); return lookUp(o, o.agents, id) }

func (o *runOutcome) field(record string) schemas.FieldReliability {
	o.Helper()
	fields := lookUp(o, o.records, record).Fields
	if len(fields) != 1 {
		o.Fatalf("%s has %d fields, want 1", record, len(fields))
	}
	return fields[0]
}

func (o *runOutcome) wantNoVerdict(record string) {
	o.Helper()
	if r := o.records[record]; r != nil && !r.Withdrawn {
		o.Errorf("%s has the verdict %s", record, r.Verdict)
	}
}

// wantReports takes the counts from extreme to none.
func (o *runOutcome) wantReports(agent string, want [5]int64) {
	o.Helper()
	o.want("reports on "+agent, o.agent(agent).Evidence.Reports, want)
}

// wantReads takes each read as its time of day in UTC and its reader.
func (o *runOutcome) wantReads(audit string, want ...string) {
	o.Helper()
	var got []string
	for _, a := range o.audit(audit).Accesses {
		got = append(got, a.Time.UTC().Format("15:04 ")+a.Doctor)
	}
	o.want("reads in "+audit, got, want)
}
