package table

import (
	"cmp"
	"strconv"
	"strings"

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
	skipped  string // the kind of a row that is no event

	withdrawn     bool
	grade         grade
	otherPatients []string  // of an access that names several
	content       contentID // of a row that has no id
	heldNumber    uint32    // the number among its equals that the row had when [builder.holdIfEqual] held it
}

func (b *builder) check(err error) { b.err = cmp.Or(b.err, err) }

// build returns nil for a row whose events it has reported already.
func (b *builder) build() schemas.Event {
	if named := b.cells[keyType]; named != "" {
		if t, err := schemas.ParseType(named); err == nil && t != b.layout.eventType {
			b.check(schemas.Refusal(schemas.CauseInvalid, "a table holds one type of event, and this one's is %s: split it, or set --type", b.layout.eventType))
		}
	}
	b.withdrawn = b.isWithdrawn()
	switch b.layout.eventType {
	case schemas.TypeExperience:
		outcome := gradeOf(b, keyOutcome, schemas.ParseOutcome)
		return &schemas.Experience{Evidence: b.evidence(), Outcome: outcome}
	case schemas.TypeRating:
		level := gradeOf(b, keyLevel, parseLevel)
		return &schemas.Rating{Evidence: b.evidence(), Level: level, Rater: b.id(keyRater)}
	case schemas.TypeReport:
		if isReport := b.decide(); !isReport {
			return nil
		}
		severity := gradeOf(b, keySeverity, schemas.ParseSeverity)
		return &schemas.Report{Evidence: b.evidence(), Severity: severity}
	case schemas.TypeSanction:
		return b.sanction(gradeOf(b, keyStatus, schemas.ParseSanctionStatus))
	case schemas.TypeConfirmation:
		return &schemas.Confirmation{
			Time: b.when(schemas.DayEdge(b.withdrawn)), Patient: b.patient(), Record: b.id(keyRecord), Field: schemas.CleanID(b.text(keyField)),
			Practitioner: b.id(keyPractitioner), Recorded: b.recorded(), Withdrawn: b.withdrawn,
		}
	case schemas.TypeAlias:
		return &schemas.Alias{
			Kind: gradeOf(b, keyKind, schemas.ParseAliasKind), ID: b.id(keyID), Time: b.when(schemas.DayEdge(b.withdrawn)),
			SameAs: b.ids(keySameAs), Recorded: b.recorded(), Withdrawn: b.withdrawn,
		}
	case schemas.TypeRecord:
		return &schemas.Record{
			ID: b.id(keyID), Patient: b.patient(), Time: b.when(schemas.StartOfDay),
			Provider: b.id(keyProvider), Practitioner: b.id(keyPractitioner), Fields: b.fields(),
			Recorded: b.recorded(), Withdrawn: b.withdrawn,
		}
	case schemas.TypeAccess:
		return b.access()
	case schemas.TypeStaff:
		return b.staff()
	case schemas.TypeEncounter:
		return b.encounter()
	case schemas.TypeRelationship:
		return b.relationship()
	case schemas.TypeWatch:
		return b.watch()
	case schemas.TypeAuditCommand:
		return &schemas.AuditCommand{
			ID: b.id(keyID), Time: b.when(schemas.StartOfDay), Patient: b.patient(),
			From: b.time(keyFrom, schemas.StartOfDay), To: b.time(keyTo, schemas.EndOfDay),
			Indicators: b.indicators(), History: b.flag(keyHistory), Recorded: b.recorded(), Withdrawn: b.withdrawn,
		}
	default:
		return &schemas.RecommendationRequest{
			ID: b.id(keyID), Patient: b.patient(),
			From: b.time(keyFrom, schemas.StartOfDay), To: b.time(keyTo, schemas.EndOfDay), Limit: b.limit(),
		}
	}
}

func (b *builder) evidence() schemas.Evidence {
	e := schemas.Evidence{
		ID: b.id(keyID), Provider: b.id(keyProvider), Practitioner: b.id(keyPractitioner),
		Time: b.when(schemas.DayEdge(b.withdrawn)), Recorded: b.recorded(), Withdrawn: b.withdrawn,
	}
	// A report's id can depend on other rows: see [builder.file].
	if b.layout.has(keyID) || b.layout.eventType == schemas.TypeReport || b.err != nil || b.skipped != "" {
		return e
	}
	if rater := b.cells[keyRater]; b.ungraded() && (rater == "" || schemas.IsFiller(rater)) {
		b.check(schemas.Refusal(schemas.CauseMissing, `a withdrawal needs an "id" column, or a rater, to say what it takes back`))
	}
	e.ID = b.rowID(e.Time)
	return e
}

// ungraded reports whether the row is a withdrawal that does not repeat what it takes back.
func (b *builder) ungraded() bool { return b.withdrawn && b.grade.source == "" }

func (b *builder) fields() (fields []schemas.Field) {
	names := splitList(b.text(keyFields))
	if name := b.text(keyField); name != "" {
		names = append(names, name)
	}
	for _, name := range names {
		fields = append(fields, schemas.Field{
			Name: schemas.CleanID(name), Provider: b.id(keyFieldProvider), Practitioner: b.id(keyFieldPractitioner), Status: b.fieldStatus(),
			Restricted: schemas.SaysRestricted(b.cells[keyRestricted]),
		})
	}
	if len(fields) == 1 {
		fields[0].Display = b.text(keyDisplay)
	}
	return fields
}

// negations are the statuses by which an entry does not assert what its name says.
var negations = map[string]string{"refuted": "refuted", "ruledout": "refuted", "notdone": "not-done", "nottaken": "not-taken", "notgiven": "not-done"}

// fieldStatus takes only a negation from a column that is merely called "status",
// which mostly says "final" or "active".
func (b *builder) fieldStatus() string {
	if b.layout.guessed[keyFieldStatus] {
		return negations[fold(b.cells[keyFieldStatus])]
	}
	return b.text(keyFieldStatus)
}

// text copies a cell, so that an event does not keep its whole row alive.
func (b *builder) text(k key) string { return strings.Clone(b.cells[k]) }

func (b *builder) id(k key) string {
	b.check(checkID(k, b.cells[k]))
	return schemas.CleanID(b.text(k))
}

func (b *builder) ids(k key) []string {
	ids := splitList(b.text(k))
	for i, id := range ids {
		b.check(checkID(k, id))
		ids[i] = schemas.CleanID(id)
	}
	return ids
}

func (b *builder) indicators() []string {
	names := splitList(b.text(keyIndicators))
	for i, name := range names {
		if scientific.MatchString(name) {
			b.check(checkID(keyIndicators, name))
		}
		names[i] = schemas.CleanID(cmp.Or(b.Words.indicator(name), name))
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
