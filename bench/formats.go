package main

import (
	"bufio"
	"encoding/base64"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A format writes events of one type into a file.
type format struct {
	name, extension string
	write           func(io.Writer, iter.Seq[schemas.Event]) error
}

var (
	asJSON = format{"JSON", ".jsonl", writeJSON}
	asCSV  = format{"CSV", ".csv", writeCSV}
	asFHIR = format{"FHIR", ".ndjson", writeFHIR}
)

func writeFile(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, mebibyte) // it keeps the first error for Flush
	return errors.Join(write(buffered), buffered.Flush(), file.Close())
}

func writeJSON(w io.Writer, events iter.Seq[schemas.Event]) (err error) {
	var line []byte
	for event := range events {
		if line, err = schemas.AppendEvent(line[:0], event); err != nil {
			return err
		}
		line = append(line, '\n')
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func writeCSV(w io.Writer, events iter.Seq[schemas.Event]) error {
	var all [][]string
	for event := range events {
		header, rows := rowsOf(event)
		if all == nil {
			all = append(all, strings.Fields(header))
		}
		all = append(all, rows...)
	}
	return csv.NewWriter(w).WriteAll(all)
}

func rowsOf(event schemas.Event) (header string, rows [][]string) {
	const common = "id time provider practitioner withdrawn "
	evidence := func(e schemas.Evidence, more ...string) [][]string {
		return [][]string{append([]string{e.ID, stamp(e.Time), e.Provider, e.Practitioner, fmt.Sprint(e.Withdrawn)}, more...)}
	}
	switch e := event.(type) {
	case *schemas.Experience:
		return common + "outcome", evidence(e.Evidence, string(e.Outcome))
	case *schemas.Rating:
		return common + "level rater", evidence(e.Evidence, fmt.Sprint(e.Level), e.Rater)
	case *schemas.Report:
		return common + "severity", evidence(e.Evidence, string(e.Severity))
	case *schemas.Alias:
		return "id time kind same_as", [][]string{{e.ID, stamp(e.Time), string(e.Kind), strings.Join(e.SameAs, ";")}}
	case *schemas.Record:
		for _, f := range e.Fields {
			rows = append(rows, []string{e.ID, e.Patient, stamp(e.Time), e.Provider, e.Practitioner, f.Name, f.Display})
		}
		return "id patient time provider practitioner field display", rows
	case *schemas.Access:
		return "time doctor doctor_name patient indicators", [][]string{{stamp(e.Time), e.Doctor, e.DoctorName, e.Patient, strings.Join(e.Indicators, ";")}}
	case *schemas.AuditCommand:
		return "id time patient from to indicators", [][]string{{e.ID, stamp(e.Time), e.Patient, stamp(e.From), stamp(e.To), strings.Join(e.Indicators, ";")}}
	case *schemas.RecommendationRequest:
		return "id patient from to", [][]string{{e.ID, e.Patient, stamp(e.From), stamp(e.To)}}
	}
	return "", nil
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// The templates take %q, which gives JSON for the simulator's text.
const (
	codeSystem = "https://hospital.example/codes"

	observation = `{"resourceType":"Observation","id":"%s-%s","status":"final","category":[{"coding":[{"system":"http://terminology.hl7.org/CodeSystem/observation-category","code":"laboratory"}]}],` +
		`"subject":{"reference":"Patient/%[1]s"},"effectiveDateTime":%[3]q,"performer":[{"reference":"Practitioner/%s"},{"reference":"Organization/%s"}],%s%s}` + "\n"
	measurement = `"code":{"coding":[{"system":"` + codeSystem + `","code":%q,"display":%[1]q}]},"valueQuantity":{"value":5.4,"unit":"mmol/L","system":"http://unitsofmeasure.org","code":"mmol/L"}`

	auditEvent = `{"resourceType":"AuditEvent","type":{"system":"http://terminology.hl7.org/CodeSystem/audit-event-type","code":"rest"},` +
		`"subtype":[{"system":"http://hl7.org/fhir/restful-interaction","code":"search-type"}],"action":"E","recorded":%q,"outcome":"0",` +
		`"agent":[{"who":{"reference":"Practitioner/%s","display":%q},"requestor":true}],"source":{"observer":{"display":"EHR"}},` +
		`"entity":[{"what":{"reference":"Patient/%s"},"role":{"system":"http://terminology.hl7.org/CodeSystem/object-role","code":"1"}},` +
		`{"role":{"system":"http://terminology.hl7.org/CodeSystem/object-role","code":"24"},"query":%q}]}` + "\n"
)

// writeFHIR writes a record as an Observation, and an access as the AuditEvent of a search.
func writeFHIR(w io.Writer, events iter.Seq[schemas.Event]) error {
	for event := range events {
		switch e := event.(type) {
		case *schemas.Record:
			var parts []string
			for _, f := range e.Fields {
				parts = append(parts, fmt.Sprintf(measurement, f.Name))
			}
			components := ""
			if len(parts) > 1 {
				components = `,"component":[{` + strings.Join(parts[1:], "},{") + "}]"
			}
			_, _ = fmt.Fprintf(w, observation, e.Patient, e.ID, stamp(e.Time), e.Practitioner, e.Provider, parts[0], components)
		case *schemas.Access:
			query := url.Values{"patient": {e.Patient}}
			if len(e.Indicators) > 0 {
				query.Set("code", codeSystem+"|"+strings.Join(e.Indicators, ","+codeSystem+"|"))
			}
			request := base64.StdEncoding.EncodeToString([]byte("Observation?" + query.Encode()))
			_, _ = fmt.Fprintf(w, auditEvent, stamp(e.Time), e.Doctor, e.DoctorName, e.Patient, request)
		default:
			return fmt.Errorf("FHIR has no form for a %s", event.Type())
		}
	}
	return nil
}
