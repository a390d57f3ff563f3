// Package sheet writes CSV that is safe to open in a spreadsheet.
package sheet

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/credence-health/credence/schemas"
)

// NewWriter returns a writer whose output Excel reads as UTF-8. Pass each cell through [Inert].
func NewWriter(out io.Writer) *csv.Writer {
	w := csv.NewWriter(unicode.UTF8BOM.NewEncoder().Writer(out))
	w.UseCRLF = true
	return w
}

// Inert keeps a spreadsheet from reading a cell as a formula. Where lists are
// separated by semicolons, Excel starts a cell after one whatever the quotes say.
func Inert(cell string) string {
	pieces := strings.Split(cell, ";")
	for i, piece := range pieces {
		if first, _ := utf8.DecodeRuneInString(strings.TrimLeft(piece, " \"\t\r\n")); strings.ContainsRune("=+-@＝＋－＠", first) {
			pieces[i] = "'" + piece
		}
	}
	return strings.Join(pieces, ";")
}

// Time writes a cell with a time, which is empty for the zero time.
func Time(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// Sentences joins the texts of some reasons.
func Sentences(reasons []schemas.Reason) string {
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i] = reason.Text
	}
	return strings.Join(texts, " ")
}

// Cases returns a header, and a row for each case with its latest review.
func Cases(cases []*schemas.Case) [][]string {
	rows := [][]string{{"id", "state", "risk", "doctor", "doctor_name", "role", "department", "patients", "from", "to", "reasons", "reviewed_by", "note"}}
	for _, c := range cases {
		var latest schemas.Decision
		if len(c.Reviews) > 0 {
			latest = c.Reviews[len(c.Reviews)-1]
		}
		rows = append(rows, []string{
			c.ID, string(c.State), strconv.FormatFloat(c.Risk, 'f', 2, 64), c.Doctor, c.DoctorName, c.Role, c.Department,
			strings.Join(c.Patients, "; "), Time(c.From), Time(c.To), Sentences(c.Reasons), latest.By, latest.Note,
		})
	}
	return rows
}
