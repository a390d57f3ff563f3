package fhir

import "cmp"

// fewTargets is the most targets of a Provenance that speaks of one act of
// writing. One with more speaks of an export, and often names the wrong doctor.
const fewTargets = 10

const verifier = "verifier"

type provenanceJSON struct {
	headerJSON
	Target   []*referenceJSON      `json:"target,omitzero"`
	Recorded string                `json:"recorded,omitzero"`
	Agent    []provenanceAgentJSON `json:"agent,omitzero"`
}

type provenanceAgentJSON struct {
	Type                *conceptJSON   `json:"type,omitzero"`
	Role                []*conceptJSON `json:"role,omitzero"`
	Who                 *referenceJSON `json:"who,omitzero"`
	OnBehalfOf          *referenceJSON `json:"onBehalfOf,omitzero"`
	WhoReference        *referenceJSON `json:"whoReference,omitzero"` // STU3's, like the next
	OnBehalfOfReference *referenceJSON `json:"onBehalfOfReference,omitzero"`
}

// is reports whether the agent's type, or for want of one its role, has one of the codes.
func (a provenanceAgentJSON) is(codes ...string) bool {
	return a.Type.has(codes...) || a.Type == nil && anyHas(a.Role, codes...)
}

func (a provenanceAgentJSON) who() ref { return author(cmp.Or(a.Who, a.WhoReference), nil) }

func (j *provenanceJSON) read(r *Resource) error {
	for _, target := range j.Target {
		f := target.bareRef("")
		if f.form == byID {
			f.version = versionOf(target.Reference)
		}
		if f.form != byNothing && f.form != byIdentifier {
			r.targets = append(r.targets, f)
		}
	}
	r.bulk = len(r.targets) > fewTargets
	for _, a := range j.Agent {
		if f := a.who(); a.is(informant, "INF") && (isLay(f.kind) || f.mayBePatient()) {
			r.add(asAsserter, f)
		}
		// One that covers an export speaks of no single entry.
		if a.is(verifier, "VERF") && !r.bulk {
			r.add(asVerifier, a.who())
			r.written = parseDate(j.Recorded, j.decoder.Location)
		}
	}
	for _, a := range firstGroup(j.Agent,
		func(a provenanceAgentJSON) bool { return a.is("author", "AUT") },
		func(a provenanceAgentJSON) bool {
			return a.Type == nil && !a.is("transmitter", informant, "INF", verifier, "VERF")
		},
	) {
		r.add(asActor, a.who())
		if f := cmp.Or(a.OnBehalfOf, a.OnBehalfOfReference).agentRef(organization); !isLay(f.kind) {
			r.add(asActor, f)
		}
	}
	return nil
}

func (j *provenanceJSON) write(r *Resource) {
	j.Recorded = formatDate(r.written)
	for _, f := range r.targets {
		j.Target = append(j.Target, f.json())
	}
	for _, l := range r.links {
		code := token("AUT")
		switch l.role {
		case asAsserter:
			code = "INF"
		case asVerifier:
			code = "VERF"
		default:
		}
		j.Agent = append(j.Agent, provenanceAgentJSON{Type: conceptOf(participationSystem, code), Who: l.json()})
	}
}
