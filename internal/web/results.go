package web

import (
	"slices"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// A result marshals as it does on Kafka.
type result struct{ schemas.Result }

func (r result) MarshalJSON() ([]byte, error) { return schemas.AppendResult(nil, r.Result) }

// A verdict is what a clinician sees of a reputation. It names each member, so
// that nothing added to a reputation reaches that role unnoticed.
type verdict struct {
	Type schemas.Type `json:"type"`
	schemas.Agent
	Name     string           `json:"name,omitzero"`
	SameAs   []string         `json:"same_as,omitempty"`
	Revision int64            `json:"revision"`
	Score    float64          `json:"score"`
	Verdict  schemas.Verdict  `json:"verdict"`
	Rated    bool             `json:"rated"`
	Reasons  []schemas.Reason `json:"reasons"`

	Sanctions []schemas.SanctionPeriod `json:"sanctions"`
}

func verdictOf(r *schemas.Reputation) verdict {
	return verdict{r.Type(), r.Agent, r.Name, r.SameAs, r.Revision, r.Score, r.Verdict, r.Rated, r.Reasons, r.Sanctions}
}

// forPatient is what a patient sees of an audit. A flag is a suspicion about a
// doctor that nobody has looked into yet, and a withdrawn access is one that its
// source says did not happen. It names each member, so that nothing added to an
// audit reaches that role unnoticed.
func forPatient(r *schemas.AuditResult) *schemas.AuditResult {
	return &schemas.AuditResult{
		ID: r.ID, Patient: r.Patient, Revision: r.Revision, PatientKnown: r.PatientKnown, LogFrom: r.LogFrom, LogTo: r.LogTo,
		Accesses: withoutFlags(r.Accesses), OtherAccesses: withoutFlags(r.OtherAccesses), Split: r.Split,
	}
}

func withoutFlags(accesses []schemas.AuditedAccess) []schemas.AuditedAccess {
	plain := slices.Clone(accesses)
	for i := range plain {
		plain[i].Unusual, plain[i].Judged, plain[i].Reasons = nil, nil, nil
	}
	return plain
}

// present returns a result, of a type that the role may see, as the role sees it.
func present(role auth.Role, r schemas.Result) any {
	if role == auth.Officer {
		return result{r}
	}
	switch r := r.(type) {
	case *schemas.Reputation:
		return verdictOf(r)
	case *schemas.AuditResult:
		return result{forPatient(r)}
	}
	return result{r}
}

// visibleTypes lists the types of result that a role may see.
func visibleTypes(role auth.Role) []schemas.Type {
	verdicts := []schemas.Type{schemas.TypeReliability, schemas.TypeReputation}
	audits := []schemas.Type{schemas.TypeAuditResult, schemas.TypeRecommendation}
	return map[auth.Role][]schemas.Type{
		auth.Officer:   slices.Concat(verdicts, audits),
		auth.Clinician: verdicts,
		auth.Patient:   audits,
	}[role]
}

// patientOf returns "" for a result that is about no patient.
func patientOf(r schemas.Result) string {
	switch r := r.(type) {
	case *schemas.Reliability:
		return r.Patient
	case *schemas.AuditResult:
		return r.Patient
	case *schemas.Recommendation:
		return r.Patient
	}
	return ""
}
