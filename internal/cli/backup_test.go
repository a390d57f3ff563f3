package cli

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/store"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got no %q in:\n%s", want, got)
	}
}

// serveFolder has another process hold a folder until the test ends.
func serveFolder(t *testing.T, dir string) {
	t.Helper()
	serve := exec.CommandContext(t.Context(), "credence", "serve", "--data", dir, "--listen", "127.0.0.1:0")
	must(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // it reports the kill
	pollUntil(t, func() bool { _, err := control.Dial(dir); return err == nil })
}

func TestAFolderThatIsServedMovesToServersThatAreThenTrimmed(t *testing.T) {
	t.Parallel()
	folder := shell{"CREDENCE_DATA": t.TempDir(), "CREDENCE_NOW": "2026-12-31"}
	folder.call(t, "", "run", "../../examples/story")
	explain := []string{"explain", "--practitioner", "dr-tony", "--format", "json"}
	revision := regexp.MustCompile(`"revision":\d+`) // which is the time of asking
	want := revision.ReplaceAllString(folder.call(t, "", explain...), "")
	serveFolder(t, folder["CREDENCE_DATA"])
	export := folder.call(t, "", "export")
	folder.fails(t, exitFailed, "stop it first", export, "import")
	folder.fails(t, exitFailed, "nothing was trimmed", "no\n", "trim")
	folder.call(t, "yes\n", "trim")

	servers, _ := onServers(t)
	servers.fails(t, exitFailed, "cut short", export[:len(export)-1], "import")
	servers.call(t, export, "import")
	if got := revision.ReplaceAllString(servers.call(t, "", explain...), ""); got != want {
		t.Errorf("the servers explain\n%s\nand the folder\n%s", got, want)
	}

	servers.call(t, `{"type":"rating","id":"r","time":"2026-12-01","provider":"lab","level":3}`, "publish", "-")
	path := filepath.Join(t.TempDir(), "monday")
	servers.call(t, "", "export", path)
	servers.call(t, "", "export", path) // an export may replace one
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the export is %v, with the error %v", info, err)
	}
	shown := servers.fails(t, exitFailed, "nothing was trimmed", "", "trim", path)
	wantText(t, strings.Join(strings.Fields(shown), " "), "credence.ratings 1 0")
	wantText(t, servers.call(t, "", "tail", "ratings"), "lab")
	servers.call(t, "", "trim", "--yes", path)
	if left := servers.call(t, "", "tail", "ratings"); left != "" {
		t.Errorf("the trim left %s", left)
	}
}

func TestAnExportReplacesNoOtherFile(t *testing.T) {
	folder, path := shell{"CREDENCE_DATA": t.TempDir()}, filepath.Join(t.TempDir(), "accesses.csv")
	must(t, os.WriteFile(path, []byte("time,doctor\n"), 0o600))
	folder.fails(t, exitUsage, "is no export", "", "export", path)
}

func pollUntil(t *testing.T, condition func() bool) {
	t.Helper()
	for began := time.Now(); !condition(); time.Sleep(500 * time.Microsecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("waited a minute in vain")
		}
	}
}

func appears(pattern string) func() bool {
	return func() bool { found, _ := filepath.Glob(pattern); return found != nil }
}

// kill starts a process, and kills it once it is under way.
func kill(t *testing.T, cmd *exec.Cmd, underWay func() bool) {
	t.Helper()
	must(t, cmd.Start())
	pollUntil(t, underWay)
	must(t, cmd.Process.Kill())
	if cmd.Wait() == nil {
		t.Logf("credence %s was over before the kill", cmd.Args[1])
	}
}

func TestAKillLeavesEachCommandNotBegunOrDone(t *testing.T) {
	t.Parallel()
	dir, restored, path := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "export")
	var events strings.Builder
	noise := func() string { return strings.Repeat(rand.Text(), 9) }
	for n := range 3000 { // more than one block of an export, and more than a pipe holds
		fmt.Fprintf(&events, `{"type":"record","id":"r","patient":"p%d","practitioner":"tony","fields":[{"name":"%s"},{"name":"%s"}]}`+"\n", n, noise(), noise())
	}
	env := shell{}
	env.call(t, events.String(), "run", "--data", dir, "-")
	wantWhole := func(dir string) {
		t.Helper()
		wantText(t, env.call(t, "", "status", "--data", dir), `"records":3000`)
		if owed := env.call(t, "", "run", "--data", dir); owed != "" {
			t.Errorf("results were given again: %.200s", owed)
		}
	}

	export := exec.Command("credence", "export", "--data", dir)
	stdout, err := export.StdoutPipe()
	must(t, err)
	kill(t, export, func() bool { n, _ := stdout.Read(make([]byte, 1)); return n > 0 })
	wantWhole(dir)
	env.call(t, "", "export", "--data", dir, path)

	kill(t, exec.Command("credence", "import", "--data", restored, path), func() bool {
		return appears(filepath.Join(restored, "store.importing", "store", "*.log"))() || store.PebbleExists(restored)
	})
	if !store.PebbleExists(restored) {
		env.call(t, "", "import", "--data", restored, path)
	}
	wantWhole(restored)

	// A trim takes this lock just before it rewrites the store.
	kill(t, exec.Command("credence", "trim", "--yes", "--data", dir), appears(filepath.Join(dir, "store.importing.lock")))
	wantWhole(dir)
	env.call(t, "", "trim", "--yes", "--data", dir)
	wantWhole(dir)
}
