package auditrec

import (
	"cmp"
	"slices"
)

// LastReads has the last day on which each of a patient's indicators was read,
// by folded name.
type LastReads map[string]Day

// Add takes an entry.
func (l LastReads) Add(e *Entry) {
	if e.isRead() {
		for _, j := range e.Indicators {
			if day := e.Time.Day(); l[j.Name] < day {
				l[j.Name] = day
			}
		}
	}
}

// ReadCounts counts the patients by indicator and by the day on which it was last
// read of them, up to some end. With the end fixed, only the last read decides
// whether an indicator was read inside a window. So this gives the denominator of
// Eq. 2 for all windows that end on one day.
type ReadCounts map[string]*dayCounts

// Add counts one patient.
func (c ReadCounts) Add(l LastReads) {
	for name, day := range l {
		if c[name] == nil {
			c[name] = new(dayCounts)
		}
		c[name].add(day, 1)
	}
}

// dayCounts counts patients by day. The zero value has none.
type dayCounts struct {
	days   []dayCount // in order
	total  int
	summed bool // each day's since is right
}

type dayCount struct {
	day             Day
	patients, since int32 // on this day, and from it on
}

func (c *dayCounts) find(day Day) (int, bool) {
	return slices.BinarySearchFunc(c.days, day, func(d dayCount, day Day) int { return cmp.Compare(d.day, day) })
}

func (c *dayCounts) add(day Day, patients int) {
	i, found := c.find(day)
	if !found {
		c.days = slices.Insert(c.days, i, dayCount{day: day})
	}
	if c.days[i].patients += int32(patients); c.days[i].patients == 0 {
		c.days = slices.Delete(c.days, i, i+1)
	}
	c.total, c.summed = c.total+patients, false
}

// since counts the patients from a day on.
func (c *dayCounts) since(day Day) int {
	if !c.summed {
		var sum int32
		for i := len(c.days) - 1; i >= 0; i-- {
			sum += c.days[i].patients
			c.days[i].since = sum
		}
		c.summed = true
	}
	if i, _ := c.find(day); i < len(c.days) {
		return int(c.days[i].since)
	}
	return 0
}
