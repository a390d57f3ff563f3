package schemas

import "time"

// TypeCase is the type of a [Case].
const TypeCase Type = "case"

// A Case is one reader's related reads that nothing explains, for a privacy officer to look into.
// It is sent again whenever it changes.
type Case struct {
	ID       string `json:"id"`
	Revision int64  `json:"revision"`
	Doctor   string `json:"doctor"`
	Position
	Patients []string `json:"patients"`
	// PatientsOmitted counts those that a message on Kafka had no room for.
	PatientsOmitted int        `json:"patients_omitted,omitzero"`
	From            time.Time  `json:"from"` // the first read
	To              time.Time  `json:"to"`   // the last
	Risk            float64    `json:"risk"` // from 0 to 1; it orders cases, and is no probability
	Reasons         []Reason   `json:"reasons"`
	State           CaseState  `json:"state"`
	Reviews         []Decision `json:"reviews,omitempty"` // the oldest first
	// Withdrawn says that the case is gone: its reads were undone or erased, or are now in other cases.
	Withdrawn bool `json:"withdrawn,omitzero"`
}

// Position says who a reader is, as far as the staff feed or the log does.
type Position struct {
	DoctorName string `json:"doctor_name,omitzero"`
	Role       string `json:"role,omitzero"`
	Department string `json:"department,omitzero"`
}

// A CaseState says whether a case awaits an officer.
type CaseState string

// The states. An officer's review gives the second or the third, and later facts the last.
const (
	CaseOpen      CaseState = "open"
	CaseProper    CaseState = "proper"
	CaseViolation CaseState = "violation"
	CaseExplained CaseState = "explained"
)

// CaseStates lists every state.
func CaseStates() []CaseState { return []CaseState{CaseOpen, CaseProper, CaseViolation, CaseExplained} }

// A Decision is what an officer has made of some reads.
type Decision struct {
	Time    time.Time `json:"time"`
	By      string    `json:"by"`
	Outcome CaseState `json:"outcome"` // CaseProper or CaseViolation
	Note    string    `json:"note,omitzero"`
}

// A Review is the order that closes a case. It applies to a reader, patients and a
// period, so it still holds when a rebuild or later facts have grouped those reads anew.
type Review struct {
	Case     string    `json:"case"`
	Doctor   string    `json:"doctor"`
	Patients []string  `json:"patients"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Outcome  CaseState `json:"outcome"`
	Note     string    `json:"note,omitzero"`
}

// MaxNoteBytes bounds the note of a review.
const MaxNoteBytes = 2000

// Review returns the review of all of a case.
func (c *Case) Review(outcome CaseState, note string) *Review {
	return &Review{c.ID, c.Doctor, c.Patients, c.From, c.To, outcome, note}
}

// Validate returns an [*InvalidError] for a review that cannot be carried out.
func (r *Review) Validate() error {
	var c check
	c.required("case", r.Case)
	c.required("doctor", r.Doctor)
	if len(r.Patients) == 0 {
		c.fail(missing("patients"))
	}
	c.list("patients", r.Patients)
	c.moment("from", r.From)
	c.moment("to", r.To)
	c.window(r.From, r.To)
	if r.Outcome != CaseProper && r.Outcome != CaseViolation {
		c.fail(refuse(CauseInvalid, `"outcome" must be %s or %s`, CaseProper, CaseViolation))
	}
	if len(r.Note) > MaxNoteBytes {
		c.fail(refuse(CauseLimit, `"note" is over the limit of %d bytes`, MaxNoteBytes))
	}
	return c.err
}

// Type returns [TypeCase].
func (*Case) Type() Type { return TypeCase }

// Key is the case's id.
func (c *Case) Key() string { return c.ID }

// halved returns the case with half of its patients, or else of its reviews, if it has several.
func (c *Case) halved() (shorter *Case, ok bool) {
	shorter = new(*c)
	if keep := len(c.Patients) / 2; keep > 0 {
		shorter.Patients, shorter.PatientsOmitted = c.Patients[:keep], c.PatientsOmitted+len(c.Patients)-keep
		return shorter, true
	}
	shorter.Reviews = c.Reviews[len(c.Reviews)/2:]
	return shorter, len(c.Reviews) > 1
}
