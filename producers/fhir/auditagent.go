package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/producers/internal/auditlog"
	"github.com/credence-health/credence/schemas"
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

	PurposeOfUse  tolerated[*conceptJSON] `json:"purposeOfUse,omitzero"`
	Authorization tolerated[*conceptJSON] `json:"authorization,omitzero"` // R5's purposeOfUse
}

// readAgents adds the event's reader, and its sender and requestor if they are others.
func (j *auditJSON) readAgents(r *Resource, found *findings, inner containedJSON) {
	agents := make([]auditlog.Agent, len(j.Agent))
	for i := range j.Agent {
		a := &j.Agent[i]
		a.Who = joined(cmp.Or(a.Who, a.Reference), a.UserID)
		// A name alone would make one reader of all who bear it. But a program's altId is a process number.
		if a.Who.ref("") == (ref{}) && a.AltID != "" && (a.Name == "" || a.agent(inner).Is() != auditlog.Process) {
			a.Who = &referenceJSON{Identifier: &identifierJSON{Value: a.AltID}}
		}
		a.Who = inner.lift(a.Who)
		agents[i] = a.agent(inner)
	}
	chosen := j.chooseAgents(agents, r.reading.action)
	for k, part := range agentParts {
		i := chosen[k]
		if i < 0 || slices.Contains(chosen[:k], i) {
			continue
		}
		f := j.Agent[i].ref(agents[i], found)
		if part.role == asActor {
			r.reading.byProcess = agents[i].Is() == auditlog.Process && f != ref{} && f.kind != patient
		} else if slices.ContainsFunc(r.links, func(l link) bool { return l.ref == f }) {
			continue
		}
		r.add(part.role, f)
	}
}

// agentParts are the agents that are kept of an event. They are written with
// codes of our own, since the rest by which they were chosen is not kept.
var agentParts = [...]struct {
	role role
	code string
}{{asActor, "credence-reader"}, {asSender, "credence-sender"}, {asRequestor, "credence-requestor"}}

// chooseAgents returns the index of the agent in each of [agentParts], or -1.
func (j *auditJSON) chooseAgents(agents []auditlog.Agent, action schemas.Action) (chosen [len(agentParts)]int) {
	for k, part := range agentParts {
		chosen[k] = slices.IndexFunc(j.Agent, func(a auditAgentJSON) bool { return anyHas(a.Role, part.code) })
	}
	if slices.Max(chosen[:]) >= 0 {
		return chosen
	}
	reader := auditlog.Reader(agents, action)
	return [...]int{reader, auditlog.Sender(agents, action, reader), format1Reader(agents)}
}

func (a *auditAgentJSON) agent(inner containedJSON) auditlog.Agent {
	f := a.Who.ref("")
	agent := auditlog.Agent{
		Roles: codesOf(a.Role, a.Type), Requestor: a.Requestor,
		HasID: f.form != byNothing || isLay(f.kind), HasName: f.display != "" || a.name() != "",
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
	for _, part := range agentParts {
		agent := auditAgentJSON{Role: []*conceptJSON{conceptOf("", token(part.code))}, Who: r.first(part.role).json(), Requestor: j.Agent == nil}
		if part.role == asActor && r.reading.byProcess {
			agent.Type = conceptOf("", auditlog.RoleApplication)
		}
		if agent.Who != nil {
			j.Agent = append(j.Agent, agent)
		}
	}
}
