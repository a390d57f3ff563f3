package storetest

import (
	"errors"
	"testing"

	"github.com/credence-health/credence/internal/store"
)

// Generations takes an empty Redis that has been claimed through a reset and a sweep.
func Generations(t *testing.T, s *store.Redis) {
	at := appendAll(t, s, store.Position{}, "a")
	commit(t, s, change(0, "", "old", set("k", "f", "old")), change(255, "", "old", set("k", "f", "old")))
	check(t, s.Reset(t.Context(), store.Position{Seq: at.Seq, Token: at.Token + 2}))
	wantEntries(t, s, store.Position{}, "a")

	check(t, s.Reset(t.Context(), at))
	if _, err := s.Append(t.Context(), store.Position{}, nil); !errors.Is(err, store.ErrDiverged) {
		t.Fatalf("after a reset: got %v, want ErrDiverged", err)
	}
	check(t, s.Claim(t.Context()))
	wantEntries(t, s, store.Position{})
	wantHeads(t, s, []store.Shard{0, 255}, "", "")
	m := model{}
	commit(t, s, m.apply(change(0, "", "new", set("k", "g", "new")))...)
	m.verify(t, s)
	check(t, s.Sweep(t.Context()))
	m.verify(t, s)
}
