package fhir

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

const (
	// LabelSystem is the code system of the security labels that carry a verdict.
	LabelSystem = "http://terminology.hl7.org/CodeSystem/v3-ObservationValue"
	// ScoreExtension is the URL of the extension on a label that holds the score.
	ScoreExtension = "https://github.com/credence-health/credence/fhir/StructureDefinition/reliability-score"
)

var labels = []struct {
	verdict       schemas.Verdict
	code, display string
}{
	{schemas.Reliable, "RELIABLE", "reliable"},
	{schemas.Uncertain, "UNCERTREL", "uncertain reliability"},
	{schemas.Unreliable, "UNRELIABLE", "unreliable"},
}

// A VerdictWriter streams results as one Bundle that labels each resource with
// its verdict. Some servers merge labels, so each result removes the other two
// codes with $meta-delete as well as adding its own with $meta-add. The two
// never touch the same code, so a server may run them in either order.
//
// The Bundle is a batch: a resource that the server lacks fails by itself.
type VerdictWriter struct {
	out     *bufio.Writer
	entries int
	skipped int
}

// NewVerdictWriter writes to out. The Bundle is complete only after Close.
func NewVerdictWriter(out io.Writer) *VerdictWriter {
	w := &VerdictWriter{out: bufio.NewWriter(out)}
	w.text(`{"resourceType":"Bundle","type":"batch"`)
	return w
}

// Write adds the entries for a result. A withdrawn record loses all its
// labels. A result whose id is not a server's Type/id is counted and left out.
func (w *VerdictWriter) Write(result *schemas.Reliability) error {
	if !addressable(result.ID) {
		w.skipped++
		return nil
	}
	var stale, current []labelJSON
	for _, l := range labels {
		label := labelJSON{System: LabelSystem, Code: l.code, Display: l.display}
		if l.verdict != result.Verdict || result.Withdrawn {
			stale = append(stale, label)
			continue
		}
		if result.Score != nil {
			label.Extension = []extensionJSON{{ScoreExtension, *result.Score}}
		}
		current = append(current, label)
	}
	if err := w.entry(result.ID+"/$meta-delete", stale); err != nil || current == nil {
		return err
	}
	return w.entry(result.ID+"/$meta-add", current)
}

// Skipped returns how many results were left out.
func (w *VerdictWriter) Skipped() int { return w.skipped }

// Close ends the Bundle and flushes it. It does not close the underlying writer.
func (w *VerdictWriter) Close() error {
	if w.entries > 0 { // FHIR allows no empty list
		w.text("\n]")
	}
	w.text("}\n")
	return w.out.Flush()
}

// text leaves any error for the buffer to return from the next write or Flush.
func (w *VerdictWriter) text(s string) { _, _ = w.out.WriteString(s) }

// addressable reports whether id is Type/id, with nothing in it that a URL
// gives a meaning to.
func addressable(id string) bool {
	kind, name, _ := strings.Cut(id, "/")
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"
	return isRecord(kind) && strings.Trim(name, allowed) == "" && strings.Trim(name, ".") != "" && name[0] != '_'
}

func (w *VerdictWriter) entry(url string, security []labelJSON) error {
	var entry operationJSON
	entry.Resource.ResourceType = "Parameters"
	entry.Resource.Parameter[0].Name = "meta"
	entry.Resource.Parameter[0].ValueMeta.Security = security
	entry.Request.Method, entry.Request.URL = "POST", url
	data, err := json.Marshal(&entry)
	if err != nil {
		return fmt.Errorf("write verdict as FHIR: %w", err)
	}
	if w.entries++; w.entries == 1 {
		w.text(`,"entry":[` + "\n")
	} else {
		w.text(",\n")
	}
	_, err = w.out.Write(data)
	return err
}

type operationJSON struct {
	Resource struct {
		ResourceType string `json:"resourceType"`
		Parameter    [1]struct {
			Name      string `json:"name"`
			ValueMeta struct {
				Security []labelJSON `json:"security"`
			} `json:"valueMeta"`
		} `json:"parameter"`
	} `json:"resource"`
	Request struct {
		Method string `json:"method"`
		URL    string `json:"url"`
	} `json:"request"`
}

type labelJSON struct {
	Extension []extensionJSON `json:"extension,omitzero"`
	System    string          `json:"system"`
	Code      string          `json:"code"`
	Display   string          `json:"display"`
}

type extensionJSON struct {
	URL          string  `json:"url"`
	ValueDecimal float64 `json:"valueDecimal"`
}
