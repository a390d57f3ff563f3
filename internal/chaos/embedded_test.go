//go:build chaos

package chaos

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// A job is a file for credence run, and what it should give.
type job struct {
	lines []byte
	path  string
	clean *cleanRun
}

// jobOf takes n messages and then some questions, for a store that holds other input already.
func jobOf(t *testing.T, h *hospital, held []message, n int) job {
	all := h.take(n)
	h.startAsking()
	var j job
	valid := slices.Clone(held)
	for _, m := range append(all, h.take(2000)...) {
		if m.content() != nil {
			_, line, err := m.encode(1)
			check(t, err)
			j.lines, valid = fmt.Appendf(j.lines, "%s\n", line), append(valid, m)
		}
	}
	j.path, j.clean = filepath.Join(t.TempDir(), "events.jsonl"), runClean(t, valid)
	check(t, os.WriteFile(j.path, j.lines, 0o600))
	return j
}

// finish requires that the store in dir opens, and that running the job again
// gives the clean results and state, whatever was printed before.
func (j job) finish(t *testing.T, dir, printed string) {
	t.Helper()
	command(t, nil, binary, "status", "--data", dir).start().wantExit(0)
	again := command(t, nil, binary, "run", "--data", dir, j.path).start().wantExit(0)
	results := newResults()
	for line := range strings.Lines(printed[:strings.LastIndexByte(printed, '\n')+1] + again.stdout.String()) {
		result, err := schemas.DecodeResult([]byte(line))
		check(t, err)
		results.add(t, result, 1) // one process prints in the order of revisions
	}
	check(t, differ("results", results.gists(), j.clean.results))

	pipeline, err := consumers.OpenCopy(t.Context(), dir, consumers.Settings{Now: today})
	check(t, err)
	defer pipeline.Close()
	view, err := pipeline.View(t.Context())
	check(t, err)
	check(t, differ("agents and patients", j.clean.describe(t, view), j.clean.state))
}

func folderBytes(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // files come and go
		}
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
		return nil
	})
	return total
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	j := jobOf(t, newHospital(*seed), nil, size(60_000, 500_000))

	t.Run("killed while reading, and a second process", func(t *testing.T) {
		dir := t.TempDir()
		p := command(t, nil, binary, "run", "--data", dir, "-")
		input, err := p.cmd.StdinPipe()
		check(t, err)
		p.start()
		_, err = input.Write(j.lines[:len(j.lines)*9/10])
		check(t, err)
		eventually(t, "a first entry", func() error { return unless(folderBytes(dir) > 1<<20, "the store is empty") })
		command(t, nil, binary, "run", "--data", dir, j.path).start().wantExit(1, "another Credence process")
		command(t, nil, binary, "serve", "--data", dir, "--listen", freeAddr(t)).start().wantExit(1, "another Credence process")
		p.signal(syscall.SIGKILL)
		j.finish(t, dir, p.wantExit(killed).stdout.String())
	})

	t.Run("killed while answering", func(t *testing.T) {
		dir := t.TempDir()
		var printed bytes.Buffer
		for kill := range int64(size(2, 8)) {
			p := command(t, nil, binary, "run", "--data", dir, j.path)
			output, pipe, err := os.Pipe()
			check(t, err)
			p.cmd.Stdout = pipe
			p.start()
			check(t, pipe.Close())
			_, err = io.CopyN(&printed, output, (kill+1)<<20) // the full pipe holds it in mid-run
			check(t, err)
			p.signal(syscall.SIGKILL)
			p.wantExit(killed)
			check(t, output.Close())
			printed.Truncate(bytes.LastIndexByte(printed.Bytes(), '\n') + 1)
		}
		j.finish(t, dir, printed.String())
	})

	t.Run("file size limit", func(t *testing.T) {
		dir := t.TempDir()
		p := command(t, nil, "prlimit", "--fsize=1500000", binary, "run", "--data", dir, j.path).start()
		j.finish(t, dir, p.wantExit(1, "file too large").stdout.String())
	})

	t.Run("full disk", func(t *testing.T) {
		if output, err := exec.Command("unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", t.TempDir()).CombinedOutput(); err != nil {
			t.Skipf("this user cannot have a file system of its own: %v: %s", err, output)
		}
		// The disk goes with its mount namespace, so the script copies what is on it.
		const script = `mount -t tmpfs -o "size=$1" none "$2" || exit 9; "$4" run --data "$2" "$5"; status=$?; cp -a "$2/." "$3"; exit $status`
		for _, kibibytes := range []int{500, 2000, 3500}[:size(1, 3)] {
			disk, dir := t.TempDir(), t.TempDir()
			p := command(t, nil, "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", fmt.Sprint(kibibytes, "k"), disk, dir, binary, j.path).start()
			j.finish(t, dir, p.wantExit(1, "no space left").stdout.String())
		}
	})
}
