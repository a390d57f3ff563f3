package schemas

import "time"

// The types of event that give context to accesses: they say who had reason to open a chart.
const (
	TypeStaff        Type = "staff"
	TypeEncounter    Type = "encounter"
	TypeRelationship Type = "relationship"
	TypeWatch        Type = "watch"
)

// Staff describes a reader, by the id that the access log knows them by. A later one replaces it.
type Staff struct {
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Name       string    `json:"name,omitzero"`
	Role       string    `json:"role,omitzero"`
	Department string    `json:"department,omitzero"`
	Service    bool      `json:"service,omitzero"`     // the account is no person's
	OwnPatient string    `json:"own_patient,omitzero"` // the id of their own chart
	Ended      time.Time `json:"ended,omitzero"`       // when their employment did
	Recorded   time.Time `json:"recorded,omitzero"`    // Time, if zero
	Withdrawn  bool      `json:"withdrawn,omitzero"`
}

// An Encounter is a visit or a stay, which is open while To is zero. Patient and ID identify it.
type Encounter struct {
	ID         string    `json:"id"`
	Patient    string    `json:"patient"`
	From       time.Time `json:"from,omitzero"`
	To         time.Time `json:"to,omitzero"`
	Department string    `json:"department,omitzero"`
	Staff      []string  `json:"staff,omitempty"`
	Recorded   time.Time `json:"recorded,omitzero"`
	Withdrawn  bool      `json:"withdrawn,omitzero"`
}

// A Tie is how a reader knows a patient outside of care.
type Tie string

// The ties.
const (
	Family    Tie = "family"
	Household Tie = "household"
	Coworker  Tie = "coworker"
)

// ParseTie reads the kind of a relationship.
func ParseTie(s string) (Tie, error) {
	if tie, ok := match(s, Family, Household, Coworker); ok {
		return tie, nil
	}
	return "", errTie()
}

func errTie() error { return refuse(CauseInvalid, `"kind" must be family, household or coworker`) }

// A Relationship ties a reader to a patient. Doctor, Patient and Kind identify it.
type Relationship struct {
	Time      time.Time `json:"time"`
	Doctor    string    `json:"doctor"`
	Patient   string    `json:"patient"`
	Kind      Tie       `json:"kind"`
	Recorded  time.Time `json:"recorded,omitzero"` // Time, if zero
	Withdrawn bool      `json:"withdrawn,omitzero"`
}

// A Watch marks a patient who attracts curiosity, from Time on. Patient and Time identify it.
type Watch struct {
	Time      time.Time `json:"time"`
	Patient   string    `json:"patient"`
	Until     time.Time `json:"until,omitzero"`
	Recorded  time.Time `json:"recorded,omitzero"`
	Withdrawn bool      `json:"withdrawn,omitzero"`
}

// Type returns [TypeStaff].
func (*Staff) Type() Type { return TypeStaff }

// Type returns [TypeEncounter].
func (*Encounter) Type() Type { return TypeEncounter }

// Type returns [TypeRelationship].
func (*Relationship) Type() Type { return TypeRelationship }

// Type returns [TypeWatch].
func (*Watch) Type() Type { return TypeWatch }

// Validate implements [Event].
func (e *Staff) Validate() error {
	var c check
	c.somebody("id", e.ID)
	c.moment("time", e.Time)
	c.name("name", e.Name)
	c.name("role", e.Role)
	c.name("department", e.Department)
	c.person("own_patient", e.OwnPatient)
	c.years("ended", e.Ended)
	c.years("recorded", e.Recorded)
	return c.err
}

// Validate implements [Event].
func (e *Encounter) Validate() error {
	var c check
	c.required("id", e.ID)
	c.serial(e.ID)
	c.somebody("patient", e.Patient)
	if !e.Withdrawn || !e.From.IsZero() {
		c.moment("from", e.From)
	}
	c.window(e.From, e.To)
	c.name("department", e.Department)
	c.list("staff", e.Staff)
	c.years("recorded", e.Recorded)
	return c.err
}

// Validate implements [Event].
func (e *Relationship) Validate() error {
	var c check
	c.moment("time", e.Time)
	c.somebody("doctor", e.Doctor)
	c.somebody("patient", e.Patient)
	switch e.Kind {
	case Family, Household, Coworker:
	case "":
		c.fail(missing("kind"))
	default:
		c.fail(errTie())
	}
	c.years("recorded", e.Recorded)
	return c.err
}

// Validate implements [Event].
func (e *Watch) Validate() error {
	var c check
	c.moment("time", e.Time)
	c.somebody("patient", e.Patient)
	if c.years("until", e.Until); !e.Until.IsZero() && e.Until.Before(e.Time) {
		c.fail(refuse(CauseInvalid, `"time" is after "until"`))
	}
	c.years("recorded", e.Recorded)
	return c.err
}

// somebody checks the id of a person, which is required.
func (c *check) somebody(key, id string) {
	c.required(key, id)
	c.notFiller(key, id)
}

func (d *Decoder) context(typ Type) Event {
	withdrawn := d.flag(keyWithdrawn)
	switch typ {
	case TypeStaff:
		return &Staff{
			ID: d.id(keyID), Time: d.time(keyTime, DayEdge(withdrawn)), Name: d.word(keyName), Role: d.word(keyRole), Department: d.word(keyDepartment),
			Service: d.flag(keyService), OwnPatient: d.id(keyOwnPatient), Ended: d.time(keyEnded, EndOfDay), Recorded: d.recorded(), Withdrawn: withdrawn,
		}
	case TypeEncounter:
		return &Encounter{
			ID: d.id(keyID), Patient: d.id(keyPatient), From: d.time(keyFrom, StartOfDay), To: d.time(keyTo, EndOfDay),
			Department: d.word(keyDepartment), Staff: d.ids(keyStaff), Recorded: d.recorded(), Withdrawn: withdrawn,
		}
	case TypeRelationship:
		return &Relationship{
			Time: d.time(keyTime, DayEdge(withdrawn)), Doctor: d.id(keyDoctor), Patient: d.id(keyPatient), Kind: parse(d, keyKind, ParseTie),
			Recorded: d.recorded(), Withdrawn: withdrawn,
		}
	default:
		return &Watch{
			Time: d.time(keyTime, StartOfDay), Patient: d.id(keyPatient), Until: d.time(keyUntil, EndOfDay), Recorded: d.recorded(), Withdrawn: withdrawn,
		}
	}
}
