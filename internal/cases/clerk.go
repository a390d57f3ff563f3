package cases

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// A Clerk works out one step in keeping the cases current. It only reads: the owner of
// the [Shard] then commits the outcome with [Clerk.Write]. The source must have that
// owner's last commit, and the owner must not have changed since the marks were read.
type Clerk struct {
	from  Source
	marks *Marks
	judge *Judge

	rows    map[store.Cell]string
	counts  map[shard.Counter]int64
	changed map[string][]day // by reader: the days whose findings have changed
	bands   map[band]int     // how many cases each has gained
}

// NewClerk starts a step.
func NewClerk(from Source, marks *Marks) *Clerk {
	return &Clerk{
		from: from, marks: marks, judge: NewJudge(from, marks),
		rows: map[store.Cell]string{}, counts: map[shard.Counter]int64{}, changed: map[string][]day{}, bands: map[band]int{},
	}
}

// Get returns rows as the step leaves them.
func (c *Clerk) Get(ctx context.Context, cells []store.Cell) ([]string, error) {
	rows, err := c.from.Get(ctx, cells)
	for i := range rows {
		if row, written := c.rows[cells[i]]; written {
			rows[i] = row
		}
	}
	return rows, err
}

// Marks returns those that the step goes by.
func (c *Clerk) Marks() *Marks { return c.marks }

// Idle reports whether the step has nothing to write.
func (c *Clerk) Idle() bool { return len(c.rows)+len(c.counts) == 0 }

// Write adds the outcome of the step to a transaction.
func (c *Clerk) Write(tx *shard.Tx) {
	for cell, row := range c.rows {
		tx.Set(cell, row)
	}
	for counter, by := range c.counts {
		tx.Count(Shard, shard.Marks, counter, by)
	}
}

// take returns the marks of a kind that pass a test, which may be nil, and takes them off.
func (c *Clerk) take(kind markKind, test func(shard.Counter) bool) (taken []shard.Counter) {
	for counter, sum := range c.marks.work {
		if kindOf(counter) == kind && (test == nil || test(counter)) {
			taken, c.counts[counter] = append(taken, counter), -sum
		}
	}
	return taken
}

func (c *Clerk) makeDue(work shard.Counter) { c.counts[work] = someAmount() }

// manyReaders is the number from which judging everybody's days costs less than judging each one's.
const manyReaders = 64

// Spread turns the marks that owners have left into the days that are due. IDs has
// a digest of the ids of each reader who has several.
func (c *Clerk) Spread(ctx context.Context, ids map[string]int64) error {
	due, days := map[day]bool{}, c.marks.days()
	c.counts[mark(spreads, "", 0)] = 1
	spread := func(affected span) {
		first, _ := slices.BinarySearch(days, affected.From)
		for i := first; i < len(days) && days[i] <= affected.To; i++ {
			due[days[i]] = true
		}
	}
	for _, m := range c.take(factOn, nil) {
		spread(affectedBy(day(m.Slot)))
	}
	for _, m := range c.take(factIn, nil) {
		spread(affectedBy(month(m.Slot).days().From).Join(affectedBy(month(m.Slot).days().To)))
	}
	for _, m := range c.take(factsSince, nil) {
		spread(span{From: affectedBy(day(m.Slot)).From, To: endOfTime})
	}
	for _, m := range c.take(chartNews, nil) {
		c.makeDue(mark(monthDue, readerOf(m), m.Slot))
	}
	readers := c.takeRenamed(ids)
	for _, m := range c.take(readerNews, nil) {
		readers = append(readers, c.judge.idsOf(readerOf(m))...)
	}
	if len(readers) >= manyReaders {
		spread(span{To: endOfTime})
	}
	for _, d := range days {
		if due[d] {
			c.makeDue(mark(dayDue, "", int32(d)))
			continue
		}
		for _, reader := range readers {
			c.makeDue(mark(monthDue, reader, int32(monthOf(d))))
		}
	}
	return c.spreadNotes(ctx)
}

const endOfTime day = 1<<31 - 1

// affectedBy returns the days whose findings a fact can change. That of an access may be on the day before: see [dayOf].
//
// An opening changes its reader's habit too, but no later than it changes its chart.
func affectedBy(fact day) span {
	return readrules.Affected(readrules.ChartSpan, fact).Join(readrules.Affected(readrules.ChartSpan, fact-1))
}

// HasRenamed reports whether some reader has other ids than they were last judged under.
func (m *Marks) HasRenamed(ids map[string]int64) bool { return !maps.Equal(m.ids, ids) }

// takeRenamed returns those readers.
func (c *Clerk) takeRenamed(ids map[string]int64) (readers []string) {
	for _, digests := range []map[string]int64{ids, c.marks.ids} {
		for reader := range digests {
			counter := mark(readerIDs, reader, 0)
			if by := ids[reader] - c.marks.ids[reader]; by != 0 && c.counts[counter] == 0 {
				readers, c.counts[counter] = append(readers, reader), by
			}
		}
	}
	return readers
}

// spreadNotes makes due the months in which the authors of undated notes have cases. Such a note can only explain.
func (c *Clerk) spreadNotes(ctx context.Context) error {
	var readers []string
	for _, m := range c.take(undatedNote, nil) {
		readers = append(readers, c.judge.idsOf(readerOf(m))...)
	}
	dockets, err := getJSON[docket](ctx, c, cellsOf(readers, docketCell))
	for i := range dockets {
		for _, d := range dockets[i].Days {
			c.makeDue(mark(monthDue, readers[i], int32(monthOf(d))))
		}
	}
	return err
}

// stepAccesses bounds a step, but for a single day that has more. Reviews and sweeps wait for the step at hand.
const stepAccesses = 500_000

// JudgeNext judges what is due in the latest month that has any, or in its latest days if that is much.
func (c *Clerk) JudgeNext(ctx context.Context, now time.Time) error {
	var latest month
	for m := range c.marks.work {
		switch kindOf(m) {
		case dayDue:
			latest = max(latest, monthOf(day(m.Slot)))
		case monthDue:
			latest = max(latest, month(m.Slot))
		default:
		}
	}
	readersOn := map[day][]string{}
	few := distinct(c.take(monthDue, func(m shard.Counter) bool { return month(m.Slot) == latest }), readerOf)
	for _, d := range c.marks.days() {
		if monthOf(d) == latest && len(few) > 0 {
			readersOn[d] = few
		}
	}
	first := c.firstOfStep(latest)
	if whole := c.take(dayDue, func(m shard.Counter) bool { return day(m.Slot) >= first }); whole != nil {
		everybody, err := readersIn(ctx, c.from, latest)
		if err != nil {
			return err
		}
		for _, m := range whole {
			readersOn[day(m.Slot)] = everybody
		}
	}
	if err := c.judgeDays(ctx, readersOn); err != nil {
		return err
	}
	return c.regroupChanged(ctx, now)
}

// firstOfStep returns the earliest day of a month that fits in one step with the later ones that are due.
func (c *Clerk) firstOfStep(m month) day {
	var accesses int64
	for d := m.days().To; d > m.days().From; d-- {
		if c.marks.work[mark(dayDue, "", int32(d))] == 0 {
			continue
		}
		if accesses += c.marks.accesses[d]; accesses >= stepAccesses {
			return d
		}
	}
	return m.days().From
}

func (c *Clerk) judgeDays(ctx context.Context, readersOn map[day][]string) error {
	days := slices.Sorted(maps.Keys(readersOn))
	for _, d := range days {
		c.judge.days = span{From: days[0], To: days[len(days)-1]}
		rows, err := c.from.Rows(ctx, []store.Scan{dayKey(d)})
		if err != nil {
			return err
		}
		stored := map[string]string{}
		for _, row := range rows[0] {
			stored[row.Field] = row.Value
		}
		if err := c.judge.judge(ctx, d, readersOn[d], func(reader string, findings []finding) error {
			return c.keep(ctx, reader, findings, stored[reader])
		}); err != nil {
			return err
		}
	}
	return nil
}

// Regroup applies new reviews, and new names of staff.
func (c *Clerk) Regroup(ctx context.Context, now time.Time) error {
	readers := distinct(c.take(regroup, nil), readerOf)
	dockets, err := c.Get(ctx, cellsOf(readers, docketCell))
	if err != nil {
		return err
	}
	for i, reader := range readers {
		if dockets[i] != "" {
			c.changed[reader] = nil
		}
	}
	return c.regroupChanged(ctx, now)
}

func (c *Clerk) regroupChanged(ctx context.Context, now time.Time) error {
	for reader, days := range c.changed {
		if err := c.regroup(ctx, reader, days, now); err != nil {
			return err
		}
	}
	return c.writeBands(ctx)
}

// Forget drops the findings that were erased or have expired, without waiting for their days to be
// judged again. Held are further ids that are under a legal hold.
func (c *Clerk) Forget(ctx context.Context, held []string, now time.Time) error {
	policy := c.from.Policy().Holding(held)
	for days := range slices.Chunk(c.marks.days(), monthDays) {
		keys := make([]store.Scan, len(days))
		for i, d := range days {
			keys[i] = dayKey(d)
		}
		rows, err := c.from.Rows(ctx, keys)
		if err != nil {
			return err
		}
		for i, d := range days {
			for _, row := range rows[i] {
				var findings []storedFinding
				if err := fromJSON(row.Value, &findings); err != nil {
					return err
				}
				c.store(d, row.Field, row.Value, slices.DeleteFunc(findings, func(f storedFinding) bool {
					return policy.Horizon(erasure.Accesses, f.Patient).Forgets(f.To, 0)
				}))
			}
		}
	}
	return c.regroupChanged(ctx, now)
}
