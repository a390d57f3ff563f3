package state

import (
	"cmp"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/schemas"
)

// fresh sums up what a fresh assessment of a record would say.
func (rs *records) fresh(r *record) said {
	if r.status != recordLive {
		return said{question: 1, answer: derivedFlag}
	}
	form := &rs.forms.all[r.form]
	question := mix(mix(r.asked, stampDigest(r.latest)), form.digest)
	question = mix(mix(question, rs.authors.all[r.provider].digest), rs.authors.all[r.practitioner].digest)

	var verdicts uint64
	worst := schemas.Reliable.Rank()
	for _, f := range form.fields {
		rank := rs.assessField(r, f).Verdict.Rank()
		verdicts, worst = mix(verdicts, uint64(rank)), min(worst, rank)
	}
	answer := verdicts<<3 | uint64(worst)
	if r.derived {
		answer |= derivedFlag
	}
	return said{question: question | 2, answer: answer}
}

// owed reports whether a record needs a result, and what that would say.
func (rs *records) owed(r *record) (said, bool) {
	// A record is withdrawn only if something was said of it. A checkpoint does not
	// list the FHIR records that are gone, so their receipts have to tell.
	gone := r.status == recordGone || r.said.answer&derivedFlag != 0
	if r.status != recordLive && (r.said.revision == 0 || !gone) {
		return said{}, false
	}
	fresh := rs.fresh(r)
	return fresh, fresh.question != r.said.question || fresh.answer != r.said.answer
}

// reliability assesses a record. Its revision is that of the newest result.
func (rs *records) reliability(n uint32) *schemas.Reliability {
	r := rs.all.At(n)
	result := &schemas.Reliability{Revision: r.said.revision}
	result.Patient, result.ID = rs.name(n)
	if r.status != recordLive {
		result.Verdict, result.Withdrawn = schemas.Uncertain, true
		return result
	}
	fields := rs.forms.all[r.form].fields
	result.Fields = make([]schemas.FieldReliability, len(fields))
	for i, f := range fields {
		out := &result.Fields[i]
		*out = *rs.assessField(r, f)
		out.Name, out.Display, out.Status = f.name, f.display, f.status
	}
	result.Score, result.Verdict = assessment.Record(result.Fields)
	return result
}

func (rs *records) assessField(r *record, f field) *schemas.FieldReliability {
	return rs.authors.assess(cmp.Or(f.provider, r.provider), cmp.Or(f.practitioner, r.practitioner))
}
