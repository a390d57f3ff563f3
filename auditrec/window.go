package auditrec

import "time"

// A moment is a time in milliseconds since the start of the year 0. Six bytes
// of it reach past the year 8900, and zero is before every access.
type moment int64

const (
	momentBytes        = 6
	endOfTime   moment = 1<<(8*momentBytes) - 1
	unixEpoch   moment = 719528 * day
	day         moment = 24 * 60 * 60 * 1000
)

func momentOf(t time.Time) moment { return min(max(moment(t.UnixMilli())+unixEpoch, 1), endOfTime) }

func (m moment) unixMilli() int64 { return int64(m - unixEpoch) }

func (m moment) time() time.Time { return time.UnixMilli(m.unixMilli()).UTC() }

// A tick is a moment to about the minute, in four bytes.
type tick uint32

func (m moment) tick() tick { return tick(m >> 16) }

// A window is a period that includes both of its ends.
type window struct{ from, to moment }

var allTime = window{0, endOfTime}

// windowOf leaves an end open where its time is zero.
func windowOf(from, to time.Time) window {
	w := allTime
	if !from.IsZero() {
		w.from = momentOf(from)
	}
	if !to.IsZero() {
		w.to = momentOf(to)
	}
	return w
}

func (w window) holds(m moment) bool { return w.from <= m && m <= w.to }

// A span is the first and last of some moments. The zero value has none.
type span struct{ first, last moment }

func (s span) join(t span) span {
	if s == (span{}) || t == (span{}) {
		return span{max(s.first, t.first), max(s.last, t.last)}
	}
	return span{min(s.first, t.first), max(s.last, t.last)}
}
