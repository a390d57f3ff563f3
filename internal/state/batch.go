package state

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A fact is the first byte of each item in a journal entry. The values are stored.
type fact byte

const (
	factResource fact = 7
	factSaid     fact = 8
	factRefused  fact = 9
	factTaken    fact = 10
	factTopic    fact = 11
	factHeard    fact = 12

	factEvidence   fact = 13
	factAlias      fact = 14
	factRecord     fact = 15
	factAccess     fact = 16
	factCommand    fact = 17
	factRequest    fact = 6
	factSuperseded fact = 18

	// 1 to 5 are those of format 1 alone, and 32 to 47 are for the offsets.
)

// A Batch builds one journal entry. The zero value is empty.
type Batch struct {
	spans []span
	facts pack.Writer
	known pack.Writer // facts that the batch's author has applied already
	taken []typeCount

	refused []schemas.Cause

	fields, entry pack.Writer // reused
}

type typeCount struct {
	Type schemas.Type
	n    uint64
}

// Len returns about how many bytes the entry has so far.
func (b *Batch) Len() int { return len(b.facts) + len(b.known) + len(b.spans) }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.spans, b.facts, b.known, b.taken, b.refused = b.spans[:0], b.facts[:0], b.known[:0], b.taken[:0], b.refused[:0]
}

// Taken yields how many events of each type the batch holds.
func (b *Batch) Taken() iter.Seq2[schemas.Type, uint64] {
	return func(yield func(schemas.Type, uint64) bool) {
		for _, c := range b.taken {
			if !yield(c.Type, c.n) {
				return
			}
		}
	}
}

// Refused lists the cause of each refusal in the batch.
func (b *Batch) Refused() []schemas.Cause { return b.refused }

// Entry returns the journal entry, and the shorter one that has the same effect
// on the state that gave its answers. Both are good until the batch changes.
func (b *Batch) Entry() (entry, forAuthor []byte) {
	w := &b.entry
	*w = (*w)[:0]
	w.Len(len(b.spans))
	for _, s := range b.spans {
		s.write(w)
	}
	for _, c := range b.taken {
		w.Byte(byte(factTaken))
		w.Text(string(c.Type))
		w.Uint(c.n)
	}
	*w = append(append(*w, b.facts...), b.known...)
	return *w, (*w)[:len(*w)-len(b.known)]
}

// Cover says that the batch holds all of a partition's offsets in [from, to).
// The entry counts only if the state is then at from.
func (b *Batch) Cover(p Partition, from, to int64) { b.spans = append(b.spans, span{p, from, to}) }

func (b *Batch) begin(f fact) *pack.Writer {
	b.facts.Byte(byte(f))
	return &b.facts
}

// Add packs a valid event, with its ids in the form in which they are compared.
func (b *Batch) Add(event schemas.Event, stamp schemas.Stamp) error {
	switch e := event.(type) {
	case *schemas.Experience:
		b.addEvidence(&e.Evidence, pieceExperience, e.ID, assessment.VoteOf(e), stamp)
	case *schemas.Rating:
		if e.Rater != "" {
			b.addEvidence(&e.Evidence, pieceRater, e.Rater, assessment.VoteOf(e), stamp)
		} else {
			b.addEvidence(&e.Evidence, pieceRating, e.ID, assessment.VoteOf(e), stamp)
		}
	case *schemas.Report:
		b.addEvidence(&e.Evidence, pieceReport, e.ID, assessment.VoteOf(e), stamp)
	case *schemas.Alias:
		b.addAlias(e.Kind, schemas.CleanID(e.ID), aliasVersionOf(e, stamp))
	case *schemas.Record:
		b.addRecord(e, stamp)
	case *schemas.Access:
		writeAccess(b.begin(factAccess), e, stamp)
	case *schemas.AuditCommand:
		b.addCommand(e, stamp)
	case *schemas.RecommendationRequest:
		writeRequest(b.begin(factRequest), e, stamp)
	case *fhir.Resource:
		versions.WriteStamp(b.begin(factResource), stamp)
		e.Pack(&b.facts)
	default:
		return fmt.Errorf("cannot take an event of the Go type %T", event)
	}
	b.count(event.Type())
	return nil
}

func (b *Batch) count(t schemas.Type) {
	i := slices.IndexFunc(b.taken, func(c typeCount) bool { return c.Type == t })
	if i < 0 {
		i, b.taken = len(b.taken), append(b.taken, typeCount{Type: t})
	}
	b.taken[i].n++
}

// writeRecorded spends one byte on the zero time, which most events have.
func writeRecorded(w *pack.Writer, t time.Time) { w.Int(versions.At(t).Micros) }

func readRecorded(r *pack.Reader) versions.Made { return versions.Made{Micros: r.Int()} }

// madeOrDated says when a version of evidence or of an alias was made, which is
// its time unless it tells otherwise. A withdrawal wins a tie.
func madeOrDated(recorded versions.Made, dated time.Time, withdrawn bool) versions.Made {
	made := cmp.Or(recorded, versions.At(dated))
	if withdrawn {
		made.Rank = 1
	}
	return made
}
