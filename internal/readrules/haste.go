package readrules

import "slices"

// glances are the times, in Unix seconds and in order, at which a reader opened
// charts that they never came back to.
type glances []int64

// between returns those from one time until another.
func (g glances) between(from, until int64) glances {
	i, _ := slices.BinarySearch(g, from)
	j, _ := slices.BinarySearch(g, until)
	return g[i:j]
}

func (g glances) on(d Day) glances { return g.between(d.unix(), (d + 1).unix()) }

// pace returns the most glances in any one hour.
func (g glances) pace() (most int) {
	for i, end := 0, 0; i < len(g); i++ {
		for end < len(g) && g[end] < g[i]+hour {
			end++
		}
		most = max(most, end-i)
	}
	return most
}

// rushed returns the glances that are among n or more within one hour.
func (g glances) rushed(n int) (rushed glances) {
	for i, taken := 0, 0; i+n <= len(g); i++ {
		if g[i+n-1] < g[i]+hour {
			rushed, taken = append(rushed, g[max(i, taken):i+n]...), i+n
		}
	}
	return rushed
}

// hourly returns the number of glances in each hour of the clock that has any.
func (g glances) hourly() (counts []int) {
	for i, t := range g {
		if i == 0 || t/hour != g[i-1]/hour {
			counts = append(counts, 0)
		}
		counts[len(counts)-1]++
	}
	return counts
}

// usual returns the count and the pace of the busiest day in a usual week. Going by
// weeks allows for a weekly batch of work, while one week's browsing makes no habit.
func (g glances) usual(judged Day, active daySet) (count, pace int) {
	var counts, paces []int
	for first := judged - habitDays; first < judged; first += 7 {
		if active&judged.days(first, first+6) == 0 {
			continue
		}
		count, pace = 0, 0
		for d := first; d < first+7; d++ {
			day := g.on(d)
			count, pace = max(count, len(day)), max(pace, day.pace())
		}
		counts, paces = append(counts, count), append(paces, pace)
	}
	return median(counts), median(paces)
}

// markHaste holds the day's glances against the reader's habit.
func (w *Workday) markHaste(active daySet) {
	// What is usual goes by first looks, even if the reader came back on a later day. The
	// charts that are prepared for tomorrow would else be haste until tomorrow comes.
	var all, firstLooks glances
	for i := range w.contacts {
		c := &w.contacts[i]
		if c.isGlance() {
			all = append(all, c.first)
		}
		if !c.lingered {
			firstLooks = append(firstLooks, c.first)
		}
	}
	slices.Sort(all)
	slices.Sort(firstLooks)
	if w.habit.Patients == 0 {
		return
	}
	// A few more charts are counted in, so that a short history claims less.
	glanced := len(all.between(HabitSpan(w.day).From.Start().Unix(), w.day.Start().Unix()))
	w.returns = float64(w.habit.Patients-glanced) / float64(w.habit.Patients+2*several)

	day := all.on(w.day)
	count, pace := firstLooks.usual(w.day, active)
	most := 2*count + 2*several
	if !w.keepsToOwnPatients() || !w.hasHabit() {
		// Where glancing is the job, the load swings with the queue. A day that is busy
		// from start to end is then work, and only an hour that stands out is haste.
		most = 4*max(count, w.habit.Daily) + 20
		if hours := day.hourly(); len(hours) >= 5 {
			pace = max(pace, 2*median(hours))
		}
	}
	w.overload = w.hasHabit() && len(day) > most
	rushed := all.rushed(max(pace, several) + several)
	for i := range w.reads {
		r := &w.reads[i]
		_, inRush := slices.BinarySearch(rushed, r.first)
		r.hasty = r.isGlance() && (w.overload || inRush)
		r.inRun = len(all.between(r.first-hour/4, r.first+hour/4+1)) >= several
	}
}
