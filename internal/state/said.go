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
	subjectRecord subject = 1 // patient and id
	subjectAgent  subject = 2 // kind and id
	subjectAudit  subject = 5 // patient and the question's digest
	subjectAdvice subject = 6 // likewise, for a recommendation
	// 3 and 4 are those of format 1 alone.
)

const saidBytes = 24

// AppendHeader appends the receipt's form on the wire. It travels with its
// result, so that it can be read back if the sender crashes or Redis rolls back.
func (r Receipt) AppendHeader(dst []byte) []byte {
	raw := make([]byte, 0, saidBytes+questionIDBytes)
	for _, word := range [...]uint64{uint64(r.said.revision), r.said.question, r.said.answer} {
		raw = binary.BigEndian.AppendUint64(raw, word)
	}
	if r.subject == subjectAudit || r.subject == subjectAdvice {
		raw = append(raw, r.second...) // the result's key is only the patient
	}
	return hex.AppendEncode(dst, raw)
}

// ParseReceipt takes the receipt from a result's key and header.
func ParseReceipt(t schemas.Type, key string, header []byte) (r Receipt, ok bool) {
	raw, err := hex.AppendDecode(make([]byte, 0, saidBytes+questionIDBytes), header)
	if err != nil || len(raw) < saidBytes {
		return r, false
	}
	r.said = said{int64(binary.BigEndian.Uint64(raw[0:])), binary.BigEndian.Uint64(raw[8:]), binary.BigEndian.Uint64(raw[16:])}
	switch r.subject = subjects[t]; r.subject {
	case subjectRecord, subjectAgent:
		r.first, r.second, ok = schemas.SplitKey(key)
		ok = ok && len(raw) == saidBytes
	case subjectAudit, subjectAdvice:
		r.first, r.second, ok = key, string(raw[saidBytes:]), len(raw) == saidBytes+questionIDBytes
	}
	return r, ok && r.said.revision > 0 && r.said.revision < 1<<53
}

var subjects = map[schemas.Type]subject{
	schemas.TypeReliability: subjectRecord, schemas.TypeReputation: subjectAgent,
	schemas.TypeAuditResult: subjectAudit, schemas.TypeRecommendation: subjectAdvice,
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
	return Receipt{subject: subject(r.Byte()), first: schemas.CleanID(r.Text()), second: r.Text(), said: readSaid(r)}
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
		n := s.records.number(r.first, schemas.CleanID(r.second))
		if s.records.all.At(n).said.merge(r.said, &s.records.said) {
			s.records.doubt(n)
		}
	case subjectAgent:
		n := s.agents.number(schemas.Kind(r.first), schemas.CleanID(r.second))
		if s.agents.all[n].said.merge(r.said, &s.agents.said) {
			s.agents.changes++
		}
	case subjectAudit, subjectAdvice:
		s.audits.confirm(r)
	default:
		s.audits.confirmFormat1(r)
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
