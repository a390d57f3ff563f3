package patients

import (
	"context"
	"slices"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A RecordFilter picks among the records that name an agent. Empty values match all,
// and a record with no time is in every period, since it may be.
type RecordFilter struct {
	From, To time.Time
	Verdict  schemas.Verdict
	After    RecordPlace
}

// A RecordPlace is how far a walk over an agent's records has come. It goes by shard, then
// by patient and then by record, which is the order in which they can be found. The zero value is its start.
type RecordPlace struct {
	Shard           store.Shard
	Patient, Record string // the last that it has been through; no record stands for all of the patient's
}

// A RecordPage has some records that name an agent, the newest first, each with only the
// fields that do. It may be short or empty and not be the last. Next is zero in the last.
type RecordPage struct {
	Records []*schemas.Reliability
	Next    RecordPlace
}

// patientsInPage bounds the work of a page whose filter passes over most records.
const patientsInPage = 4096

// Authored returns a page of up to limit records that name an agent, under any of its ids. It
// reads only the marks and the charts of that agent's patients, and no more of them than it needs.
func (r *Reader) Authored(ctx context.Context, who schemas.Agent, f RecordFilter, limit int) (RecordPage, error) {
	w := authoredWalk{Reader: r, RecordFilter: f, who: who, limit: limit}
	w.who.ID = schemas.CleanID(who.ID)
	r.lend(func(a *Assessor) { w.ids = a.Agents.AllIDs(w.who) })
	// An agent with many patients fills the page from one shard, and one with few needs them all.
	for first, width := int(f.After.Shard), 1; first < store.Shards && !w.full(); first, width = first+width, 4*width {
		patients, err := w.patientsIn(ctx, first, min(first+width, store.Shards))
		for i := 0; i < len(patients) && err == nil && !w.full(); i += chartsAtOnce {
			err = r.liveRecords(ctx, patients[i:min(i+chartsAtOnce, len(patients))], w.take)
			if w.seen += chartsAtOnce; w.seen >= patientsInPage && !w.full() {
				last := patients[min(i+chartsAtOnce, len(patients))-1][0]
				w.page.Next = RecordPlace{Shard: shard.Of(last), Patient: last}
			}
		}
		if err != nil {
			return RecordPage{}, err
		}
	}
	slices.SortStableFunc(w.page.Records, func(a, b *schemas.Reliability) int { return b.Time.Compare(a.Time) })
	return w.page, nil
}

type authoredWalk struct {
	*Reader
	RecordFilter
	who         schemas.Agent
	ids         []string
	limit, seen int
	page        RecordPage
}

func (w *authoredWalk) full() bool { return w.page.Next != RecordPlace{} }

// patientsIn returns the agent's patients in some shards who are not behind the walk, each as a list of that one id.
func (w *authoredWalk) patientsIn(ctx context.Context, first, end int) (patients [][]string, err error) {
	var keys []store.Scan
	for s := first; s < end; s++ {
		for _, id := range w.ids {
			keys = append(keys, store.Scan{Shard: store.Shard(s), Key: agentKey(schemas.Agent{Kind: w.who.Kind, ID: id})})
		}
	}
	marks, err := w.shards.Rows(ctx, keys)
	for i := 0; i < len(marks); i += len(w.ids) {
		var marked []string
		for _, row := range slices.Concat(marks[i : i+len(w.ids)]...) {
			if keys[i].Shard != w.After.Shard || row.Field > w.After.Patient || row.Field == w.After.Patient && w.After.Record != "" {
				marked = append(marked, row.Field)
			}
		}
		slices.Sort(marked)
		patients = slices.AppendSeq(patients, slices.Chunk(slices.Compact(marked), 1))
	}
	return patients, err
}

// take adds those of one patient's records to the page that belong there.
func (w *authoredWalk) take(records []*record) {
	records = slices.DeleteFunc(records, func(r *record) bool {
		t := r.content().time()
		return patientOf(r.cell) == w.After.Patient && r.cell.Field <= w.After.Record ||
			!t.IsZero() && (t.Before(w.From) || !w.To.IsZero() && t.After(w.To))
	})
	for some := range slices.Chunk(records, stepRecords) {
		w.lend(func(a *Assessor) {
			for i := 0; i < len(some) && !w.full(); i++ {
				switch result := a.partOf(some[i], a.Agents.Number(w.who.Kind, w.who.ID)); {
				case result == nil, w.Verdict != "" && result.Verdict != w.Verdict:
				case len(w.page.Records) == w.limit:
					last := w.page.Records[w.limit-1]
					w.page.Next = RecordPlace{shard.Of(last.Patient), last.Patient, last.ID}
				default:
					w.page.Records = append(w.page.Records, result)
				}
			}
		})
	}
}

// partOf assesses the fields of a live record that name an agent. It returns nil if none does.
func (a *Assessor) partOf(r *record, agent uint32) *schemas.Reliability {
	c := a.unpack(r.content())
	names := func(by *authorship) bool {
		return slices.ContainsFunc(by.candidates, func(c candidate) bool { return a.Agents.SamePerson(c.agent, agent) })
	}
	var fields []schemas.FieldReliability
	for i := range c.fields {
		if providers, practitioners := c.sourcesOf(&c.fields[i]); names(providers) || names(practitioners) {
			fields = append(fields, a.wholeField(r, c, &c.fields[i]))
		}
	}
	if fields == nil {
		return nil
	}
	result := r.result()
	result.Fields = fields
	result.Score, result.Verdict = assessment.Record(fields)
	return result
}
