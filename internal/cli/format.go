package cli

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A format is a value of --format, or empty for the default.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatCSV   format = "csv"
	formatFHIR  format = "fhir"
)

func (f *format) UnmarshalText(text []byte) error {
	*f = format(strings.ToLower(string(text)))
	if !slices.Contains([]format{formatTable, formatJSON, formatCSV, formatFHIR}, *f) {
		return errors.New("the formats are table, json, csv and fhir")
	}
	return nil
}

// wantsTable chooses between the two formats that every command has.
func (a *app) wantsTable() bool {
	_, terminal := terminalWidth(a.Stdout)
	return a.Format == formatTable || a.Format == "" && terminal
}

// resultWriter prints the results of a run in the chosen format.
func (a *app) resultWriter(rows int, periods auditPeriods) consumers.Output {
	switch {
	case a.wantsTable():
		return newTableWriter(a, rows, periods)
	case a.Format == formatCSV:
		return newCSVWriter(a.Stdout, periods)
	case a.Format == formatFHIR:
		return &fhirWriter{app: a, bundle: fhir.NewVerdictWriter(a.Stdout)}
	}
	return a.jsonLines()
}

// jsonLines writes JSON Lines to standard output.
type jsonLines struct {
	out      *bufio.Writer
	terminal bool
}

func (a *app) jsonLines() *jsonLines {
	_, terminal := terminalWidth(a.Stdout)
	return &jsonLines{bufio.NewWriterSize(a.Stdout, 256<<10), terminal}
}

// line writes one compact JSON value. JSON need not escape all that steers a
// terminal, so on one the rest is escaped too, which leaves the value the same.
func (w *jsonLines) line(value []byte) error {
	if w.terminal {
		var escaped []byte
		for _, r := range string(value) {
			if steers(r) {
				escaped = fmt.Appendf(escaped, `\u%04x`, r)
			} else {
				escaped = append(escaped, string(r)...)
			}
		}
		value = escaped
	}
	_, err := w.out.Write(append(value, '\n'))
	return err
}

func (w *jsonLines) marshal(v any) error {
	value, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return err
	}
	return w.line(value)
}

func (w *jsonLines) Write(result schemas.Result) (bool, error) {
	value, err := schemas.AppendResult(w.out.AvailableBuffer(), result)
	if err != nil {
		return false, err
	}
	return true, w.line(value)
}

func (w *jsonLines) Flush(bool) (bool, error) { return true, w.flush() }

func (w *jsonLines) flush() error { return w.out.Flush() }
func (w *jsonLines) close() error { return w.flush() }

// printJSON prints a command's one result.
func (a *app) printJSON(v any) error {
	a.progress.clear()
	w := a.jsonLines()
	return errors.Join(w.marshal(v), w.close())
}

// fhirWriter writes the verdicts as one Bundle.
type fhirWriter struct {
	app    *app
	bundle *fhir.VerdictWriter

	audits, reputations int // left out
}

func (w *fhirWriter) Write(result schemas.Result) (included bool, err error) {
	switch r := result.(type) {
	case *schemas.Reliability:
		skipped := w.bundle.Skipped()
		err = w.bundle.Write(r)
		return w.bundle.Skipped() == skipped, err
	case *schemas.Reputation:
		w.reputations++
	default:
		w.audits++
	}
	return false, nil
}

// Flush promises nothing before the end: half a Bundle is of no use.
func (w *fhirWriter) Flush(last bool) (bool, error) {
	if !last {
		return false, nil
	}
	err := w.bundle.Close()
	records := w.bundle.Skipped()
	if records > 0 {
		w.app.notef("the Bundle leaves out %s whose id is not a FHIR Type/id", counted(records, "record"))
	}
	if w.audits > 0 {
		w.app.notef("the Bundle holds verdicts alone, and leaves out %s of audits and recommendations", counted(w.audits, "result"))
	}
	if n := records + w.audits + w.reputations; n > 0 && w.app.Data != "" {
		w.app.notef("still owed: %s that a Bundle cannot hold; run again with --format csv or json to get them", counted(n, "result"))
	}
	return true, err
}
