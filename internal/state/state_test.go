package state

import (
	"errors"
	"strings"
	"testing"
	"unsafe"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/schemas"
)

func newState() *State { return New(Model{Reliability: assessment.DefaultParams()}) }

func apply(t *testing.T, s *State, b *Batch) {
	t.Helper()
	if err := s.Apply(0, string(b.Entry())); err != nil {
		t.Fatal(err)
	}
}

func TestAnEntryCountsOnlyAtItsOffsets(t *testing.T) {
	s, p := newState(), Partition{"records", 2}
	for _, r := range []offsetRange{{p, 0, 5}, {p, 0, 5}, {p, 3, 9}, {p, 6, 9}, {p, 5, 7}} {
		var batch Batch
		batch.Cover(r.Partition, r.from, r.to)
		if err := batch.Add(&schemas.Record{ID: "r", Patient: "p"}, schemas.Stamp{}); err != nil {
			t.Fatal(err)
		}
		apply(t, s, &batch)
	}
	if at, taken, queued := s.Offsets()[p], s.Totals(shard.Totals{}).Taken[schemas.TypeRecord], s.Backlog.Last(); at != 7 || taken != 2 || queued != 2 {
		t.Errorf("at offset %d with %d events and %d entries to file, want 7, 2 and 2", at, taken, queued)
	}
}

func TestRangesOfReceiptsJoinInAnyOrder(t *testing.T) {
	s, p := newState(), Partition{"reliability", 0}
	for _, step := range []struct{ from, to, want int64 }{{4, 6, 0}, {8, 9, 0}, {0, 2, 2}, {0, 1, 2}, {1, 5, 6}, {6, 8, 9}} {
		var batch Batch
		batch.ReceiptsKnown(p, step.from, step.to)
		apply(t, s, &batch)
		loaded := newState()
		if err := s.Save(func(entry []byte) error { return loaded.Apply(0, string(entry)) }); err != nil {
			t.Fatal(err)
		}
		if s = loaded; s.Offsets()[p] != step.want {
			t.Fatalf("after [%d, %d) it is at %d, want %d", step.from, step.to, s.Offsets()[p], step.want)
		}
	}
}

func TestANewKindOfFactIsToldFromDamage(t *testing.T) {
	var batch Batch
	appendFact(&batch.facts, 200, []byte("of a later version"))
	entry := string(batch.Entry())
	if err := newState().Apply(0, entry); !errors.Is(err, ErrUnknownFact) {
		t.Errorf("a whole entry gives %v", err)
	}
	if err := newState().Apply(0, entry[:len(entry)-1]); !errors.Is(err, pack.ErrCorrupt) {
		t.Errorf("one that is cut short gives %v", err)
	}
}

// Entries that are mostly evidence or FHIR would otherwise stay in memory whole, and
// far beyond what the backlog counts.
func TestASmallSectionDoesNotKeepItsEntryInMemory(t *testing.T) {
	var batch Batch
	batch.Patients.Record(&schemas.Record{ID: "r", Patient: "p"}, schemas.Stamp{})
	for range 1000 {
		batch.Hurry()
	}
	s, entry := newState(), batch.Entry()
	if err := s.Apply(0, unsafe.String(&entry[0], len(entry))); err != nil {
		t.Fatal(err)
	}
	facts := s.Backlog.After(0)[0].Sections[0].Facts
	before := strings.Clone(facts)
	if clear(entry); facts != before {
		t.Error("the section shares its entry's memory")
	}
}
