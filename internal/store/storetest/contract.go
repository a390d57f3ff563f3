// Package storetest holds every back end of package store to one contract.
package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/store"
)

// Contract tests the empty stores that open returns.
func Contract(t *testing.T, open func(*testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"entries keep their order and bytes":          order,
		"a position that was never there diverges":    diverged,
		"long journals are read in pieces":            pieces,
		"a checkpoint stands in for trimmed entries":  checkpoint,
		"a failed save leaves the old checkpoint":     failedSave,
		"an older checkpoint does not replace a new":  olderSave,
		"a writer that is behind appends at the end":  behind,
		"a shorter checkpoint leaves no parts behind": shorter,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendAll(t *testing.T, s store.Store, at store.Position, entries ...string) store.Position {
	t.Helper()
	for _, data := range entries {
		var err error
		at, err = s.Append(t.Context(), at, []byte(data))
		check(t, err)
	}
	return at
}

func wantEntries(t *testing.T, s store.Store, after store.Position, want ...string) (reads int) {
	t.Helper()
	var got []string
	for more := true; more; reads++ {
		var entries []store.Entry
		var err error
		entries, more, err = s.Read(t.Context(), after)
		check(t, err)
		for _, e := range entries {
			got, after = append(got, e.Data), e.Position
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("read %.40q, want %.40q", got, want)
	}
	return reads
}

func parts(texts ...string) func(func([]byte) error) error {
	return func(emit func([]byte) error) error {
		for _, text := range texts {
			if err := emit([]byte(text)); err != nil {
				return err
			}
		}
		return nil
	}
}

func wantCheckpoint(t *testing.T, s store.Store, wantAt store.Position, want ...string) {
	t.Helper()
	var got []string
	at, err := s.Load(t.Context(), func(part string) error { got = append(got, part); return nil })
	check(t, err)
	if at != wantAt || !slices.Equal(got, want) {
		t.Fatalf("loaded %q at %v, want %q at %v", got, at, want, wantAt)
	}
}

func order(t *testing.T, s store.Store) {
	wantEntries(t, s, store.Position{})
	wantCheckpoint(t, s, store.Position{})
	first := appendAll(t, s, store.Position{}, "a")
	last := appendAll(t, s, first, "\x00\xff\r\n", "", "d")
	wantEntries(t, s, store.Position{}, "a", "\x00\xff\r\n", "", "d")
	wantEntries(t, s, first, "\x00\xff\r\n", "", "d")
	wantEntries(t, s, last)
}

func behind(t *testing.T, s store.Store) {
	first := appendAll(t, s, store.Position{}, "a")
	appendAll(t, s, first, "b")
	if at := appendAll(t, s, first, "c"); at.Seq != 3 {
		t.Fatalf("appended as entry %d, want 3", at.Seq)
	}
	wantEntries(t, s, first, "b", "c")
}

func diverged(t *testing.T, s store.Store) {
	at := appendAll(t, s, store.Position{}, "a", "b")
	for _, wrong := range []store.Position{{Seq: at.Seq, Token: at.Token + 2}, {Seq: at.Seq + 1, Token: at.Token}, {Seq: 1, Token: at.Token}} {
		_, _, readErr := s.Read(t.Context(), wrong)
		_, appendErr := s.Append(t.Context(), wrong, []byte("c"))
		saveErr := s.Save(t.Context(), wrong, parts("state"))
		for _, err := range []error{readErr, appendErr, saveErr} {
			if !errors.Is(err, store.ErrDiverged) {
				t.Errorf("at %v: got %v, want ErrDiverged", wrong, err)
			}
		}
	}
	wantEntries(t, s, store.Position{}, "a", "b")
	wantCheckpoint(t, s, store.Position{})
}

func pieces(t *testing.T, s store.Store) {
	large := []string{strings.Repeat("x", 5<<20), strings.Repeat("y", 3<<20), "z"}
	appendAll(t, s, store.Position{}, large...)
	if reads := wantEntries(t, s, store.Position{}, large...); reads < 2 {
		t.Errorf("8 MiB came in %d read", reads)
	}
}

func checkpoint(t *testing.T, s store.Store) {
	first := appendAll(t, s, store.Position{}, "a")
	at := appendAll(t, s, first, "b")
	last := appendAll(t, s, at, "ccc")
	check(t, s.Save(t.Context(), at, parts("one", "two")))
	wantEntries(t, s, first, "b", "ccc")

	check(t, s.Trim(t.Context()))
	wantCheckpoint(t, s, at, "one", "two")
	wantEntries(t, s, at, "ccc")
	if _, _, err := s.Read(t.Context(), first); !errors.Is(err, store.ErrDiverged) {
		t.Errorf("reading what was trimmed: got %v, want ErrDiverged", err)
	}
	size, err := s.Size(t.Context())
	check(t, err)
	if want := (store.Size{Journal: 3, Checkpoint: 6}); size != want {
		t.Errorf("size is %+v, want %+v", size, want)
	}

	check(t, s.Save(t.Context(), last, parts("three")))
	check(t, s.Trim(t.Context()))
	appendAll(t, s, last, "d")
	wantEntries(t, s, last, "d")
}

func failedSave(t *testing.T, s store.Store) {
	first := appendAll(t, s, store.Position{}, "a")
	check(t, s.Save(t.Context(), first, parts("old")))
	second := appendAll(t, s, first, "b")
	crash := errors.New("crash")
	err := s.Save(t.Context(), second, func(emit func([]byte) error) error {
		return errors.Join(parts("half", "of", "it")(emit), crash)
	})
	if !errors.Is(err, crash) {
		t.Fatalf("got %v, want the writer's error", err)
	}
	wantCheckpoint(t, s, first, "old")
	check(t, s.Save(t.Context(), second, parts("new")))
	wantCheckpoint(t, s, second, "new")
}

func olderSave(t *testing.T, s store.Store) {
	first := appendAll(t, s, store.Position{}, "a")
	second := appendAll(t, s, first, "b")
	check(t, s.Save(t.Context(), second, parts("new")))
	check(t, s.Save(t.Context(), first, parts("old")))
	wantCheckpoint(t, s, second, "new")
}

func shorter(t *testing.T, s store.Store) {
	var at store.Position
	for count := 3; count > 0; count-- {
		at = appendAll(t, s, at, "entry")
		want := slices.Repeat([]string{fmt.Sprint(count)}, count)
		check(t, s.Save(t.Context(), at, parts(want...)))
		wantCheckpoint(t, s, at, want...)
	}
}
