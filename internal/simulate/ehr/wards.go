package ehr

import "math"

// A ward has nurses for its beds, and doctors whose patients mostly lie in them.
type ward struct {
	*unit
	nurses, aides                   allHours
	clerks, caseManagers            rota
	attendings, residents, students rota
	nightCover                      rota
}

// emergency is the emergency department.
type emergency struct {
	*unit
	nurses, doctors, registrars allHours
}

// A stay is a patient's time on one ward.
type stay struct {
	spell
	patient *patient
	ward    *ward
	service *ward // whose doctors are in charge
	bed     int
}

// visitEmergency plays out a visit, and returns when it ends.
func (h *hospital) visitEmergency(p *patient, from hour) (to hour) {
	e := &h.emergency
	to = from + h.uniform(2, 8)
	doctor := pick(h, e.doctors.at(from))
	h.encounter(p, spell{e.unit, from, to}, doctor)

	h.attend(pick(h, e.registrars.at(from)), p, from, from+0.3, 1, 0)
	h.attend(e.nurses.at(from)[0], p, from, from+0.5, 1, 0.5) // triage
	h.attend(pick(h, e.nurses.at(from)), p, from, to, h.between(1, 3), 0.6)
	h.attend(pick(h, e.nurses.at(to)), p, to-1, to, 1, 0.3)
	h.attend(doctor, p, from, to, h.between(1, 3), 0.9)
	if h.chance(0.3) { // a colleague takes over, or looks at the board
		h.attend(pick(h, e.doctors.at(to)), p, to-1, to, 1, 0.3)
	}
	h.supply(p, from, to, 0.2, 0.5)
	if h.chance(0.08) {
		h.consult(p, from+1, to)
	}
	if h.chance(0.08) { // the doctor wants to know how it turned out
		h.followUp(doctor, p, to, 7, 0.1)
	}
	if h.chance(0.03) { // a late result goes to whoever is on duty
		t := to + h.uniform(day, 4*day)
		h.attend(pick(h, e.nurses.at(min(t, midnight(h.Days)))), p, t, t, 1, 0.5)
	}
	h.code(p, to, 0.5)
	return to
}

// admit plays out an admission, from the emergency department or planned.
func (h *hospital) admit(t hour) {
	p, w := h.somePatient(t), pick(h, h.wards)
	if h.chance(0.6) {
		t = h.visitEmergency(p, t)
		if h.chance(0.05) { // another ward looks at the patient, and has no bed after all
			h.attend(pick(h, h.wards).nurses.at(t)[0], p, t-1, t, 1, 0)
		}
	} else {
		h.book(p, dayOf(t))
		h.attend(pick(h, h.emergency.registrars.at(t)), p, t-0.5, t, 1, 0)
		if d := weekdayFrom(dayOf(t)-h.between(1, 3), -1); h.chance(0.5) {
			h.attend(w.attendings[d][0], p, midnight(d)+8, midnight(d)+17, 1, 0.2)
		}
	}
	end := t + day*min(30, 0.5+3*math.Exp(0.7*h.NormFloat64()))
	if h.chance(h.Transfers) {
		moved := h.uniform(t, end)
		h.stayOn(w, p, t, moved)
		w, t = pick(h, h.wards), moved
	}
	s := h.stayOn(w, p, t, end)
	h.discharge(s)
}

func (h *hospital) stayOn(w *ward, p *patient, from, to hour) *stay {
	s := &stay{spell{w.unit, from, to}, p, w, w, h.IntN(h.Beds)}
	if h.chance(0.1) { // the doctors' own ward is full
		s.service = pick(h, h.wards)
		p.spells = append(p.spells, spell{s.service.unit, from, to})
	}
	h.stays = append(h.stays, s)
	h.encounter(p, s.spell, s.service.attendings[min(dayOf(from), h.Days)][0])

	to = min(to, midnight(h.Days))
	if from < to {
		h.attend(w.nurses.at(from)[0], p, from-2, from, 1, 0) // before the patient arrives
	}
	for t := from; t < to; {
		d, night, starts := shiftAt(t)
		ends := min(starts+dayShift.lasts, to)
		h.nurse(s, t, ends)
		if night {
			h.coverNight(s, d, t, ends)
		} else {
			h.round(s, d, t, ends)
		}
		t = ends
	}
	return s
}

// nurse plays out the nursing of one shift. The first nurse is in charge.
func (h *hospital) nurse(s *stay, from, to hour) {
	nurses, aides, p := s.ward.nurses.at(from), s.ward.aides.at(from), s.patient
	h.attend(nurses[s.bed%len(nurses)], p, from-0.3, to, h.between(2, 5), 0.7)
	if h.chance(0.5) {
		h.attend(nurses[0], p, from, to, 1, 0.02)
	}
	if h.chance(0.25) { // cover for a break, or a second signature
		h.attend(pick(h, nurses), p, from, to, 1, 0.1)
	}
	if h.chance(0.7) {
		h.attend(aides[s.bed%len(aides)], p, from, to, h.between(1, 2), 0.1)
	}
	h.supply(p, from, to, 0.35, 0.25)
	if h.chance(0.006) {
		t := h.uniform(from, to)
		who := h.shared.responders.at(t)[0]
		h.openFor(BreakGlass, who, p, t)
		h.attend(who, p, t, t+1, 1, 0.6)
	}
}

// round plays out what the doctors and the office staff do in one day.
func (h *hospital) round(s *stay, d int, from, to hour) {
	p, residents := s.patient, s.service.residents[d]
	h.attend(s.service.attendings[d][0], p, from, to, h.between(1, 2), 0.6)
	h.attend(residents[s.bed%2], p, from, to, h.between(1, 3), 0.8)
	if h.chance(0.3) {
		h.attend(residents[1-s.bed%2], p, from, to, 1, 0.1)
	}
	if h.chance(0.1) {
		h.consult(p, from, to)
	}
	if !isWeekday(d) {
		return
	}
	if s.bed%3 == 0 || h.chance(0.15) {
		h.attend(s.service.students[d][0], p, from, to, h.between(1, 2), 0)
	}
	if h.chance(0.4) {
		h.attend(s.ward.clerks[d][0], p, from, to, 1, 0)
	}
	if h.chance(0.35) {
		h.attend(s.ward.caseManagers[d][0], p, from, to, 1, 0.3)
	}
	if therapists := h.shared.therapists[d]; s.bed%4 == 0 {
		h.attend(therapists[s.bed/4%len(therapists)], p, from, to, h.between(1, 2), 0.7)
	} else if h.chance(0.03) { // screened, and not taken on
		h.attend(pick(h, therapists), p, from, to, 1, 0)
	}
}

func (h *hospital) coverNight(s *stay, d int, from, to hour) {
	if admitted := from == s.from; admitted || h.chance(0.15) {
		h.attend(s.service.nightCover[d][0], s.patient, from, to, h.between(1, 2), 0.45)
	}
}

// consult brings a specialist from a clinic, often with a fellow who only reads.
func (h *hospital) consult(p *patient, from, to hour) {
	c := pick(h, h.clinics)
	h.attend(c.consultant, p, from, to, h.between(1, 2), 0.75)
	if h.chance(0.5) {
		h.attend(c.fellow, p, from, to, 1, 0.2)
	}
	if h.chance(0.4) {
		h.followUp(c.consultant, p, to, 4, 0.3)
	}
}

// discharge plays out the loose ends of an admission.
func (h *hospital) discharge(s *stay) {
	d := dayOf(s.to)
	if d >= h.Days {
		return
	}
	h.followUp(s.service.residents[d][s.bed%2], s.patient, s.to, 4, 0.8) // the summary
	if h.chance(0.4) {
		h.followUp(s.service.attendings[d][0], s.patient, s.to, 14, 0.3)
	}
	for _, office := range []rota{s.ward.clerks, s.ward.caseManagers} {
		if later := weekdayFrom(d+h.between(1, 3), 1); h.chance(0.3) {
			h.attend(office[later][0], s.patient, midnight(later)+8, midnight(later)+17, 1, 0.1)
		}
	}
	h.code(s.patient, s.to, 1)
}

// followUp has someone open a chart again within some days, on duty or from home.
func (h *hospital) followUp(who *person, p *patient, after hour, days int, writes float64) {
	d := midnight(dayOf(after) + h.between(1, days))
	h.attend(who, p, d+7, d+22, 1, writes)
}
