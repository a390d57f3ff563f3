package fhir

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// patientJSON is all that is read of a Patient: what says which other ids are theirs.
type patientJSON struct {
	headerJSON
	Identifier identifiersJSON   `json:"identifier,omitzero"`
	Link       []patientLinkJSON `json:"link,omitzero"`
}

type patientLinkJSON struct {
	Other *referenceJSON `json:"other,omitzero"`
	Type  string         `json:"type,omitzero"`
}

// The other two types of link, refer and seealso, leave both resources in use, and need not be one person's.
var linkRoles = map[string]role{"replaces": asReplaced, "replaced-by": asSurvivor}

func (j *patientJSON) read(r *Resource) error {
	for _, id := range j.Identifier.identifiers() {
		if slices.Contains(j.decoder.PatientSystems, id.system) {
			r.identifiers = append(r.identifiers, id)
		} else if j.decoder.OnOtherIdentifier != nil && id.system != "" {
			j.decoder.OnOtherIdentifier(id.system, id.value)
		}
	}
	for _, l := range j.Link {
		as, joins := linkRoles[strings.ToLower(strings.TrimSpace(l.Type))]
		if f := l.Other.bareRef(patient); joins && f.kind == patient && j.isOurs(f, l.Other) {
			r.add(as, f)
		}
	}
	return nil
}

// isOurs reports whether the target of a link is an id that this store knows patients by.
// Another server's patient 7, a contained #7 and some insurer's 7 are not our patient 7.
func (j *patientJSON) isOurs(f ref, given *referenceJSON) bool {
	switch f.form {
	case byID:
		server := j.decoder.serverOf(given.Reference)
		return server == "" || server == j.server
	case byIdentifier:
		return slices.Contains(j.decoder.PatientSystems, f.system) && !given.Identifier.personal()
	default:
		return f.form == byURL
	}
}

func (j *patientJSON) write(r *Resource) {
	j.Identifier = writeIdentifiers(r.identifiers)
	for _, l := range r.links {
		for name, as := range linkRoles {
			if l.role == as {
				j.Link = append(j.Link, patientLinkJSON{l.json(), name})
			}
		}
	}
}

// PatientIDs is what one version of a Patient says of the patient's other ids.
type PatientIDs struct {
	ID      string
	Made    versions.Made
	Stamp   schemas.Stamp
	Deleted bool

	Replaces, ReplacedBy []string
	// Identifiers has each as system|value, as FHIR's logs give it, and bare, as other logs do.
	Identifiers []string
}

// PatientIDs returns what each version of a Patient says, and nothing for another resource.
func (r *Resource) PatientIDs(stamp schemas.Stamp) (all []PatientIDs) {
	if r.kind != patient {
		return nil
	}
	for place, v := range r.versions() {
		ids := PatientIDs{ID: r.id, Made: v.made, Stamp: placed(stamp, place), Deleted: v.withdrawn}
		for f := range v.all(asReplaced) {
			ids.Replaces = append(ids.Replaces, f.String())
		}
		for f := range v.all(asSurvivor) {
			ids.ReplacedBy = append(ids.ReplacedBy, f.String())
		}
		for _, id := range v.identifiers {
			ids.Identifiers = append(ids.Identifiers, id.String(), id.value)
		}
		if v.url != "" { // by which a link in its Bundle names it
			ids.Identifiers = append(ids.Identifiers, v.url)
		}
		all = append(all, ids)
	}
	return all
}
