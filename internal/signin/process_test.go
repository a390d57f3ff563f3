//go:build integration

package signin

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A process is a server that ends with its test at the latest.
type process struct {
	name, logFile string
	cancel        context.CancelFunc
	done          chan struct{}
}

// environment has the given variables, and no other of Credence's or Keycloak's.
func environment(variables []string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "CREDENCE_") || strings.HasPrefix(v, "KC_")
	})
	return append(inherited, variables...)
}

func start(t *testing.T, name string, variables []string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	p := &process{name, filepath.Join(t.TempDir(), "log"), cancel, make(chan struct{})}
	log := must(os.Create(p.logFile))
	defer log.Close()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(variables), log, log
	// Keycloak's script passes SIGTERM on to its Java, which SIGKILL would leave running.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // a server that ends early shows in the calls to it
		close(p.done)
	}()
	t.Cleanup(func() {
		p.stop()
		if t.Failed() {
			log := p.log()
			t.Logf("the end of the log of %s:\n%s", name, log[max(0, len(log)-3000):])
		}
	})
	return p
}

func (p *process) stop() {
	p.cancel()
	<-p.done
}

func (p *process) log() string { return string(must(os.ReadFile(p.logFile))) }

// awaitOK waits until the process serves a path. A busy machine can take minutes to start a JVM.
func (p *process) awaitOK(t *testing.T, at endpoint, path string) {
	t.Helper()
	timeout := time.After(5 * time.Minute)
	for at.check(http.StatusOK, "", "GET "+path) != nil {
		select {
		case <-p.done:
			t.Fatalf("%s has ended", p.name)
		case <-timeout:
			t.Fatalf("%s is not ready", p.name)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// output runs a command to its end.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	cmd.Stderr = t.Output()
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return strings.TrimSpace(string(text))
}
