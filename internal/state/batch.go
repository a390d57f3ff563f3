package state

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A fact is the first byte of each item in a journal entry. The values are stored.
type fact byte

const (
	factEvidence fact = iota + 1
	factAlias
	factRecord
	factAccess
	factCommand
	factRequest
	factResource
	factSaid
	factRefused
	factTaken
	factTopic
	factHeard
	// 32 to 47 are for the offsets.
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

// Add packs a valid event.
func (b *Batch) Add(event schemas.Event, stamp schemas.Stamp) error {
	switch e := event.(type) {
	case *schemas.Experience:
		b.addEvidence(&e.Evidence, pieceExperience, e.ID, assessment.VoteOf(e))
	case *schemas.Rating:
		if e.Rater != "" {
			b.addEvidence(&e.Evidence, pieceRater, e.Rater, assessment.VoteOf(e))
		} else {
			b.addEvidence(&e.Evidence, pieceRating, e.ID, assessment.VoteOf(e))
		}
	case *schemas.Report:
		b.addEvidence(&e.Evidence, pieceReport, e.ID, assessment.VoteOf(e))
	case *schemas.Alias:
		writeAlias(b.begin(factAlias), e)
	case *schemas.Record:
		b.addRecord(e, stamp)
	case *schemas.Access:
		writeAccess(b.begin(factAccess), e)
	case *schemas.AuditCommand:
		writeCommand(b.begin(factCommand), e, stamp)
	case *schemas.RecommendationRequest:
		writeRequest(b.begin(factRequest), e, stamp)
	case *fhir.Resource:
		writeStamp(b.begin(factResource), stamp)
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

func writeStamp(w *pack.Writer, s schemas.Stamp) {
	w.Int(s.Millis)
	w.Byte(s.Topic)
	w.Uint(uint64(s.Partition))
	w.Uint(uint64(s.Offset))
}

func readStamp(r *pack.Reader) schemas.Stamp {
	return schemas.Stamp{Millis: r.Int(), Topic: r.Byte(), Partition: int32(r.Uint()), Offset: int64(r.Uint())}
}

// keepTexts reads a list of strings that will outlive their journal entry.
func keepTexts(r *pack.Reader) []string {
	list := r.Texts(nil)
	for i, s := range list {
		list[i] = strings.Clone(s)
	}
	return list
}
