package table

import (
	"cmp"
	"strings"
	"time"

	"github.com/credence-health/credence/producers/internal/wallclock"
	"github.com/credence-health/credence/schemas"
)

// whenText joins a day and a clock that have a column each.
func (b *builder) whenText() string {
	day, clock := b.cells[keyDate], b.cells[keyTime]
	if day != "" && isClock(clock) {
		return day + " " + clock
	}
	text := cmp.Or(clock, day)
	switch {
	case !b.layout.isSnapshot():
		return text
	case text == "" && !b.layout.has(keyTime) && !b.layout.has(keyDate):
		return b.Dated
	}
	return firstDay(text)
}

func (b *builder) when(edge schemas.DayEdge) time.Time {
	return b.parseTime(keyTime, b.whenText(), edge)
}

func (b *builder) time(k key, edge schemas.DayEdge) time.Time {
	return b.parseTime(k, b.cells[k], edge)
}

// recorded needs no zone even in an access, since it only orders versions.
func (b *builder) recorded() time.Time {
	text := b.cells[keyRecorded]
	if isNoDate(text) {
		return time.Time{}
	}
	t, _, err := b.recordedDates.parse(keyRecorded, text, b.Location, schemas.DayEdge(b.withdrawn))
	if !b.layout.guessed[keyRecorded] {
		b.check(err)
	} else if err != nil {
		b.notice(b.line, "ignoring a cell of the column %q: %v", b.layout.name(keyRecorded), err)
	}
	return t
}

// isNoDate also takes the zeros that databases write for none, as in 0000-00-00.
func isNoDate(text string) bool { return strings.Trim(text, "0-/.: ") == "" }

func (b *builder) parseTime(k key, text string, edge schemas.DayEdge) time.Time {
	if isNoDate(text) {
		return time.Time{}
	}
	t, form, err := b.dates.parse(k, text, b.Location, edge)
	switch {
	case err != nil:
		b.check(err)
	case form == zoned:
	case b.Location != nil:
		if form == zoneless && b.layout.eventType == schemas.TypeAccess {
			return b.resolveLocal(t)
		}
	case b.Durable && b.layout.eventType == schemas.TypeAccess:
		b.check(schemas.ZonelessAccess())
	case form == zoneless:
		b.report(Finding{Line: b.line, AssumedUTC: true})
	}
	return t
}

// resolveLocal keeps an access apart from an equal row in the hour that repeats.
// Rows that differ in any cell that is read, as those of one opening of a chart
// do in a preset's event, are not equal.
func (b *builder) resolveLocal(t time.Time) time.Time {
	t, repeats := b.repeatedHour.Resolve(t, b.Location, b.rowName, func() string { return strings.Join(b.cells[:], "\x00") })
	if repeats {
		b.notice(b.line, wallclock.Notice)
	}
	return t
}
