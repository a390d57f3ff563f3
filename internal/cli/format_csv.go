package cli

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

// csvWriter puts all types of result in one sheet, to be filtered by its first
// column: a row for each field, agent, access and recommended audit.
type csvWriter struct {
	out     *csv.Writer
	periods auditPeriods
}

// typeOtherAccess is in the first column of an audit's writes, deletions and denied
// attempts, so that whoever counts its rows of reads does not count those.
const typeOtherAccess schemas.Type = "other_access"

// A csvRow leaves empty the columns that its type does not have.
type csvRow struct {
	patient, id, field, display             string
	verdict, previous                       schemas.Verdict
	score, fusedScore                       string
	practitioner, provider                  string
	time, doctor, name, indicators, unusual string
	priority, basis, reasons                string
	action, denied, status, withdrawn       string
}

func newCSVWriter(out io.Writer, periods auditPeriods) *csvWriter {
	w := &csvWriter{sheet.NewWriter(out), periods}
	w.row("type", csvRow{
		"patient", "id", "field", "display", "verdict", "previous_record_verdict", "score", "fused_score", "practitioner", "provider",
		"time", "doctor", "doctor_name", "indicators", "unusual", "priority", "basis", "reasons", "action", "denied", "status", "withdrawn",
	})
	return w
}

// row leaves any error for Flush.
func (w *csvWriter) row(t schemas.Type, r csvRow) {
	cells := []string{
		string(t), r.patient, r.id, r.field, r.display, string(r.verdict), string(r.previous), r.score, r.fusedScore, r.practitioner, r.provider,
		r.time, r.doctor, r.name, r.indicators, r.unusual, r.priority, r.basis, r.reasons, r.action, r.denied, r.status, r.withdrawn,
	}
	_ = w.out.Write(makeInert(cells))
}

// makeInert keeps a spreadsheet from reading any cell of a row as a formula, and a terminal from obeying one.
func makeInert(row []string) []string {
	for i, cell := range row {
		row[i] = sheet.Inert(printable(cell))
	}
	return row
}

func (w *csvWriter) Write(result schemas.Result) (bool, error) {
	for _, row := range w.rows(result) {
		w.row(result.Type(), row)
	}
	if audit, ok := result.(*schemas.AuditResult); ok {
		for _, access := range audit.OtherAccesses {
			w.row(typeOtherAccess, accessRow(audit, access))
		}
	}
	return true, nil
}

func accessRow(audit *schemas.AuditResult, a schemas.AuditedAccess) csvRow {
	row := csvRow{
		patient: audit.Patient, id: audit.ID, time: a.Time.UTC().Format(time.RFC3339Nano), doctor: a.Doctor, name: a.DoctorName,
		indicators: strings.Join(a.Indicators, "; "), display: indicatorNames(a.Indicators, a.Displays),
		reasons: sheet.Sentences(a.Reasons), action: string(a.Action), denied: strconv.FormatBool(a.Denied),
	}
	if a.Unusual != nil {
		row.unusual = strconv.FormatBool(*a.Unusual)
	}
	return row
}

// rows gives even an empty answer a row, so that it is seen to have come.
func (w *csvWriter) rows(result schemas.Result) (rows []csvRow) {
	var empty csvRow
	switch r := result.(type) {
	case *schemas.Reliability:
		empty = csvRow{patient: r.Patient, id: r.ID, previous: r.PreviousVerdict, reasons: withdrawnText, withdrawn: "true"}
		for _, f := range r.Fields {
			rows = append(rows, csvRow{
				patient: r.Patient, id: r.ID, field: f.Name, display: f.Display, verdict: f.Verdict, previous: r.PreviousVerdict,
				score: sheet.Decimal(f.Score), fusedScore: sheet.Decimal(f.FusedScore),
				practitioner: string(f.Practitioner), provider: string(f.Provider), reasons: sheet.Sentences(f.Reasons),
				status: f.Status, withdrawn: "false",
			})
		}
	case *schemas.Reputation:
		row := csvRow{id: r.ID, verdict: r.Verdict, score: sheet.Decimal(&r.Score), reasons: sheet.Sentences(r.Reasons)}
		if r.Kind == schemas.Provider {
			row.provider = r.ID
		} else {
			row.practitioner = r.ID
		}
		return []csvRow{row}
	case *schemas.AuditResult:
		empty = csvRow{patient: r.Patient, id: r.ID, reasons: w.periods.whyNoReads(r)}
		for _, a := range r.Accesses {
			rows = append(rows, accessRow(r, a))
		}
	case *schemas.Recommendation:
		empty = csvRow{patient: r.Patient, id: r.ID, reasons: noAdviceText}
		for _, s := range r.Recommendations {
			rows = append(rows, csvRow{
				patient: r.Patient, id: r.ID, indicators: strings.Join(s.Indicators, "; "), display: indicatorNames(s.Indicators, s.Displays),
				priority: sheet.Decimal(&s.Priority), basis: string(s.Basis),
			})
		}
	}
	if rows == nil {
		return []csvRow{empty}
	}
	return rows
}

func (w *csvWriter) Flush(bool) (bool, error) {
	w.out.Flush()
	return true, w.out.Error()
}
