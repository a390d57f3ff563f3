//go:build unix

package consumers

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/credence-health/credence/schemas"
)

// A limit on the size of files fails writes as a full disk does. It holds for the
// whole process, so this test must not be parallel.
func TestAFullDiskIsAnErrorOfEveryCall(t *testing.T) {
	f, dir := fixture{T: t}, t.TempDir()
	e, err := Open(t.Context(), dir, Settings{})
	f.check(err)
	var limit syscall.Rlimit
	f.check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	makeRoom := func() { f.check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }
	defer makeRoom()
	f.check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))

	acknowledged := 0
	for err == nil {
		events := make([]schemas.Event, 2000)
		for i := range events {
			events[i] = &schemas.Record{ID: fmt.Sprint(acknowledged + i), Patient: "sara", Fields: []schemas.Field{{Name: "pulse"}}}
		}
		if err = e.Ingest(t.Context(), slices.Values(events)); err == nil {
			acknowledged += len(events)
		}
	}
	for call, err := range map[string]error{
		"Ingest": err, "Answer": e.Answer(t.Context(), func(schemas.Result) error { return nil }, nil), "Run": e.Run(t.Context()), "Close": e.Close(),
	} {
		if !errors.Is(err, syscall.EFBIG) {
			t.Errorf("%s returned %v, want the disk's error", call, err)
		}
	}

	makeRoom()
	e, err = Open(t.Context(), dir, Settings{})
	f.check(err)
	if owed := len(f.answer(e)); owed != acknowledged || owed == 0 {
		t.Errorf("%d records are owed a result, want the %d that were acknowledged", owed, acknowledged)
	}
	f.check(e.Close())
}
