package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// audits holds the access history and the patients' questions about it.
type audits struct {
	params  auditrec.Params
	history *auditrec.History

	questions map[questionKey]*question
	answered  map[string][]*question // by patient: the commands that asked for an answer

	share Share
	due   queue[*question]

	access schemas.Access // reused
}

type questionKey struct {
	subject     subject
	patient, id string
}

// A question is an audit command, which is kept, or a recommendation request,
// which is forgotten once it is answered.
type question struct {
	questionKey
	command *schemas.AuditCommand
	request *schemas.RecommendationRequest
	stamp   schemas.Stamp

	asked uint64 // the sum of the digests of the stamps that asked for an answer
	said  said   // its question is asked, as it was when answered
	entry uint64 // the state's count of entries when it was last asked

	queued  bool
	derived bool // its patient's accesses come partly from FHIR, which may revise it
}

func newAudits(p auditrec.Params) *audits {
	return &audits{
		params:    p,
		history:   auditrec.NewHistory(),
		questions: map[questionKey]*question{},
		answered:  map[string][]*question{},
	}
}

func writeAccess(w *pack.Writer, e *schemas.Access) {
	w.Time(e.Time)
	w.Text(e.Doctor)
	w.Text(e.DoctorName)
	w.Text(e.Patient)
	w.Texts(e.Indicators)
}

func (as *audits) putAccess(r *pack.Reader) {
	as.access = schemas.Access{
		Time: r.Time(), Doctor: r.Text(), DoctorName: r.Text(), Patient: r.Text(),
		Indicators: r.Texts(as.access.Indicators[:0]),
	}
	as.history.Add(&as.access)
}

// putDerived takes the accesses that FHIR now gives for a patient.
func (as *audits) putDerived(patient string, all []auditrec.Derived) {
	as.history.SetDerived(patient, all)
	as.askAgain(patient)
}

// addDerived takes more of them.
func (as *audits) addDerived(patient string, more []auditrec.Derived) {
	as.history.AddDerived(patient, more)
	as.askAgain(patient)
}

// askAgain reopens a patient's audits: a resource that came late may have
// changed what they should have shown.
func (as *audits) askAgain(patient string) {
	for _, q := range as.answered[patient] {
		q.derived = true
		as.ask(q, q.entry) // no new question, so it needs no new barrier
	}
}

func writeCommand(w *pack.Writer, e *schemas.AuditCommand, stamp schemas.Stamp) {
	writeStamp(w, stamp)
	w.Text(e.Patient)
	w.Text(e.ID)
	w.Time(e.Time)
	w.Time(e.From)
	w.Time(e.To)
	w.Texts(e.Indicators)
	w.Bool(e.History)
}

// mergeCommand reads a version of a command and keeps it unless there is a
// later one. It returns the command, and what the version adds to its asked.
func (as *audits) mergeCommand(r *pack.Reader) (*question, uint64) {
	stamp := readStamp(r)
	e := &schemas.AuditCommand{
		Patient: strings.Clone(r.Text()), ID: strings.Clone(r.Text()),
		Time: r.Time(), From: r.Time(), To: r.Time(), Indicators: keepTexts(r), History: r.Bool(),
	}
	q := as.question(questionKey{subjectCommand, e.Patient, e.ID})
	if q.command == nil || stamp.Compare(q.stamp) > 0 {
		if q.command != nil {
			as.history.RemoveCommand(q.command)
		}
		q.command, q.stamp = e, stamp
		as.history.AddCommand(e)
	}
	if e.History {
		return q, 0
	}
	return q, stampDigest(stamp)
}

func (as *audits) putCommand(r *pack.Reader, entry uint64) {
	q, asked := as.mergeCommand(r)
	as.addAsked(q, asked, entry)
}

func writeRequest(w *pack.Writer, e *schemas.RecommendationRequest, stamp schemas.Stamp) {
	writeStamp(w, stamp)
	w.Text(e.Patient)
	writeRequestID(w, e)
}

// writeRequestID writes all that sets a request apart from its patient's
// others. Requests have no versions, so two with one id are both answered.
func writeRequestID(w *pack.Writer, e *schemas.RecommendationRequest) {
	w.Text(e.ID)
	w.Time(e.From)
	w.Time(e.To)
	w.Uint(uint64(e.Limit))
}

func (as *audits) mergeRequest(r *pack.Reader) (*question, uint64) {
	stamp := readStamp(r)
	e := &schemas.RecommendationRequest{
		Patient: strings.Clone(r.Text()), ID: strings.Clone(r.Text()), From: r.Time(), To: r.Time(), Limit: int(r.Uint()),
	}
	var id pack.Writer
	writeRequestID(&id, e)
	q := as.question(questionKey{subjectRequest, e.Patient, string(id)})
	q.request, q.stamp = e, stamp
	return q, stampDigest(stamp)
}

func (as *audits) putRequest(r *pack.Reader, entry uint64) {
	q, asked := as.mergeRequest(r)
	as.addAsked(q, asked, entry)
}

func (as *audits) question(key questionKey) *question {
	q := as.questions[key]
	if q == nil {
		q = &question{questionKey: key}
		as.questions[key] = q
	}
	return q
}

func (as *audits) addAsked(q *question, asked, entry uint64) {
	if asked == 0 {
		return
	}
	if q.asked == 0 && q.command != nil {
		as.answered[q.patient] = append(as.answered[q.patient], q)
	}
	q.asked += asked
	as.ask(q, entry)
}

func (as *audits) ask(q *question, entry uint64) {
	q.entry = entry
	if !q.queued && as.share.has(slotOf(q.patient)) {
		q.queued = true
		as.due.push(q)
	}
}

func (as *audits) confirm(r Receipt) {
	key := questionKey{r.subject, r.first, r.second}
	q := as.questions[key]
	if q == nil || r.said.revision < q.said.revision {
		return
	}
	q.said = r.said
	switch {
	case q.said.question != q.asked:
		as.ask(q, q.entry)
	case q.request != nil:
		delete(as.questions, key)
	}
}

func (as *audits) setShare(share, gain Share) {
	as.share = share
	if gain == 0 {
		return
	}
	for _, q := range as.sortedQuestions() {
		if q.asked != 0 && (q.asked != q.said.question || q.derived) && gain.has(slotOf(q.patient)) {
			as.ask(q, q.entry)
		}
	}
}

// sortedQuestions lists the questions in the order of their publication.
func (as *audits) sortedQuestions() []*question {
	return slices.SortedFunc(maps.Values(as.questions), func(a, b *question) int { return a.stamp.Compare(b.stamp) })
}

// auditDigest sums up the accesses that an audit shows from before its command
// was published. Later ones are news, and no reason to revise it.
func auditDigest(result *schemas.AuditResult, published schemas.Stamp) uint64 {
	var w pack.Writer
	for _, a := range result.Accesses {
		if a.Time.UnixMilli() <= published.Millis {
			w.Time(a.Time)
			w.Text(a.Doctor)
			w.Text(a.DoctorName)
			w.Texts(a.Indicators)
		}
	}
	return xxhash.Sum64(w)
}
