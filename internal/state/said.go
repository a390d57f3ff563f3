package state

import (
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// said sums up the newest result for a record or an agent: enough to tell
// whether a fresh one would say the same.
type said struct {
	revision int64  // 0 if nothing was said
	question uint64 // a digest of what was assessed; 0 if we cannot be sure what was said
	answer   uint64 // a digest of the outcome, with the flags below in its lowest bits
}

const (
	rankMask    = 0b011 // the verdict's rank; 0 for a withdrawn record
	derivedFlag = 0b100 // the record came from FHIR
)

func (s said) rank() int { return int(s.answer & rankMask) }

func (s said) verdict() schemas.Verdict {
	return [...]schemas.Verdict{"", schemas.Unreliable, schemas.Uncertain, schemas.Reliable}[s.rank()]
}

// merge keeps the higher revision, as a reader does, and reports any change.
// Readers may keep either of two results with one revision, so that is in doubt.
func (s *said) merge(heard said, counts *verdictCounts) bool {
	switch {
	case heard.revision > s.revision:
		if s.revision != 0 {
			counts[s.rank()]--
		}
		counts[heard.rank()]++
		*s = heard
	case heard.revision == s.revision && heard != *s:
		s.question = 0
	default:
		return false
	}
	return true
}

// verdictCounts counts newest results by their verdict's rank.
type verdictCounts [4]int64

// A Receipt is proof that a result is out. Once the state has it, the result
// is no longer owed.
type Receipt struct {
	subject       subject
	first, second string // the result's key
	said          said
}

// subject says what a receipt is for. The values are stored.
type subject byte

const (
	subjectRecord  subject = iota + 1 // patient and id
	subjectAgent                      // kind and id
	subjectCommand                    // patient and id
	subjectRequest                    // patient, and id with window and limit
)

// Standing reports whether the result is one that is kept current: a
// reliability or a reputation. Its receipt also travels with it as a header, so
// that it can be read back if its sender crashes or Redis rolls back.
func (r Receipt) Standing() bool { return r.subject == subjectRecord || r.subject == subjectAgent }

const headerBytes = 24

// AppendHeader appends the receipt's form on the wire.
func (r Receipt) AppendHeader(dst []byte) []byte {
	var raw [headerBytes]byte
	binary.BigEndian.PutUint64(raw[0:], uint64(r.said.revision))
	binary.BigEndian.PutUint64(raw[8:], r.said.question)
	binary.BigEndian.PutUint64(raw[16:], r.said.answer)
	return hex.AppendEncode(dst, raw[:])
}

// ParseReceipt takes the receipt from a standing result's key and header.
func ParseReceipt(t schemas.Type, key string, header []byte) (r Receipt, ok bool) {
	var raw [headerBytes]byte
	if len(header) != 2*headerBytes {
		return r, false
	}
	if _, err := hex.Decode(raw[:], header); err != nil {
		return r, false
	}
	r.subject = subjectRecord
	if t == schemas.TypeReputation {
		r.subject = subjectAgent
	}
	r.said = said{int64(binary.BigEndian.Uint64(raw[0:])), binary.BigEndian.Uint64(raw[8:]), binary.BigEndian.Uint64(raw[16:])}
	r.first, r.second, ok = schemas.SplitKey(key)
	return r, ok && r.said.revision > 0 && r.said.revision < 1<<53
}

// Confirm adds a receipt.
func (b *Batch) Confirm(r Receipt) { r.write(&b.facts) }

// Witness records that the real clock has shown a time. [State.Witnessed] then
// never gives an earlier one, whatever the clock does later.
func (b *Batch) Witness(t time.Time) { b.Confirm(Receipt{said: said{revision: t.UnixMicro()}}) }

// Witnessed returns the latest time that was witnessed or that a revision stands for.
func (s *State) Witnessed() time.Time { return time.UnixMicro(s.counters.revision) }

func (r Receipt) write(w *pack.Writer) {
	w.Byte(byte(factSaid))
	w.Byte(byte(r.subject))
	w.Text(r.first)
	w.Text(r.second)
	r.said.write(w)
}

func readReceipt(r *pack.Reader) Receipt {
	return Receipt{subject: subject(r.Byte()), first: r.Text(), second: r.Text(), said: readSaid(r)}
}

func (s said) write(w *pack.Writer) {
	w.Int(s.revision)
	w.Hash(s.question)
	w.Hash(s.answer)
}

func readSaid(r *pack.Reader) said { return said{r.Int(), r.Hash(), r.Hash()} }

// Confirm takes the receipts of answers that are out, and adds them to a batch
// for the journal. This replica will not give them again, so the batch can wait.
func (s *State) Confirm(answers []Answer, batch *Batch) {
	for _, a := range answers {
		switch a.Receipt.subject {
		case 0: // only the last of a question's results has a receipt
			continue
		case subjectRecord:
			s.records.all.At(a.number).said.merge(a.Receipt.said, &s.records.said)
		case subjectAgent:
			s.agents.all[a.number].said.merge(a.Receipt.said, &s.agents.said)
		default:
			s.audits.confirm(a.Receipt)
		}
		a.Receipt.write(&batch.known)
	}
}

func (s *State) hear(r Receipt) {
	s.counters.revision = max(s.counters.revision, r.said.revision)
	switch r.subject {
	case subjectRecord:
		n := s.records.number(r.first, r.second)
		if s.records.all.At(n).said.merge(r.said, &s.records.said) {
			s.records.doubt(n)
		}
	case subjectAgent:
		n := s.agents.number(schemas.Kind(r.first), r.second)
		if s.agents.all[n].said.merge(r.said, &s.agents.said) {
			s.agents.changes++
		}
	case subjectCommand, subjectRequest:
		s.audits.confirm(r)
	}
}

// mix folds a value into a digest. Digests are stored, so it must never change.
func mix(digest, value uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[0:], digest)
	binary.LittleEndian.PutUint64(both[8:], value)
	return xxhash.Sum64(both[:])
}

func stampDigest(s schemas.Stamp) uint64 {
	return mix(mix(uint64(s.Millis), uint64(s.Offset)), uint64(s.Partition)<<8|uint64(s.Topic))
}
