package patients

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// Forgetting has three parts, which all ask the same [erasure.Policy].
//
//   - Filing keeps out facts from before their patient's horizon, so a repeat or a rebuild revives nothing.
//   - An erasure has the patient's own keys cleared at once, which is all that any answer reads.
//   - A sweep does that for every key, and then clears the indexes: see sweep.go.

// Erase returns the sections that have the shards of some ids forget what their policy says, and tell the readers of results.
func Erase(ids []string, notice schemas.Erasure) []shard.Section {
	var all shard.Sections
	for _, id := range ids {
		w := all.To(shard.Erasures, shard.Of(id))
		w.Text(id)
		var details pack.Writer
		details.Time(notice.Time)
		details.Text(string(notice.Logs))
		w.Text(string(details))
	}
	return all.List()
}

// noticeOf returns the result that a task of the kind tellErasure stands for.
func noticeOf(t *task, revision int64) publication.Answer {
	r := pack.NewReader(t.cell.Field)
	notice := &schemas.Erasure{Patient: patientOf(t.cell), Time: r.Time(), Logs: schemas.LogsChoice(r.Text()), Revision: revision}
	return publication.Answer{Result: notice, Receipt: publication.Receipt{Published: publication.Published{Revision: revision}}}
}

// erase takes the cells of the notices.
func (o *Owner) erase(ctx context.Context, notices []store.Cell) error {
	if len(notices) == 0 {
		return nil
	}
	var keys []store.Scan
	var logs Packer
	for _, notice := range notices {
		o.tasks.add(tellErasure, notice)
		patient := patientOf(notice)
		for _, prefix := range patientPrefixes {
			keys = append(keys, keyOf(patientCell(prefix, patient, "")))
		}
		logs.accesses.Forget(&logs.Sections, patient)
	}
	o.inbox.addAll(o.tx, &logs.Sections)
	return o.forgetKeys(ctx, o.policy, keys)
}

// patientPrefixes begin the keys that hold one patient's data, but for the vocabulary, which goes with the records.
var patientPrefixes = []string{recordsPrefix, questionsPrefix, sightingsPrefix, lostRestrictionPrefix, identity.Prefix, cases.ContextPrefix}

// forgetKeys takes what is forgotten out of some keys that each begin with one of the patientPrefixes.
func (o *Owner) forgetKeys(ctx context.Context, policy *erasure.Policy, keys []store.Scan) error {
	slices.SortFunc(keys, func(a, b store.Scan) int { return strings.Compare(a.Key, b.Key) })
	keys = slices.DeleteFunc(slices.Compact(keys), func(key store.Scan) bool {
		return key.Key[:1] != identity.Prefix && key.Key[:1] != cases.ContextPrefix && horizonOf(policy, key.Key).IsZero()
	})
	if len(keys) == 0 {
		return nil
	}
	rows, err := o.tx.Rows(ctx, keys)
	for i := 0; i < len(rows) && err == nil; i++ {
		switch key, h := keys[i], horizonOf(policy, keys[i].Key); key.Key[:1] {
		case recordsPrefix:
			err = o.forgetRecords(ctx, key, rows[i], h)
		case questionsPrefix:
			err = o.forgetQuestions(key, rows[i], h)
		case sightingsPrefix:
			err = o.forgetSightings(key, rows[i], h)
		case lostRestrictionPrefix:
			o.forgetLostRestriction(key, rows[i], h)
		case cases.ContextPrefix:
			err = o.contexts(policy).Forget(ctx, key, rows[i])
		default:
			err = o.identities().Forget(key, rows[i])
		}
	}
	return err
}

func horizonOf(policy *erasure.Policy, key string) erasure.Horizon {
	kind := erasure.Records
	switch key[:1] {
	case questionsPrefix:
		kind = erasure.Audits
	case sightingsPrefix:
		kind = erasure.Accesses
	}
	return policy.Horizon(kind, key[1:])
}

// A dating returns the date that a version's content gives, which may be zero, and whether it is a withdrawal.
type dating[T comparable] func(T) (dated time.Time, withdrawn bool)

func dateOfRecord(c Content) (time.Time, bool) { return c.time(), c.Withdrawn }

func dateOfCommand(p packedCommand) (time.Time, bool) {
	c := p.unpack("")
	return c.Time, c.Withdrawn
}

// dateIn returns the date that erasure and retention go by, or the zero time. A withdrawal that has
// none counts from its publication if the history has something to withdraw, such as later care.
func dateIn[T comparable](history versions.History[T], v versions.Version[T], dateOf dating[T]) time.Time {
	switch dated, withdrawn := dateOf(v.Content); {
	case !dated.IsZero():
		return dated
	case v.Made.Micros == 0 && withdrawn && len(history) > 0:
		return time.UnixMilli(v.First.Millis)
	}
	return v.Made.Time()
}

// keepsOut reports whether a version must not join the history in a cell, and counts it if so. One that
// has only expired may still be a correction of what is stored.
func keepsOut[T comparable](o *Owner, cell store.Cell, history versions.History[T], v versions.Version[T], dateOf dating[T]) bool {
	h := horizonOf(o.policy, cell.Key)
	if h.IsZero() {
		return false
	}
	dated := dateIn(history, v, dateOf)
	out := h.OfErasure().Forgets(dated, v.First.Millis) || len(history) == 0 && h.Forgets(dated, v.First.Millis)
	if out {
		o.tx.Change(cell.Shard).KeptOut++
	}
	return out
}

// filingHorizon returns what filing forgets of a row. Only a sweep expires what is
// stored already, since only that knows the ids which were just joined to one under a hold.
func (o *Owner) filingHorizon(cell store.Cell, stored bool) erasure.Horizon {
	h := horizonOf(o.policy, cell.Key)
	if stored {
		return h.OfErasure()
	}
	return h
}

// withoutForgotten returns a history without its forgotten versions. A winner that has only
// expired stays while another version has not: it may be misdated, and an undo must find the other.
func withoutForgotten[T comparable](history versions.History[T], h erasure.Horizon, dateOf dating[T]) versions.History[T] {
	all := slices.Clone(history)
	before := func(h erasure.Horizon) func(versions.Version[T]) bool {
		return func(v versions.Version[T]) bool { return h.Forgets(dateIn(all, v, dateOf), v.First.Millis) }
	}
	if history = slices.DeleteFunc(history, before(h.OfErasure())).Settle(); len(history) == 0 {
		return nil
	}
	losers := slices.DeleteFunc(history[1:], before(h))
	if len(losers) == 0 && before(h)(history[0]) {
		return nil
	}
	return history[:1+len(losers)]
}

// forgetsReceipt reports whether a row that has at most the receipt of a result is to go. A receipt
// never brings an erased patient back, even that of a result which was on its way at the erasure.
func forgetsReceipt(h erasure.Horizon, isNew bool, revision int64) bool {
	return isNew && h.Erased() || !h.IsZero() && (revision == 0 || time.UnixMicro(revision).Before(h.Time()))
}

// forgetRecord drops the versions from before a horizon, and reports whether the row is to go.
func (o *Owner) forgetRecord(r *record, h erasure.Horizon) (gone bool) {
	if h.IsZero() {
		return false
	}
	if r.forgetConfirmations(h); len(r.versions) == 0 {
		gone = len(r.confirmations) == 0 && forgetsReceipt(h, r.row == "", r.published.Revision)
	} else {
		winner := r.versions[0]
		o.changeVersions(r, func() { r.versions = withoutForgotten(r.versions, h, dateOfRecord) })
		if gone = len(r.versions) == 0; gone {
			o.noteForgotten(patientOf(r.cell), winner)
		}
	}
	if gone {
		(*publication.VerdictCounts)(&o.tx.Change(r.cell.Shard).Verdicts).Replace(r.published, publication.Published{})
		r.asks, r.published, r.confirmations = asks{}, publication.Published{}, nil
	}
	return gone
}

func (o *Owner) packRecord(r *record, gone bool) string {
	if gone {
		return ""
	}
	o.row = o.row[:0]
	r.write(&o.row)
	return string(o.row)
}

func (o *Owner) forgetRecords(ctx context.Context, key store.Scan, rows []store.Row, h erasure.Horizon) error {
	records, err := recordsUnder(key, rows)
	if err != nil {
		return err
	}
	var former, present []schemas.Agent
	recoded := h.Erased()
	for i := range records {
		r, codings := &records[i], records[i].codings()
		former = r.confirmers(r.content().agents(former))
		if row := o.packRecord(r, o.forgetRecord(r, h)); row != r.row {
			o.tx.Set(r.cell, row)
		}
		present, recoded = r.confirmers(r.content().agents(present)), recoded || r.codings() != codings
	}
	patient := key.Key[1:]
	present = distinct(present)
	for _, who := range distinct(former) {
		if !slices.Contains(present, who) {
			o.tx.Set(store.Cell{Shard: key.Shard, Key: agentKey(who), Field: patient}, "")
		}
	}
	if !recoded || o.tx.Head(key.Shard).SoughtCodes == 0 {
		return nil
	}
	return o.dropVocabulary(ctx, patient)
}

// dropVocabulary has each code learnt again when it is next sought.
func (o *Owner) dropVocabulary(ctx context.Context, patient string) error {
	key := keyOf(patientCell(vocabularyPrefix, patient, ""))
	rows, err := o.tx.Rows(ctx, []store.Scan{key})
	if err != nil {
		return err
	}
	cells, _ := splitRows(key, rows[0])
	for _, cell := range cells {
		o.tx.Set(cell, "")
		o.tx.Change(key.Shard).SoughtCodes--
	}
	return nil
}

// forget drops what is from before a horizon, and reports whether the row is to go.
func (q *question) forget(h erasure.Horizon) (gone bool) {
	switch {
	case h.IsZero():
	case q.request != "": // which is as old as its last asking
		gone = h.Forgets(time.UnixMilli(q.asks.latest().Millis), 0)
	case len(q.commands) > 0:
		q.commands = withoutForgotten(q.commands, h, dateOfCommand)
		gone = len(q.commands) == 0
	default:
		gone = forgetsReceipt(h, !q.stored, max(q.audit.Revision, q.recommendation.Revision))
	}
	if gone {
		*q = question{cell: q.cell}
	}
	return gone
}

func (o *Owner) packQuestion(q *question, gone bool) string {
	if gone {
		return ""
	}
	o.row = o.row[:0]
	q.write(&o.row)
	return string(o.row)
}

func (o *Owner) forgetQuestions(key store.Scan, rows []store.Row, h erasure.Horizon) error {
	questions, err := unpackQuestions(splitRows(key, rows))
	var roster Packer
	for i := range questions {
		q := &questions[i]
		if row := o.packQuestion(q, q.forget(h)); row != rows[i].Value {
			o.tx.Set(q.cell, row)
			roster.accesses.Auditor(&roster.Sections, patientOf(q.cell))
		}
	}
	o.inbox.addAll(o.tx, &roster.Sections)
	return err
}

// forgetSightings leaves the log alone, which forgets by the same horizon.
func (o *Owner) forgetSightings(key store.Scan, rows []store.Row, h erasure.Horizon) error {
	for _, row := range rows {
		r := pack.NewReader(row.Value)
		g := fhir.ReadGroup(key.Key[1:], row.Field, r)
		if err := r.Err(); err != nil {
			return err
		}
		g.Forget(h)
		o.row = o.row[:0]
		if g.Write(&o.row); string(o.row) != row.Value {
			o.tx.Set(store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}, string(o.row))
		}
	}
	return nil
}
