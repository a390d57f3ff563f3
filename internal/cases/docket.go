package cases

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

func dayKey(d day) store.Scan { return store.Scan{Shard: Shard, Key: "cf" + strconv.Itoa(int(d))} }

func findingsCell(d day, reader string) store.Cell {
	return store.Cell{Shard: Shard, Key: dayKey(d).Key, Field: reader}
}

func docketCell(reader string) store.Cell {
	return store.Cell{Shard: Shard, Key: shard.Bucket("cr", reader), Field: reader}
}

func caseCell(id string) store.Cell {
	return store.Cell{Shard: Shard, Key: "cc" + id[:min(2, len(id))], Field: id}
}

// A docket lists what is stored of one reader.
type docket struct {
	Days  []day    `json:"days,omitempty"`
	Cases []string `json:"cases,omitempty"`
}

// A storedFinding has the reader's name as that patient's log gives it, so that the name goes when the patient does.
type storedFinding struct {
	readrules.Finding
	Name string `json:",omitzero"`
}

// A getter is a [Source], or a [Clerk] over one.
type getter interface {
	Get(ctx context.Context, cells []store.Cell) ([]string, error)
}

// getJSON reads some rows. A missing one gives the zero value. These rows are few, so they are JSON.
func getJSON[T any](ctx context.Context, from getter, cells []store.Cell) ([]T, error) {
	rows, err := from.Get(ctx, cells)
	values := make([]T, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = fromJSON(rows[i], &values[i])
	}
	return values, err
}

func fromJSON[T any](row string, value *T) error {
	if row != "" && json.Unmarshal([]byte(row), value) != nil { // whose error could quote the row
		return fmt.Errorf("a stored %T is damaged", *value)
	}
	return nil
}

func toJSON[T any](value T) string {
	row, err := json.Marshal(value)
	if err != nil {
		panic("cases: a row has a text or a time that no valid event has")
	}
	return string(row)
}

func cellsOf[T any](items []T, cell func(T) store.Cell) []store.Cell {
	cells := make([]store.Cell, len(items))
	for i, it := range items {
		cells[i] = cell(it)
	}
	return cells
}

// keep stores those of a reader's findings on the judge's day that have a case. One that
// was stored before keeps its case when it is explained, and so does one that was reviewed.
func (c *Clerk) keep(ctx context.Context, reader string, findings []finding, row string) error {
	var old, kept []storedFinding
	if err := fromJSON(row, &old); err != nil {
		return err
	}
	for i := range findings {
		f := &findings[i]
		if !f.Unusual && old == nil && !c.judge.isReviewed(f) {
			continue
		}
		h, err := c.judge.settle(ctx, f)
		if err != nil {
			return err
		}
		if h == nil {
			continue
		}
		if f.Case == "" {
			f.Case = formerCase(f, old, h.reviews)
		}
		// The shard of an erased patient may have yet to be swept.
		if f.Case != "" && !c.from.Policy().Horizon(erasure.Accesses, f.Patient).Erases(f.To) {
			kept = append(kept, storedFinding{f.Finding, h.names[reader]})
		}
	}
	c.store(c.judge.day, reader, row, kept)
	return nil
}

// store replaces the row of a reader's findings on a day, if they differ from it.
func (c *Clerk) store(d day, reader, old string, findings []storedFinding) {
	var row string
	if len(findings) > 0 {
		row = toJSON(findings)
	}
	if row == old {
		return
	}
	c.changed[reader], c.rows[findingsCell(d, reader)] = append(c.changed[reader], d), row
}

// isReviewed reports whether the chart of a finding, which has just been judged, may have a review of its reader.
func (j *Judge) isReviewed(f *finding) bool { return j.reviewed[[2]string{f.Reader, f.id}] }

func formerCase(f *finding, old []storedFinding, reviews []review) string {
	if i := slices.IndexFunc(old, func(o storedFinding) bool { return o.Patient == f.Patient }); i >= 0 {
		return old[i].Case
	}
	if i := slices.IndexFunc(reviews, func(r review) bool { return r.Covers(&f.Finding) }); i >= 0 {
		return reviews[i].caseID
	}
	return ""
}

// regroup makes a reader's cases anew. Changed are the days whose findings have just changed.
func (c *Clerk) regroup(ctx context.Context, reader string, changed []day, now time.Time) error {
	dockets, err := getJSON[docket](ctx, c, []store.Cell{docketCell(reader)})
	if err != nil || len(dockets[0].Days)+len(changed) == 0 {
		return err
	}
	before, after := dockets[0], docket{}
	days := slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Days, changed))))
	byDay, err := getJSON[[]storedFinding](ctx, c, cellsOf(days, func(d day) store.Cell { return findingsCell(d, reader) }))
	if err != nil {
		return err
	}
	for i, d := range days {
		if len(byDay[i]) > 0 {
			after.Days = append(after.Days, d)
		}
	}
	fresh, err := c.judge.group(ctx, reader, slices.Concat(byDay...))
	if err != nil {
		return err
	}
	after.Cases = slices.Sorted(maps.Keys(fresh))
	ids := slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Cases, after.Cases))))
	stored, err := getJSON[*schemas.Case](ctx, c, cellsOf(ids, caseCell))
	if err != nil {
		return err
	}
	for i, id := range ids {
		c.replace(stored[i], fresh[id], now)
	}
	if c.rows[docketCell(reader)] = ""; after.Days != nil {
		c.rows[docketCell(reader)] = toJSON(after)
	}
	return nil
}

// group returns the cases of all of a reader's findings, by id.
func (j *Judge) group(ctx context.Context, reader string, stored []storedFinding) (map[string]*schemas.Case, error) {
	groups, err := j.from.PatientIDs(ctx, distinct(stored, func(f storedFinding) string { return f.Patient }))
	if err != nil {
		return nil, err
	}
	contexts, err := readContexts(ctx, j.from, groups)
	if err == nil {
		err = j.loadStaff(ctx, []string{reader})
	}
	var reviews []readrules.Review
	for _, c := range contexts {
		for _, r := range c.reviews {
			reviews = append(reviews, r.Review)
		}
	}
	findings, names := make([]readrules.Finding, len(stored)), map[string]string{}
	for i, f := range stored {
		findings[i], names[f.Case] = f.Finding, max(names[f.Case], f.Name)
	}
	byID := map[string]*schemas.Case{}
	for _, c := range readrules.Cases(findings, reviews) {
		c.Position = j.position(reader, names[c.ID])
		byID[c.ID] = &c
	}
	return byID, err
}

// replace stores a new revision of a case, if it differs from the old. Either may be nil.
func (c *Clerk) replace(old, fresh *schemas.Case, now time.Time) {
	var above int64
	if old != nil {
		if above = old.Revision; fresh != nil {
			if fresh.Revision = old.Revision; toJSON(fresh) == toJSON(old) {
				return
			}
		}
		c.list(old, -1)
	}
	if fresh != nil {
		c.revise(fresh, above, now)
		c.list(fresh, +1)
	} else if old != nil {
		c.revise(withdrawalOf(old), above, now)
	}
}
