package readrules

import (
	"iter"
	"math/bits"
	"time"
)

// A Day is a day in UTC. 1 January of the year 0 is day 1, so zero is before every access.
type Day int32

const (
	hour    = 60 * 60 // seconds
	fullDay = 24 * hour

	unixEpoch = 719529 // the Day of 1 January 1970
)

// DayOf returns the day that a time is in.
func DayOf(t time.Time) Day { return Day((t.Unix() + unixEpoch*fullDay) / fullDay) }

// Start returns the day's first moment.
func (d Day) Start() time.Time { return time.Unix(d.unix(), 0).UTC() }

func (d Day) unix() int64 { return int64(d-unixEpoch) * fullDay }

// The windows, in days, from which a day is judged.
const (
	// habitDays is four weeks, so that every weekday counts alike.
	habitDays = 28
	// careDays is how long after care a chart may still be coded, billed or followed up.
	careDays = 45
	// nearDays is how long a chart may be prepared before care, or tidied after it.
	// It spans a long weekend. No later fact than that changes a day's findings.
	nearDays = 4
)

// A Span is some days in a row, and includes both ends.
type Span struct{ From, To Day }

// Holds reports whether a day is in the span.
func (s Span) Holds(d Day) bool { return s.From <= d && d <= s.To }

// Join returns the least span that holds both.
func (s Span) Join(t Span) Span { return Span{min(s.From, t.From), max(s.To, t.To)} }

// TimelineSpan is the part of a reader's timeline by which their day is judged.
func TimelineSpan(d Day) Span { return Span{d - habitDays, d + nearDays} }

// ChartSpan is the part of a patient's openings, notes and encounters by which
// a day's reads of that patient are judged.
func ChartSpan(d Day) Span { return Span{d - careDays, d + nearDays} }

// HabitSpan is the part of a reader's timeline that makes their habit on a day.
// It ends the day before, so facts that arrive on time change no habit in use.
func HabitSpan(d Day) Span { return Span{d - habitDays, d - 1} }

// Affected returns the judged days whose window holds a day with a new fact.
// The window is one of [TimelineSpan], [ChartSpan] and [HabitSpan].
func Affected(window func(Day) Span, fact Day) Span {
	s := window(0)
	return Span{fact - s.To, fact - s.From}
}

// A daySet has a bit for each day of the judged day's [ChartSpan], the earliest lowest.
type daySet uint64

const chartDays = careDays + 1 + nearDays

const (
	today     daySet = 1 << careDays
	yesterday        = today >> 1
	allDays   daySet = 1<<chartDays - 1
	pastDays         = today - 1
	nearToday        = allDays &^ (today>>nearDays - 1)
)

// days returns those of the days from first to last that the daySets of day d can hold.
func (d Day) days(first, last Day) daySet {
	span := ChartSpan(d)
	first, last = max(first, span.From), min(last, span.To)
	if first > last {
		return 0
	}
	return (1<<(last-first+1) - 1) << (first - span.From)
}

func (d Day) dayOf(t time.Time) daySet {
	on := DayOf(t)
	return d.days(on, on)
}

// widen adds the day before and the day after each day, since midnight in UTC
// may fall in the middle of a shift.
func (s daySet) widen() daySet { return (s | s<<1 | s>>1) & allDays }

// all yields the place of each day in the set.
func (s daySet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
		}
	}
}

func (s daySet) count() int { return bits.OnesCount64(uint64(s)) }

// An hourSet has a bit for each hour of the judged day and of the companyHours on either side.
type hourSet uint64

// companyHours is how far apart two people may open a chart and still be there together.
const companyHours = 3

func (d Day) hourOf(t time.Time) hourSet {
	since := t.Unix() - d.unix() + companyHours*hour
	if since < 0 || since >= fullDay+2*companyHours*hour {
		return 0
	}
	return 1 << (since / hour)
}

// widen adds n hours before and after each hour.
func (s hourSet) widen(n int) hourSet {
	for range n {
		s |= s<<1 | s>>1
	}
	return s
}
