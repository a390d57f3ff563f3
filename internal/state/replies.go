package state

import (
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A question is answered each time that it is published. If the answer is the one
// that it had, it keeps its revision, by which a reader knows it for a repeat.

// An auditDigest sums up an audit in two ways, which fill a receipt's answer.
type auditDigest struct {
	// past covers the accesses from before the command was published. FHIR that
	// comes late revises an audit only if it changes those: later ones are news.
	past uint32
	// whole covers all that the audit says of its patient.
	whole uint32
}

func (d auditDigest) answer() uint64 { return uint64(d.whole)<<32 | uint64(d.past) }

func (s said) auditDigest() auditDigest { return auditDigest{uint32(s.answer), uint32(s.answer >> 32)} }

func digestAudit(result *schemas.AuditResult, q *question) auditDigest {
	var past, rest pack.Writer
	for other, list := range [...][]schemas.AuditedAccess{result.Accesses, result.OtherAccesses} {
		for _, a := range list {
			w := &rest
			if a.Time.UnixMilli() <= q.latest.Millis {
				w = &past
			}
			w.Time(a.Time)
			w.Text(a.Doctor)
			w.Text(a.DoctorName)
			w.Texts(a.Indicators)
			if other == 1 {
				w.Text(string(a.Action))
			}
			rest.Text(string(a.Action))
			rest.Bool(a.Denied)
			writeDisplays(&rest, a.Indicators, a.Displays)
			for _, reason := range a.Reasons {
				rest.Text(reason.Code)
			}
		}
	}
	// The log's ends are left out: they move with other patients' accesses.
	rest.Bool(result.PatientKnown)
	rest.Text(string(q.versions[0].Content))
	digest := xxhash.Sum64(past)
	return auditDigest{past: uint32(digest), whole: uint32(mix(digest, xxhash.Sum64(rest)))}
}

func digestAdvice(result *schemas.Recommendation) uint64 {
	var w pack.Writer
	if result.From != nil {
		w.Time(*result.From)
	}
	for _, s := range result.Recommendations {
		w.Texts(s.Indicators)
		writeDisplays(&w, s.Indicators, s.Displays)
		w.Text(string(s.Basis))
		w.Hash(math.Float64bits(s.Priority))
	}
	return xxhash.Sum64(w)
}

func writeDisplays(w *pack.Writer, indicators []string, displays map[string]string) {
	for _, name := range indicators {
		w.Text(displays[name])
	}
}

func (s *State) answerAudit(q *question, answers []Answer) []Answer {
	if !q.needsAudit() && (!q.derived || q.command == nil) {
		return answers
	}
	result := s.Audit(q.command)
	result.WithdrawnAccesses = nil
	digest := digestAudit(result, q)
	if !q.needsAudit() && digest.past == q.audit.auditDigest().past {
		return answers
	}
	a := s.reply(q, subjectAudit, result, q.audit, digest.answer())
	result.Revision = a.Revision
	return append(answers, a)
}

func (s *State) answerAdvice(q *question, answers []Answer) []Answer {
	if !q.needsAdvice() {
		return answers
	}
	request := q.request
	if q.command != nil {
		request = &schemas.RecommendationRequest{ID: q.command.ID, Patient: q.patient}
	}
	result := s.Recommend(request)
	a := s.reply(q, subjectAdvice, result, q.advice, digestAdvice(result))
	a.Published = q.latest.Millis
	return append(answers, a)
}

func (s *State) reply(q *question, about subject, result schemas.Result, before said, answer uint64) Answer {
	fresh := said{revision: before.revision, question: q.asked, answer: answer}
	if before.revision == 0 || answer != before.answer {
		fresh.revision = s.nextRevision()
	}
	return Answer{Result: result, Revision: fresh.revision, Receipt: Receipt{about, q.patient, q.digest, fresh}}
}
