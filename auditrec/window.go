package auditrec

import (
	"time"

	"github.com/credence-health/credence/internal/readrules"
)

// A Moment is a time in milliseconds since the start of the year 0. Zero is
// before every access.
type Moment int64

// EndOfTime is in the year 8919. Later times count as this one.
const EndOfTime Moment = 1<<48 - 1

const (
	unixEpoch Moment = 719528 * day
	day       Moment = 24 * 60 * 60 * 1000
)

// MomentOf drops what a time has beyond the millisecond.
func MomentOf(t time.Time) Moment { return min(max(Moment(t.UnixMilli())+unixEpoch, 1), EndOfTime) }

// UnixMilli counts from 1970 instead.
func (m Moment) UnixMilli() int64 { return int64(m - unixEpoch) }

// Time returns the moment in UTC.
func (m Moment) Time() time.Time { return time.UnixMilli(m.UnixMilli()).UTC() }

// A Tick is a moment to about the minute: it lasts 65.536 seconds.
type Tick uint32

// Tick returns the tick that a moment is in.
func (m Moment) Tick() Tick { return Tick(m >> 16) }

// Start returns the tick's first moment.
func (t Tick) Start() Moment { return Moment(t) << 16 }

// A Day is a day in UTC. Zero is before every access.
type Day = readrules.Day

// Day returns the day that a moment is in.
func (m Moment) Day() Day { return Day(m/day) + 1 }

// A window is a period that includes both of its ends.
type window struct{ from, to Moment }

var allTime = window{0, EndOfTime}

// windowOf leaves an end open where its time is zero.
func windowOf(from, to time.Time) window {
	w := allTime
	if !from.IsZero() {
		w.from = MomentOf(from)
	}
	if !to.IsZero() {
		w.to = MomentOf(to)
	}
	return w
}

func (w window) holds(m Moment) bool { return w.from <= m && m <= w.to }

// A Period is the first and last of some moments. The zero value has none.
type Period struct{ First, Last Moment }

// Join returns the least period that has both.
func (p Period) Join(q Period) Period {
	if p == (Period{}) || q == (Period{}) {
		return Period{max(p.First, q.First), max(p.Last, q.Last)}
	}
	return Period{min(p.First, q.First), max(p.Last, q.Last)}
}
