//go:build chaos

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// mark is in everything that must stay private. It is all letters, so that it
// cannot be told from a harmless word by its shape.
const mark = "zqmarked"

func wantPrivate(t *testing.T, where, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(strings.ToLower(line), mark) {
			t.Errorf("private data in %s: %.300s", where, line)
			return
		}
	}
}

// A transcript collects what a process prints.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *transcript) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *transcript) tail() string {
	lines := strings.Split(l.String(), "\n")
	return strings.Join(lines[max(0, len(lines)-8):], "\n")
}

// A process is a command that ends with its test at the latest.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

// command prepares a process that has the given variables, and no other of Credence's.
func command(t *testing.T, env []string, args ...string) *process {
	p := &process{t: t, cmd: exec.Command(args[0], args[1:]...), done: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CREDENCE_") })
	p.cmd.Env = slices.Concat(inherited, []string{"CREDENCE_NOW=" + today.Format(time.RFC3339)}, env)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	return p
}

// capped returns the words that run a command with at most so much heap and stack.
func capped(mebibytes int, args ...string) []string {
	return append([]string{"prlimit", "--data=" + strconv.Itoa(mebibytes<<20)}, args...)
}

func (p *process) start() *process {
	p.t.Helper()
	check(p.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the status is in cmd.ProcessState
		close(p.done)
	}()
	p.t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.done
	})
	return p
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *process) signal(s syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(s); err != nil {
		p.t.Fatalf("%v: %v\n%s", s, err, p.stderr.tail())
	}
}

// killed is the exit status of a process that a signal ended.
const killed = -1

// wantExit waits for the process to end with a status, having said all the phrases.
func (p *process) wantExit(status int, phrases ...string) *process {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(patience()):
		p.t.Fatalf("%s has not ended:\n%s", p.cmd, p.stderr.tail())
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.t.Fatalf("%s ended with status %d, want %d:\n%s", p.cmd, got, status, p.stderr.tail())
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.stderr.String(), phrase) {
			p.t.Errorf("%s did not say %q:\n%s", p.cmd, phrase, p.stderr.tail())
		}
	}
	return p
}

// peakMiB is the most memory that a running process has had resident.
func (p *process) peakMiB() (mebibytes int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	check(p.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &mebibytes)
	check(p.t, err)
	return mebibytes >> 10
}

// A worker is a process of credence serve.
type worker struct {
	*process
	addr string
}

func (w *worker) get(path string) (status int, body string, err error) {
	w.t.Helper()
	if !w.running() {
		w.t.Fatalf("a worker has ended by itself:\n%s", w.stderr.tail())
	}
	client := http.Client{Timeout: time.Minute}
	response, err := client.Get("http://" + w.addr + path)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	wantPrivate(w.t, path, string(text))
	return response.StatusCode, string(text), err
}

func (w *worker) await(path string, want int) {
	w.t.Helper()
	eventually(w.t, path, func() error {
		status, _, err := w.get(path)
		return errors.Join(err, unless(status == want, "status %d, want %d", status, want))
	})
}

func (w *worker) awaitReady()   { w.t.Helper(); w.await("/readyz", http.StatusOK) }
func (w *worker) awaitUnready() { w.t.Helper(); w.await("/readyz", http.StatusServiceUnavailable) }

// metric sums a metric over its labels.
func (w *worker) metric(name string) (sum int) {
	w.t.Helper()
	var text string
	eventually(w.t, "/metrics", func() (err error) {
		_, text, err = w.get("/metrics")
		return errors.Join(err, unless(strings.Contains(text, "credence_events_total"), "it has none of ours"))
	})
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "credence_"+name) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			check(w.t, err)
			sum += int(value)
		}
	}
	return sum
}

func (w *worker) taken() int { return w.metric("events_total") }

func (w *worker) kill() {
	w.t.Helper()
	w.signal(syscall.SIGKILL)
	w.wantExit(killed)
}

// stop asks the worker to end, and returns how long it took.
func (w *worker) stop() time.Duration {
	w.t.Helper()
	w.taken() // a last search of its metrics
	began := time.Now()
	w.signal(syscall.SIGTERM)
	w.wantExit(0)
	return time.Since(began).Round(time.Millisecond)
}
