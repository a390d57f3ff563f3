package simulate

import (
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A chart is a patient in the course of being cared for.
type chart struct {
	*Patient
	dice
	site  int
	start time.Time // midnight
	days  int

	courses []course
	readers []int
	prefix  string // of record ids
	records int
}

// A course is the treatment of one disease by most of one team.
type course struct {
	*disease
	ward    int
	doctors []int // the first is in charge
	writers []int // the others only read
}

func (c *chart) read(doctor int, t time.Time, indicators []string) {
	c.readers = append(c.readers, doctor)
	c.Events = append(c.Events, &schemas.Access{
		Time: t, Doctor: doctorID(doctor), DoctorName: doctorName(doctor), Patient: c.ID, Indicators: indicators,
	})
}

func (c *chart) write(doctor int, t time.Time, fields ...schemas.Field) {
	c.records++
	c.Events = append(c.Events, &schemas.Record{
		ID: fmt.Sprintf("%s-%d", c.prefix, c.records), Patient: c.ID, Time: t,
		Provider: providerID(doctor / doctorsPerWard), Practitioner: doctorID(doctor), Fields: fields,
	})
}

func fields(names ...string) []schemas.Field {
	all := make([]schemas.Field, len(names))
	for i, name := range names {
		all[i].Name = name
	}
	return all
}

// someTime picks a moment in the spell of care, and tells whether it falls to
// the doctor on call. Weekends see half as many visits, and nights few.
func (c *chart) someTime() (t time.Time, offHours bool) {
	for {
		t = c.start.Add(time.Duration(c.IntN(c.days)) * day)
		weekend := t.Weekday() == time.Saturday || t.Weekday() == time.Sunday
		switch {
		case weekend && c.chance(0.5):
			continue
		case c.chance(0.05):
			return t.Add(19*time.Hour + c.within(4*time.Hour)), true
		}
		return t.Add(8*time.Hour + c.within(10*time.Hour)), weekend
	}
}

// emergency starts the spell with two emergency doctors, of whom one writes.
func (c *chart) emergency() {
	ward, t := c.site*wardsPerSite+emergency, c.start.Add(c.within(7*time.Hour))
	shift := ward*doctorsPerWard + c.IntN(teamsPerWard)*teamSize
	pair := c.Perm(teamSize)
	c.read(shift+pair[0], t, nil)
	c.read(shift+pair[1], t.Add(c.within(time.Hour)), vitals)
	c.write(shift+pair[0], t.Add(time.Hour), fields("triage note")...)
}

// treat gives a disease to a team: a work-up, some visits and perhaps a
// second opinion.
func (c *chart) treat(d *disease) {
	k := course{disease: d, ward: c.site*wardsPerSite + d.specialty}
	team := k.ward*doctorsPerWard + c.IntN(teamsPerWard)*teamSize
	for i, member := range c.Perm(teamSize)[:c.between(4, teamSize)] {
		k.doctors = append(k.doctors, team+member)
		if i == 0 || c.chance(0.4) {
			k.writers = append(k.writers, team+member)
		}
	}
	c.courses = append(c.courses, k)

	t := c.start.Add(8*time.Hour + c.within(8*time.Hour))
	c.read(k.doctors[0], t, d.indicators())
	c.write(k.doctors[0], t.Add(time.Hour), schemas.Field{Name: "diagnosis", Display: d.name}, schemas.Field{Name: "treatment plan"})

	for range c.between(3, 9) {
		if t, offHours := c.someTime(); offHours {
			c.cover(&k, t)
		} else {
			c.round(&k, t)
		}
	}
	if c.chance(0.1) {
		c.consult(&k)
	}
}

// look is a doctor reading for a visit: mostly one group, often with the
// routine indicators, sometimes the whole chart.
func (c *chart) look(k *course, doctor int, t time.Time) {
	switch group := pick(c.dice, k.groups); {
	case c.chance(0.15):
		c.read(doctor, t, nil)
	case c.chance(0.5):
		c.read(doctor, t, union(group, k.routine))
	default:
		c.read(doctor, t, group)
	}
}

// round is a visit by one to three of the team, a few minutes apart.
func (c *chart) round(k *course, t time.Time) {
	for _, i := range c.Perm(len(k.doctors))[:c.between(1, 3)] {
		doctor, at := k.doctors[i], t.Add(c.within(30*time.Minute))
		c.look(k, doctor, at)
		if slices.Contains(k.writers, doctor) && c.chance(0.6) {
			c.write(doctor, at.Add(10*time.Minute), fields(pick(c.dice, k.groups)...)...)
		}
	}
}

// cover is a visit by the doctor on call, who is mostly from another team and
// leaves a note only half the time.
func (c *chart) cover(k *course, t time.Time) {
	doctor := onCall(k.ward, t)
	c.look(k, doctor, t)
	if c.chance(0.5) {
		c.write(doctor, t.Add(10*time.Minute), fields("on-call note")...)
	}
}

// consult brings in the liaison of another ward, who usually writes.
func (c *chart) consult(k *course) {
	other := (k.specialty + c.between(1, emergency-1)) % emergency
	doctor := liaison(c.site*wardsPerSite + other)
	t, _ := c.someTime()
	c.look(k, doctor, t)
	if c.chance(0.7) {
		c.write(doctor, t.Add(20*time.Minute), fields("second opinion")...)
	}
}

// rareTest is ordered by the doctor in charge and read by up to two others.
func (c *chart) rareTest(name string) {
	c.RareTest = name
	t, _ := c.someTime()
	doctors := c.courses[0].doctors
	c.write(doctors[0], t, fields(name)...)
	for _, doctor := range doctors[:c.between(1, 3)] {
		c.read(doctor, t.Add(c.within(time.Hour)), []string{name})
	}
}
