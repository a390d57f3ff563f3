package fhir

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	r4 "github.com/samply/golang-fhir-models/fhir-models/fhir"

	"github.com/credence-health/credence/schemas"
)

func verdicts(t *testing.T, results ...schemas.Reliability) (data []byte, skipped int) {
	t.Helper()
	var out bytes.Buffer
	w := NewVerdictWriter(&out)
	for _, r := range results {
		equal(t, "error of Write", w.Write(&r), nil)
	}
	equal(t, "error of Close", w.Close(), nil)
	return out.Bytes(), w.Skipped()
}

func strictly(data []byte) *json.Decoder {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	return dec
}

// operations reads a Bundle with an independent model of R4, which knows the
// elements, their types and their fixed codes.
func operations(t *testing.T, data []byte) (lines []string) {
	t.Helper()
	var b struct {
		ResourceType string `json:"resourceType"`
		r4.OtherBundle
	}
	equal(t, "error", strictly(data).Decode(&b), nil)
	equal(t, "type", b.ResourceType+" "+b.Type.Code(), "Bundle batch")
	for _, entry := range b.Entry {
		var p struct {
			ResourceType string `json:"resourceType"`
			r4.OtherParameters
		}
		equal(t, "error", strictly(entry.Resource).Decode(&p), nil)
		equal(t, "body", p.ResourceType+" "+p.Parameter[0].Name, "Parameters meta")
		line := entry.Request.Method.Code() + " " + entry.Request.Url
		for _, label := range p.Parameter[0].ValueMeta.Security {
			equal(t, "system", *label.System, "http://terminology.hl7.org/CodeSystem/v3-ObservationValue")
			line += " " + *label.Code
			for _, e := range label.Extension {
				line += fmt.Sprint("=", *e.ValueDecimal)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestVerdictsAsFHIR(t *testing.T) {
	data, skipped := verdicts(t,
		schemas.Reliability{ID: "Observation/a-1.b", Verdict: schemas.Reliable, Score: new(0.91)},
		schemas.Reliability{ID: "Condition/2", Verdict: schemas.Unreliable, Score: new(0.25)},
		schemas.Reliability{ID: "Procedure/3", Verdict: schemas.Uncertain},
		schemas.Reliability{ID: "Observation/4", Verdict: schemas.Uncertain, Withdrawn: true},
	)
	equal(t, "skipped", skipped, 0)
	equal(t, "operations", operations(t, data), []string{
		"POST Observation/a-1.b/$meta-delete UNCERTREL UNRELIABLE",
		"POST Observation/a-1.b/$meta-add RELIABLE=0.91",
		"POST Condition/2/$meta-delete RELIABLE UNCERTREL",
		"POST Condition/2/$meta-add UNRELIABLE=0.25",
		"POST Procedure/3/$meta-delete RELIABLE UNRELIABLE",
		"POST Procedure/3/$meta-add UNCERTREL",
		"POST Observation/4/$meta-delete RELIABLE UNCERTREL UNRELIABLE",
	})
}

func TestVerdictsLeaveOutOtherIDs(t *testing.T) {
	var results []schemas.Reliability
	for _, id := range strings.Fields(`r1 lab/1 Observation/ Observation/.. Observation/1/$erase Observation/1?x=y
		Observation/1#a Observation/1%2F2 Observation/_history Observation/~0a1b`) {
		results = append(results, schemas.Reliability{ID: id, Verdict: schemas.Reliable})
	}
	data, skipped := verdicts(t, results...)
	equal(t, "skipped", skipped, len(results))
	equal(t, "Bundle", string(data), `{"resourceType":"Bundle","type":"batch"}`+"\n")
}

func TestVerdictWriterReportsAFailedWrite(t *testing.T) {
	in, out := io.Pipe()
	in.CloseWithError(os.ErrClosed)
	equal(t, "error", NewVerdictWriter(out).Close(), os.ErrClosed)
}
