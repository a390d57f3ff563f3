package publication

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A Kind says what a result is about. The values are stored.
type Kind byte

// The kinds, each with the two parts of its [Subject].
const (
	Notice         Kind = 0 // of an erasure, which has no subject and keeps no receipt
	Record         Kind = 1 // patient and id
	Agent          Kind = 2 // kind and id
	Audit          Kind = 5 // patient and the question's digest
	Recommendation Kind = 6 // likewise
)

// KindOf returns the kind of a type of result.
func KindOf(t schemas.Type) Kind {
	switch t {
	case schemas.TypeReliability:
		return Record
	case schemas.TypeReputation:
		return Agent
	case schemas.TypeAuditResult:
		return Audit
	default:
		return Recommendation
	}
}

// A Subject is what a series of results is about. Each revises the one before.
type Subject struct {
	Kind      Kind
	Owner, ID string
}

// A Receipt is proof that a result is out.
type Receipt struct {
	Subject
	Published
}

// QuestionDigestBytes is the length of the ID in the subject of an audit or a recommendation.
const QuestionDigestBytes = 8

const publishedBytes = 24

// AppendHeader appends the receipt's form on the wire. It travels with its
// result, so that it can be read back if the sender crashes or Redis rolls back.
func (r Receipt) AppendHeader(dst []byte) []byte {
	raw := make([]byte, 0, publishedBytes+QuestionDigestBytes)
	for _, word := range [...]uint64{uint64(r.Revision), r.Input, uint64(r.Outcome)} {
		raw = binary.BigEndian.AppendUint64(raw, word)
	}
	if r.Kind == Audit || r.Kind == Recommendation {
		raw = append(raw, r.ID...) // the result's key is only the patient
	}
	return hex.AppendEncode(dst, raw)
}

// ParseReceipt takes the receipt from a result's key and header.
func ParseReceipt(t schemas.Type, key string, header []byte) (r Receipt, ok bool) {
	raw, err := hex.AppendDecode(make([]byte, 0, publishedBytes+QuestionDigestBytes), header)
	if err != nil || len(raw) < publishedBytes {
		return r, false
	}
	word := func(i int) uint64 { return binary.BigEndian.Uint64(raw[8*i:]) }
	r.Published = Published{int64(word(0)), word(1), Outcome(word(2))}
	if r.Kind = KindOf(t); r.Kind == Record || r.Kind == Agent {
		r.Owner, r.ID, ok = schemas.SplitKey(key)
		r.ID, ok = schemas.CleanID(r.ID), ok && len(raw) == publishedBytes
	} else {
		r.Owner, r.ID, ok = key, string(raw[publishedBytes:]), len(raw) == publishedBytes+QuestionDigestBytes
	}
	r.Owner = schemas.CleanID(r.Owner)
	return r, ok && r.Revision > 0 && r.Revision < 1<<53
}

// Write appends the receipt.
func (r Receipt) Write(w *pack.Writer) {
	w.Byte(byte(r.Kind))
	w.Text(r.Owner)
	w.Text(r.ID)
	r.Published.Write(w)
}

// ReadReceipt takes what [Receipt.Write] appended.
func ReadReceipt(r *pack.Reader) Receipt {
	return Receipt{Subject{Kind(r.Byte()), r.Text(), r.Text()}, ReadPublished(r)}
}

// Lost returns a receipt that takes this one back, for a result that Kafka has lost.
// The revision stays, so a reader who got an audit before its loss knows the repeat.
func (r Receipt) Lost() Receipt {
	r.Input = Uncertain
	return r
}

// An Answer is a result that is needed, and its receipt for once it is out.
type Answer struct {
	Result  schemas.Result
	Receipt Receipt
	Before  Published // the newest result so far
	// AskedAt is the timestamp of the question in milliseconds, or 0 in a result
	// that follows a change.
	AskedAt int64
}

// Provisional returns a receipt to store ahead of a result that nobody will read
// back. If the process dies before the true receipt follows, the result is given
// again, even when the verdict has returned to what was published before.
func (a Answer) Provisional() (r Receipt, needed bool) {
	r = a.Receipt
	r.Published = Published{r.Revision - 1, Uncertain, a.Before.Outcome | r.Outcome&fhirBit}
	return r, r.Kind == Record || r.Kind == Agent && a.Before.Revision != 0
}

// Withheld has the results that this process has given to an output which has not
// delivered them. It must not give them again, but they get no receipt, so the
// next process will.
type Withheld map[Subject]Published

// Newest returns the newer of a stored result and the withheld one.
func (w Withheld) Newest(s Subject, stored Published) Published {
	if given, ok := w[s]; ok && given.Revision >= stored.Revision {
		return given
	}
	return stored
}
