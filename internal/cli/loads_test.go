package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

func (env shell) newestLoad(t *testing.T) (load consumers.Load) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(env.call(t, "", "loads", "list")), "\n")
	must(t, json.Unmarshal([]byte(lines[len(lines)-1]), &load))
	return load
}

const (
	localLog = "time,doctor,patient,indicators\n2026-03-01 09:00,tony,sara,pulse\n"
	anAudit  = `{"type":"audit_command","id":"a","time":"2026-04-01","patient":"sara"}`
)

func (env shell) readsOfSara(t *testing.T) (times []string) {
	t.Helper()
	audits := results[*schemas.AuditResult](t, env.call(t, anAudit, "run", "-"))
	for _, a := range audits[len(audits)-1].Accesses {
		times = append(times, a.Time.UTC().Format("15:04"))
	}
	return times
}

func TestAFileWithTheWrongZoneIsUndoneAndLoadedAgain(t *testing.T) {
	env := shell{"CREDENCE_DATA": t.TempDir()}
	env.call(t, localLog, "run", "--timezone", "UTC", "-")
	wrong := env.newestLoad(t)

	process, _, stderr := env.process("")
	if status := Main(t.Context(), process, []string{"loads", "undo", wrong.ID}); status != exitFailed || !strings.Contains(stderr.String(), "1 access") {
		t.Errorf("with no answer it exited %d:\n%s", status, stderr)
	}
	if got := env.readsOfSara(t); len(got) != 1 {
		t.Fatalf("the audit then has %q", got)
	}
	env.call(t, "y\n", "loads", "undo", wrong.ID)
	env.call(t, localLog, "run", "--timezone", "America/Chicago", "-")
	if got := env.readsOfSara(t); len(got) != 1 || got[0] != "15:00" {
		t.Errorf("the audit has %q, want one read at 15:00 UTC", got)
	}
}

func TestALoadIsUndoneWhileAServerHoldsTheFolder(t *testing.T) {
	dir := t.TempDir()
	env := shell{"CREDENCE_DATA": dir}
	env.call(t, localLog, "run", "--timezone", "UTC", "-")

	server, stderr := exec.CommandContext(t.Context(), "credence", "serve", "--data", dir, "--listen", "127.0.0.1:0"), new(strings.Builder)
	server.Stderr = stderr
	must(t, server.Start())
	exited := make(chan error, 1)
	go func() { exited <- server.Wait() }()
	for info, err := os.Stat(""); err != nil || info.Size() == 0; info, err = os.Stat(filepath.Join(dir, "control.json")) {
		if time.Sleep(10 * time.Millisecond); len(exited) > 0 {
			t.Fatalf("the server has ended:\n%s", stderr)
		}
	}
	env.call(t, "", "loads", "undo", "--yes", env.newestLoad(t).ID)
	if load := env.newestLoad(t); load.Undone == nil || load.Undone.By != operator() {
		t.Errorf("the load is then %+v", load)
	}
	if must(t, server.Process.Signal(os.Interrupt)); <-exited != nil {
		t.Fatalf("the server failed:\n%s", stderr)
	}
	if got := env.readsOfSara(t); len(got) != 0 {
		t.Errorf("the audit still has %q", got)
	}
}
