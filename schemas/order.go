package schemas

import (
	"time"

	"github.com/go-json-experiment/json"
)

// An Order changes what Credence holds in a way that no producer may. It is no
// event: it comes only from its command, its route, or the [OrderTopic].
type Order struct {
	Action OrderAction `json:"order"`
	By     string      `json:"by"` // who gave it

	Load     string     `json:"load,omitzero"`     // the id of the one to undo
	Patients []string   `json:"patients,omitzero"` // all ids of the patient to erase, hold or release
	Logs     LogsChoice `json:"logs,omitzero"`     // of an erasure
	Until    time.Time  `json:"until,omitzero"`    // of an erasure: the end of what it takes, if the patient has data from after the order
	Hold     string     `json:"hold,omitzero"`     // tells a hold from the patient's others, as by a case number
	Export   string     `json:"export,omitzero"`   // the id of the one that was imported
	Review   *Review    `json:"review,omitzero"`
}

// An OrderAction is what an order asks for.
type OrderAction string

// The orders.
const (
	OrderUndo    OrderAction = "undo"    // takes back a load
	OrderErase   OrderAction = "erase"   // forgets a patient
	OrderHold    OrderAction = "hold"    // protects a patient from erasure and retention
	OrderRelease OrderAction = "release" // ends a hold
	OrderImport  OrderAction = "import"  // stops a rebuild that lacks the events of an export
	OrderReview  OrderAction = "review"  // closes a case
)

// A LogsChoice says whether an erasure takes the patient's accesses too. The law decides that, so it has no default.
type LogsChoice string

// The choices.
const (
	KeepLogs  LogsChoice = "keep"
	EraseLogs LogsChoice = "erase"
)

// DecodeOrder reads a message of the [OrderTopic]. An error is an [*InvalidError].
func DecodeOrder(message []byte) (o Order, err error) {
	if json.Unmarshal(message, &o, json.RejectUnknownMembers(true)) != nil {
		return o, refuse(CauseMalformed, `an order is a JSON object with the keys "order" and "by", and those of its kind`)
	}
	return o, o.Validate()
}

// Validate returns an [*InvalidError] for an order that cannot be carried out.
func (o Order) Validate() error {
	var c check
	switch o.Action {
	case OrderUndo:
		c.fail(CheckLoadID(o.Load))
	case OrderErase, OrderHold, OrderRelease:
		o.checkPatients(&c)
	case OrderReview:
		if o.Review == nil {
			return missing("review")
		}
		c.fail(o.Review.Validate())
	case OrderImport:
		c.required("export", o.Export)
	default:
		return refuse(CauseUnknownType, `"order" must be undo, erase, hold, release, review or import`)
	}
	if o.By == "" || len(o.By) > MaxNameBytes {
		return refuse(CauseMissing, `"by" must say who gave the order, in at most %d bytes`, MaxNameBytes)
	}
	return c.err
}

func (o Order) checkPatients(c *check) {
	if len(o.Patients) == 0 {
		c.fail(missing("patients"))
	}
	c.list("patients", o.Patients)
	for _, id := range o.Patients {
		c.required("patients", CleanID(id))
	}
	if len(o.Hold) > MaxNameBytes {
		c.fail(refuse(CauseLimit, `"hold" is over the limit of %d bytes`, MaxNameBytes))
	}
	if o.Action == OrderErase && o.Logs != KeepLogs && o.Logs != EraseLogs {
		c.fail(refuse(CauseMissing, `"logs" must be %s or %s`, KeepLogs, EraseLogs))
	}
}

// HoldOfReview returns the legal hold that a review entails, if it confirms a violation.
func (o Order) HoldOfReview() (hold Order, ok bool) {
	if o.Action != OrderReview || o.Review.Outcome != CaseViolation {
		return hold, false
	}
	return Order{Action: OrderHold, By: o.By, Patients: o.Review.Patients, Hold: "case " + o.Review.Case}, true
}

// TypeErasure is that of an [Erasure], which has no topic of its own.
const TypeErasure Type = "erasure"

// An Erasure tells the readers of results to drop all that they have of a patient with a lower
// revision. It goes to each topic that has results about patients. A repeat has the same time.
type Erasure struct {
	Patient  string     `json:"patient"`
	Time     time.Time  `json:"time"` // of the order
	Logs     LogsChoice `json:"logs"`
	Revision int64      `json:"revision"`
}

// Type returns [TypeErasure].
func (*Erasure) Type() Type { return TypeErasure }

// Key is the patient.
func (r *Erasure) Key() string { return r.Patient }
