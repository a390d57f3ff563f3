package sheet

import (
	"strconv"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/schemas"
)

// Decimal writes a cell with a score or a weight, which may be none.
func Decimal(x *float64) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(*x, 'f', 6, 64)
}

// Evidence returns a header, and a row for each piece.
func Evidence(pieces []agents.Piece) [][]string {
	rows := [][]string{{"type", "id", "subject", "time", "value", "until", "withdrawn", "weight", "for", "against", "in_run", "received", "load", "load_name"}}
	for _, p := range pieces {
		rows = append(rows, []string{
			string(p.Type), p.ID, p.Subject, Time(p.Time), p.Value(), Time(p.Until), strconv.FormatBool(p.Withdrawn),
			Decimal(&p.Weight), Decimal(&p.For), Decimal(&p.Against), strconv.FormatBool(p.InRun), Time(p.Received), p.Load, p.LoadName,
		})
	}
	return rows
}

// Records returns a header, and a row for each field.
func Records(records []*schemas.Reliability) [][]string {
	rows := [][]string{{
		"time", "patient", "record", "field", "display", "status", "verdict", "rated", "score",
		"practitioner", "provider", "confirmed_by", "confirmed_at", "reasons",
	}}
	for _, r := range records {
		for _, f := range r.Fields {
			var confirmed schemas.Confirmed
			if f.Confirmed != nil {
				confirmed = *f.Confirmed
			}
			rows = append(rows, []string{
				Time(r.Time), r.Patient, r.ID, f.Name, f.Display, f.Status, string(f.Verdict), strconv.FormatBool(f.Rated), Decimal(f.Score),
				string(f.Practitioner), string(f.Provider), confirmed.Practitioner, Time(confirmed.Time), Sentences(f.Reasons),
			})
		}
	}
	return rows
}

// Agents returns a header, and a row for each agent with no more than a clinician may see.
func Agents(all []*schemas.Reputation) [][]string {
	rows := [][]string{{"kind", "id", "name", "verdict", "rated", "score", "reasons"}}
	for _, r := range all {
		rows = append(rows, []string{string(r.Kind), r.ID, r.Name, string(r.Verdict), strconv.FormatBool(r.Rated), Decimal(&r.Score), Sentences(r.Reasons)})
	}
	return rows
}
