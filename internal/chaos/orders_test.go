//go:build chaos

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// holdings counts the records and the accesses of a folder.
type holdings struct{ records, accesses int }

// holdingsIn lets the folder finish what it is bound to. One with no store holds nothing.
func holdingsIn(t *testing.T, dir string) holdings {
	if !store.PebbleExists(dir) {
		return holdings{}
	}
	pipeline, err := consumers.Open(t.Context(), dir, consumers.Settings{Now: today})
	check(t, err)
	defer pipeline.Close()
	view, err := pipeline.View(t.Context())
	check(t, err)
	check(t, view.AwaitSwept(t.Context()))
	status, err := pipeline.Status(t.Context())
	check(t, err)
	return holdings{status.Totals.Records, status.Totals.Accesses}
}

// charts writes a file with n records and n accesses of some year.
func charts(t *testing.T, n, year int, patient func(i int) string) (path string) {
	var lines bytes.Buffer
	for i := range n {
		at := time.Date(year, time.March, 1, 0, i, 0, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(&lines, `{"type":"record","id":"%d/%d","time":%q,"patient":%q,"practitioner":"d%d","fields":["pulse"]}`+"\n", year, i, at, patient(i), i%50)
		fmt.Fprintf(&lines, `{"type":"access","time":%q,"patient":%q,"doctor":"d%d"}`+"\n", at, patient(i), i%50)
	}
	path = filepath.Join(t.TempDir(), "charts.jsonl")
	check(t, os.WriteFile(path, lines.Bytes(), 0o600))
	return path
}

// TestKilledOrders kills each command at random moments of the time that it takes undisturbed.
func TestKilledOrders(t *testing.T) {
	t.Parallel()
	n, original, export := size(2000, 20_000), t.TempDir(), filepath.Join(t.TempDir(), "export")
	credence := func(t *testing.T, args ...string) *process {
		return command(t, nil, append([]string{binary}, args...)...).start()
	}
	credence(t, "run", "--data", original, charts(t, n, 2015, func(i int) string { return fmt.Sprint("p", i) })).wantExit(0)
	credence(t, "run", "--data", original, charts(t, n, 2024, func(int) string { return "zoe" })).wantExit(0)
	credence(t, "export", "--data", original, export).wantExit(0)
	oldest, _, _ := strings.Cut(credence(t, "loads", "list", "--data", original).wantExit(0).stdout.String(), "\n")
	var first schemas.Load
	check(t, json.Unmarshal([]byte(oldest), &first))

	whole := holdings{2 * n, 2 * n}
	for name, c := range map[string]struct {
		args          []string
		before, after holdings
	}{
		"undo":   {[]string{"loads", "undo", "--yes", first.ID}, whole, holdings{n, n}},
		"erase":  {[]string{"erase", "--yes", "--patient", "zoe", "--logs", "erase"}, whole, holdings{n, n}},
		"expire": {[]string{"run", "--retain", "records=5y", "--retain", "accesses=5y", os.DevNull}, whole, holdings{n, n}},
		"export": {[]string{"export", export + "2"}, whole, whole},
		"trim":   {[]string{"trim", "--yes"}, whole, whole},
		"import": {[]string{"import", export}, holdings{}, whole},
	} {
		t.Run(name, func(t *testing.T) {
			dice, kills := rand.New(rand.NewPCG(*seed, 0)), 0
			begin := func() (dir string, p *process) {
				if dir = filepath.Join(t.TempDir(), "data"); c.before == whole {
					check(t, os.CopyFS(dir, os.DirFS(original)))
				}
				return dir, credence(t, append(c.args, "--data", dir)...)
			}
			dir, p := begin()
			began := time.Now()
			p.wantExit(0)
			takes := time.Since(began)
			if got := holdingsIn(t, dir); got != c.after {
				t.Fatalf("undisturbed, it leaves %+v, want %+v", got, c.after)
			}
			for kills < size(2, 15) {
				dir, p := begin()
				time.Sleep(time.Duration(dice.Int64N(int64(takes))))
				_ = p.cmd.Process.Kill() // it may have ended
				if <-p.done; p.cmd.ProcessState.ExitCode() == killed {
					kills++
				}
				if got := holdingsIn(t, dir); got != c.before && got != c.after {
					t.Errorf("a kill leaves %+v, want %+v or %+v", got, c.before, c.after)
				}
				mustBeWholeOrAbsent(t, export+"2")
			}
		})
	}
}

func mustBeWholeOrAbsent(t *testing.T, export string) {
	content, err := os.ReadFile(export)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	check(t, err)
	_, err = backup.Verify(bytes.NewReader(content))
	check(t, err)
}
