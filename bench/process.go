package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A pid is a process whose costs /proc tells.
type pid int

func (p *pid) read(stackDir, server string) error {
	text, err := os.ReadFile(filepath.Join(stackDir, server, "pid"))
	if err == nil {
		_, err = fmt.Sscan(string(text), p)
	}
	return err
}

// cpu returns the user and system seconds of the process and of the children that it has waited for.
func (p pid) cpu() (seconds float64) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
	_, after, found := strings.Cut(string(stat), ") ")
	if !found {
		panic(fmt.Sprintf("process %d has gone", p))
	}
	for _, field := range strings.Fields(after)[11:15] {
		var ticks float64
		_, _ = fmt.Sscan(field, &ticks)
		seconds += ticks / 100
	}
	return seconds
}

// peakMemory returns the most bytes that the process has had resident.
func (p pid) peakMemory() (bytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(after, &bytes)
	return bytes * 1024
}

// A process is a contender. A baseline prints its progress as two numbers a line.
type process struct {
	pid
	cmd      *exec.Cmd
	progress atomic.Pointer[[2]int]
	ended    chan struct{}
	log      strings.Builder
}

func (env *environment) start(name string, args ...string) (*process, error) {
	p := &process{cmd: exec.Command(name, args...), ended: make(chan struct{})}
	p.cmd.Stderr = &p.log
	out, err := p.cmd.StdoutPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	p.pid = pid(p.cmd.Process.Pid)
	env.processes = append(env.processes, p)
	go func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			var progress [2]int
			if _, err := fmt.Sscan(lines.Text(), &progress[0], &progress[1]); err == nil {
				p.progress.Store(&progress)
			}
		}
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	return p, nil
}

// reached returns a condition: that one of the progress numbers is at want.
func (p *process) reached(which, want int) func() (bool, error) {
	return func() (bool, error) {
		select {
		case <-p.ended:
			return false, errors.New(p.cmd.Path + " has ended:\n" + p.log.String())
		default:
			progress := p.progress.Load()
			return progress != nil && progress[which] == want, nil
		}
	}
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) stop(s syscall.Signal) {
	p.signal(s)
	<-p.ended
}

func (p *process) kill() { p.stop(syscall.SIGKILL) }

// A footprint is a command's CPU seconds and its peak of resident bytes.
type footprint struct{ cpu, memory float64 }

// call runs a command of Credence to its end; write, if any, streams its input. It polls
// for the peak of memory, since the one that wait(2) reports is never below this process's own.
func (b build) call(ctx context.Context, write func(io.Writer) error, stdout io.Writer, args ...string) (f footprint, err error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, b.path, args...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	if write != nil {
		in, out := io.Pipe()
		defer in.Close()
		cmd.Stdin = in
		go func() {
			buffered := bufio.NewWriterSize(out, mebibyte)
			out.CloseWithError(errors.Join(write(buffered), buffered.Flush()))
		}()
	}
	if err := cmd.Start(); err != nil {
		return f, err
	}
	if b.memoryCap > 0 {
		if err := unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: b.memoryCap, Max: b.memoryCap}, nil); err != nil {
			return f, errors.Join(err, cmd.Process.Kill())
		}
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case <-time.After(5 * time.Millisecond):
			f.memory = max(f.memory, pid(cmd.Process.Pid).peakMemory())
		case err := <-ended:
			if err != nil {
				return f, fmt.Errorf("credence %s: %w\n%s", args[0], err, &stderr)
			}
			f.cpu = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
			return f, nil
		}
	}
}

// A cost is what one run took, in seconds.
type cost struct{ wall, cpu, broker float64 }

// measure wakes suspended processes, and suspends them again once done returns.
// Their CPU includes that of Redis, which is idle but for Credence.
func (env *environment) measure(done func() error, processes ...*process) (cost, error) {
	read := func() cost {
		c := cost{wall: float64(time.Now().UnixNano()) / 1e9, cpu: env.redisPID.cpu(), broker: env.kafkaPID.cpu()}
		for _, p := range processes {
			c.cpu += p.cpu()
		}
		return c
	}
	before := read()
	signalAll(syscall.SIGCONT, processes)
	if err := done(); err != nil {
		return cost{}, err
	}
	after := read()
	signalAll(syscall.SIGSTOP, processes)
	return cost{after.wall - before.wall, after.cpu - before.cpu, after.broker - before.broker}, nil
}

func signalAll(s syscall.Signal, processes []*process) {
	for _, p := range processes {
		p.signal(s)
	}
}
