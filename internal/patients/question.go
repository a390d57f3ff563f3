package patients

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// CommandDigest tells an audit command from its patient's other questions, in few
// enough bytes for the header of a result.
func CommandDigest(id string) string { return questionDigest("c" + schemas.CleanID(id)) }

// RequestDigest does the same for a recommendation request. Requests have no
// versions, so two that differ in anything are both answered.
func RequestDigest(e *schemas.RecommendationRequest) string {
	return questionDigest("r" + string(packRequest(e)))
}

func questionDigest(text string) string {
	return string(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(text)))
}

// A question is an audit command or a recommendation request: one row under its
// patient's key of questions. In a rebuild it may be neither at first, when its
// receipts are read back ahead of it.
type question struct {
	cell     store.Cell
	stored   bool // it had a row
	commands versions.History[packedCommand]
	request  packedRequest
	asks     asks

	// The input of each is the digest of the asks that it answered.
	audit, recommendation publication.Published
}

// command returns the winning version, or nil if there is none or it is a withdrawal.
func (q *question) command() *schemas.AuditCommand {
	if len(q.commands) == 0 {
		return nil
	}
	if c := q.commands[0].Content.unpack(patientOf(q.cell)); !c.Withdrawn {
		return c
	}
	return nil
}

// undo drops the versions that only undone loads gave. If an earlier command returns, the
// results that are out answer the wrong one. It then counts as asked again, and undo reports that.
func (q *question) undo(undone versions.Undone) (askedAgain bool) {
	if len(q.commands) == 0 {
		return false
	}
	before := q.commands[0]
	q.commands = q.commands.Without(undone)
	if c := q.command(); c == nil || c.History || q.commands[0].Same(before) {
		return false
	}
	q.asks.digest = publication.Mix(q.asks.digest, 0) // which no receipt has as its input
	return true
}

func (q *question) subject(kind publication.Kind) publication.Subject {
	return publication.Subject{Kind: kind, Owner: patientOf(q.cell), ID: q.cell.Field}
}

func (q *question) needsAudit() bool {
	return q.asks.any() && q.audit.Input != q.asks.digest && q.command() != nil
}

func (q *question) needsRecommendation() bool {
	return q.asks.any() && q.recommendation.Input != q.asks.digest && (q.request != "" || q.command() != nil)
}

// confirm takes a receipt. A repeat has the revision of the result that it repeats,
// and the two may be read back in either order: the one for all asks so far stays.
func (q *question) confirm(r publication.Receipt) {
	kept := &q.recommendation
	if r.Kind == publication.Audit {
		kept = &q.audit
	}
	if r.Revision > kept.Revision || r.Revision == kept.Revision && (kept.Input != q.asks.digest || r.Input == publication.Uncertain) {
		*kept = r.Published
	}
}

func (q *question) write(w *pack.Writer) {
	w.Len(len(q.commands))
	for _, v := range q.commands {
		w.Text(string(v.Content))
		v.Write(w)
	}
	w.Text(string(q.request))
	q.asks.write(w)
	q.audit.Write(w)
	q.recommendation.Write(w)
}

func unpackQuestions(cells []store.Cell, rows []string) ([]question, error) {
	questions := make([]question, len(rows))
	for i, row := range rows {
		q, r := &questions[i], pack.NewReader(row)
		if q.cell, q.stored = cells[i], row != ""; !q.stored {
			continue
		}
		for range r.Len() {
			q.commands = append(q.commands, versions.Read(packedCommand(r.Text()), r))
		}
		q.request = packedRequest(r.Text())
		q.asks.read(r)
		q.audit, q.recommendation = publication.ReadPublished(r), publication.ReadPublished(r)
		if r.Err() != nil {
			return nil, r.Err()
		}
	}
	return questions, nil
}

// A packedCommand is all that one version of an audit command says.
type packedCommand string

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
	return &schemas.AuditCommand{
		Patient: patient, ID: r.Text(), Time: r.Time(), From: r.Time(), To: r.Time(), Indicators: r.Texts(nil), History: r.Bool(), Withdrawn: r.Bool(),
	}
}

// A packedRequest is all that a recommendation request says.
type packedRequest string

func packRequest(e *schemas.RecommendationRequest) packedRequest {
	var w pack.Writer
	w.Text(e.ID)
	w.Time(e.From)
	w.Time(e.To)
	w.Uint(uint64(e.Limit))
	return packedRequest(w)
}

func (p packedRequest) unpack(patient string) *schemas.RecommendationRequest {
	r := pack.NewReader(string(p))
	return &schemas.RecommendationRequest{Patient: patient, ID: r.Text(), From: r.Time(), To: r.Time(), Limit: int(r.Uint())}
}
