package payload

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Unit says what a number counts that stands for a time.
type Unit struct {
	tick time.Duration
	form form
}

type form uint8

const (
	instant   form = iota // since 1970 in UTC
	wallClock             // since 1970 on the clocks of a place that is not named
	date
	timeOfDay
	// Kafka Connect's timestamp is an instant. But Debezium uses it only for columns that have no zone.
	instantUnlessCaptured
)

const day = 24 * time.Hour

// namedUnits are those that a setting can give.
var namedUnits = map[string]Unit{
	"days": {day, date},
	"s":    {time.Second, instant}, "local-s": {time.Second, wallClock},
	"ms": {time.Millisecond, instant}, "local-ms": {time.Millisecond, wallClock},
	"us": {time.Microsecond, instant}, "local-us": {time.Microsecond, wallClock},
	"ns": {time.Nanosecond, instant}, "local-ns": {time.Nanosecond, wallClock},
}

// UnmarshalText reads the likes of ms or local-us.
func (u *Unit) UnmarshalText(text []byte) error {
	var known bool
	if *u, known = namedUnits[string(text)]; !known {
		return fmt.Errorf("%q is no unit: choose from %s", text, strings.Join(slices.Sorted(maps.Keys(namedUnits)), ", "))
	}
	return nil
}

// avroUnits are by logical type.
var avroUnits = map[string]Unit{
	"date":                   {day, date},
	"time-millis":            {time.Millisecond, timeOfDay},
	"time-micros":            {time.Microsecond, timeOfDay},
	"timestamp-millis":       {time.Millisecond, instant},
	"timestamp-micros":       {time.Microsecond, instant},
	"timestamp-nanos":        {time.Nanosecond, instant},
	"local-timestamp-millis": {time.Millisecond, wallClock},
	"local-timestamp-micros": {time.Microsecond, wallClock},
	"local-timestamp-nanos":  {time.Nanosecond, wallClock},
}

// connectUnits are by the name of a type in Kafka Connect.
var connectUnits = map[string]Unit{
	"org.apache.kafka.connect.data.Date":      {day, date},
	"org.apache.kafka.connect.data.Time":      {time.Millisecond, timeOfDay},
	"org.apache.kafka.connect.data.Timestamp": {time.Millisecond, instantUnlessCaptured},

	"io.debezium.time.Date":           {day, date},
	"io.debezium.time.Time":           {time.Millisecond, timeOfDay},
	"io.debezium.time.MicroTime":      {time.Microsecond, timeOfDay},
	"io.debezium.time.NanoTime":       {time.Nanosecond, timeOfDay},
	"io.debezium.time.Timestamp":      {time.Millisecond, wallClock},
	"io.debezium.time.MicroTimestamp": {time.Microsecond, wallClock},
	"io.debezium.time.NanoTimestamp":  {time.Nanosecond, wallClock},
}

// A moment is a number with its unit.
type moment struct {
	count int64
	Unit
}

func integerOf(v value) (n int64, isInteger bool) {
	switch v := v.(type) {
	case moment:
		return v.count, true
	case number:
		n, err := strconv.ParseInt(string(v), 10, 64)
		return n, err == nil
	}
	return 0, false
}

// in leaves a value as it is unless it is an integer.
func (u Unit) in(v value) value {
	if n, isInteger := integerOf(v); isInteger {
		return moment{n, u}
	}
	return v
}

// The ends of the calendar, in seconds since 1970. They stand in for what lies beyond, such as PostgreSQL's "infinity".
const (
	firstSecond = -62135596800
	lastSecond  = 253402300799
)

func (m moment) time() time.Time {
	if m.tick >= time.Second {
		seconds := int64(m.tick / time.Second)
		return time.Unix(min(max(m.count, firstSecond/seconds), lastSecond/seconds)*seconds, 0).UTC()
	}
	perSecond := int64(time.Second / m.tick)
	if seconds := m.count / perSecond; seconds <= firstSecond || seconds > lastSecond {
		return time.Unix(min(max(seconds, firstSecond), lastSecond), 0).UTC()
	}
	return time.Unix(m.count/perSecond, m.count%perSecond*int64(m.tick)).UTC()
}

// String has a zone only if the number has one.
func (m moment) String() string {
	switch m.form {
	case date:
		return m.time().Format(time.DateOnly)
	case timeOfDay:
		return m.time().Format("15:04:05.999999999")
	case wallClock:
		return m.time().Format("2006-01-02T15:04:05.999999999")
	}
	return m.time().Format(time.RFC3339Nano)
}

// MarshalText implements [encoding.TextMarshaler].
func (m moment) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (r Row) applyUnits(units map[string]Unit, captured bool) {
	for column, v := range r {
		if m, isMoment := v.(moment); isMoment && captured && m.form == instantUnlessCaptured {
			r[column] = moment{m.count, Unit{m.tick, wallClock}}
		}
		for name, unit := range units {
			if strings.EqualFold(name, column) {
				r[column] = unit.in(v)
			}
		}
	}
}
