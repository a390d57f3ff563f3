// Package publication keeps track of which results are out.
//
// For each record, agent and question, Credence stores a summary of the newest
// result that it published. A result is needed wherever a fresh assessment has
// another summary, whatever the cause: a new question, new evidence, a new month,
// a crash, or a worker that woke from a pause and published something stale.
package publication

import (
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// Published sums up a result: enough to tell whether a fresh one would say the same.
// Its digests are stored, and travel with results, so they must never change.
type Published struct {
	Revision int64   // 0 if nothing was published
	Input    uint64  // a digest of what was assessed, or [Uncertain]
	Outcome  Outcome // a digest of what came of it
}

// Uncertain is the input of a result that readers may or may not have. No fresh
// assessment has it, so the result is published again.
const Uncertain = 0

// Matches reports whether two results say the same of the same input.
func (p Published) Matches(q Published) bool { return p.Input == q.Input && p.Outcome == q.Outcome }

// Merge keeps the higher revision, as a reader of the results does, and reports
// any change. Of two results with one revision a reader may keep either.
func (p *Published) Merge(other Published) bool {
	switch {
	case other.Revision > p.Revision:
		*p = other
	case other.Revision == p.Revision && other != *p:
		p.Input = Uncertain
	default:
		return false
	}
	return true
}

// Write appends the summary.
func (p Published) Write(w *pack.Writer) {
	w.Int(p.Revision)
	w.Hash(p.Input)
	w.Hash(uint64(p.Outcome))
}

// ReadPublished takes what [Published.Write] appended.
func ReadPublished(r *pack.Reader) Published { return Published{r.Int(), r.Hash(), Outcome(r.Hash())} }

// An Outcome is a digest of a result. That of a record or an agent has the
// verdict in its lowest bits.
type Outcome uint64

const (
	rankBits Outcome = 0b011 // the verdict's rank; 0 for a withdrawn record
	fhirBit  Outcome = 0b100
	lowBits          = 3
)

// NewOutcome returns the outcome of a record or an agent.
func NewOutcome(details uint64, rank int, fromFHIR bool) Outcome {
	o := Outcome(details<<lowBits) | Outcome(rank)
	if fromFHIR {
		o |= fhirBit
	}
	return o
}

// SameDetails reports whether two outcomes were made from the same details.
func (o Outcome) SameDetails(other Outcome) bool { return o>>lowBits == other>>lowBits }

// FromFHIR reports whether the result was about a FHIR resource.
func (o Outcome) FromFHIR() bool { return o&fhirBit != 0 }

// Verdict is empty for a withdrawn record.
func (o Outcome) Verdict() schemas.Verdict {
	return [...]schemas.Verdict{"", schemas.Unreliable, schemas.Uncertain, schemas.Reliable}[o&rankBits]
}

// VerdictCounts counts the newest results by their verdict's rank.
type VerdictCounts [4]int64

// Replace counts a result in place of another.
func (c *VerdictCounts) Replace(before, after Published) {
	if before.Revision != 0 {
		c[before.Outcome&rankBits]--
	}
	if after.Revision != 0 {
		c[after.Outcome&rankBits]++
	}
}

// ByVerdict leaves out the withdrawn records.
func (c VerdictCounts) ByVerdict() map[schemas.Verdict]int64 {
	counts := map[schemas.Verdict]int64{}
	for _, v := range []schemas.Verdict{schemas.Unreliable, schemas.Uncertain, schemas.Reliable} {
		counts[v] = c[v.Rank()]
	}
	return counts
}

// A Clock hands out revisions. They count microseconds of the real time, so that
// they keep growing even if both the store and the result topics are lost.
type Clock struct{ last int64 }

// Witness makes sure that later revisions are above one.
func (c *Clock) Witness(revision int64) { c.last = max(c.last, revision) }

// Last returns the highest revision that was witnessed or handed out.
func (c *Clock) Last() int64 { return c.last }

// Next returns a new revision, for a result given at a time.
func (c *Clock) Next(now time.Time) int64 {
	c.last = max(c.last+1, now.UnixMicro())
	return c.last
}

// Mix folds a value into a digest.
func Mix(digest, value uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[0:], digest)
	binary.LittleEndian.PutUint64(both[8:], value)
	return xxhash.Sum64(both[:])
}

// StampDigest returns the digest of a message's place in the input.
func StampDigest(s schemas.Stamp) uint64 {
	return Mix(Mix(uint64(s.Millis), uint64(s.Offset)), uint64(s.Partition)<<8|uint64(s.Topic))
}
