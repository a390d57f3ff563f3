package schemas

import "time"

// A Result is one piece of output.
type Result interface {
	Type() Type
	// Key is the result's Kafka key.
	Key() string
}

// Verdict says how far to trust an agent, a field or a record.
type Verdict string

// The verdicts, worst first.
const (
	Unreliable Verdict = "unreliable"
	Uncertain  Verdict = "uncertain"
	Reliable   Verdict = "reliable"
)

// Rank orders verdicts from 1, the worst, to 3. The empty verdict is 0.
func (v Verdict) Rank() int {
	switch v {
	case Unreliable:
		return 1
	case Uncertain:
		return 2
	case Reliable:
		return 3
	}
	return 0
}

// A Reason is a stable code and a sentence that a clinician or a patient can
// read. It never holds a case id or a rater.
type Reason struct {
	Code string `json:"code"`
	Text string `json:"text"`
}

// Split numbers the pieces of a result that was too large for the broker.
// It is zero in a whole result.
type Split struct {
	Part  int `json:"part,omitzero"`
	Parts int `json:"parts,omitzero"`
}

// Reliability answers a record, and is sent again whenever a field's verdict
// changes. A withdrawn record has no fields and no score, and is uncertain.
type Reliability struct {
	ID              string             `json:"id"`
	Patient         string             `json:"patient"`
	Revision        int64              `json:"revision"`
	Time            time.Time          `json:"time,omitzero"` // the record's
	Score           *float64           `json:"score"`
	Verdict         Verdict            `json:"verdict"`
	PreviousVerdict Verdict            `json:"previous_verdict,omitzero"`
	Withdrawn       bool               `json:"withdrawn,omitzero"`
	Fields          []FieldReliability `json:"fields"`
	Split
}

// SourceID is an agent's id, or empty where a field names none. It is then
// null in JSON.
type SourceID string

// MarshalJSON writes the empty id as null.
func (id SourceID) MarshalJSON() ([]byte, error) { return appendSource(nil, id), nil }

// Attribution says where the source of a field was found: in a part of FHIR, or
// where a record event says, such as in the field OBX-16 of HL7 v2.
type Attribution string

// The attributions of FHIR, in the order in which they are tried.
const (
	FromResource       Attribution = "resource"
	FromProvenance     Attribution = "provenance"
	FromEncounter      Attribution = "encounter"
	FromBulkProvenance Attribution = "bulk_provenance"
)

// FieldReliability is the assessment of one field. Both scores are nil where
// it has no source.
type FieldReliability struct {
	Name             string      `json:"name"`
	Display          string      `json:"display,omitzero"`
	Status           string      `json:"status,omitzero"`
	Provider         SourceID    `json:"provider"`
	ProviderName     string      `json:"provider_name,omitzero"`
	ProviderFrom     Attribution `json:"provider_from,omitzero"`
	Practitioner     SourceID    `json:"practitioner"`
	PractitionerName string      `json:"practitioner_name,omitzero"`
	PractitionerFrom Attribution `json:"practitioner_from,omitzero"`
	Score            *float64    `json:"score"`
	FusedScore       *float64    `json:"fused_score"`
	Verdict          Verdict     `json:"verdict"`
	Rated            bool        `json:"rated"` // false if it is uncertain only for want of evidence
	Confirmed        *Confirmed  `json:"confirmed,omitzero"`
	Reasons          []Reason    `json:"reasons"`
}

// Route is how the paper's overall opinion of an agent was formed.
type Route string

// The routes: our own experiences alone, or fused with the outside sources.
const (
	Internal Route = "internal"
	External Route = "external"
)

// Reputation is an agent's standing with every step that led to it.
type Reputation struct {
	Agent
	Name          string           `json:"name,omitzero"`
	SameAs        []string         `json:"same_as,omitempty"`        // the agent's other ids
	SameAsOmitted int              `json:"same_as_omitted,omitzero"` // how many more there are
	Revision      int64            `json:"revision"`
	Score         float64          `json:"score"`
	Verdict       Verdict          `json:"verdict"`
	Rated         bool             `json:"rated"` // false if it is uncertain only for want of evidence
	Reasons       []Reason         `json:"reasons"`
	Sanctions     []SanctionPeriod `json:"sanctions"`
	BaseRate      float64          `json:"base_rate"`
	Route         Route            `json:"route"`
	Evidence      Vectors          `json:"evidence"`
	Distributions Distributions    `json:"distributions"`
	Opinions      Opinions         `json:"opinions"`
}

// Vectors counts an agent's live evidence, whatever its age.
type Vectors struct {
	Experiences [2]int64   `json:"experiences"` // good, bad
	Ratings     [5]float64 `json:"ratings"`     // levels 1 to 5
	Reports     [5]int64   `json:"reports"`     // extreme to none
}

// Distributions holds the Dirichlet expectation of each level (Eq. 4).
type Distributions struct {
	Ratings [5]float64 `json:"ratings"`
	Reports [5]float64 `json:"reports"`
}

// An Opinion is a binomial opinion of subjective logic.
type Opinion struct {
	Belief      float64 `json:"belief"`
	Disbelief   float64 `json:"disbelief"`
	Uncertainty float64 `json:"uncertainty"`
	BaseRate    float64 `json:"base_rate"`
}

// Opinions are the paper's steps from three sources to one overall opinion.
type Opinions struct {
	Own                 Opinion `json:"own"`
	Authority           Opinion `json:"authority"`
	AuthorityTrust      Opinion `json:"authority_trust"`
	AuthorityDiscounted Opinion `json:"authority_discounted"`
	Centre              Opinion `json:"centre"`
	CentreTrust         Opinion `json:"centre_trust"`
	CentreDiscounted    Opinion `json:"centre_discounted"`
	Overall             Opinion `json:"overall"`
}

// AuditResult answers an audit command.
type AuditResult struct {
	ID       string `json:"id"`
	Patient  string `json:"patient"`
	Revision int64  `json:"revision"`
	// PatientKnown says that Credence holds an access or a record of this patient.
	// Without one, an empty audit more likely means a wrong id.
	PatientKnown bool `json:"patient_known"`
	// LogFrom and LogTo are the first and last access in the whole stored log.
	// The result says nothing about times outside them.
	LogFrom time.Time `json:"log_from,omitzero"`
	LogTo   time.Time `json:"log_to,omitzero"`
	// Accesses are the reads, searches and disclosures, and OtherAccesses the writes,
	// deletions and denied attempts. Each list is by time, then doctor.
	Accesses      []AuditedAccess `json:"accesses"`
	OtherAccesses []AuditedAccess `json:"other_accesses"`
	// WithdrawnAccesses is for privacy officers alone, and is never published.
	WithdrawnAccesses []AuditedAccess `json:"withdrawn_accesses,omitempty"`
	Split
}

// AuditedAccess is an access as its patient sees it.
type AuditedAccess struct {
	Time       time.Time `json:"time"`
	Doctor     string    `json:"doctor"`
	DoctorName string    `json:"doctor_name,omitzero"`
	Role       string    `json:"role,omitzero"` // of the reader, like the next, from the staff feed
	Department string    `json:"department,omitzero"`
	Action     Action    `json:"action"`
	Denied     bool      `json:"denied,omitzero"`
	Purpose    string    `json:"purpose,omitzero"`
	// BreakTheGlass says that the purpose claims emergency access.
	BreakTheGlass bool     `json:"break_the_glass,omitzero"`
	Restricted    bool     `json:"restricted,omitzero"` // proxies do not see it
	Indicators    []string `json:"indicators"`
	// Displays gives the display text of those indicators that have one.
	Displays map[string]string `json:"displays,omitempty"`
	// Unusual is nil where it is withheld from the reader of the result, and outside Accesses.
	Unusual *bool `json:"unusual,omitzero"`
	// Judged is false where nothing speaks for or against the read, and otherwise nil.
	Judged  *bool    `json:"judged,omitzero"`
	Reasons []Reason `json:"reasons,omitempty"`
	// Continued marks more indicators of the entry before, in a split result.
	Continued bool `json:"continued,omitzero"`
}

// Basis names the tier that a suggestion came from.
type Basis string

// The tiers, in the order in which they are filled.
const (
	SimilarPatients  Basis = "similar_patients"
	SharedIndicators Basis = "shared_indicators"
	OwnRecord        Basis = "own_record"
)

// Recommendation tells a patient what else to audit.
type Recommendation struct {
	ID              string       `json:"id"` // of the request or command that asked
	Patient         string       `json:"patient"`
	From            *time.Time   `json:"from"` // as resolved; nil where open
	To              *time.Time   `json:"to"`
	Recommendations []Suggestion `json:"recommendations"`
	Split
}

// A Suggestion is one audit worth running. Priorities compare only within a basis.
type Suggestion struct {
	Indicators []string          `json:"indicators"`
	Displays   map[string]string `json:"displays,omitempty"`
	Priority   float64           `json:"priority"`
	Basis      Basis             `json:"basis"`
	// Continued marks more indicators of the entry before, in a split result.
	Continued bool `json:"continued,omitzero"`
}

// Type returns [TypeReliability].
func (*Reliability) Type() Type { return TypeReliability }

// Type returns [TypeReputation].
func (*Reputation) Type() Type { return TypeReputation }

// Type returns [TypeAuditResult].
func (*AuditResult) Type() Type { return TypeAuditResult }

// Type returns [TypeRecommendation].
func (*Recommendation) Type() Type { return TypeRecommendation }

// Key joins the patient and the record's id.
func (r *Reliability) Key() string { return JoinKey(r.Patient, r.ID) }

// Key joins the agent's kind and id.
func (r *Reputation) Key() string { return JoinKey(string(r.Kind), r.ID) }

// Key is the patient.
func (r *AuditResult) Key() string { return r.Patient }

// Key is the patient.
func (r *Recommendation) Key() string { return r.Patient }
