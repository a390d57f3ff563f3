package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

// printCSV writes a header and its rows.
func (a *app) printCSV(rows [][]string) error {
	for _, row := range rows {
		makeInert(row)
	}
	return sheet.NewWriter(a.Stdout).WriteAll(rows)
}

func (a *app) printEvidence(pieces []consumers.Piece) error {
	switch {
	case a.wantsTable():
		return a.screen().evidence(pieces)
	case a.Format == formatCSV:
		return a.printCSV(sheet.Evidence(pieces))
	}
	out := a.jsonLines()
	for _, piece := range pieces {
		if err := out.marshal(piece); err != nil {
			return err
		}
	}
	return out.close()
}

func (a *app) printRecords(records []*schemas.Reliability) error {
	switch {
	case a.wantsTable():
		return a.screen().recordsToRecheck(records)
	case a.Format == formatCSV:
		return a.printCSV(sheet.Records(records))
	}
	out := a.jsonLines()
	for _, record := range records {
		if _, err := out.Write(record); err != nil {
			return errors.Join(err, out.close())
		}
	}
	return out.close()
}

func dayOrDash(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.UTC().Format(time.DateOnly)
}

func (s *screen) evidence(pieces []consumers.Piece) error {
	s.heading(counted(len(pieces), "piece") + " of evidence, the newest first")
	if len(pieces) == 0 {
		return s.Flush()
	}
	g := newGrid("Date (UTC)", "Type", "Says", "For", "Against", "Id", "Load")
	for _, p := range pieces {
		says := cmp.Or(p.Value(), "withdrawn")
		if p.InRun {
			says += ", in the run"
		} else if !p.Until.IsZero() {
			says += " until " + dayOrDash(p.Until)
		}
		g.add(dayOrDash(p.Time), string(p.Type), says, fmt.Sprintf("%.2f", p.For), fmt.Sprintf("%.2f", p.Against), p.ID, cmp.Or(p.Load, "-"))
	}
	g.dropIfAll("Load", "-")
	return g.write(s)
}

func (s *screen) recordsToRecheck(records []*schemas.Reliability) error {
	s.heading(counted(len(records), "record") + ", the newest first")
	if len(records) == 0 {
		return s.Flush()
	}
	g := newGrid("Verdict", "Date (UTC)", "Patient", "Record", "Field", "Status", "Confirmed by")
	for _, r := range records {
		for _, f := range r.Fields {
			verdict, look := verdictWord(f.Verdict, f.Rated)
			g.add(verdict, dayOrDash(r.Time), r.Patient, r.ID, cmp.Or(f.Display, f.Name), cmp.Or(f.Status, "-"), confirmer(f)).look = look
		}
	}
	g.dropIfAll("Status", "-")
	g.dropIfAll("Confirmed by", "-")
	return g.write(s)
}

// verdictWord tells want of evidence apart from doubt.
func verdictWord(v schemas.Verdict, rated bool) (string, style) {
	if !rated {
		return "not rated", plain
	}
	return string(v), verdictStyle(v)
}

func confirmer(f schemas.FieldReliability) string {
	if f.Confirmed == nil {
		return "-"
	}
	return cmp.Or(f.Confirmed.Name, f.Confirmed.Practitioner)
}
