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
		return new(headerJSON)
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
	return nil
}

// headerJSON is what all resources share, and all that is read of a Patient.
type headerJSON struct {
	ResourceType string           `json:"resourceType"`
	ID           token            `json:"id,omitzero"`
	Contained    []jsontext.Value `json:"contained,omitzero"`

	zone Decoder
}

func (j *headerJSON) header() *headerJSON { return j }
func (*headerJSON) read(*Resource) error  { return nil }
func (*headerJSON) write(*Resource)       {}

const enteredInError = "entered-in-error"

type recordJSON struct {
	headerJSON
	Status             string              `json:"status,omitzero"`
	VerificationStatus *conceptJSON        `json:"verificationStatus,omitzero"`
	Code               *conceptJSON        `json:"code,omitzero"`
	VaccineCode        *conceptJSON        `json:"vaccineCode,omitzero"`
	MedicationConcept  *conceptJSON        `json:"medicationCodeableConcept,omitzero"`
	Medication         *referenceJSON      `json:"medicationReference,omitzero"`
	Subject            *referenceJSON      `json:"subject,omitzero"`
	Patient            *referenceJSON      `json:"patient,omitzero"`
	Encounter          *referenceJSON      `json:"encounter,omitzero"`
	Requester          *referenceJSON      `json:"requester,omitzero"`
	Asserter           *referenceJSON      `json:"asserter,omitzero"`
	Performer          many[performerJSON] `json:"performer,omitzero"`
	ResultsInterpreter []*referenceJSON    `json:"resultsInterpreter,omitzero"`
	Recorder           *referenceJSON      `json:"recorder,omitzero"`
	Component          []componentJSON     `json:"component,omitzero"`
}

// performerJSON is a Reference, or in a Procedure or Immunization holds one.
type performerJSON struct {
	referenceJSON
	Actor      *referenceJSON `json:"actor,omitzero"`
	OnBehalfOf *referenceJSON `json:"onBehalfOf,omitzero"`
}

type componentJSON struct {
	Code *conceptJSON `json:"code"`
}

func (j *recordJSON) read(r *Resource) error {
	r.withdrawn = strings.EqualFold(j.Status, enteredInError) || j.VerificationStatus.has(enteredInError)
	r.concepts = append(make([]concept, 0, 1+len(j.Component)), cmp.Or(j.Code, j.VaccineCode, j.MedicationConcept).concept())
	for _, component := range j.Component {
		if c := component.Code.concept(); !c.empty() {
			r.concepts = append(r.concepts, c)
		}
	}

	subject := cmp.Or(j.Subject, j.Patient)
	r.links = make([]link, 0, 3)
	r.add(asSubject, subject.bareRef(patient))
	r.add(asEncounter, j.Encounter.bareRef(encounter))
	r.add(asMedication, j.Medication.ref(medication))
	r.add(asAsserter, author(j.Asserter, subject))
	if r.kind == medicationRequest { // its performer is who should give the drug
		r.add(asActor, author(j.Requester, subject))
	} else {
		for _, p := range j.Performer {
			r.add(asActor, author(cmp.Or(p.Actor, &p.referenceJSON), subject))
			r.add(asActor, p.OnBehalfOf.agentRef(organization))
		}
		for _, interpreter := range j.ResultsInterpreter {
			r.add(asActor, author(interpreter, subject))
		}
	}
	r.add(asRecorder, author(j.Recorder, subject))
	return nil
}

// author reads a reference to someone who, even if it gives no type, may be the
// resource's own patient.
func author(j, subject *referenceJSON) ref {
	f := j.agentRef("")
	namesake := f.kind == "" && f.display != "" && subject != nil && strings.EqualFold(f.display, strings.TrimSpace(subject.Display))
	if namesake || f.kind == "" && j.repeats(subject) {
		return ref{kind: patient}
	}
	return f
}

func (j *recordJSON) write(r *Resource) {
	switch {
	case !r.withdrawn:
	case r.kind == condition || r.kind == allergyIntolerance:
		j.VerificationStatus = conceptOf("", enteredInError)
	default:
		j.Status = enteredInError
	}
	switch code := r.concepts[0].json(); r.kind {
	case immunization:
		j.VaccineCode = code
	case medicationRequest:
		j.MedicationConcept = code
	default:
		j.Code = code
	}
	for _, c := range r.concepts[1:] {
		j.Component = append(j.Component, componentJSON{c.json()})
	}
	if r.kind == immunization || r.kind == allergyIntolerance {
		j.Patient = r.first(asSubject).json()
	} else {
		j.Subject = r.first(asSubject).json()
	}
	j.Encounter, j.Medication = r.first(asEncounter).json(), r.first(asMedication).json()
	j.Asserter, j.Recorder = r.first(asAsserter).json(), r.first(asRecorder).json()
	for f := range r.all(asActor) {
		switch r.kind {
		case medicationRequest:
			j.Requester = f.json()
		case procedure, immunization:
			j.Performer = append(j.Performer, performerJSON{Actor: f.json()})
		default:
			j.Performer = append(j.Performer, performerJSON{referenceJSON: *f.json()})
		}
	}
}

type encounterJSON struct {
	headerJSON
	Identifier      identifiersJSON   `json:"identifier,omitzero"`
	Status          string            `json:"status,omitzero"`
	Subject         *referenceJSON    `json:"subject,omitzero"`
	Participant     []participantJSON `json:"participant,omitzero"`
	ServiceProvider *referenceJSON    `json:"serviceProvider,omitzero"`
}

type participantJSON struct {
	Type       []*conceptJSON `json:"type,omitzero"`
	Individual *referenceJSON `json:"individual,omitzero"`
}

func (j *encounterJSON) read(r *Resource) error {
	r.identifiers = j.Identifier.identifiers()
	r.withdrawn = strings.EqualFold(j.Status, enteredInError)
	r.add(asSubject, j.Subject.bareRef(patient))
	r.add(asOrganization, j.ServiceProvider.agentRef(organization))
	for _, p := range firstGroup(j.Participant,
		func(p participantJSON) bool {
			return p.Individual != nil && anyHas(p.Type, "PPRF", "ATND", "primary performer", "attender")
		},
		func(p participantJSON) bool { return len(p.Type) == 0 },
	) {
		r.add(asActor, author(p.Individual, j.Subject))
	}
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
}

// fewTargets is the most targets of a Provenance that speaks of one act of
// writing. One with more speaks of an export, and often names the wrong doctor.
const fewTargets = 10

type provenanceJSON struct {
	headerJSON
	Target []*referenceJSON      `json:"target,omitzero"`
	Agent  []provenanceAgentJSON `json:"agent,omitzero"`
}

type provenanceAgentJSON struct {
	Type       *conceptJSON   `json:"type,omitzero"`
	Role       []*conceptJSON `json:"role,omitzero"`
	Who        *referenceJSON `json:"who,omitzero"`
	OnBehalfOf *referenceJSON `json:"onBehalfOf,omitzero"`
}

func (j *provenanceJSON) read(r *Resource) error {
	for _, target := range j.Target {
		if f := target.bareRef(""); f.form != byNothing && f.form != byIdentifier {
			r.targets = append(r.targets, f)
		}
	}
	r.bulk = len(r.targets) > fewTargets
	for _, a := range firstGroup(j.Agent,
		func(a provenanceAgentJSON) bool {
			return a.Type.has("author", "AUT") || a.Type == nil && anyHas(a.Role, "author", "AUT")
		},
		func(a provenanceAgentJSON) bool { return a.Type == nil && !anyHas(a.Role, "transmitter") },
	) {
		r.add(asActor, author(a.Who, nil))
		if f := a.OnBehalfOf.agentRef(organization); f.kind != patient {
			r.add(asActor, f)
		}
	}
	return nil
}

func (j *provenanceJSON) write(r *Resource) {
	for _, f := range r.targets {
		j.Target = append(j.Target, f.json())
	}
	for f := range r.all(asActor) {
		j.Agent = append(j.Agent, provenanceAgentJSON{Type: conceptOf(participationSystem, "AUT"), Who: f.json()})
	}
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
