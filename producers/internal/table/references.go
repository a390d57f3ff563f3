package table

import (
	"regexp"
	"strings"

	"github.com/credence-health/credence/producers/fhir"
)

// A log of a FHIR server names the patient by a reference, or only by the URL
// that was asked for. Audits ask by the id, as they do of FHIR resources.
//
// A bar before any query makes the cell an identifier: system|value.
var fhirRequest = regexp.MustCompile(`^(?:[A-Z]+ )?(?:` +
	`(?:https?://[^/|]+)?(?:/[^/|?]*)*?/(?:[A-Z][a-z]+[A-Za-z]*|metadata|\$[a-z-]+)(?:/[^|?]*)?(?:\?.*)?` +
	`|[A-Z][a-z]+[A-Za-z]*(?:/[^|?]*)?\?.*=.*` +
	`)$`)

func isFHIR(cell string) bool {
	target := cell
	if _, afterMethod, ok := strings.Cut(cell, " "); ok && !fhir.IsReference(cell) {
		target = afterMethod
	}
	return fhirRequest.MatchString(cell) || fhir.IsReference(target) && !strings.Contains(target, "|")
}

// patient returns the one patient of a row that is no access.
func (b *builder) patient() string {
	if patients := b.patients(); len(patients) == 1 {
		return patients[0]
	}
	return b.id(keyPatient)
}

// patients returns the ids that the patient's cell names: none if it is empty,
// or a FHIR request that does not tell.
func (b *builder) patients() []string {
	cell := b.id(keyPatient)
	switch {
	case cell == "":
		return nil
	case !strings.ContainsAny(cell, "/?") || !isFHIR(cell):
		return []string{cell}
	}
	b.notice(b.line, "the column %q holds FHIR references or URLs: Patient/7 is read as the patient 7", b.layout.name(keyPatient))
	return fhir.PatientsInRequest(cell)
}
