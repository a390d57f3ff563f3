package simulate

import (
	"time"

	"github.com/credence-health/credence/schemas"
)

// incident plays out two days of a stay that end in snooping, with what the feeds say of it,
// so that a viewer sees a case arrive. The snooper is a relative, or the patient is watched.
func (l *live) incident(c *chart, now time.Time) []schemas.Event {
	l.incidents++
	outsiders := c.bystanders(false)
	if len(outsiders) == 0 {
		return nil
	}
	k, snooper, admitted := &c.courses[0], pick(l.dice, outsiders), now.Add(-2*day)
	c.Events, c.dice, c.prefix, c.records = nil, l.dice, l.newID(), 0
	c.Events = append(c.Events, staffRow(snooper, admitted), &schemas.Encounter{
		ID: c.prefix, Patient: c.ID, From: admitted, Department: providerID(k.ward), Staff: []string{doctorID(k.doctors[0])},
	})
	c.write(k.doctors[0], admitted.Add(time.Hour), fields("admission note")...)
	for _, doctor := range k.doctors[:3] {
		c.Events = append(c.Events, staffRow(doctor, admitted))
		c.look(k, doctor, admitted.Add(c.within(day)))
		c.look(k, doctor, now.Add(-c.within(10*time.Hour)))
	}

	if l.incidents%2 == 1 {
		c.Events = append(c.Events, &schemas.Relationship{Time: admitted, Doctor: doctorID(snooper), Patient: c.ID, Kind: schemas.Family})
	} else {
		c.Events = append(c.Events, &schemas.Watch{Time: admitted, Patient: c.ID})
	}
	look := &schemas.Access{Time: now, Doctor: doctorID(snooper), DoctorName: doctorName(snooper), Patient: c.ID, Purpose: pick(l.dice, []string{"TREAT", "BTG"})}
	return append(c.Events, look)
}

func staffRow(doctor int, t time.Time) *schemas.Staff {
	return &schemas.Staff{ID: doctorID(doctor), Time: t, Name: doctorName(doctor), Role: "physician", Department: providerID(doctor / doctorsPerWard)}
}
