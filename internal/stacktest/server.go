package stacktest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A Server is a Kafka broker, a Redis or a Kvrocks that a test can stop and start again.
// It keeps its port and its data, and goes when the test ends.
type Server struct {
	Port string

	t    *testing.T
	name string // as stack.sh knows it
	dir  string
	env  []string
}

// NewKafka starts a broker on port, with further lines of server.properties.
func NewKafka(t *testing.T, port, controllerPort string, settings ...string) *Server {
	t.Helper()
	return newServer(t, "kafka", port,
		"STACK_KAFKA_PORT="+port, "STACK_CONTROLLER_PORT="+controllerPort, "STACK_KAFKA_CONFIG="+strings.Join(settings, "\n"))
}

// NewRedis starts a server with further lines of redis.conf.
func NewRedis(t *testing.T, settings ...string) *Server {
	t.Helper()
	port := FreePort(t)
	return newServer(t, "redis", port, "STACK_REDIS_PORT="+port, "STACK_REDIS_CONFIG="+strings.Join(settings, "\n"))
}

// NewKvrocks starts a server, or skips the test if Kvrocks can be neither found nor fetched.
func NewKvrocks(t *testing.T) *Server {
	t.Helper()
	_, noKvrocks := exec.LookPath("kvrocks")
	if _, noFetcher := exec.LookPath("micromamba"); noKvrocks != nil && noFetcher != nil {
		t.Skip("needs kvrocks or micromamba")
	}
	port := FreePort(t)
	return newServer(t, "kvrocks", port, "STACK_REDIS_SERVER=kvrocks", "STACK_REDIS_PORT="+port)
}

func newServer(t *testing.T, kind, port string, env ...string) *Server {
	t.Helper()
	dir := filepath.Dir(filepath.Dir(Start(t, kind, env...))) // the log is DIR/KIND/log
	return &Server{Port: port, t: t, name: kind, dir: dir, env: append(env, "STACK_DIR="+dir)}
}

// Addr is the server's HOST:PORT.
func (s *Server) Addr() string { return "127.0.0.1:" + s.Port }

// DataDir is where a broker keeps its partitions, each in a folder TOPIC-PARTITION.
func (s *Server) DataDir() string { return filepath.Join(s.dir, s.name, "data") }

// Start returns once a server that was stopped is ready again.
func (s *Server) Start() { script(s.t, s.env, "start", s.name) }

// Stop shuts the server down cleanly.
func (s *Server) Stop() { script(s.t, s.env, "stop", s.name) }

// Kill stops the server with SIGKILL.
func (s *Server) Kill() { script(s.t, s.env, "kill", s.name) }

// Pause freezes the server. It waits for that, since on a busy machine a server may answer a further request first.
func (s *Server) Pause() {
	s.t.Helper()
	s.withPid("kill", "-STOP")
	for !strings.HasPrefix(s.withPid("ps", "-o", "state=", "-p"), "T") {
		time.Sleep(time.Millisecond)
	}
}

// Resume ends a pause.
func (s *Server) Resume() {
	s.t.Helper()
	s.withPid("kill", "-CONT")
}

// withPid runs a program with the server's process id as its last argument, and returns its output.
func (s *Server) withPid(program string, args ...string) string {
	s.t.Helper()
	pid, err := os.ReadFile(filepath.Join(s.dir, s.name, "pid"))
	if err != nil {
		s.t.Fatal(err)
	}
	output, err := exec.Command(program, append(args, strings.TrimSpace(string(pid)))...).Output()
	if err != nil {
		s.t.Fatalf("%s, for %s: %v", program, s.name, err)
	}
	return string(output)
}
