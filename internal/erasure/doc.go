// Package erasure decides what Credence must no longer hold: the data of patients who
// were erased, and data that is past its retention. A legal hold keeps off both.
//
// An erasure is remembered as a keyed hash of each of the patient's ids, with its time.
// The store has only those. The key is in the [Register], apart from the store, so a copy
// of Redis does not tell whether somebody was a patient.
//
// Only the register does I/O, and nothing here reads a clock.
package erasure

// A Kind is a kind of patient data.
type Kind string

// The kinds. A patient's ids have no retention, since later data needs them.
const (
	Records  Kind = "records"  // and the FHIR resources that are no AuditEvent
	Accesses Kind = "accesses" // and AuditEvents
	Audits   Kind = "audits"   // audit commands and recommendation requests
	Identity Kind = "identity" // aliases, and FHIR's Patient
)
