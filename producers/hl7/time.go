package hl7

import (
	"cmp"
	"strings"
	"time"

	"github.com/credence-health/credence/producers/internal/wallclock"
	"github.com/credence-health/credence/schemas"
)

// parseTime reads YYYY[MM[DD[HH[MM[SS[.S...]]]]]][+/-ZZZZ], or the RFC 3339 that
// some senders write instead. A time with no offset is read in zone, which is UTC
// if nil. The result is in the zone that it was written in.
func parseTime(text string, zone *time.Location) (t time.Time, hasOffset, ok bool) {
	const digits = "20060102150405"
	local, offset := text, ""
	if i := strings.IndexAny(text, "+-Z"); i >= 0 {
		local, offset = text[:i], text[i:]
	}
	whole, _, _ := strings.Cut(local, ".")
	if n := len(whole); n >= len("2006") && n <= len(digits) && n%2 == 0 {
		layout := digits[:n]
		if offset != "" {
			layout += "Z0700"
		}
		if t, err := time.ParseInLocation(layout, text, cmp.Or(zone, time.UTC)); err == nil {
			return t, offset != "", t.Year() > 1 && t.Year() < 9999 // the ends stand for "never set" and "always"
		}
	}
	t, zoneless, err := schemas.ParseTime("time", text, zone, schemas.StartOfDay)
	return t, !zoneless && len(text) > len(time.DateOnly), err == nil
}

// readMessageTime takes MSH-7. Its offset holds for each time in the message that has none.
func (r *reading) readMessageTime() {
	r.zone = r.Location
	sent, hasOffset, ok := parseTime(r.header.field(7).component(1).text(), r.zone)
	if !ok {
		r.notice("MSH-7 holds no time in some messages, so of their versions the one that comes last counts")
		return
	}
	if r.sent = sent.UTC(); hasOffset {
		_, seconds := sent.Zone()
		r.zone = time.FixedZone("", seconds)
	} else if r.zone != nil {
		// When the clocks go back, 01:10 may be later than 01:50. So all messages of
		// those two hours are dated alike, and of their versions the one that came last counts.
		r.sent = wallclock.Change(sent, r.zone).UTC()
	}
	r.AssumedUTC = r.zone == nil
}

// eventTime is when an ADT's trigger event happened, as nearly as the message says, or zero.
func (r *reading) eventTime() time.Time { return cmp.Or(r.occurred, r.timeOf(r.header.field(7))) }

// timeOf returns the time in a field, or zero. No verdict depends on a record's
// time, so one that cannot be read does not cost the record.
func (r *reading) timeOf(field value) time.Time {
	text := field.component(1).text()
	if text == "" {
		return time.Time{}
	}
	t, hasOffset, ok := parseTime(text, r.zone)
	if !ok {
		r.notice("some HL7 v2 times do not have the form YYYYMMDDHHMMSS+ZZZZ, and are left out of their records")
		return time.Time{}
	}
	r.AssumedUTC = r.AssumedUTC || !hasOffset && r.zone == nil
	return t.UTC()
}
