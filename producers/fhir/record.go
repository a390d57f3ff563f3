package fhir

import (
	"cmp"
	"slices"
	"strings"
)

const (
	enteredInError = "entered-in-error"
	notDone        = "not-done"
	notTaken       = "not-taken"
	doNotPerform   = "do-not-perform"
)

// The statuses with which a record does not assert what its code says.
var (
	doubtfulVerifications = []string{"refuted", "unconfirmed", "provisional", "differential"}
	negativeStatuses      = []string{notDone, notTaken, "cancelled", "revoked", "aborted"}
)

// recordJSON has the elements of every type of record in STU3, R4 and R5. No
// name means one thing in one version and something else in another.
type recordJSON struct {
	headerJSON
	recordStatusJSON
	recordCodeJSON
	recordAuthorsJSON
	recordDatesJSON
	Subject       usuallyOne[referenceJSON] `json:"subject,omitzero"` // a list in R5's Composition
	Patient       *referenceJSON            `json:"patient,omitzero"`
	Encounter     *referenceJSON            `json:"encounter,omitzero"`
	Context       many[contextJSON]         `json:"context,omitzero"`
	Content       []contentJSON             `json:"content,omitzero"`
	PresentedForm []attachmentJSON          `json:"presentedForm,omitzero"`
}

// contextJSON is a reference to the Encounter, or in a DocumentReference before R5 holds one.
type contextJSON struct {
	referenceJSON
	Encounter many[referenceJSON] `json:"encounter,omitzero"`
}

type contentJSON struct {
	Attachment attachmentJSON `json:"attachment"`
}

type attachmentJSON struct {
	URL string `json:"url"`
}

func (j *recordJSON) read(r *Resource) error {
	j.readStatus(r)
	r.links = make([]link, 0, 3)
	subject := j.Patient
	for i := range j.Subject {
		subject = &j.Subject[0]
		r.add(asSubject, j.Subject[i].bareRef(patient))
	}
	if len(j.Subject) == 0 {
		r.add(asSubject, j.Patient.bareRef(patient))
	}
	r.add(asEncounter, j.visit())
	j.readCode(r)
	r.written = j.date(j.decoder.Location)
	j.readAuthors(r, subject)
	r.secondHand = r.secondHand || j.Meta.saysSecondHand()
	for _, content := range j.Content {
		j.PresentedForm = append(j.PresentedForm, content.Attachment)
	}
	var binaries []ref
	for _, attachment := range j.PresentedForm {
		if f := parseReference(attachment.URL).cleaned(); f.form == byID && f.kind == binary {
			binaries = append(binaries, f)
		}
	}
	for _, f := range distinct(binaries) {
		r.add(asAttachment, f)
	}
	slices.SortStableFunc(r.links, func(a, b link) int { return cmp.Compare(a.role, b.role) })
	return nil
}

// visit returns the Encounter. A context may also be an episode or an appointment.
func (j *recordJSON) visit() ref {
	for _, context := range j.Context {
		for _, candidate := range append(context.Encounter, context.referenceJSON) {
			if f := candidate.bareRef(encounter); f.kind == encounter && j.Encounter == nil {
				return f
			}
		}
	}
	return j.Encounter.bareRef(encounter)
}

func (j *recordJSON) write(r *Resource) {
	j.writeStatus(r)
	j.writeCode(r)
	j.writeDate(r)
	j.writeAuthors(r)
	if j.Subject = r.references(asSubject); len(j.Subject) == 1 && (r.kind == immunization || r.kind == allergyIntolerance) {
		j.Subject, j.Patient = nil, &j.Subject[0]
	}
	j.Encounter = r.first(asEncounter).json()
	for f := range r.all(asAttachment) {
		j.Content = append(j.Content, contentJSON{attachmentJSON{f.json().Reference}})
	}
}

type recordStatusJSON struct {
	Status             string    `json:"status,omitzero"`
	DocStatus          string    `json:"docStatus,omitzero"`
	VerificationStatus *codeJSON `json:"verificationStatus,omitzero"`
	DoNotPerform       bool      `json:"doNotPerform,omitzero"`
	NotGiven           bool      `json:"notGiven,omitzero"` // STU3's, like the next two
	NotDone            bool      `json:"notDone,omitzero"`
	Taken              string    `json:"taken,omitzero"`
	Adherence          *struct { // R5's
		Code *conceptJSON `json:"code"`
	} `json:"adherence,omitzero"`
}

func (j *recordStatusJSON) readStatus(r *Resource) {
	status, verification := strings.ToLower(strings.TrimSpace(j.Status)), j.VerificationStatus.concept()
	doubt := slices.IndexFunc(doubtfulVerifications, func(code string) bool { return verification.has(code) })
	switch {
	case status == enteredInError || strings.EqualFold(j.DocStatus, enteredInError) || verification.has(enteredInError):
		r.withdrawn = true
	case doubt >= 0:
		r.status = doubtfulVerifications[doubt]
	case slices.Contains(negativeStatuses, status):
		r.status = status
	case j.NotGiven || j.NotDone:
		r.status = notDone
	case j.Taken == "n" || j.Adherence != nil && j.Adherence.Code.has("not-taking"):
		r.status = notTaken
	case j.DoNotPerform:
		r.status = doNotPerform
	}
}

func (j *recordStatusJSON) writeStatus(r *Resource) {
	status := r.status
	if r.withdrawn {
		status = enteredInError
	}
	switch {
	case status == doNotPerform:
		j.DoNotPerform = true
	case slices.Contains(doubtfulVerifications, status), r.withdrawn && (r.kind == condition || r.kind == allergyIntolerance):
		j.VerificationStatus = (*codeJSON)(conceptOf("", token(status)))
	default:
		j.Status = status
	}
}

type recordCodeJSON struct {
	Code              *serviceCodeJSON       `json:"code,omitzero"`
	VaccineCode       *conceptJSON           `json:"vaccineCode,omitzero"`
	MedicationConcept *conceptJSON           `json:"medicationCodeableConcept,omitzero"`
	MedicationRef     *referenceJSON         `json:"medicationReference,omitzero"`
	Medication        *codeableReferenceJSON `json:"medication,omitzero"`       // R5's
	Type              *codeJSON              `json:"type,omitzero"`             // of a document or a referral
	ServiceRequested  []*conceptJSON         `json:"serviceRequested,omitzero"` // of a referral
	Component         []componentJSON        `json:"component,omitzero"`
}

// serviceCodeJSON is a CodeableConcept, or in R5's ServiceRequest holds one.
type serviceCodeJSON struct {
	conceptJSON
	Concept *conceptJSON `json:"concept,omitzero"`
}

type componentJSON struct {
	Code *conceptJSON `json:"code"`
}

func (j *recordCodeJSON) readCode(r *Resource) {
	code := cmp.Or(j.VaccineCode, j.MedicationConcept, j.Medication.concept(), cmp.Or(j.ServiceRequested...))
	switch {
	case j.Code != nil:
		code = cmp.Or(j.Code.Concept, &j.Code.conceptJSON)
	case code == nil && (isDocument(r.kind) || r.kind == referralRequest):
		code = j.Type.concept()
	}
	r.concepts = append(make([]concept, 0, 1+len(j.Component)), code.concept())
	for _, component := range j.Component {
		if c := component.Code.concept(); !c.empty() {
			r.concepts = append(r.concepts, c)
		}
	}
	r.add(asMedication, cmp.Or(j.MedicationRef, j.Medication.reference()).ref(medication))
}

func (j *recordCodeJSON) writeCode(r *Resource) {
	switch code := r.concepts[0].json(); {
	case code == nil:
	case r.kind == immunization:
		j.VaccineCode = code
	case strings.HasPrefix(r.kind, medication):
		j.MedicationConcept = code
	case isDocument(r.kind):
		j.Type = (*codeJSON)(code)
	default:
		j.Code = &serviceCodeJSON{conceptJSON: *code}
	}
	for _, c := range r.concepts[1:] {
		j.Component = append(j.Component, componentJSON{c.json()})
	}
	j.MedicationRef = r.first(asMedication).json()
}
