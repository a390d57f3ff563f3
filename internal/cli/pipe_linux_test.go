package cli

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

// The results fit in the pipe's buffer, so every write succeeds.
func TestResultsLeftInAPipeStayOwed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		read   func(*os.File)
		status int
		says   string
		owed   map[schemas.Type]int
	}{
		"the reader takes all": {read: func(r *os.File) { _, _ = io.Copy(io.Discard, r) }},
		"the reader exits early": {
			read:   func(r *os.File) { _, _ = r.Read(make([]byte, 10)); _ = r.Close() },
			status: exitFailed, says: "still owed", owed: map[schemas.Type]int{schemas.TypeReliability: 3},
		},
	} {
		r, w, err := os.Pipe()
		must(t, err)
		go c.read(r)
		env := onFolder(t)
		process, _, stderr := env.process(recordsByTony(3))
		process.Stdout = w
		if status := Main(t.Context(), process, []string{"run", "-"}); status != c.status || !strings.Contains(stderr.String(), c.says) {
			t.Errorf("%s: exit %d: %s", name, status, stderr)
		}
		must(t, w.Close())
		env.wantOwed(t, c.owed)
	}
}

func TestAReaderThatStandsStillIsNotWaitedForForEver(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	defer w.Close()
	_, err = w.WriteString("a result")
	must(t, err)
	if received, err := awaitPipe(w, time.Millisecond); received || err != nil {
		t.Errorf("got %v and %v, want neither a receipt nor an error", received, err)
	}
}
