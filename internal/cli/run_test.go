package cli

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/schemas"
)

// onFolder returns a shell with a --data folder of its own.
func onFolder(t *testing.T) shell {
	return shell{"CREDENCE_DATA": t.TempDir(), "CREDENCE_NOW": "2027-01-04"}
}

func recordsByTony(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"type":"record","id":"r%d","patient":"p%d","practitioner":"tony","fields":["pulse"]}`+"\n", i, i)
	}
	return lines.String()
}

const (
	seriousReport = `{"type":"report","id":"c1","time":"2026-12-01","practitioner":"tony","severity":"extreme"}` + "\n"
	auditOfP1     = `{"type":"audit_command","id":"a","time":"2026-12-01","patient":"p1"}` + "\n"
	observation   = `{"resourceType":"Observation","id":"o1","status":"final","subject":{"reference":"Patient/p"},"code":{"text":"pulse"}}` + "\n"
)

// wantOwed runs with no input, which prints what is owed and nothing else.
func (env shell) wantOwed(t *testing.T, want map[schemas.Type]int) (printed string) {
	t.Helper()
	printed = env.call(t, "", "run", "--format", "json")
	got := map[schemas.Type]int{}
	for _, r := range results[schemas.Result](t, printed) {
		got[r.Type()]++
	}
	if !maps.Equal(got, want) {
		t.Errorf("the folder owed %v, want %v", got, want)
	}
	return printed
}

// There are enough records for several batches, and for checkpoints between them.
func TestATableThatIsCutShortLeavesEverythingOwed(t *testing.T) {
	t.Parallel()
	const records = 12000
	env := onFolder(t)
	env.call(t, recordsByTony(records), "run", "-")
	for range 2 {
		table := strings.Join(strings.Fields(env.call(t, seriousReport+auditOfP1, "run", "--format", "table", "-")), " ")
		if !strings.Contains(table, "Not shown: 11,980 unreliable fields. So every result is still owed") {
			t.Fatalf("the table was: %s", table)
		}
	}
	printed := env.wantOwed(t, map[schemas.Type]int{
		schemas.TypeReliability: records, schemas.TypeReputation: 1, schemas.TypeAuditResult: 1, schemas.TypeRecommendation: 1,
	})
	if n := strings.Count(printed, `"verdict":"unreliable","previous_verdict":"uncertain"`); n != records {
		t.Errorf("%d results are revisions, want all", n)
	}
	env.wantOwed(t, nil)
}

func TestMoreRowsShowWhatIsOwedAndSettleIt(t *testing.T) {
	t.Parallel()
	env := onFolder(t)
	env.call(t, recordsByTony(30), "run", "--format", "table", "-")
	if table := env.call(t, "", "run", "--format", "table", "--rows", "30"); strings.Count(table, "pulse") != 30 || strings.Contains(table, "Not shown") {
		t.Errorf("the table was:\n%s", table)
	}
	env.wantOwed(t, nil)
}

func TestAnAuditThatIsCutShortStaysOwed(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"read", "write"} {
		env, input := onFolder(t), auditOfP1
		for day := 1; day <= 21; day++ {
			input += fmt.Sprintf(`{"type":"access","time":"2026-11-%02dT10:00:00Z","doctor":"d","patient":"p1","action":%q}`+"\n", day, action)
		}
		env.call(t, input, "run", "--format", "table", "-")
		env.wantOwed(t, map[schemas.Type]int{schemas.TypeAuditResult: 1, schemas.TypeRecommendation: 1})
	}
}

func TestWhatABundleLeavesOutStaysOwed(t *testing.T) {
	t.Parallel()
	env := onFolder(t)
	if bundle := env.call(t, observation+recordsByTony(2)+seriousReport+auditOfP1, "run", "--format", "fhir", "-"); !strings.Contains(bundle, "Observation/o1") {
		t.Fatalf("the Bundle was: %s", bundle)
	}
	env.wantOwed(t, map[schemas.Type]int{
		schemas.TypeReliability: 2, schemas.TypeReputation: 1, schemas.TypeAuditResult: 1, schemas.TypeRecommendation: 1,
	})
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, errors.New("broken") }

func TestOutputThatFailsLeavesEverythingOwed(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"table", "json", "csv", "fhir"} {
		env := onFolder(t)
		process, _, stderr := env.process(observation)
		process.Stdout = brokenWriter{}
		if status := Main(t.Context(), process, []string{"run", "--format", format, "-"}); status != exitFailed {
			t.Errorf("%s: exit %d: %s", format, status, stderr)
		}
		env.wantOwed(t, map[schemas.Type]int{schemas.TypeReliability: 1})
	}
}

func TestShortlistKeepsTheFirstOfAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	byTens := func(a, b int) int { return a/10 - b/10 }
	for limit := range 30 {
		list, all := shortlist[int]{limit: limit, compare: byTens}, random.Perm(random.IntN(100))
		for _, n := range all {
			list.add(n)
		}
		slices.SortStableFunc(all, byTens)
		if want := all[:min(limit, len(all))]; !slices.Equal(list.first(), want) || list.leftOut() != len(all)-len(want) {
			t.Errorf("kept %v and left out %d, want %v of %d", list.first(), list.leftOut(), want, len(all))
		}
	}
}

func TestALongListOfUnmappedWordsIsCutShort(t *testing.T) {
	t.Parallel()
	sheet := "id,time,practitioner,severity\n"
	for i := range 100 {
		sheet += fmt.Sprintf("c%d,2026-06-01,d,word%02d\n", i, i)
	}
	process, _, stderr := shell{}.process(sheet)
	Main(t.Context(), process, []string{"run", "-"})
	summary := strings.Join(strings.Fields(stderr.String()), " ")
	if !strings.Contains(summary, `"word29" (1) and 70 more.`) || !strings.Contains(summary, "For the whole list") {
		t.Errorf("the summary was: %s", summary)
	}
}
