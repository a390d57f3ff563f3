package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"credence": func() {
		os.Exit(Main(context.Background(), Process{os.Stdin, os.Stdout, os.Stderr, os.Getenv}, os.Args[1:]))
	}})
}

// TestScenarios runs the command as a process. To testscript's words it adds
// "exits STATUS ARG...", which runs credence and checks its exit status, and
// "await TEXT ARG...", which runs it until it prints the text.
func TestScenarios(t *testing.T) {
	story, err := filepath.Abs("../../examples/story")
	must(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("STORY", story)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				deadline := time.Now().Add(time.Minute)
				for ts.Exec("credence", args[1:]...) != nil || !strings.Contains(ts.ReadFile("stdout"), args[0]) {
					if time.Now().After(deadline) {
						ts.Fatalf("credence never printed %s", args[0])
					}
					time.Sleep(200 * time.Millisecond)
				}
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				if err := ts.Exec("credence", args[1:]...); err != nil {
					exit, ok := err.(interface{ ExitCode() int })
					if !ok {
						ts.Fatalf("%v", err)
					}
					got = exit.ExitCode()
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
		},
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A shell calls the command in this process, with an environment of its own.
type shell map[string]string

func (env shell) process(stdin string) (p Process, stdout, stderr *bytes.Buffer) {
	stdout, stderr = new(bytes.Buffer), new(bytes.Buffer)
	return Process{strings.NewReader(stdin), stdout, stderr, func(name string) string { return env[name] }}, stdout, stderr
}

// call returns standard output, and fails the test unless the command exits 0.
func (env shell) call(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	process, stdout, stderr := env.process(stdin)
	if status := Main(t.Context(), process, args); status != exitOK {
		t.Fatalf("credence %s exited %d:\n%s", strings.Join(args, " "), status, stderr)
	}
	return stdout.String()
}

// results decodes those of one type.
func results[R schemas.Result](t *testing.T, lines string) (all []R) {
	t.Helper()
	for line := range strings.Lines(lines) {
		result, err := schemas.DecodeResult([]byte(line))
		must(t, err)
		if r, ok := result.(R); ok {
			all = append(all, r)
		}
	}
	return all
}
