// Package ehr makes up the access log of a whole hospital, with the feeds that
// give it context and the truth about which reads were snooping.
//
// Its proper reads include those that fool simple rules: float nurses, residents
// on the first day of a rotation, night cover, charts prepared for patients who
// never come, telephone calls, bookings, coders, and slips of the mouse.
//
// It shares no code and no constants with any rule, so that it can judge them.
// When a rule misses a target here, change the rule. The same [Config] always
// gives the same [Log], and ids say nothing about whom they name.
package ehr

import (
	"iter"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Log is what a hospital's systems recorded, and the truth behind it.
type Log struct {
	// The log runs from Start until End, and snooping starts at WarmedUp. All three
	// are midnights in UTC, which is six hours ahead of the hospital's clocks.
	Start, WarmedUp, End time.Time

	Openings []Opening // in order of time
	Notes    []Note

	Staff         []Staff
	Encounters    []Encounter
	Relationships []Relationship
	Watches       []Watch

	// Snooping holds the pairs whose every read is improper. All other reads are proper.
	Snooping map[Pair]Snooping
	// Services holds the readers who are not people, whatever Staff says of them.
	Services map[string]bool
}

// A Pair is a reader and a patient.
type Pair struct{ Reader, Patient string }

// An Opening is one look at a chart, which the log records as a burst of rows.
type Opening struct {
	Pair
	Time time.Time // of the first row
	Rows int
	// Purpose is a code of HL7's PurposeOfUse, or empty. Snoopers state false ones.
	Purpose string
}

// The purposes that readers state.
const (
	Treatment  = "TREAT"
	Payment    = "HPAYMT"
	Operations = "HOPERAT"
	BreakGlass = "BTG"
)

// Accesses yields the rows of the opening, seven seconds apart.
func (o *Opening) Accesses() iter.Seq[schemas.Access] {
	return func(yield func(schemas.Access) bool) {
		for i := range o.Rows {
			if !yield(schemas.Access{Time: o.Time.Add(time.Duration(i) * 7 * time.Second), Doctor: o.Reader, Patient: o.Patient}) {
				return
			}
		}
	}
}

// A Note says that a reader wrote in a patient's record.
type Note struct {
	Pair
	Time time.Time
}

// Staff is a row of the staff feed.
type Staff struct {
	ID, Role, Department string
	Service              bool
	OwnPatient           string    // the id of their own chart, if it is known
	Ended                time.Time // zero while they are employed
}

// An Encounter is a row of the encounter feed. To is zero if it was never closed.
type Encounter struct {
	Patient, Department string
	From, To            time.Time
	Staff               []string
}

// A Relationship ties a member of staff to a patient outside of care.
type Relationship struct {
	Pair
	Kind string // family, household or coworker
}

// A Watch marks a patient who attracts curiosity.
type Watch struct {
	Patient     string
	From, Until time.Time
}

// Snooping is the truth about an improper pair.
type Snooping struct {
	Kind Kind
	// InLog says that the log alone can show it: its first read lies
	// outside all that the reader's job would have them open. It follows from the
	// job and from where the patient was, and not from what any rule finds.
	InLog bool
}

// A Kind is a way of snooping.
type Kind string

// The kinds of snooping.
const (
	OtherWard    Kind = "Another ward"
	Dormant      Kind = "A dormant chart"
	Crowd        Kind = "A crowd on a celebrity"
	Bulk         Kind = "Bulk browsing"
	WideRole     Kind = "A hospital-wide role misused"
	OwnOrKin     Kind = "One's own or a relative's chart"
	AfterLeaving Kind = "After leaving the job"
)

// Kinds lists every kind.
func Kinds() []Kind {
	return []Kind{OtherWard, Dormant, Crowd, Bulk, WideRole, OwnOrKin, AfterLeaving}
}
