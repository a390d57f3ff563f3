package auditrec

import (
	"cmp"
	"slices"
	"strings"
)

// ReadDays are the days of the first and the last read of an indicator. The zero value has no read.
type ReadDays struct{ First, Last Day }

// Join returns the days of both sets of reads together.
func (d ReadDays) Join(e ReadDays) ReadDays {
	if d == (ReadDays{}) || e == (ReadDays{}) {
		return ReadDays{max(d.First, e.First), max(d.Last, e.Last)}
	}
	return ReadDays{min(d.First, e.First), max(d.Last, e.Last)}
}

// Reads has the days of one patient's reads, by the indicator's folded name.
type Reads map[string]ReadDays

// Add takes an entry.
func (r Reads) Add(e *Entry) {
	if !e.isRead() {
		return
	}
	day := e.Time.Day()
	for _, j := range e.Indicators {
		before := r[j.Name]
		if after := before.Join(ReadDays{day, day}); after != before {
			r[j.Name] = after
		}
	}
}

// ReadCounts counts patients by indicator and by day: either the day of the indicator's
// last read or that of its first. The two together give the denominator of Eq. 2 for any
// window: see [search.inverse]. The zero value is empty.
type ReadCounts struct {
	byName map[string]*dayCounts

	// Changes come in runs for one indicator, so the last look-up is kept.
	lastName string
	last     *dayCounts
}

// Add changes a count. The name must be folded.
func (c *ReadCounts) Add(name string, day Day, patients int) { c.of(name).add(day, patients) }

// Merge adds other counts to these.
func (c *ReadCounts) Merge(other *ReadCounts) {
	for name, counts := range other.byName {
		for day, patients := range counts.all {
			c.Add(name, day, patients)
		}
	}
}

func (c *ReadCounts) of(name string) *dayCounts {
	if c.last != nil && name == c.lastName {
		return c.last
	}
	if c.lastName, c.last = name, c.byName[name]; c.last == nil {
		if c.byName == nil {
			c.byName = map[string]*dayCounts{}
		}
		c.last = new(dayCounts)
		c.byName[strings.Clone(name)] = c.last
	}
	return c.last
}

// dayCounts counts patients by day, in blocks of days. The zero value has none.
type dayCounts struct {
	blocks   []dayBlock         // in order
	patients [][blockDays]int32 // by block and day; apart, so that finding a block touches little memory
	total    int
}

// blockDays is a power of two. A block costs little for an indicator with one read, and
// years of a common indicator are few blocks to add up.
const blockDays = 32

type dayBlock struct {
	start Day
	total int32
}

func (c *dayCounts) add(day Day, patients int) {
	start := day &^ (blockDays - 1)
	// Most indicators are read every month, so the block's place can be worked out.
	i := len(c.blocks) - 1
	if i >= 0 {
		i -= int(c.blocks[i].start-start) / blockDays
	}
	if i < 0 || i >= len(c.blocks) || c.blocks[i].start != start {
		i = c.block(start)
	}
	c.patients[i][day&(blockDays-1)] += int32(patients)
	c.blocks[i].total += int32(patients)
	c.total += patients
}

// block finds or makes a block, and returns its place.
func (c *dayCounts) block(start Day) int {
	i, found := slices.BinarySearchFunc(c.blocks, start, func(b dayBlock, start Day) int { return cmp.Compare(b.start, start) })
	if !found {
		c.blocks, c.patients = slices.Insert(c.blocks, i, dayBlock{start: start}), slices.Insert(c.patients, i, [blockDays]int32{})
	}
	return i
}

// all yields the days whose count is not zero, in order.
func (c *dayCounts) all(yield func(Day, int) bool) {
	for i, b := range c.blocks {
		for offset, patients := range &c.patients[i] {
			if patients != 0 && !yield(b.start+Day(offset), int(patients)) {
				return
			}
		}
	}
}

// since counts the patients from a day on.
func (c *dayCounts) since(day Day) (patients int) {
	for i, b := range slices.Backward(c.blocks) {
		if b.start >= day {
			patients += int(b.total)
			continue
		}
		for _, n := range c.patients[i][min(day-b.start, blockDays):] {
			patients += int(n)
		}
		break
	}
	return patients
}
