package schemas

import (
	"cmp"
	"strings"
	"time"
)

const lastNanosecond = 999_999_999

// Every time lies between these. The first is a millisecond after the zero
// time, so that it stays apart from "no time" however coarsely it is stored.
var (
	firstTime = time.Time{}.Add(time.Millisecond)
	lastTime  = time.Date(9999, time.December, 31, 23, 59, 59, lastNanosecond, time.UTC)
)

// DayEdge says which instant a date alone stands for.
type DayEdge bool

// A date alone is the start of its day, except in "to" and in a withdrawal.
const (
	StartOfDay DayEdge = false
	EndOfDay   DayEdge = true
)

// ParseTime reads the value of key as an RFC 3339 time or a date alone, and
// returns it in UTC. It also takes what databases print: a space for the T, no
// seconds, and offsets such as +01 and +0100.
//
// A date, or a time of day with no zone, is read in loc, which is UTC if nil.
// Only the latter is reported as zoneless. The result is never the zero time.
func ParseTime(key, s string, loc *time.Location, edge DayEdge) (t time.Time, zoneless bool, err error) {
	s = strings.TrimSpace(s)
	loc = cmp.Or(loc, time.UTC)
	switch {
	case len(s) == len(time.DateOnly):
		t, err = parseDate(s, loc, edge)
	case len(s) <= len(time.DateTime): // too short for RFC 3339, and a failed try is slow
		t, zoneless, err = parseLoosely(s, loc)
	default:
		if t, err = time.ParseInLocation(time.RFC3339, s, time.UTC); err != nil {
			t, zoneless, err = parseLoosely(s, loc)
		}
	}
	switch {
	case err != nil:
		return time.Time{}, false, refuse(CauseInvalid,
			"%q must be an RFC 3339 time such as 2026-03-01T09:30:00Z, or a date such as 2026-03-01", key)
	case t.After(firstTime) && !t.After(lastTime):
		return t.UTC(), zoneless, nil
	// A zone can push the ends of the calendar, which stand for "always" in
	// many databases, a few hours past them.
	case t.Year() == 1:
		return firstTime, zoneless, nil
	case t.Year() == 9999:
		return lastTime, zoneless, nil
	}
	return time.Time{}, false, errYears(key)
}

func parseDate(s string, loc *time.Location, edge DayEdge) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, s)
	if edge == EndOfDay {
		return midnight(day.AddDate(0, 0, 1), loc).Add(-time.Nanosecond), err
	}
	return midnight(day, loc), err
}

// midnight returns the first instant of a day in loc. Where the clocks skip
// midnight, as in Santiago, that is the instant at which they change.
func midnight(day time.Time, loc *time.Location) time.Time {
	year, month, date := day.Date()
	t := time.Date(year, month, date, 0, 0, 0, 0, loc)
	if t.Day() != date {
		_, t = t.ZoneBounds()
	}
	return t
}

// parseLoosely brings s to the shape of RFC 3339, then tries each form of zone.
func parseLoosely(s string, loc *time.Location) (t time.Time, zoneless bool, err error) {
	const minutes, seconds = "2006-01-02T15:04", "2006-01-02T15:04:05"
	s = strings.ToUpper(s)
	if len(s) >= len(minutes) && s[len(time.DateOnly)] == ' ' {
		s = strings.Replace(s, " ", "T", 1)
	}
	layout := minutes
	if len(s) >= len(seconds) && s[len(minutes)] == ':' {
		layout = seconds
		if s[len(minutes):len(seconds)] == ":60" { // a leap second, which Go's calendar lacks
			s = s[:len(minutes)] + ":59" + s[len(seconds):]
		}
	}
	for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
		if t, err = time.ParseInLocation(layout+zone, s, loc); err == nil {
			return t, zone == "", nil
		}
	}
	return time.Time{}, false, err
}

// ZonelessAccess is the refusal of an access whose time has no zone, where no
// setting supplies one. A guess would be stored for good and shown to patients.
func ZonelessAccess() *InvalidError {
	return &InvalidError{
		Cause:  CauseAmbiguous,
		Detail: `an access's "time" has no zone: end it in Z or an offset, or read its file with --timezone`,
	}
}

func errYears(key string) error {
	return refuse(CauseInvalid, "%q must lie in the years 1 to 9999", key)
}
