package schemas

import "time"

// A Confirmation says that a practitioner has checked a field of a record, or all of
// them if it names none. Its patient, record, field and practitioner are its identity.
type Confirmation struct {
	Time         time.Time `json:"time"`
	Patient      string    `json:"patient"`
	Record       string    `json:"record"`
	Field        string    `json:"field,omitzero"`
	Practitioner string    `json:"practitioner"`
	Recorded     time.Time `json:"recorded,omitzero"` // Time, if zero
	Withdrawn    bool      `json:"withdrawn,omitzero"`
}

// Type returns [TypeConfirmation].
func (*Confirmation) Type() Type { return TypeConfirmation }

// Validate implements [Event].
func (e *Confirmation) Validate() error {
	var c check
	c.moment("time", e.Time)
	c.required("patient", e.Patient)
	c.notFiller("patient", e.Patient)
	c.required("record", e.Record)
	c.optional("field", e.Field)
	c.required("practitioner", e.Practitioner)
	c.notFiller("practitioner", e.Practitioner)
	c.years("recorded", e.Recorded)
	return c.err
}

func (d *Decoder) confirmation() *Confirmation {
	withdrawn := d.flag(keyWithdrawn)
	if len(d.list(keyFields)) > 0 { // ignoring it would confirm the whole record
		d.fail(refuse(CauseInvalid, `a confirmation has one "field", or none for the whole record, and no "fields"`))
	}
	return &Confirmation{
		Time: d.time(keyTime, DayEdge(withdrawn)), Patient: d.id(keyPatient), Record: d.id(keyRecord), Field: d.id(keyField),
		Practitioner: d.id(keyPractitioner), Recorded: d.recorded(), Withdrawn: withdrawn,
	}
}

// Confirmed says who has confirmed a field, and when.
type Confirmed struct {
	Practitioner string    `json:"practitioner"`
	Name         string    `json:"name,omitzero"`
	Time         time.Time `json:"time"`
}

// Alerts reports whether a clinician should be warned of the field.
func (f *FieldReliability) Alerts() bool { return f.Verdict == Unreliable && f.Confirmed == nil }
