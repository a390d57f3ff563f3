package schemas

import "time"

// An Event is one piece of input.
//
// Events with the same identity are versions of one thing. Where a type has
// Recorded, that says when the version was made, as apart from when the thing
// happened, and Withdrawn makes the version one that takes the thing back.
type Event interface {
	Type() Type
	// Validate returns an [*InvalidError] if the event breaks the contract.
	Validate() error
}

// Kind tells the two communities of agents apart.
type Kind string

// The kinds of agent.
const (
	Provider     Kind = "provider"
	Practitioner Kind = "practitioner"
)

// An Agent is someone with a reputation. One id under both kinds is two agents.
type Agent struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
}

// Evidence is what experiences, ratings and reports have in common. It counts
// for the provider, the practitioner or both, whichever it names.
type Evidence struct {
	ID           string    `json:"id,omitzero"`
	Time         time.Time `json:"time"`
	Provider     string    `json:"provider,omitzero"`
	Practitioner string    `json:"practitioner,omitzero"`
	Recorded     time.Time `json:"recorded,omitzero"` // Time, if zero
	Withdrawn    bool      `json:"withdrawn,omitzero"`
}

// Outcome is how an experience went.
type Outcome string

// The outcomes.
const (
	Good Outcome = "good"
	Bad  Outcome = "bad"
)

// An Experience is what our own staff found when they relied on an agent's data.
type Experience struct {
	Evidence
	Outcome Outcome `json:"outcome,omitzero"`
}

// A Rating comes from the reputation centre. Where it has a Rater, that
// identifies it in place of its ID: one voice a rater.
type Rating struct {
	Evidence
	Level float64 `json:"level,omitzero"` // 1 to 5, fractions included
	Rater string  `json:"rater,omitzero"`
}

// Severity grades a malpractice report.
type Severity string

// The severities. None is a review that found nothing.
const (
	Extreme Severity = "extreme"
	High    Severity = "high"
	Medium  Severity = "medium"
	Low     Severity = "low"
	None    Severity = "none"
)

// A Report comes from the healthcare authority.
type Report struct {
	Evidence
	Severity Severity `json:"severity,omitzero"`
}

// MergedPatientKind is the kind of an [Alias] whose ID has been merged into the patient in SameAs. It is for
// senders that know of one merge at a time, and so cannot list all the ids that a survivor has taken over.
const MergedPatientKind Kind = "merged_patient"

// An Alias says that ID and the ids in SameAs are one agent. A later alias with
// the same Kind and ID replaces it.
type Alias struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Kind      Kind      `json:"kind"`
	SameAs    []string  `json:"same_as,omitempty"`
	Recorded  time.Time `json:"recorded,omitzero"` // Time, if zero
	Withdrawn bool      `json:"withdrawn,omitzero"`
}

// A Record asks how far each of its fields can be trusted.
type Record struct {
	ID           string    `json:"id"`
	Patient      string    `json:"patient"`
	Time         time.Time `json:"time,omitzero"`
	Provider     string    `json:"provider,omitzero"`
	Practitioner string    `json:"practitioner,omitzero"`
	Fields       []Field   `json:"fields,omitempty"`
	Recorded     time.Time `json:"recorded,omitzero"`
	Withdrawn    bool      `json:"withdrawn,omitzero"`

	// These say where the record's sources were found, and are passed on to its result.
	ProviderFrom     Attribution `json:"provider_from,omitzero"`
	PractitionerFrom Attribution `json:"practitioner_from,omitzero"`
}

// A Field takes each source from its record unless it names its own.
type Field struct {
	Name         string `json:"name"`
	Display      string `json:"display,omitzero"`
	Provider     string `json:"provider,omitzero"`
	Practitioner string `json:"practitioner,omitzero"`
	// Status is set where the entry does not assert what its name says, such as
	// "refuted" or "not-done".
	Status string `json:"status,omitzero"`
	// Restricted keeps every access to the field from the patient's proxies.
	Restricted bool `json:"restricted,omitzero"`
}

// Doctors with a meaning of their own.
const (
	DoctorSelf    = "self"    // the patient read their own data
	DoctorUnknown = "unknown" // the log did not say who read
)

// Action is what an access did with the data.
type Action string

// The actions. An access that names none is a read.
const (
	ActionRead     Action = "read"
	ActionSearch   Action = "search"
	ActionDisclose Action = "disclose"
	ActionWrite    Action = "write"
	ActionDelete   Action = "delete"
)

// Reveals reports whether the action shows the data to someone.
func (a Action) Reveals() bool { return a != ActionWrite && a != ActionDelete }

// An Access is one use of a patient's data. With no indicators it touched the
// whole chart.
type Access struct {
	Time       time.Time `json:"time"`
	Doctor     string    `json:"doctor"`
	DoctorName string    `json:"doctor_name,omitzero"`
	Patient    string    `json:"patient,omitzero"`
	Indicators []string  `json:"indicators,omitempty"`
	Action     Action    `json:"action,omitzero"`
	Denied     bool      `json:"denied,omitzero"`
	Purpose    string    `json:"purpose,omitzero"`    // as the reader stated it, such as HL7's TREAT or BTG
	Restricted bool      `json:"restricted,omitzero"` // it and its indicators are kept from the patient's proxies
	// PatientUnknown stands in for Patient where the log does not say whose data it
	// was. No audit can show such an access, so the pipeline counts them.
	PatientUnknown bool      `json:"patient_unknown,omitzero"`
	Recorded       time.Time `json:"recorded,omitzero"`
	Withdrawn      bool      `json:"withdrawn,omitzero"`
}

// An AuditCommand asks who read a patient's indicators between From and To,
// both included. A zero time leaves that end open, and no indicators means all.
// With History it is remembered but not answered.
type AuditCommand struct {
	ID         string    `json:"id"`
	Time       time.Time `json:"time,omitzero"`
	Patient    string    `json:"patient"`
	From       time.Time `json:"from,omitzero"`
	To         time.Time `json:"to,omitzero"`
	Indicators []string  `json:"indicators,omitempty"`
	History    bool      `json:"history,omitzero"`
	Recorded   time.Time `json:"recorded,omitzero"`
	Withdrawn  bool      `json:"withdrawn,omitzero"`
}

// A RecommendationRequest asks what a patient should audit. Zero values ask
// for the default window and limit.
type RecommendationRequest struct {
	ID      string    `json:"id"`
	Patient string    `json:"patient"`
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	Limit   int       `json:"limit,omitzero"`
}

// Type returns [TypeExperience].
func (*Experience) Type() Type { return TypeExperience }

// Type returns [TypeRating].
func (*Rating) Type() Type { return TypeRating }

// Type returns [TypeReport].
func (*Report) Type() Type { return TypeReport }

// Type returns [TypeAlias].
func (*Alias) Type() Type { return TypeAlias }

// Type returns [TypeRecord].
func (*Record) Type() Type { return TypeRecord }

// Type returns [TypeAccess].
func (*Access) Type() Type { return TypeAccess }

// Type returns [TypeAuditCommand].
func (*AuditCommand) Type() Type { return TypeAuditCommand }

// Type returns [TypeRecommendationRequest].
func (*RecommendationRequest) Type() Type { return TypeRecommendationRequest }
