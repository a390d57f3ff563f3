// Package stacktest starts real servers for tests that need settings of their
// own, through deploy/stack/stack.sh.
package stacktest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Start runs "kafka" or "redis" until the test ends. env holds the script's
// variables as NAME=VALUE.
func Start(t *testing.T, server string, env ...string) {
	t.Helper()
	env = append(env, "STACK_DIR="+t.TempDir())
	t.Cleanup(func() { script(t, env, "destroy") })
	script(t, env, "start", server)
}

// KafkaJars returns the folder that holds Kafka's jars.
func KafkaJars(t *testing.T) string {
	t.Helper()
	return script(t, nil, "jars")
}

func script(t *testing.T, env []string, args ...string) string {
	t.Helper()
	module := filepath.Dir(output(t, exec.Command("go", "env", "GOMOD")))
	cmd := exec.Command(filepath.Join(module, "deploy", "stack", "stack.sh"), args...)
	cmd.Env = append(os.Environ(), env...)
	return output(t, cmd)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return strings.TrimSpace(string(out))
}
