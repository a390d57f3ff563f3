package ehr

import "slices"

// snoop adds incidents until each kind has its equal part of the snooping pairs.
// Snoopers never write, and never snoop on a patient whom they also care for.
func (h *hospital) snoop() {
	pairs := map[Pair]bool{}
	for _, o := range h.log.Openings {
		if !o.Time.Before(h.log.WarmedUp) {
			pairs[o.Pair] = true
		}
	}
	incidents := []func(){h.snoopOtherWard, h.snoopDormant, h.snoopInCrowd, h.snoopInBulk, h.snoopInWideRole, h.snoopOnKin, h.snoopAfterLeaving}
	// A crowd or a bulk may overshoot its part, so those that follow make up for it.
	each := h.Snooping * float64(len(pairs)) / float64(len(incidents))
	for i, incident := range incidents {
		wanted := max(each*float64(i+1), float64(len(h.log.Snooping))+each/2)
		// A small hospital may have nobody who could snoop in some way.
		for tries := 0; float64(len(h.log.Snooping)) < wanted && tries < 1000*int(each+1); tries++ {
			incident()
		}
	}
}

func (h *hospital) snoopingStarts() hour { return midnight(h.WarmUpDays) }

// someSnooper picks someone whose job has one of the reaches, and a time in one
// of their shifts. It returns nil if the pick does not fit.
func (h *hospital) someSnooper(reaches ...reach) (*person, hour) {
	who := pick(h, h.people)
	duty, ok := h.someDuty(who, h.snoopingStarts())
	if !ok || !slices.Contains(reaches, who.role.reach) {
		return nil, 0
	}
	if h.chance(0.15) { // from home, after the shift
		return who, duty.to + h.uniform(1, 30)
	}
	return who, h.uniform(duty.from, duty.to)
}

// pry has someone open a chart at t and, up to most times in all, in the next days.
func (h *hospital) pry(kind Kind, who *person, p *patient, t hour, most int) (done bool) {
	pair := Pair{who.id, p.id}
	if h.opened[pair] || !h.covers(t) || t < h.snoopingStarts() {
		return false
	}
	h.log.Snooping[pair] = Snooping{kind, !mightOpen(who, p, t)}
	for range max(1, h.between(-1, most)) {
		if h.chance(0.03) {
			h.openFor(BreakGlass, who, p, t)
		} else {
			h.open(who, p, t)
		}
		t += h.uniform(0.2, 2*day)
	}
	return true
}

// mightOpen reports whether someone's job could have had them open a chart at t.
func mightOpen(who *person, p *patient, t hour) bool {
	const looseEnds = 4 * day // of preparing for care, and of tidying up after it
	switch who.role.reach {
	case ownUnit:
		// One who has no shift around t is taken to work where they usually do.
		units := []*unit{who.home}
		for _, duty := range who.duties {
			if duty.from-2*day <= t && t <= duty.to+2*day {
				units = append(units, duty.unit)
			}
		}
		return slices.ContainsFunc(units, func(u *unit) bool { return p.inCare(u, t-looseEnds, t+looseEnds) })
	case anyInCare:
		return p.inCare(nil, t-looseEnds, t+looseEnds)
	case afterCare:
		return p.inCare(nil, t-(codingDays+2)*day, t)
	default:
		return true
	}
}

// inpatients lists the stays that are going on at t.
func (h *hospital) inpatients(t hour) (stays []*stay) {
	for _, s := range h.stays {
		if s.from <= t && t < s.to {
			stays = append(stays, s)
		}
	}
	return stays
}

// pryAmiss is pry, for a chart that the reader's job does not reach. Without a
// known tie or a watch, nothing at all could show snooping on any other chart.
func (h *hospital) pryAmiss(kind Kind, who *person, p *patient, t hour, most int) {
	if !mightOpen(who, p, t) {
		h.pry(kind, who, p, t, most)
	}
}

func (h *hospital) snoopOtherWard() {
	if who, t := h.someSnooper(ownUnit); who != nil {
		if stays := h.inpatients(t); len(stays) > 0 {
			h.pryAmiss(OtherWard, who, pick(h, stays).patient, t, 3)
		}
	}
}

// snoopDormant picks a chart that has had no care for two weeks or longer.
func (h *hospital) snoopDormant() {
	who, t := h.someSnooper(ownUnit)
	if p := pick(h, h.patients); who != nil && !p.inCare(nil, t-14*day, t+7*day) {
		h.pryAmiss(Dormant, who, p, t, 5)
	}
}

// snoopInCrowd has staff of all kinds look at one inpatient within three days.
// Nine celebrities in ten are watched, and as many other patients whom nobody bothers.
func (h *hospital) snoopInCrowd() {
	stays := h.inpatients(h.uniform(h.snoopingStarts(), midnight(h.Days)))
	if len(stays) == 0 {
		return
	}
	celebrity := pick(h, stays)
	if celebrity.from < h.snoopingStarts() {
		return
	}
	for _, s := range []*stay{celebrity, pick(h, stays)} {
		if h.chance(0.9) {
			h.log.Watches = append(h.log.Watches, Watch{s.patient.id, timeOf(s.from), timeOf(s.to + 30*day)})
		}
	}
	crowd := h.between(6, 20)
	for _, who := range shuffled(h, h.people) {
		t := h.uniform(celebrity.from, min(celebrity.to, celebrity.from+3*day))
		onDuty := slices.ContainsFunc(who.duties, func(s spell) bool { return s.from <= t && t < s.to })
		if onDuty && h.pry(Crowd, who, celebrity.patient, t, 2) {
			if crowd--; crowd == 0 {
				return
			}
		}
	}
}

// snoopInBulk has someone page through one ward's list, all inpatients, or the register.
func (h *hospital) snoopInBulk() {
	who, t := h.someSnooper(ownUnit)
	if who == nil {
		return
	}
	var charts []*patient
	way, w := h.IntN(3), pick(h, h.wards)
	for _, s := range shuffled(h, h.inpatients(t)) {
		switch {
		case way == 0:
			charts = append(charts, pick(h, h.patients))
		case way == 1 || s.ward == w:
			charts = append(charts, s.patient)
		}
	}
	for _, p := range charts[:min(len(charts), h.between(10, 30))] {
		t += h.uniform(0.01, 0.08)
		h.pryAmiss(Bulk, who, p, t, 1)
	}
}

func (h *hospital) snoopInWideRole() {
	if who, t := h.someSnooper(anyInCare, afterCare); who != nil {
		h.pryAmiss(WideRole, who, pick(h, h.patients), t, 3)
	}
}

// snoopOnKin has anybody open their own chart or a relative's. The relative may
// be an inpatient, and may lie on the reader's own ward.
func (h *hospital) snoopOnKin() {
	who, t := h.someSnooper(ownUnit, anyInCare, afterCare, anyPatient)
	if who == nil {
		return
	}
	p := pick(h, h.patients)
	if who.ownChart == nil && h.chance(0.3) {
		if h.pry(OwnOrKin, who, p, t, 4) {
			who.ownChart = p
		}
		return
	}
	stays := h.inpatients(t)
	if h.chance(0.3) {
		stays = slices.DeleteFunc(stays, func(s *stay) bool { return s.unit != who.home })
	}
	if len(stays) > 0 && h.chance(0.5) {
		p = pick(h, stays).patient
	}
	if h.pry(OwnOrKin, who, p, t, 4) {
		h.relate(who, p)
	}
}

// snoopAfterLeaving has someone who left look at a few inpatients, mostly of their old unit.
func (h *hospital) snoopAfterLeaving() {
	who := pick(h, h.people)
	t := who.leaves + h.uniform(day, 30*day)
	for _, s := range shuffled(h, h.inpatients(t)) {
		if (s.unit == who.home || h.chance(0.03)) && h.pry(AfterLeaving, who, s.patient, t+h.uniform(0, 0.5), 2) && h.chance(0.6) {
			return
		}
	}
}
