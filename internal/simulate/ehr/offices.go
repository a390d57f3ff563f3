package ehr

// supply has the pharmacy and the laboratory open a chart, each with a chance.
func (h *hospital) supply(p *patient, from, to hour, pharmacy, laboratory float64) {
	if !h.covers(from) {
		return
	}
	if t := h.uniform(from, to); h.chance(pharmacy) {
		h.attend(pick(h, h.shared.pharmacists.at(t)), p, t, t, 1, 0.05)
	}
	if t := h.uniform(from, to); h.chance(laboratory) {
		h.attend(pick(h, h.shared.technicians.at(t)), p, t, t, 1, 0)
	}
}

// inOffice has one of an office's staff open a chart on a weekday.
func (h *hospital) inOffice(office rota, p *patient, d, openings int) {
	if t := midnight(d) + officeHours.starts; h.covers(t) {
		h.attend(pick(h, office[d]), p, t, t+officeHours.lasts, openings, 0)
	}
}

// book has a scheduler open the chart up to four weeks before a visit.
func (h *hospital) book(p *patient, visit int) {
	if h.chance(0.6) {
		h.inOffice(h.shared.schedulers, p, weekdayFrom(visit-h.between(2, leadOut), -1), 1)
	}
}

// codingDays is the longest that a chart waits for its coder.
const codingDays = 35

// code has a coder open the chart weeks after the care ended, with a chance.
func (h *hospital) code(p *patient, ended hour, chance float64) {
	if h.chance(chance) {
		h.inOffice(h.shared.coders, p, weekdayFrom(dayOf(ended)+h.between(5, codingDays), 1), h.between(1, 2))
	}
}

// reviewQuality has a reviewer go through a batch of old stays on two days a week.
func (h *hospital) reviewQuality(d int) {
	if d >= 0 && d%7 < 2 {
		for range h.between(8, 20) {
			h.inOffice(h.shared.reviewers, pick(h, h.stays).patient, d, 1)
		}
	}
}

// runServices plays out the service accounts, which are of three kinds in turn:
// one touches each chart once, one follows all care, and one runs every night.
func (h *hospital) runServices() {
	for i := range h.ServiceAccounts {
		account := h.newPerson(service, &unit{"information technology"})
		h.log.Services[account.id] = true
		h.list(account)
		switch i % 3 {
		case 0:
			for _, p := range h.patients {
				h.open(account, p, h.uniform(0, midnight(h.Days)))
			}
		case 1:
			for _, p := range h.patients {
				for _, s := range p.spells {
					h.open(account, p, s.from+h.uniform(0, 0.1))
				}
			}
		default:
			h.visitInpatients(account, 2, 1)
		}
	}
}

func (h *hospital) rove() {
	for _, who := range h.newPeople(rover, &unit{"infection control"}, h.Rovers) {
		h.list(who)
		h.visitInpatients(who, 8, 0.2)
	}
}

// visitInpatients has someone open a share of the inpatients' charts every day,
// in the four hours from a time of day.
func (h *hospital) visitInpatients(who *person, starts hour, share float64) {
	for _, s := range h.stays {
		for d := dayOf(s.from); d <= dayOf(s.to); d++ {
			if t := midnight(d) + starts + h.uniform(0, 4); s.from <= t && t < s.to && h.chance(share) {
				h.open(who, s.patient, t)
			}
		}
	}
}
