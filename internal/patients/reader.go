package patients

import (
	"context"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A Reader answers from what the owners have committed, in any shard. It holds no
// lock while it reads or computes, but to assess a page of records.
//
// It keeps the logs that it has read, so it serves one request or one round, and
// is not safe for concurrent use.
type Reader struct {
	shards  *shard.Reader
	lend    Lend
	policy  *erasure.Policy
	shared  Shared
	auditor *accesslog.Auditor
	judge   *cases.Judge // nil until it is needed
}

// Shared is what all readers of a process have in common.
type Shared struct {
	Recommender *accesslog.Recommender
	Marks       *cases.Follower
}

// NewReader reads through a reader of shards.
func NewReader(shards *shard.Reader, lend Lend, policy *erasure.Policy, shared Shared) *Reader {
	auditor := accesslog.NewAuditor(shards)
	auditor.Heavy = shared.Recommender.Heavy
	return &Reader{shards: shards, lend: lend, policy: policy, shared: shared, auditor: auditor}
}

// An Audience is whom an audit or a recommendation is for.
type Audience int

// The audiences. The first gets the reads judged, and the last nothing that is restricted.
const (
	ForOfficer Audience = iota
	ForPatient
	ForProxy
)

func keysOf(prefix string, patients []string) []store.Scan {
	keys := make([]store.Scan, len(patients))
	for i, patient := range patients {
		keys[i] = keyOf(patientCell(prefix, patient, ""))
	}
	return keys
}

// IDs returns all ids of a patient, the surviving one first. Alone says that their own shard sufficed to tell.
func (r *Reader) IDs(ctx context.Context, patient string) (ids []string, alone bool, err error) {
	return identity.ResolveOne(ctx, r.shards, r.policy, schemas.CleanID(patient))
}

// AllIDs is [Reader.IDs] for many patients, whose ids are clean.
func (r *Reader) AllIDs(ctx context.Context, patients []string) ([][]string, error) {
	return identity.Resolve(ctx, r.shards, r.policy, patients)
}

// liveRecords calls visit with the records of each patient, who is given by all their ids, in the order of the records' ids.
func (r *Reader) liveRecords(ctx context.Context, patients [][]string, visit func([]*record)) error {
	keys := keysOf(recordsPrefix, slices.Concat(patients...))
	rows, err := r.shards.Rows(ctx, keys)
	if err != nil {
		return err
	}
	for _, ids := range patients {
		var live []*record
		for range ids {
			records, err := recordsUnder(keys[0], rows[0])
			if err != nil {
				return err
			}
			for j := range records {
				if records[j].live() {
					live = append(live, &records[j])
				}
			}
			keys, rows = keys[1:], rows[1:]
		}
		if len(ids) > 1 {
			slices.SortStableFunc(live, func(a, b *record) int { return strings.Compare(a.cell.Field, b.cell.Field) })
		}
		visit(live)
	}
	return nil
}

// Records assesses up to limit of the records under a patient's ids, in the order of their own ids,
// starting past the id after. Records that share an id are on one page, even past the limit.
func (r *Reader) Records(ctx context.Context, ids []string, after string, limit int) (page []*schemas.Reliability, more bool, err error) {
	err = r.liveRecords(ctx, [][]string{ids}, func(records []*record) {
		records = slices.DeleteFunc(records, func(r *record) bool { return r.cell.Field <= after })
		for limit > 0 && limit < len(records) && records[limit].cell.Field == records[limit-1].cell.Field {
			limit++
		}
		more = len(records) > limit
		for some := range slices.Chunk(records[:min(limit, len(records))], stepRecords) {
			r.lend(func(a *Assessor) {
				for _, record := range some {
					page = append(page, a.reliability(record))
				}
			})
		}
	})
	return page, more, err
}

// A chart is what a patient's records add to their audits and recommendations.
type chart struct {
	joined     []string // the patient's other ids
	hasRecords bool
	fieldLists map[FieldList]bool
}

// chartsAtOnce bounds the records that are in memory together.
const chartsAtOnce = 32

func (r *Reader) charts(ctx context.Context, patients []string) (charts []*chart, err error) {
	groups, err := r.AllIDs(ctx, patients)
	if err != nil {
		return nil, err
	}
	for some := range slices.Chunk(groups, chartsAtOnce) {
		err := r.liveRecords(ctx, some, func(records []*record) {
			joined := slices.DeleteFunc(slices.Clone(groups[len(charts)]), func(id string) bool { return id == patients[len(charts)] })
			c := &chart{joined, len(records) > 0, map[FieldList]bool{}}
			for _, record := range records {
				c.fieldLists[record.content().Fields] = true
			}
			charts = append(charts, c)
		})
		if err != nil {
			return nil, err
		}
	}
	return charts, nil
}

// fields yields the fields of the records, some perhaps twice.
func (c *chart) fields(yield func(schemas.Field) bool) {
	var fields []schemas.Field
	for list := range c.fieldLists {
		fields = list.unpack(fields[:0])
		for _, f := range fields {
			if !yield(f) {
				return
			}
		}
	}
}

// forLog returns a patient's chart as package accesslog takes it.
func (r *Reader) forLog(ctx context.Context, patient string, c *chart, audience Audience) (out accesslog.Chart, err error) {
	out = accesslog.Chart{Joined: c.joined, Displays: func(yield func(name, display string) bool) {
		c.fields(func(f schemas.Field) bool { return f.Display == "" || yield(f.Name, f.Display) })
	}}
	if audience == ForProxy {
		out.Hidden, err = r.restrictionsOf(ctx, append([]string{patient}, c.joined...), c)
	}
	return out, err
}

// Audit answers a command without remembering it. Trim, unless nil, cuts the result
// down to a page before the reads on it are judged.
func (r *Reader) Audit(ctx context.Context, command *schemas.AuditCommand, audience Audience, trim func(*schemas.AuditResult)) (*schemas.AuditResult, error) {
	clean := *command
	clean.Patient = schemas.CleanID(command.Patient)
	charts, err := r.charts(ctx, []string{clean.Patient})
	if err != nil {
		return nil, err
	}
	return r.audit(ctx, &clean, charts[0], audience, trim)
}

func (r *Reader) audit(ctx context.Context, command *schemas.AuditCommand, c *chart, audience Audience, trim func(*schemas.AuditResult)) (*schemas.AuditResult, error) {
	chart, err := r.forLog(ctx, command.Patient, c, audience)
	if err != nil {
		return nil, err
	}
	result, err := r.auditor.Audit(ctx, command, chart)
	if err != nil {
		return nil, err
	}
	if trim != nil {
		trim(result)
	}
	judge, err := r.Judge(ctx)
	if err == nil {
		err = judge.Introduce(ctx, result)
	}
	if err == nil && audience == ForOfficer {
		err = judge.Review(ctx, result)
	}
	if err != nil {
		return nil, err
	}
	result.PatientKnown = result.PatientKnown || c.hasRecords
	// Patients under a legal hold keep older accesses, and the log must not claim those years for everybody.
	if begins := r.policy.Horizon(erasure.Accesses, command.Patient).Expiry(); !result.LogFrom.IsZero() && result.LogFrom.Before(begins) {
		if result.LogFrom = begins; result.LogTo.Before(begins) {
			result.LogTo = begins
		}
	}
	return result, nil
}

// Recommend answers a request.
func (r *Reader) Recommend(ctx context.Context, request *schemas.RecommendationRequest, audience Audience) (*schemas.Recommendation, error) {
	clean := *request
	clean.Patient = schemas.CleanID(request.Patient)
	charts, err := r.charts(ctx, []string{clean.Patient})
	if err != nil {
		return nil, err
	}
	return r.recommend(ctx, &clean, charts[0], audience)
}

func (r *Reader) recommend(ctx context.Context, request *schemas.RecommendationRequest, c *chart, audience Audience) (*schemas.Recommendation, error) {
	chart, err := r.forLog(ctx, request.Patient, c, audience)
	if err != nil {
		return nil, err
	}
	return r.shared.Recommender.Recommend(ctx, r.shards, request, chart)
}

// commandsOf returns the audit commands of each patient.
func commandsOf(ctx context.Context, r shard.Source, patients []string) ([][]*schemas.AuditCommand, error) {
	keys := keysOf(questionsPrefix, patients)
	rows, err := r.Rows(ctx, keys)
	if err != nil {
		return nil, err
	}
	commands := make([][]*schemas.AuditCommand, len(keys))
	for i, key := range keys {
		questions, err := unpackQuestions(splitRows(key, rows[i]))
		if err != nil {
			return nil, err
		}
		for j := range questions {
			if c := questions[j].command(); c != nil {
				commands[i] = append(commands[i], c)
			}
		}
	}
	return commands, nil
}
