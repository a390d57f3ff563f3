package ehr

// A clinic sees patients by appointment. Its consultant holds two sessions a
// week, and also sees inpatients anywhere.
type clinic struct {
	*unit
	doctors, assistants, desk, nurses rota
	consultant, fellow                *person
}

func (h *hospital) newClinic(u *unit) *clinic {
	return &clinic{
		unit:       u,
		doctors:    h.newRota(physician, u, officeHours, 2, nil),
		assistants: h.newRota(assistant, u, officeHours, 2, nil),
		desk:       h.newRota(clerk, u, officeHours, 1, nil),
		nurses:     h.newRota(phoneNurse, u, officeHours, 1, nil),
		consultant: h.newPerson(consultant, u),
		fellow:     h.newPerson(fellow, u),
	}
}

// holdClinic plays out one day of a clinic, for the patients on its list.
func (h *hospital) holdClinic(c *clinic, list []*patient, d int) {
	if !isWeekday(d) {
		return
	}
	opens := midnight(d) + officeHours.starts
	doctors := c.doctors[d]
	if (d+leadIn)%7%3 == 1 {
		doctors = append(doctors[:2:2], c.consultant)
		c.consultant.duties = append(c.consultant.duties, spell{c.unit, opens, opens + officeHours.lasts})
	}
	for room, doctor := range doctors {
		for range h.between(8, 14) {
			t := opens + h.uniform(0.3, 8)
			h.appointment(c, h.returning(list, t), doctor, room%2, t)
		}
	}
	// Patients ring about prescriptions and results, with no visit and no encounter.
	for range h.around(6) {
		p, t := pick(h, list), opens+h.uniform(0, 8)
		h.attend(c.nurses[d][0], p, t, t, 1, 0.5)
		if h.chance(0.4) {
			h.attend(pick(h, c.doctors[d]), p, t, t+3, 1, 0.6)
		}
	}
}

func (h *hospital) appointment(c *clinic, p *patient, doctor *person, room int, t hour) {
	d := dayOf(t)
	h.book(p, d)
	eve := weekdayFrom(d-1, -1)
	if h.chance(0.85) {
		h.attend(c.assistants[eve][room], p, midnight(eve)+13, midnight(eve)+17, 1, 0)
	}
	if h.chance(0.25) {
		h.attend(doctor, p, midnight(eve)+16, midnight(eve)+22, 1, 0)
	}
	if h.chance(0.08) { // the patient does not come, and the desk mostly notes it
		p.spells = append(p.spells, spell{c.unit, t, t})
		if h.chance(0.7) {
			h.attend(c.desk[d][0], p, t, t+1, 1, 0)
		}
		return
	}
	h.encounter(p, spell{c.unit, t, t + 0.7}, doctor)
	h.attend(c.desk[d][0], p, t-0.3, t, 1, 0)
	h.attend(c.assistants[d][room], p, t, t+0.2, 1, 0.4)
	h.attend(doctor, p, t+0.2, t+0.7, h.between(1, 2), 0.9)
	if h.chance(0.2) {
		h.attend(c.nurses[d][0], p, t, t+1, 1, 0.5)
	}
	if h.chance(0.3) { // a test, whose result the doctor reads later
		taken := t + h.uniform(0.5, 2*day)
		h.supply(p, taken, taken+1, 0, 1)
		h.followUp(doctor, p, taken, 7, 0.3)
	}
	h.code(p, t, 0.15)
}
