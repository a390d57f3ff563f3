package fhir

import (
	"cmp"
	"slices"
	"strings"
)

// recordAuthorsJSON has the elements that say where a record came from.
type recordAuthorsJSON struct {
	Asserter           *referenceJSON      `json:"asserter,omitzero"`
	Requester          *partyJSON          `json:"requester,omitzero"`
	Author             many[referenceJSON] `json:"author,omitzero"`
	Performer          many[partyJSON]     `json:"performer,omitzero"`
	Practitioner       many[partyJSON]     `json:"practitioner,omitzero"` // STU3's performer of an Immunization
	ResultsInterpreter []*referenceJSON    `json:"resultsInterpreter,omitzero"`
	Recorder           *referenceJSON      `json:"recorder,omitzero"`
	Participant        []partyJSON         `json:"participant,omitzero"` // R5's asserter and recorder
	Custodian          *referenceJSON      `json:"custodian,omitzero"`

	InformationSource usuallyOne[codeableReferenceJSON] `json:"informationSource,omitzero"`
	ReportedReference *referenceJSON                    `json:"reportedReference,omitzero"`
	ReportedBoolean   bool                              `json:"reportedBoolean,omitzero"`
	Reported          bool                              `json:"reported,omitzero"` // R5's
	PrimarySource     *bool                             `json:"primarySource,omitzero"`
	ReportOrigin      *conceptJSON                      `json:"reportOrigin,omitzero"`
}

// partyJSON is a Reference, or holds one together with the part that it played.
type partyJSON struct {
	referenceJSON
	Function   *conceptJSON           `json:"function,omitzero"`
	Actor      *codeableReferenceJSON `json:"actor,omitzero"`
	Agent      *referenceJSON         `json:"agent,omitzero"` // STU3's requester
	OnBehalfOf *referenceJSON         `json:"onBehalfOf,omitzero"`
}

func (j *partyJSON) who() *referenceJSON {
	return cmp.Or(j.Actor.reference(), j.Agent, &j.referenceJSON)
}

// ordered reports an Immunization's ordering provider, who need not have seen it given.
func (j *partyJSON) ordered() bool { return j.Function.has("OP") }

// role returns the part that an R5 participant played, if it had one in the writing.
func (j *partyJSON) role() (as role, wrote bool) {
	switch {
	case j.Function.has(informant, "INF", "asserter"):
		return asAsserter, true
	case j.Function == nil || j.Function.has("author", "AUT", "performer", "PRF"):
		return asActor, true
	}
	return asRecorder, j.Function.has(enterer, "ENT", "recorder")
}

const (
	informant = "informant"
	enterer   = "enterer"
)

func (j *recordAuthorsJSON) readAuthors(r *Resource, subject *referenceJSON) {
	r.add(asAsserter, author(j.Asserter, subject))
	r.add(asAsserter, author(j.ReportedReference, subject))
	origin := j.ReportOrigin
	for i := range j.InformationSource {
		r.add(asAsserter, author(j.InformationSource[i].reference(), subject))
		origin = cmp.Or(origin, j.InformationSource[i].concept())
	}
	firstHand := origin == nil
	if j.PrimarySource != nil {
		firstHand = *j.PrimarySource && !origin.has("recall")
	}
	r.secondHand = !firstHand || j.ReportedBoolean || j.Reported || j.ReportedReference != nil

	var actors []partyJSON
	switch {
	case !isRequest(r.kind):
		actors = slices.Concat(j.Performer, j.Practitioner)
		if slices.ContainsFunc(actors, func(p partyJSON) bool { return !p.ordered() }) {
			actors = slices.DeleteFunc(actors, func(p partyJSON) bool { return p.ordered() })
		}
	case j.Requester != nil: // a request's performer is who should carry it out
		actors = []partyJSON{*j.Requester}
	}
	for i := range actors {
		r.add(asActor, author(actors[i].who(), subject))
		r.add(asActor, actors[i].OnBehalfOf.agentRef(organization))
	}
	for i := range j.Author {
		r.add(asActor, author(&j.Author[i], subject))
	}
	for _, interpreter := range j.ResultsInterpreter {
		r.add(asActor, author(interpreter, subject))
	}
	r.add(asRecorder, author(j.Recorder, subject))
	for i := range j.Participant {
		if as, wrote := j.Participant[i].role(); wrote {
			r.add(as, author(j.Participant[i].who(), subject))
		}
	}
	r.add(asOrganization, j.Custodian.agentRef(organization))
}

// author reads a reference to someone who, even if it gives no type, may be the
// resource's own patient.
func author(j, subject *referenceJSON) ref {
	if j == nil {
		return ref{}
	}
	f := j.agentRef("")
	namesake := f.kind == "" && f.display != "" && subject != nil && strings.EqualFold(f.display, strings.TrimSpace(subject.Display))
	if namesake || f.kind == "" && j.repeats(subject) {
		return ref{kind: patient}
	}
	return f
}

// writeAuthors uses R4's elements, and R5's participant for what they have no room for.
func (j *recordAuthorsJSON) writeAuthors(r *Resource) {
	if r.secondHand && r.kind == immunization {
		j.PrimarySource = new(false)
	} else {
		j.ReportedBoolean = r.secondHand
	}
	j.Custodian = r.first(asOrganization).json()
	participant := func(function token, who *referenceJSON) {
		j.Participant = append(j.Participant, partyJSON{Function: conceptOf("", function), Actor: codeableReferenceTo(who)})
	}
	for _, l := range r.links {
		switch who := l.json(); {
		case l.role == asAsserter && j.Asserter == nil && (r.kind == condition || r.kind == allergyIntolerance || r.kind == procedure):
			j.Asserter = who
		case l.role == asAsserter:
			j.InformationSource = append(j.InformationSource, *codeableReferenceTo(who))
		case l.role == asRecorder && j.Recorder == nil:
			j.Recorder = who
		case l.role == asRecorder:
			participant(enterer, who)
		case l.role != asActor:
		case isRequest(r.kind) && j.Requester == nil:
			j.Requester = &partyJSON{referenceJSON: *who}
		case isRequest(r.kind), r.kind == condition, r.kind == allergyIntolerance:
			participant("author", who)
		case isDocument(r.kind):
			j.Author = append(j.Author, *who)
		case r.kind == procedure, r.kind == immunization, r.kind == medicationAdministration:
			j.Performer = append(j.Performer, partyJSON{Actor: codeableReferenceTo(who)})
		default:
			j.Performer = append(j.Performer, partyJSON{referenceJSON: *who})
		}
	}
}
