package fhir

import (
	"cmp"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// recordDatesJSON has the elements that say when an entry was made, or else when what it tells of happened.
type recordDatesJSON struct {
	RecordedDate string `json:"recordedDate,omitzero"`
	AssertedDate string `json:"assertedDate,omitzero"` // STU3's
	DateAsserted string `json:"dateAsserted,omitzero"`
	AuthoredOn   string `json:"authoredOn,omitzero"`
	Date         string `json:"date,omitzero"`

	EffectiveDateTime  string     `json:"effectiveDateTime,omitzero"`
	EffectiveInstant   string     `json:"effectiveInstant,omitzero"`
	EffectivePeriod    periodJSON `json:"effectivePeriod,omitzero"`
	PerformedDateTime  string     `json:"performedDateTime,omitzero"`
	PerformedPeriod    periodJSON `json:"performedPeriod,omitzero"`
	OccurrenceDateTime string     `json:"occurrenceDateTime,omitzero"`
	OccurrencePeriod   periodJSON `json:"occurrencePeriod,omitzero"`
	Issued             string     `json:"issued,omitzero"`
	Recorded           string     `json:"recorded,omitzero"`
}

// date leaves out an onset, which may be years before the entry.
func (j *recordDatesJSON) date(loc *time.Location) time.Time {
	return parseDate(cmp.Or(j.RecordedDate, j.AssertedDate, j.DateAsserted, j.AuthoredOn, j.Date,
		j.EffectiveDateTime, j.EffectiveInstant, j.EffectivePeriod.Start, j.PerformedDateTime, j.PerformedPeriod.Start,
		j.OccurrenceDateTime, j.OccurrencePeriod.Start, j.Issued, j.Recorded), loc)
}

// writeDate uses the element that R4 has for the type.
func (j *recordDatesJSON) writeDate(r *Resource) {
	switch date := formatDate(r.written); {
	case r.kind == condition || r.kind == allergyIntolerance:
		j.RecordedDate = date
	case isRequest(r.kind):
		j.AuthoredOn = date
	case isDocument(r.kind):
		j.Date = date
	case r.kind == procedure:
		j.PerformedDateTime = date
	case r.kind == immunization:
		j.OccurrenceDateTime = date
	default:
		j.EffectiveDateTime = date
	}
}

// parseDate takes a year or a month for its first day. A record is worth a verdict
// without its date, so one that cannot be read is none.
func parseDate(text string, loc *time.Location) time.Time {
	if len(text) == len("2006") || len(text) == len("2006-01") {
		text = (text + "-01-01")[:len(time.DateOnly)]
	}
	if text == "" {
		return time.Time{}
	}
	if t, _, err := schemas.ParseTime("date", text, loc, schemas.StartOfDay); err == nil && t.Year() > 1 {
		return t.Truncate(time.Microsecond)
	}
	return time.Time{}
}

func formatDate(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// revised returns when the resource's present version was made. If that does not say, it is when it
// was first published, or the zero time where there has been no other.
func (v *Versions) revised() time.Time {
	winner := v.winner()
	if winner.Made.Micros == 0 && (len(v.contents) > 1 || winner.Made.Rank > firstRank) {
		return time.UnixMilli(winner.First.Millis).UTC()
	}
	return winner.Made.Time()
}

// firstRank is that of versionId 1.
const firstRank = 2

// A Verifier is a practitioner whom a Provenance names as having verified a record.
type Verifier struct {
	Author
	Time time.Time
}

// verifiers returns those of a record's present version: their Provenance names it, or is no older.
func (l *Linker) verifiers(r *Resource, revised time.Time) (verifiers []Verifier) {
	for p, container := range l.provenancesOf(r) {
		if p.first(asVerifier) == (ref{}) || p.written.IsZero() {
			continue
		}
		namesVersion := slices.ContainsFunc(p.targets, func(f ref) bool { return f.value == r.id && f.version != "" && f.version == r.version })
		if container != r && !namesVersion && p.written.Before(revised) {
			continue
		}
		for _, who := range l.credit(credit{}, p, asVerifier, container).practitioners {
			if who.ID != "" {
				verifiers = append(verifiers, Verifier{who, p.written})
			}
		}
	}
	slices.SortFunc(verifiers, func(a, b Verifier) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), a.Time.Compare(b.Time), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(verifiers)
}
