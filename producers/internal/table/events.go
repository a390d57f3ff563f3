package table

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A builder makes the event of one row. It keeps the first fault, and leaves
// empty cells for the event's Validate to judge.
type builder struct {
	*sheet
	line  int
	cells *cells

	err      error
	unmapped string
	skipped  bool
}

func (b *builder) check(err error) { b.err = cmp.Or(b.err, err) }

func (b *builder) build() schemas.Event {
	if named := b.cells[keyType]; named != "" {
		if t, err := schemas.ParseType(named); err == nil && t != b.layout.eventType {
			b.check(refuse(schemas.CauseInvalid, "a table holds one type of event, and this one's is %s: split it, or set --type", b.layout.eventType))
		}
	}
	switch b.layout.eventType {
	case schemas.TypeExperience:
		outcome, g := gradeOf(b, keyOutcome, schemas.ParseOutcome)
		return &schemas.Experience{Evidence: b.evidence(g), Outcome: outcome}
	case schemas.TypeRating:
		level, g := gradeOf(b, keyLevel, parseLevel)
		return &schemas.Rating{Evidence: b.evidence(g), Level: level, Rater: b.id(keyRater)}
	case schemas.TypeReport:
		severity, g := gradeOf(b, keySeverity, schemas.ParseSeverity)
		return &schemas.Report{Evidence: b.evidence(g), Severity: severity}
	case schemas.TypeAlias:
		withdrawn := b.flag(keyWithdrawn)
		kind, _ := gradeOf(b, keyKind, schemas.ParseKind)
		return &schemas.Alias{ID: b.id(keyID), Time: b.when(schemas.DayEdge(withdrawn)), Kind: kind, SameAs: b.ids(keySameAs), Withdrawn: withdrawn}
	case schemas.TypeRecord:
		return &schemas.Record{
			ID: b.id(keyID), Patient: b.id(keyPatient), Time: b.when(schemas.StartOfDay),
			Provider: b.id(keyProvider), Practitioner: b.id(keyPractitioner), Fields: b.fields(),
		}
	case schemas.TypeAccess:
		return &schemas.Access{
			Time: b.when(schemas.StartOfDay), Doctor: b.id(keyDoctor), DoctorName: b.text(keyDoctorName),
			Patient: b.id(keyPatient), Indicators: b.indicators(),
		}
	case schemas.TypeAuditCommand:
		return &schemas.AuditCommand{
			ID: b.id(keyID), Time: b.when(schemas.StartOfDay), Patient: b.id(keyPatient),
			From: b.time(keyFrom, schemas.StartOfDay), To: b.time(keyTo, schemas.EndOfDay),
			Indicators: b.indicators(), History: b.flag(keyHistory),
		}
	default:
		return &schemas.RecommendationRequest{
			ID: b.id(keyID), Patient: b.id(keyPatient),
			From: b.time(keyFrom, schemas.StartOfDay), To: b.time(keyTo, schemas.EndOfDay), Limit: b.limit(),
		}
	}
}

func (b *builder) evidence(g grade) schemas.Evidence {
	e := schemas.Evidence{
		ID: b.id(keyID), Provider: b.id(keyProvider), Practitioner: b.id(keyPractitioner),
		Withdrawn: b.flag(keyWithdrawn) || g.withdraws,
	}
	e.Time = b.when(schemas.DayEdge(e.Withdrawn))
	if b.layout.has(keyID) || b.err != nil || b.skipped {
		return e
	}
	eventType, rater := b.layout.eventType, b.cells[keyRater]
	switch ungraded := e.Withdrawn && g.source == ""; {
	case eventType == schemas.TypeReport && (g.inCase || ungraded):
		e.ID = caseID(e.Provider, e.Practitioner)
	case ungraded && rater == "":
		b.check(refuse(schemas.CauseMissing, `a withdrawal needs an "id" column, or a rater, to say what it takes back`))
	default:
		// The time as written, so that a corrected --timezone does not count the row again.
		written, _, _ := b.dates.parse(keyTime, b.whenText(), nil, schemas.StartOfDay)
		e.ID = b.sheet.ids.next(string(eventType), written.Format(time.RFC3339Nano), e.Provider, e.Practitioner, rater, g.source)
	}
	return e
}

func (b *builder) fields() (fields []schemas.Field) {
	names := splitList(b.text(keyFields))
	if name := b.text(keyField); name != "" {
		names = append(names, name)
	}
	for _, name := range names {
		fields = append(fields, schemas.Field{Name: name, Provider: b.id(keyFieldProvider), Practitioner: b.id(keyFieldPractitioner)})
	}
	if len(fields) == 1 {
		fields[0].Display = b.text(keyDisplay)
	}
	return fields
}

// text copies a cell, so that an event does not keep its whole row alive.
func (b *builder) text(k key) string { return strings.Clone(b.cells[k]) }

func (b *builder) id(k key) string {
	b.check(checkID(k, b.cells[k]))
	return b.text(k)
}

func (b *builder) ids(k key) []string {
	ids := splitList(b.text(k))
	for _, id := range ids {
		b.check(checkID(k, id))
	}
	return ids
}

func (b *builder) indicators() []string {
	names := splitList(b.text(keyIndicators))
	for i, name := range names {
		if scientific.MatchString(name) {
			b.check(checkID(keyIndicators, name))
		}
		names[i] = cmp.Or(b.Words.indicator(name), name)
	}
	return names
}

func (b *builder) limit() int {
	if b.cells[keyLimit] == "" {
		return 0
	}
	n, err := schemas.ParseLimit(strings.Replace(b.cells[keyLimit], ",", ".", 1))
	b.check(err)
	return n
}

// parseLevel takes a comma for the decimal point: between 1 and 5 it can be nothing else.
func parseLevel(cell string) (float64, error) {
	if cell != "" && isDigit(cell[0]) {
		for _, unit := range [...]string{"stars", "star", "/5"} {
			cell = strings.TrimSuffix(strings.ToLower(cell), unit)
		}
		cell = strings.Replace(cell, ",", ".", 1)
	}
	return schemas.ParseLevel(cell)
}

func parseNumber(cell string) (float64, bool) {
	if cell == "" || !isDigit(cell[0]) {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return n, err == nil
}

// whenText joins a day and a clock that have a column each.
func (b *builder) whenText() string {
	day, clock := b.cells[keyDate], b.cells[keyTime]
	if day != "" && isClock(clock) {
		return day + " " + clock
	}
	return cmp.Or(clock, day)
}

func (b *builder) when(edge schemas.DayEdge) time.Time {
	return b.parseTime(keyTime, b.whenText(), edge)
}

func (b *builder) time(k key, edge schemas.DayEdge) time.Time {
	return b.parseTime(k, b.cells[k], edge)
}

func (b *builder) parseTime(k key, text string, edge schemas.DayEdge) time.Time {
	if text == "" {
		return time.Time{}
	}
	t, form, err := b.dates.parse(k, text, b.Location, edge)
	switch {
	case err != nil:
		b.check(err)
	case form == zoned:
	case b.Location != nil:
		if form == zoneless && repeats(t, b.Location) {
			b.report(Finding{Line: b.line, Notice: "some times fall in the hour that repeats when the clocks go back, and may be an hour off"})
		}
	case b.Durable && b.layout.eventType == schemas.TypeAccess:
		b.check(schemas.ZonelessAccess())
	case form == zoneless:
		b.report(Finding{Line: b.line, AssumedUTC: true})
	}
	return t
}

// repeats reports whether the clocks of a place show t's time twice.
func repeats(t time.Time, place *time.Location) bool {
	t = t.In(place)
	return t.Add(time.Hour).Hour() == t.Hour() || t.Add(-time.Hour).Hour() == t.Hour()
}
