package state

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A questionKey tells a question from its patient's others by a digest, which
// is short enough for the header of a result.
type questionKey struct{ patient, digest string }

const questionIDBytes = 8

func commandKey(patient, id string) questionKey { return keyOfQuestion(patient, "c"+id) }

// requestKey takes what writeRequestID wrote.
func requestKey(patient, id string) questionKey { return keyOfQuestion(patient, "r"+id) }

func keyOfQuestion(patient, id string) questionKey {
	return questionKey{strings.Clone(patient), string(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(id)))}
}

// A question is an audit command or a recommendation request. In a rebuild it
// may be neither at first, when its receipts are read back ahead of it.
type question struct {
	questionKey
	versions versions.History[packedCommand]
	command  *schemas.AuditCommand // the winning version, unless that is a withdrawal
	request  *schemas.RecommendationRequest

	asked  uint64        // the sum of the digests of the stamps that asked for an answer
	latest schemas.Stamp // of those
	entry  uint64        // the state's count of entries when it was last asked

	// The receipts of its two results. Each has asked as it was at the time.
	audit, advice said

	queued  bool
	derived bool // its patient's accesses come partly from FHIR, which may revise the audit
}

func (q *question) needsAudit() bool { return q.command != nil && q.audit.question != q.asked }

func (q *question) needsAdvice() bool {
	return (q.command != nil || q.request != nil) && q.advice.question != q.asked
}

// A packedCommand is all that one version of an audit command says.
type packedCommand string

type commandVersion = versions.Version[packedCommand]

func packCommand(e *schemas.AuditCommand) packedCommand {
	var w pack.Writer
	w.Text(schemas.CleanID(e.ID))
	w.Time(e.Time)
	w.Time(e.From)
	w.Time(e.To)
	w.Texts(e.Indicators)
	w.Bool(e.History)
	w.Bool(e.Withdrawn)
	return packedCommand(w)
}

func (p packedCommand) unpack(patient string) *schemas.AuditCommand {
	r := pack.NewReader(string(p))
	e := readCommand(r, patient)
	e.Withdrawn = r.Bool()
	return e
}

func readCommand(r *pack.Reader, patient string) *schemas.AuditCommand {
	return &schemas.AuditCommand{
		Patient: patient, ID: r.Text(), Time: r.Time(), From: r.Time(), To: r.Time(), Indicators: r.Texts(nil), History: r.Bool(),
	}
}

func (b *Batch) addCommand(e *schemas.AuditCommand, stamp schemas.Stamp) {
	w := b.begin(factCommand)
	w.Text(schemas.CleanID(e.Patient))
	w.Text(string(packCommand(e)))
	commandVersion{Made: versions.At(e.Recorded), First: stamp}.Write(w)
}

func (as *audits) putCommand(r *pack.Reader, entry uint64) (superseded bool, stamp schemas.Stamp) {
	patient, v := r.Text(), versions.Read(packedCommand(r.Keep()), r)
	return as.publishCommand(patient, v, entry), v.First
}

func (as *audits) publishCommand(patient string, v commandVersion, entry uint64) (superseded bool) {
	e := v.Content.unpack(patient)
	q := as.question(commandKey(patient, e.ID))
	superseded = as.addVersion(q, v)
	if !e.History && !e.Withdrawn {
		as.addAsked(q, stampDigest(v.First), v.First, entry)
	} else if q.needsAudit() { // the stamp of a repeat may have made another version the winner
		as.ask(q, entry)
	}
	return superseded
}

func (as *audits) addVersion(q *question, v commandVersion) (superseded bool) {
	q.versions, superseded = q.versions.Add(v)
	if q.command != nil {
		as.history.RemoveCommand(q.command)
	}
	if q.command = q.versions[0].Content.unpack(q.patient); q.command.Withdrawn {
		q.command = nil
	} else {
		as.history.AddCommand(q.command)
	}
	return superseded
}

func writeRequest(w *pack.Writer, e *schemas.RecommendationRequest, stamp schemas.Stamp) {
	versions.WriteStamp(w, stamp)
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

func readRequestID(r *pack.Reader, patient string) *schemas.RecommendationRequest {
	return &schemas.RecommendationRequest{Patient: patient, ID: r.Keep(), From: r.Time(), To: r.Time(), Limit: int(r.Uint())}
}

func (as *audits) readRequest(r *pack.Reader) (*question, schemas.Stamp) {
	stamp := versions.ReadStamp(r)
	e := readRequestID(r, schemas.CleanID(r.Keep()))
	var id pack.Writer
	writeRequestID(&id, e)
	q := as.question(requestKey(e.Patient, string(id)))
	q.request = e
	return q, stamp
}

func (as *audits) putRequest(r *pack.Reader, entry uint64) {
	q, stamp := as.readRequest(r)
	as.addAsked(q, stampDigest(stamp), stamp, entry)
}

func (as *audits) question(key questionKey) *question {
	q := as.questions[key]
	if q == nil {
		q = &question{questionKey: key}
		as.questions[key] = q
	}
	return q
}

func (as *audits) addAsked(q *question, asked uint64, stamp schemas.Stamp, entry uint64) {
	if asked == 0 {
		return
	}
	if q.asked == 0 && len(q.versions) > 0 {
		as.answered[q.patient] = append(as.answered[q.patient], q)
	}
	if q.asked += asked; stamp.Compare(q.latest) > 0 {
		q.latest = stamp
	}
	as.ask(q, entry)
}

func (as *audits) ask(q *question, entry uint64) {
	q.entry = entry
	if !q.queued && q.asked != 0 && as.share.has(slotOf(q.patient)) {
		q.queued = true
		as.due.push(q)
	}
}

func (as *audits) confirm(r Receipt) {
	q := as.question(questionKey{strings.Clone(r.first), strings.Clone(r.second)})
	kept := &q.advice
	if r.subject == subjectAudit {
		kept = &q.audit
	}
	// A repeat has its first's revision, and the two may be heard in either order.
	// A receipt without a question takes the result back: see [Batch.Unconfirm].
	if r.said.revision < kept.revision || r.said.revision == kept.revision && kept.question == q.asked && r.said.question != 0 {
		return
	}
	if *kept = r.said; kept.question != q.asked {
		as.ask(q, q.entry)
	}
}

func (as *audits) setShare(share, gain Share) {
	as.share = share
	if gain == 0 {
		return
	}
	byPublication := func(a, b *question) int { return a.latest.Compare(b.latest) }
	for _, q := range slices.SortedFunc(maps.Values(as.questions), byPublication) {
		if (q.needsAudit() || q.needsAdvice() || q.derived) && gain.has(slotOf(q.patient)) {
			as.ask(q, q.entry)
		}
	}
}
