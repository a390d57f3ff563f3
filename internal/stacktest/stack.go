// Package stacktest starts real servers for tests that need settings of their
// own, through deploy/stack/stack.sh.
package stacktest

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t *testing.T) string {
	t.Helper()
	return freePorts(t, 1)[0]
}

// freePorts holds each port until it has all, so that no two are the same.
func freePorts(t *testing.T, n int) (ports []string) {
	t.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// Start runs "kafka" or "redis" until the test ends, and returns the path of its
// log. env holds the script's variables as NAME=VALUE.
func Start(t *testing.T, server string, env ...string) (log string) {
	t.Helper()
	dir := t.TempDir()
	env = append(env, "STACK_DIR="+dir)
	t.Cleanup(func() { script(t, env, "destroy") })
	script(t, env, "start", server)
	return filepath.Join(dir, server, "log")
}

// Redis runs a server with further lines of redis.conf, and returns its port.
func Redis(t *testing.T, settings ...string) (port string) {
	t.Helper()
	port = FreePort(t)
	Start(t, "redis", "STACK_REDIS_PORT="+port, "STACK_REDIS_CONFIG="+strings.Join(settings, "\n"))
	return port
}

// RedisCluster is [Redis] for a cluster of one node, which holds every slot.
func RedisCluster(t *testing.T, settings ...string) (port string) {
	t.Helper()
	port = Redis(t, append(settings, "cluster-enabled yes", "cluster-port "+FreePort(t), "cluster-announce-ip 127.0.0.1")...)
	cluster := func(args ...string) string {
		return output(t, exec.Command("redis-cli", append([]string{"-e", "-p", port, "cluster"}, args...)...))
	}
	cluster("addslotsrange", "0", "16383")
	Eventually(t, "form a cluster", func() error {
		if info := cluster("info"); !strings.Contains(info, "cluster_state:ok") {
			return errors.New(info)
		}
		return nil
	})
	return port
}

// Eventually calls try until it succeeds, and fails the test after a minute.
func Eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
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
