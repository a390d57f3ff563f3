package cases

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A band holds the cases of one state and risk whose last read is in one month.
// The worklist reads bands in order, so a page costs the same however long the log is.
type band struct {
	state   schemas.CaseState
	percent int
	month   month
}

func bandOf(c *schemas.Case) band {
	return band{c.State, int(math.Round(100 * c.Risk)), monthOf(readrules.DayOf(c.To))}
}

func (b band) key() store.Scan {
	return store.Scan{Shard: Shard, Key: fmt.Sprintf("cw%s %d %d", b.state, b.percent, b.month)}
}

// compare agrees with [readrules.CompareCases].
func (b band) compare(other band) int {
	return cmp.Or(cmp.Compare(other.percent, b.percent), cmp.Compare(other.month, b.month))
}

func bandsCell(state schemas.CaseState) store.Cell {
	return store.Cell{Shard: Shard, Key: "cw", Field: string(state)}
}

// readBands returns how many cases each band has.
func readBands(ctx context.Context, from getter) (map[band]int, error) {
	rows, err := from.Get(ctx, cellsOf(schemas.CaseStates(), bandsCell))
	sizes := map[band]int{}
	for i := 0; i < len(rows) && err == nil; i++ {
		r := pack.NewReader(rows[i])
		for r.More() {
			b := band{schemas.CaseStates()[i], int(r.Uint()), month(r.Uint())}
			sizes[b] = int(r.Uint())
		}
		err = r.Err()
	}
	return sizes, err
}

// list puts a case in its band, or with -1 takes it out.
func (c *Clerk) list(kase *schemas.Case, sign int) {
	b := bandOf(kase)
	cell := store.Cell{Shard: Shard, Key: b.key().Key, Field: kase.ID}
	if c.rows[cell], c.bands[b] = "", c.bands[b]+sign; sign > 0 {
		c.rows[cell] = strconv.FormatInt(kase.To.UnixMilli(), 36)
	}
}

func (c *Clerk) writeBands(ctx context.Context) error {
	if len(c.bands) == 0 {
		return nil
	}
	sizes, err := readBands(ctx, c)
	for b, gained := range c.bands {
		sizes[b] += gained
	}
	for _, state := range schemas.CaseStates() {
		var w pack.Writer
		for b, n := range sizes {
			if b.state == state && n > 0 {
				w.Uint(uint64(b.percent))
				w.Uint(uint64(b.month))
				w.Uint(uint64(n))
			}
		}
		c.rows[bandsCell(state)] = string(w)
	}
	return err
}

// A Filter picks cases. Empty values match all.
type Filter struct {
	States   []schemas.CaseState
	Doctor   string
	Patient  string
	Reason   string    // the code of any of the reasons
	From, To time.Time // between which the last read is
	After    Place     // where the page before ended
}

// A Place is where a case stands in the worklist.
type Place struct {
	Risk float64
	To   time.Time
	ID   string
}

func (p Place) asCase() *schemas.Case { return &schemas.Case{Risk: p.Risk, To: p.To, ID: p.ID} }

func (f *Filter) hasState(s schemas.CaseState) bool {
	return len(f.States) == 0 || slices.Contains(f.States, s)
}

func (f *Filter) inPeriod(t time.Time) bool {
	return !t.Before(f.From) && (f.To.IsZero() || !t.After(f.To))
}

func (f *Filter) isAhead(c *schemas.Case) bool {
	return f.After.ID == "" || readrules.CompareCases(f.After.asCase(), c) < 0
}

func (f *Filter) matches(c *schemas.Case) bool {
	return f.hasState(c.State) && f.inPeriod(c.To) && f.isAhead(c) && (f.Patient == "" || slices.Contains(c.Patients, f.Patient)) &&
		(f.Reason == "" || slices.ContainsFunc(c.Reasons, func(r schemas.Reason) bool { return r.Code == f.Reason }))
}

func (f *Filter) mayHold(b band) bool {
	days := b.month.days()
	return f.hasState(b.state) && (days.To + 1).Start().After(f.From) && (f.To.IsZero() || !days.From.Start().After(f.To)) &&
		(f.After.ID == "" || bandOf(f.After.asCase()).compare(b) <= 0)
}

// A Worklist is a page of cases, the riskiest first.
type Worklist struct {
	Cases []*schemas.Case
	Next  Place // where the next page starts, or zero after the last
	// Counts has all cases by state, or with a filter by doctor or patient, all of theirs.
	Counts map[schemas.CaseState]int
}

// List returns up to limit cases.
func List(ctx context.Context, from Source, f Filter, limit int) (list Worklist, err error) {
	list.Counts = map[schemas.CaseState]int{}
	for _, state := range schemas.CaseStates() {
		list.Counts[state] = 0
	}
	if f.Doctor != "" || f.Patient != "" {
		err = list.fillFromDockets(ctx, from, f)
	} else {
		err = list.fillFromBands(ctx, from, f, limit+1)
	}
	if len(list.Cases) > limit {
		if list.Cases = list.Cases[:limit]; limit > 0 {
			last := list.Cases[limit-1]
			list.Next = Place{last.Risk, last.To, last.ID}
		}
	}
	return list, err
}

func (list *Worklist) fillFromDockets(ctx context.Context, from Source, f Filter) (err error) {
	readers := []string{f.Doctor}
	if f.Patient != "" {
		var opened []string
		if f.Patient, opened, err = readersOf(ctx, from, f.Patient); err != nil {
			return err
		}
		if f.Doctor == "" {
			readers = opened
		}
	}
	dockets, err := getJSON[docket](ctx, from, cellsOf(readers, docketCell))
	if err != nil {
		return err
	}
	var ids []string
	for _, d := range dockets {
		ids = append(ids, d.Cases...)
	}
	all, err := Get(ctx, from, ids...)
	for _, c := range all {
		if f.Patient == "" || slices.Contains(c.Patients, f.Patient) {
			list.Counts[c.State]++
		}
	}
	list.Cases = slices.DeleteFunc(all, func(c *schemas.Case) bool { return !f.matches(c) })
	slices.SortFunc(list.Cases, readrules.CompareCases)
	return err
}

// readersOf returns the id that results use for a patient, and everybody who has opened their chart.
func readersOf(ctx context.Context, from Source, patient string) (id string, readers []string, err error) {
	groups, err := from.PatientIDs(ctx, []string{patient})
	if err != nil {
		return "", nil, err
	}
	seen := map[string]bool{}
	err = from.Logs(ctx, groups[0], auditrec.Period{Last: auditrec.EndOfTime}, func(_ int, log auditrec.Log) {
		for e := range log {
			seen[e.Doctor] = true
		}
	})
	return groups[0][0], slices.Collect(maps.Keys(seen)), err
}

func (list *Worklist) fillFromBands(ctx context.Context, from shard.Source, f Filter, wanted int) error {
	sizes, err := readBands(ctx, from)
	var bands []band
	for b, n := range sizes {
		if list.Counts[b.state] += n; f.mayHold(b) {
			bands = append(bands, b)
		}
	}
	slices.SortFunc(bands, band.compare)
	for len(bands) > 0 && len(list.Cases) < wanted && err == nil {
		// Bands that differ only in their state are read together.
		n := 0
		for cases := 0; n < len(bands) && (cases < wanted || bands[n].compare(bands[n-1]) == 0); n++ {
			cases += sizes[bands[n]]
		}
		err, bands = list.addBands(ctx, from, f, bands[:n], wanted), bands[n:]
	}
	return err
}

func (list *Worklist) addBands(ctx context.Context, from shard.Source, f Filter, bands []band, wanted int) error {
	keys := make([]store.Scan, len(bands))
	for i, b := range bands {
		keys[i] = b.key()
	}
	rows, err := from.Rows(ctx, keys)
	if err != nil {
		return err
	}
	var places []*schemas.Case
	for i, b := range bands {
		for _, row := range rows[i] {
			last, _ := strconv.ParseInt(row.Value, 36, 64)
			if c := (Place{float64(b.percent) / 100, time.UnixMilli(last), row.Field}).asCase(); f.inPeriod(c.To) && f.isAhead(c) {
				places = append(places, c)
			}
		}
	}
	slices.SortFunc(places, readrules.CompareCases)
	for some := range slices.Chunk(places, wanted) {
		ids := make([]string, len(some))
		for i, c := range some {
			ids[i] = c.ID
		}
		found, err := Get(ctx, from, ids...)
		list.Cases = append(list.Cases, slices.DeleteFunc(found, func(c *schemas.Case) bool { return !f.matches(c) })...)
		if err != nil || len(list.Cases) >= wanted {
			return err
		}
	}
	return nil
}

// Get returns those of some cases that exist.
func Get(ctx context.Context, from shard.Source, ids ...string) ([]*schemas.Case, error) {
	found, err := getJSON[*schemas.Case](ctx, from, cellsOf(ids, caseCell))
	return slices.DeleteFunc(found, func(c *schemas.Case) bool { return c == nil }), err
}
