package state

import (
	"time"

	"github.com/credence-health/credence/schemas"
)

// ReceiptsSince returns the receipts of the newest results of a type, as far as
// those were given after a time. It costs a pass over all that have such results.
func (s *State) ReceiptsSince(t schemas.Type, since time.Time) map[Receipt]bool {
	receipts, subject, after := map[Receipt]bool{}, subjects[t], max(0, since.UnixMicro())
	add := func(first, second string, newest said) {
		if newest.revision > after {
			receipts[Receipt{subject, first, second, newest}] = true
		}
	}
	switch subject {
	case subjectRecord:
		for n := range uint32(s.records.all.Len()) {
			patient, id := s.records.name(n)
			add(patient, id, s.records.all.At(n).said)
		}
	case subjectAgent:
		for n := range s.agents.all {
			name := s.agents.name(uint32(n))
			add(string(name.Kind), name.ID, s.agents.all[n].said)
		}
	case subjectAudit:
		for key, q := range s.audits.questions {
			add(key.patient, key.digest, q.audit)
		}
	case subjectAdvice:
		for key, q := range s.audits.questions {
			add(key.patient, key.digest, q.advice)
		}
	}
	return receipts
}

// Unconfirm takes back the receipt of a result that Kafka has lost, so that it
// is owed again. It changes nothing if a later result has been given. The
// revision stays, so a reader who got an audit before its loss knows the repeat.
func (b *Batch) Unconfirm(r Receipt) {
	r.said.question = 0
	b.Confirm(r)
}
