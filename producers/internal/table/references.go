package table

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A log of a FHIR server names the patient by a reference, or only by the URL
// that was asked for. Audits ask by the id, as they do of FHIR resources.
var (
	// A bar before any query makes it an identifier: system|value.
	fhirRequest = regexp.MustCompile(`^(?:[A-Z]+ )?(?:` +
		`(?:https?://[^/|]+)?(?:/[^/|?]*)*?/(?:[A-Z][a-z]+[A-Za-z]*|metadata|\$[a-z-]+)(?:/[^|?]*)?(?:\?.*)?` +
		`|[A-Z][a-z]+[A-Za-z]*(?:/[^|?]*)?\?.*=.*` +
		`|(?:Patient|Observation|Condition|Encounter|Procedure|Immunization|AllergyIntolerance|DiagnosticReport|DocumentReference|Medication[A-Za-z]+)/[^|]+` +
		`)$`)
	patientPath = regexp.MustCompile(`(?:^|[/ ])Patient/([^/$_\s][^/\s]*)`)
	searchPath  = regexp.MustCompile(`(?:^|[/ ])Patient(?:/_search)?/?$`)
)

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
	case !strings.ContainsAny(cell, "/?") || !fhirRequest.MatchString(cell):
		return []string{cell}
	}
	b.notice(b.line, "the column %q holds FHIR references or URLs: Patient/7 is read as the patient 7", b.layout.name(keyPatient))
	patients := patientsInRequest(cell)
	slices.Sort(patients)
	return slices.DeleteFunc(slices.Compact(patients), isAbsent)
}

func patientsInRequest(request string) (patients []string) {
	path, query, _ := strings.Cut(strings.TrimSuffix(request, " HTTP/1.1"), "?")
	if m := patientPath.FindStringSubmatch(path); m != nil {
		return []string{m[1]}
	}
	parameters, _ := url.ParseQuery(query) // a broken pair leaves the others
	for name, values := range parameters {
		name, byIdentifier := strings.CutSuffix(strings.Replace(name, ":identifier", ".identifier", 1), ".identifier")
		name = strings.TrimSuffix(name, "._id")
		onlyPatients := name == "patient" || strings.HasSuffix(name, ":Patient") ||
			searchPath.MatchString(path) && (name == "_id" || name == "identifier")
		for value := range strings.SplitSeq(strings.Join(values, ","), ",") {
			m := patientPath.FindStringSubmatch(value)
			switch {
			case m != nil && !strings.Contains(value, "|"):
				patients = append(patients, schemas.CleanID(m[1]))
			case onlyPatients, name == "subject" && (byIdentifier || !strings.Contains(value, "/")):
				patients = append(patients, schemas.CleanID(strings.TrimPrefix(value, "|")))
			}
		}
	}
	return patients
}
