package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/producers/internal/auditlog"
)

type auditAgentJSON struct {
	Type      *conceptJSON    `json:"type,omitzero"`
	Role      []*conceptJSON  `json:"role,omitzero"`
	Who       *referenceJSON  `json:"who,omitzero"`
	Reference *referenceJSON  `json:"reference,omitzero"` // STU3's who, like the next
	UserID    *identifierJSON `json:"userId,omitzero"`
	AltID     token           `json:"altId,omitzero"`
	Name      string          `json:"name,omitzero"`
	Requestor bool            `json:"requestor"`
}

// readAgents adds the event's reader, and its requestor if that is somebody else.
func (j *auditJSON) readAgents(r *Resource, found *findings, inner containedJSON) {
	agents := make([]auditlog.Agent, len(j.Agent))
	for i := range j.Agent {
		a := &j.Agent[i]
		a.Who = joined(cmp.Or(a.Who, a.Reference), a.UserID)
		if a.Who.ref("") == (ref{}) && a.Name == "" && a.AltID != "" {
			a.Who = &referenceJSON{Identifier: &identifierJSON{Value: a.AltID}}
		}
		a.Who = inner.lift(a.Who)
		agents[i] = a.agent(inner)
	}
	var reader ref
	if i := auditlog.Reader(agents, r.reading.action); i >= 0 {
		reader = j.Agent[i].ref(agents[i], found)
		r.reading.byProcess = agents[i].Is() == auditlog.Process && reader != ref{} && reader.kind != patient
	}
	r.add(asActor, reader)
	if i := format1Reader(agents); i >= 0 {
		if f := j.Agent[i].ref(agents[i], found); f != reader {
			r.add(asRequestor, f)
		}
	}
}

func (a *auditAgentJSON) agent(inner containedJSON) auditlog.Agent {
	f := a.Who.ref("")
	agent := auditlog.Agent{
		Roles: codesOf(a.Role, a.Type), Requestor: a.Requestor,
		Identified: f.form != byNothing, Named: f.form != byNothing || f.display != "" || isLay(f.kind) || a.name() != "",
	}
	if target := inner[f.value]; f.form == byContainedID && target != nil {
		f.kind = target.ResourceType
	}
	switch f.kind {
	case practitioner, practitionerRole, relatedPerson, person:
		agent.Nature = auditlog.Person
	case patient:
		agent.Nature = auditlog.Patient
	case organization:
		agent.Nature = auditlog.Organization
	case device:
		agent.Nature = auditlog.Process
	}
	return agent
}

func (a *auditAgentJSON) name() string {
	if name := strings.TrimSpace(a.Name); !isPlaceholder("", name) {
		return name
	}
	return ""
}

// ref returns the agent as an access shows them, with no name of a patient.
func (a *auditAgentJSON) ref(agent auditlog.Agent, found *findings) ref {
	if i := slices.IndexFunc(found.patientEntities, a.Who.repeats); i >= 0 {
		return patientRef(found.patientEntities[i])
	}
	f := a.Who.agentRef("")
	if f.kind == "" && agent.Is() == auditlog.Patient {
		// A portal knows its users by other ids than the chart does. Another id of the same system is another patient.
		if named := found.namedPatients(); len(named) == 1 && (f.system == "" || f.system != named[0].system) {
			return named[0]
		}
		return ref{kind: patient}
	}
	if f.mayBePatient() {
		return f
	}
	f.display = cmp.Or(f.display, a.name())
	if slices.ContainsFunc(found.patientEntities, func(p *referenceJSON) bool { return strings.EqualFold(strings.TrimSpace(p.Display), f.display) }) {
		f.display = "" // a patient's name is not sent, and does not show that the patient read
	}
	return f
}

func (j *auditJSON) writeAgents(r *Resource) {
	requestor := r.first(asRequestor).json()
	if requestor != nil {
		j.Agent = []auditAgentJSON{{Type: conceptOf("", auditlog.RoleAuthorizer), Who: requestor, Requestor: true}}
	}
	if who := r.first(asActor).json(); who != nil {
		reader := auditAgentJSON{Who: who, Requestor: true}
		if r.reading.byProcess {
			reader.Type = conceptOf("", auditlog.RoleApplication)
		}
		j.Agent = append(j.Agent, reader)
	}
}
