package consumers_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

func TestScenariosInMemory(t *testing.T) { runScenarios(t, inMemory) }
func TestScenariosInFolder(t *testing.T) { runScenarios(t, inFolder) }

func TestScenariosOnFakes(t *testing.T) {
	runScenarios(t, func(t *testing.T) driver { return fakeCluster(t).withWorker() })
}

// runScenarios plays testdata/scenarios and the reference cases on a driver.
//
// A scenario is steps with blank lines between them: events, "----", and what a
// reader of the results then sees change. A count before an event repeats it,
// with its number for "#". Every value must also be what the driver in memory gives.
func runScenarios(t *testing.T, open func(*testing.T) driver) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/scenarios/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			check(t, err)
			drive, reference := open(t), inMemory(t)
			got, want := newReader(t), newReader(t)
			for i, step := range strings.Split(string(text), "\n\n") {
				input, expected, _ := strings.Cut(step, "----")
				events := parseEvents(t, input)
				news := got.take(drive(events))
				if seen, expected := strings.Join(news, "\n"), strings.TrimSpace(expected); seen != expected {
					t.Fatalf("step %d gave\n%s\nwant\n%s", i+1, seen, expected)
				}
				want.take(reference(events))
				got.mustEqual(want)
			}
		})
	}
	runCases(t, open)
}

func parseEvents(t testing.TB, text string) (events []schemas.Event) {
	t.Helper()
	var lines strings.Builder
	for line := range strings.Lines(text) {
		first, rest, _ := strings.Cut(line, " ")
		if count, err := strconv.Atoi(first); err == nil {
			for n := range count {
				lines.WriteString(strings.ReplaceAll(rest, "#", strconv.Itoa(n+1)))
			}
		} else if first != "#" {
			lines.WriteString(line)
		}
	}
	reader, err := producers.NewReader(producers.Options{})
	check(t, err)
	for item, err := range reader.Stream(t.Context(), "events.jsonl", strings.NewReader(lines.String())) {
		check(t, err)
		if item.Err != nil {
			t.Fatalf("%s: %v", item.Origin, item.Err)
		}
		events = append(events, item.Event)
	}
	return events
}

// A reader keeps the newest result for each key, as the contract tells readers to.
type reader struct {
	t      testing.TB
	newest map[string]schemas.Result
}

func newReader(t testing.TB) *reader { return &reader{t, map[string]schemas.Result{}} }

// take returns a line for each key that has news. A reputation is news only if
// its verdict or evidence is: when else it is sent differs between the drivers.
func (r *reader) take(results []schemas.Result) (news []string) {
	before := maps.Clone(r.newest)
	for _, result := range results {
		key, revision, _ := describe(result)
		if old := r.newest[key]; old != nil {
			if _, last, _ := describe(old); revision != 0 && revision <= last {
				continue
			}
		}
		r.newest[key] = result
	}
	for key, result := range r.newest {
		_, _, line := describe(result)
		if old := before[key]; old != nil {
			if _, _, oldLine := describe(old); old == result || result.Type() == schemas.TypeReputation && line == oldLine {
				continue
			}
		}
		news = append(news, key+" "+line)
	}
	slices.Sort(news)
	return news
}

func describe(result schemas.Result) (key string, revision int64, line string) {
	switch r := result.(type) {
	case *schemas.Reliability:
		line = fmt.Sprint(r.Verdict, " ", column(r.Fields, func(f schemas.FieldReliability) schemas.Verdict { return f.Verdict }))
		if r.Withdrawn {
			line = "withdrawn"
		}
		if r.PreviousVerdict != "" {
			line += " was " + string(r.PreviousVerdict)
		}
		return "record " + r.Key(), r.Revision, line
	case *schemas.Reputation:
		return "agent " + r.Key(), r.Revision, fmt.Sprint(r.Verdict, " ", r.Evidence.Experiences, r.Evidence.Ratings, r.Evidence.Reports)
	case *schemas.AuditResult:
		doctor := func(a schemas.AuditedAccess) string { return a.Doctor }
		if line = fmt.Sprint(column(r.Accesses, doctor)); len(r.OtherAccesses) > 0 {
			line += fmt.Sprint(" others ", column(r.OtherAccesses, doctor))
		}
		return "audit " + r.Patient + "/" + r.ID, r.Revision, line
	case *schemas.Recommendation:
		return "recommendation " + r.Patient + "/" + r.ID, 0, fmt.Sprint(column(r.Recommendations, func(s schemas.Suggestion) []string { return s.Indicators }))
	}
	return "", 0, ""
}

func column[Row, Cell any](rows []Row, cell func(Row) Cell) (cells []Cell) {
	for _, row := range rows {
		cells = append(cells, cell(row))
	}
	return cells
}

// mustEqual compares results in full, but for their revision numbers. It leaves out reputations and
// revised records, whose scores are those of the moment of the flip, which can come amid a step.
func (r *reader) mustEqual(want *reader) {
	r.t.Helper()
	for key, result := range want.newest {
		if record, ok := result.(*schemas.Reliability); result.Type() == schemas.TypeReputation || ok && record.PreviousVerdict != "" {
			continue
		}
		if got, want := canonical(r.t, r.newest[key]), canonical(r.t, result); got != want {
			r.t.Fatalf("%s is\n%s\nwant\n%s", key, got, want)
		}
	}
}

var revisionKey = regexp.MustCompile(`"revision":\d+`)

func canonical(t testing.TB, result schemas.Result) string {
	if result == nil {
		return "missing"
	}
	text, err := schemas.AppendResult(nil, result)
	check(t, err)
	return revisionKey.ReplaceAllString(string(text), "")
}
