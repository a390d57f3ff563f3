package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A shape lists the JSON elements that Credence uses in some resource types.
// Decoding skips all others, and encoding cannot write them.
type shape interface {
	header() *headerJSON
	read(*Resource) error
	write(*Resource)
}

// shapeOf returns an empty shape, or nil for a type that means nothing to Credence.
func shapeOf(kind string) shape {
	switch kind {
	case auditEvent:
		return new(auditJSON)
	case encounter:
		return new(encounterJSON)
	case medication:
		return new(medicationJSON)
	case organization:
		return new(organizationJSON)
	case patient:
		return new(patientJSON)
	case practitioner:
		return new(practitionerJSON)
	case practitionerRole:
		return new(roleJSON)
	case provenance:
		return new(provenanceJSON)
	}
	if isRecord(kind) {
		return new(recordJSON)
	}
	if isOwned(kind) {
		return new(ownedJSON)
	}
	return nil
}

// headerJSON is what all resources share.
type headerJSON struct {
	ResourceType string           `json:"resourceType"`
	ID           token            `json:"id,omitzero"`
	Meta         metaJSON         `json:"meta,omitzero"`
	Contained    []jsontext.Value `json:"contained,omitzero"`

	decoder Decoder // for the times that name no zone
	server  string  // the base of its fullUrl, or ""
}

func (j *headerJSON) header() *headerJSON { return j }

type encounterJSON struct {
	headerJSON
	Identifier      identifiersJSON   `json:"identifier,omitzero"`
	Status          string            `json:"status,omitzero"`
	Subject         *referenceJSON    `json:"subject,omitzero"`
	Participant     []participantJSON `json:"participant,omitzero"`
	ServiceProvider *referenceJSON    `json:"serviceProvider,omitzero"`
	stayJSON
}

type participantJSON struct {
	Type       []*conceptJSON `json:"type,omitzero"`
	Individual *referenceJSON `json:"individual,omitzero"`
	Actor      *referenceJSON `json:"actor,omitzero"` // R5's individual
}

func (j *encounterJSON) read(r *Resource) error {
	r.identifiers = j.Identifier.identifiers()
	r.withdrawn = strings.EqualFold(j.Status, enteredInError)
	r.add(asSubject, j.Subject.bareRef(patient))
	r.add(asOrganization, j.ServiceProvider.agentRef(organization))
	for _, p := range firstGroup(j.Participant,
		func(p participantJSON) bool {
			return cmp.Or(p.Individual, p.Actor) != nil && anyHas(p.Type, "PPRF", "ATND", "primary performer", "attender")
		},
		func(p participantJSON) bool { return len(p.Type) == 0 },
	) {
		r.add(asActor, author(cmp.Or(p.Individual, p.Actor), j.Subject))
	}
	j.readStay(r)
	return nil
}

// firstGroup returns the items that pass the first test that any item passes.
func firstGroup[T any](items []T, tests ...func(T) bool) (group []T) {
	for _, test := range tests {
		for _, item := range items {
			if test(item) {
				group = append(group, item)
			}
		}
		if group != nil {
			break
		}
	}
	return group
}

func (j *encounterJSON) write(r *Resource) {
	j.Identifier = writeIdentifiers(r.identifiers)
	if r.withdrawn {
		j.Status = enteredInError
	}
	j.Subject, j.ServiceProvider = r.first(asSubject).json(), r.first(asOrganization).json()
	for f := range r.all(asActor) {
		j.Participant = append(j.Participant, participantJSON{Individual: f.json()})
	}
	j.writeStay(r)
}

type medicationJSON struct {
	headerJSON
	Identifier identifiersJSON `json:"identifier,omitzero"`
	Code       *conceptJSON    `json:"code,omitzero"`
}

func (j *medicationJSON) read(r *Resource) error {
	r.identifiers, r.concepts = j.Identifier.identifiers(), []concept{j.Code.concept()}
	return nil
}

func (j *medicationJSON) write(r *Resource) {
	j.Identifier, j.Code = writeIdentifiers(r.identifiers), r.concepts[0].json()
}

type organizationJSON struct {
	headerJSON
	Identifier identifiersJSON `json:"identifier,omitzero"`
	Name       string          `json:"name,omitzero"`
}

func (j *organizationJSON) read(r *Resource) error {
	r.identifiers, r.name = j.Identifier.identifiers(), strings.TrimSpace(j.Name)
	return nil
}

func (j *organizationJSON) write(r *Resource) {
	j.Identifier, j.Name = writeIdentifiers(r.identifiers), r.name
}

type practitionerJSON struct {
	headerJSON
	Identifier identifiersJSON `json:"identifier,omitzero"`
	Name       []humanNameJSON `json:"name,omitzero"`
}

type humanNameJSON struct {
	Text   string   `json:"text,omitzero"`
	Prefix []string `json:"prefix,omitzero"`
	Given  []string `json:"given,omitzero"`
	Family string   `json:"family,omitzero"`
}

func (j *practitionerJSON) read(r *Resource) error {
	r.identifiers = j.Identifier.identifiers()
	if len(j.Name) > 0 {
		name := j.Name[0]
		parts := strings.Join(slices.Concat(name.Prefix, name.Given, []string{name.Family}), " ")
		r.name = strings.TrimSpace(cmp.Or(name.Text, parts))
	}
	return nil
}

func (j *practitionerJSON) write(r *Resource) {
	j.Identifier = writeIdentifiers(r.identifiers)
	if r.name != "" {
		j.Name = []humanNameJSON{{Text: r.name}}
	}
}

type roleJSON struct {
	headerJSON
	Identifier   identifiersJSON `json:"identifier,omitzero"`
	Practitioner *referenceJSON  `json:"practitioner,omitzero"`
	Organization *referenceJSON  `json:"organization,omitzero"`
}

func (j *roleJSON) read(r *Resource) error {
	r.identifiers = j.Identifier.identifiers()
	r.add(asActor, j.Practitioner.agentRef(practitioner))
	r.add(asOrganization, j.Organization.agentRef(organization))
	return nil
}

func (j *roleJSON) write(r *Resource) {
	j.Identifier = writeIdentifiers(r.identifiers)
	j.Practitioner, j.Organization = r.first(asActor).json(), r.first(asOrganization).json()
}
