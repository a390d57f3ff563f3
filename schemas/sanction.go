package schemas

import "time"

// A Sanction is an authority's order against an agent. Unlike a report it does not
// fade: it holds from Time until Until, or until a later one lifts it.
type Sanction struct {
	Evidence
	Status SanctionStatus `json:"status,omitzero"`
	Until  time.Time      `json:"until,omitzero"` // the first moment at which it no longer holds
}

// Type returns [TypeSanction].
func (*Sanction) Type() Type { return TypeSanction }

// SanctionStatus is what a sanction does.
type SanctionStatus string

// The statuses. The last three lift others, for a source that does not say which.
const (
	Revoked     SanctionStatus = "revoked"
	Suspended   SanctionStatus = "suspended"
	Surrendered SanctionStatus = "surrendered"
	Excluded    SanctionStatus = "excluded"
	Restricted  SanctionStatus = "restricted"

	Reinstated   SanctionStatus = "reinstated"
	Unsuspended  SanctionStatus = "unsuspended"
	Unrestricted SanctionStatus = "unrestricted"
)

// Bars reports whether an agent with the status may not practise.
func (s SanctionStatus) Bars() bool {
	return s == Revoked || s == Suspended || s == Surrendered || s == Excluded
}

// Lifts reports whether the status ends the earlier sanctions that have another.
// A board's reinstatement ends no exclusion, which is another authority's.
func (s SanctionStatus) Lifts(other SanctionStatus) bool {
	return s == Reinstated && other.Bars() && other != Excluded ||
		s == Unsuspended && other == Suspended || s == Unrestricted && other == Restricted
}

// ParseSanctionStatus reads a sanction's status.
func ParseSanctionStatus(s string) (SanctionStatus, error) {
	if status, ok := match(s, Revoked, Suspended, Surrendered, Excluded, Restricted, Reinstated, Unsuspended, Unrestricted); ok {
		return status, nil
	}
	return "", errSanctionStatus()
}

func errSanctionStatus() error {
	return refuse(CauseInvalid, `"status" must be revoked, suspended, surrendered, excluded, restricted, reinstated, unsuspended or unrestricted`)
}

// Validate implements [Event].
func (e *Sanction) Validate() error {
	var c check
	c.required("id", e.ID)
	c.evidence(&e.Evidence)
	c.years("until", e.Until)
	switch parsed, _ := ParseSanctionStatus(string(e.Status)); {
	case parsed != e.Status:
		c.fail(errSanctionStatus())
	case e.Withdrawn:
	case e.Status == "":
		c.fail(missing("status"))
	case !e.Until.IsZero() && e.Until.Before(e.Time):
		c.fail(refuse(CauseInvalid, `"until" is before "time", which is when the sanction starts`))
	}
	return c.err
}

func (d *Decoder) sanction() *Sanction {
	e := &Sanction{Evidence: d.evidence(), Until: d.time(keyUntil, StartOfDay)}
	e.Status = grade(d, keyStatus, e.Withdrawn, ParseSanctionStatus)
	return e
}

// A SanctionPeriod is a sanction in a [Reputation], with the end that it has or that a later one gave it.
type SanctionPeriod struct {
	ID      string         `json:"id"`
	Status  SanctionStatus `json:"status"`
	Time    time.Time      `json:"time"`
	Until   time.Time      `json:"until,omitzero"`
	InForce bool           `json:"in_force"` // at the time of the assessment
}

// Covers reports whether the sanction holds at a time.
func (p SanctionPeriod) Covers(t time.Time) bool {
	return !t.Before(p.Time) && (p.Until.IsZero() || t.Before(p.Until))
}
