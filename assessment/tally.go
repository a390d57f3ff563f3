package assessment

import (
	"cmp"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A slot is one of the twelve things that are counted about an agent.
type slot int32

const (
	badSlot    slot = 0
	goodSlot   slot = 1
	ratingSlot slot = 2 // levels 1 to 5 follow
	reportSlot slot = 7 // extreme to none follow
	slots      slot = 12
)

// wholeRating is what one rating adds to the counts. Counting in hundredths
// lets a rating lie between two levels and still be removed exactly.
const wholeRating = 100

// A cell counts one slot in one month.
type cell struct {
	month Month
	slot  slot
	count int64
}

// A Tally counts one agent's live evidence by month. The zero value is empty
// and ready for use. Assessing one tidies it, and so counts as a write.
type Tally struct {
	// cells is sorted by month and slot, and has no zero counts. Most agents
	// use few slots in a month, so this is far smaller than a row for each.
	cells  []cell
	totals [slots]int64
	// experiences has their exact times, which a run needs. Those past inCells
	// are only in totals so far: counting many at once waits less for memory.
	experiences sequence
	inCells     int
	// whole is the tally that Until cut this one from.
	whole *Tally
}

// AddAt counts a vote that was cast at a time.
func (t *Tally) AddAt(at time.Time, v Vote) { t.cast(at, v, 1) }

// RemoveAt undoes an earlier AddAt.
func (t *Tally) RemoveAt(at time.Time, v Vote) { t.cast(at, v, -1) }

// Add counts a vote of which only the month is known.
func (t *Tally) Add(m Month, v Vote) { t.AddAt(m.Start(), v) }

// Remove undoes an earlier Add.
func (t *Tally) Remove(m Month, v Vote) { t.RemoveAt(m.Start(), v) }

func (t *Tally) cast(at time.Time, v Vote, sign int64) {
	grade := slot(v & gradeMask)
	switch v &^ gradeMask {
	case experienceVote:
		t.totals[badSlot+grade] += sign
		t.experiences.marks = append(t.experiences.marks, newMark(at, badSlot+grade, sign))
	case reportVote:
		t.count(MonthOf(at), reportSlot+grade, sign)
	case ratingVote:
		m, lower, above := MonthOf(at), ratingSlot+grade/wholeRating, int64(grade%wholeRating)
		t.count(m, lower, sign*(wholeRating-above))
		if above > 0 {
			t.count(m, lower+1, sign*above)
		}
	}
}

func (t *Tally) count(m Month, s slot, n int64) {
	t.totals[s] += n
	t.countCell(m, s, n)
}

// fillCells brings the cells up to date with the experiences.
func (t *Tally) fillCells() {
	for _, m := range t.experiences.marks[t.inCells:] {
		t.countCell(MonthOf(m.time()), m.slot(), m.sign())
	}
	t.inCells = len(t.experiences.marks)
}

func (t *Tally) countCell(m Month, s slot, n int64) {
	i := t.search(m, s)
	switch {
	case i == len(t.cells) || t.cells[i].month != m || t.cells[i].slot != s:
		t.cells = slices.Insert(t.cells, i, cell{m, s, n})
	case t.cells[i].count == -n:
		t.cells = slices.Delete(t.cells, i, i+1)
	default:
		t.cells[i].count += n
	}
}

// search returns where the cell for m and s is, or would be. It runs for every
// event, and mostly waits for memory. Months hold similar numbers of cells, so
// it guesses the place and walks from there, which touches less than bisecting.
func (t *Tally) search(m Month, s slot) int {
	if len(t.cells) == 0 {
		return 0
	}
	order := func(m Month, s slot) int64 { return int64(m)*int64(slots) + int64(s) }
	at := func(i int) int64 { return order(t.cells[i].month, t.cells[i].slot) }
	want, count := order(m, s), len(t.cells)
	i := int(min(max(int64(count)*(want-at(0))/(at(count-1)-at(0)+1), 0), int64(count)))
	for i > 0 && at(i-1) >= want {
		i--
	}
	for i < count && at(i) < want {
		i++
	}
	return i
}

// Empty reports whether there is no live evidence.
func (t *Tally) Empty() bool { return t.totals == [slots]int64{} }

// Vectors returns the counts of all months together.
func (t *Tally) Vectors() schemas.Vectors {
	v := schemas.Vectors{
		Experiences: [2]int64{t.totals[goodSlot], t.totals[badSlot]},
		Reports:     [5]int64(t.totals[reportSlot:]),
	}
	for i, n := range t.totals[ratingSlot:reportSlot] {
		v.Ratings[i] = float64(n) / wholeRating
	}
	return v
}

// Until returns the evidence up to and including month m, for charting a score
// over time. Assess it before t changes again: the community then leaves all of
// t out of the trust in its sources, as it does when it assesses t itself.
func (t *Tally) Until(m Month) *Tally {
	t.fillCells()
	past := &Tally{cells: slices.Clone(t.cells[:t.search(m+1, 0)]), experiences: t.experiences.before((m + 1).Start()), whole: t.counted()}
	past.inCells = len(past.experiences.marks)
	for _, c := range past.cells {
		past.totals[c.slot] += c.count
	}
	return past
}

// counted returns the tally that stands for this agent in its community.
func (t *Tally) counted() *Tally { return cmp.Or(t.whole, t) }
