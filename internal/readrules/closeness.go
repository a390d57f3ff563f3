package readrules

import "math"

// A Colleague is what is known of another reader whom the day's charts name.
type Colleague struct {
	Habit Habit // on the judged day
	Staff Staff
}

// weight says, from 0 to 1, how much it means that the colleague opened a chart. It
// falls as their daily load exceeds a caseload, and a program vouches for nobody.
func (c *Colleague) weight(caseload int) float64 {
	switch {
	case isAutomated(c.Staff, c.Habit):
		return 0
	case c.Habit.Patients == 0: // a newcomer, or a program on its first run
		return 2.0 / 3
	}
	return min(1, float64(caseload)/float64(c.Habit.Daily))
}

// The caseloads, in patients a day, up to which a colleague has full weight.
const (
	smallCaseload = 10
	largeCaseload = 25
)

// A peer is a colleague, as the judged reader's day sees them.
type peer struct {
	habit Habit
	// asCarer is their weight as a sign that care was going on, and asTeam as a sign of
	// whose patient it was. For the second, their load counts against the reader's own.
	asCarer, asTeam float64
	// shared counts the day's charts, but for the hasty ones, that they also opened within a day.
	shared int
	// overall and lately are the overlaps with the reader over the habit's span, and on its last day.
	overall, lately float64
	// ever counts the patients whom both opened in the habit's span, however far apart.
	ever int
	// seasoned says that their habit reaches back over a week, and so that the log does.
	seasoned, compared bool
}

// A comparer measures how closely other readers work with one reader.
type comparer struct {
	past map[uint32]*contact // the patients of the reader's habit, by hash
	// filter has a bit set for each hash in past. It spares most look-ups, which miss.
	filter    [128]uint64
	yesterday int // how many charts the reader opened then
	unhurried int // how many of the day's reads are not hasty
}

func (c *comparer) bit(hash uint32) (word *uint64, bit uint64) {
	return &c.filter[hash/64%uint32(len(c.filter))], 1 << (hash % 64)
}

func newComparer(w *Workday) *comparer {
	c := &comparer{past: make(map[uint32]*contact, w.habit.Patients)}
	for i := range w.contacts {
		mine := &w.contacts[i]
		if mine.days&pastDays == 0 {
			continue
		}
		// Of two ids with one hash the lesser is kept, whatever their order.
		if other := c.past[mine.hash]; other == nil || mine.patient < other.patient {
			c.past[mine.hash] = mine
		}
		word, bit := c.bit(mine.hash)
		*word |= bit
		if mine.days&yesterday != 0 {
			c.yesterday++
		}
	}
	for _, r := range w.reads {
		if !r.hasty {
			c.unhurried++
		}
	}
	return c
}

// overlap compares the reader's patients with a peer's, from the sizes of the two sets:
//
//	(common − 1) / √(max(mine, theirs) · theirs)
//
// This is their cosine, unless the peer has the more patients. It is then the share of
// those that are the reader's too, which is low for a peer who reads everywhere. One
// common patient is left out, since that may be the very one in question.
func overlap(common int, mine, theirs float64) float64 {
	if common <= 1 {
		return 0
	}
	return float64(common-1) / math.Sqrt(max(mine, theirs)*theirs)
}

// closeness adds up two overlaps of the reader's patients with a peer's: that of the
// past weeks, and that of the current shift, which places floats and newcomers. It is
// about 1 for two who work side by side, and near 0 for two on different wards.
func (c *comparer) closeness(p *peer) float64 {
	c.compare(p)
	return p.overall + max(p.lately, overlap(p.shared, float64(c.unhurried), float64(max(p.shared, p.habit.Daily))))
}

// compare counts the patients whom both opened within a day of each other. Counting
// them at any time would make every ward a colleague of the emergency department.
func (c *comparer) compare(p *peer) {
	if p.compared {
		return
	}
	p.compared = true
	var common, commonYesterday, theirsYesterday int
	for _, t := range p.habit.Sample {
		theirs := t.days()
		if theirs&yesterday != 0 {
			theirsYesterday++
		}
		p.seasoned = p.seasoned || theirs&(today>>7-1) != 0
		if word, bit := c.bit(t.Hash); *word&bit == 0 {
			continue
		}
		mine := c.past[t.Hash]
		if mine == nil {
			continue
		}
		if p.ever++; mine.days&pastDays&theirs.widen() != 0 {
			common++
			if mine.days&theirs&yesterday != 0 && !mine.isGlance() {
				commonYesterday++
			}
		}
	}
	// The peer's sample holds about this share of the reader's patients too.
	sampled := float64(len(p.habit.Sample)) / float64(max(p.habit.Patients, 1))
	p.overall = overlap(common, sampled*float64(len(c.past)), float64(len(p.habit.Sample)))
	p.lately = overlap(commonYesterday, sampled*float64(c.yesterday), float64(theirsYesterday))
}
