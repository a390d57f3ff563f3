package cases

import (
	"context"
	"slices"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/store"
)

// lacksRecords reports whether a read has outlived the notes and encounters by which it is judged.
func (j *Judge) lacksRecords(f readrules.Finding) bool {
	h := j.from.Policy().Horizon(erasure.Records, f.Patient)
	return h.Erases(f.From) || readrules.ChartSpan(j.day).From.Start().Before(h.Expiry())
}

// keepFormerFindings applies [readrules.Finding.WithoutRecords] to a reader's findings on the judge's day.
func (j *Judge) keepFormerFindings(ctx context.Context, reader string, findings []readrules.Finding) error {
	if !j.from.Policy().Active() || !slices.ContainsFunc(findings, j.lacksRecords) {
		return nil
	}
	stored, err := getJSON[[]storedFinding](ctx, j.from, []store.Cell{findingsCell(j.day, reader)})
	for i := 0; i < len(findings) && err == nil; i++ {
		if f := &findings[i]; j.lacksRecords(*f) && (f.Unusual || stored[0] != nil) {
			err = j.eachHistory(ctx, []string{f.Patient}, func(_ string, h *history) {
				var before readrules.Finding
				if at := slices.IndexFunc(stored[0], func(s storedFinding) bool { return slices.Contains(h.ids, s.Patient) }); at >= 0 {
					before = stored[0][at].Finding
				}
				f.WithoutRecords(before)
			})
		}
	}
	return err
}
