package ehr

import "slices"

// encounter records a spell of care, and puts it in the feed. The feed names
// only the doctor in charge, and leaves one encounter in thirty open for ever.
func (h *hospital) encounter(p *patient, s spell, doctor *person) {
	p.spells = append(p.spells, s)
	e := Encounter{Patient: p.id, Department: s.unit.name, From: timeOf(s.from), Staff: []string{doctor.id}}
	if closed := !h.chance(1.0 / 30); closed && s.to < midnight(h.Days)-behindUTC {
		e.To = timeOf(s.to)
	}
	if s.to >= -behindUTC && e.From.Before(h.log.End) {
		h.log.Encounters = append(h.log.Encounters, e)
	}
}

// listStaff fills the staff feed, and the feed of relationships with ties that
// nobody abuses.
func (h *hospital) listStaff() {
	for _, p := range h.people {
		h.list(p)
		for range h.around(1) {
			h.relate(p, pick(h, h.patients))
		}
	}
}

// list puts someone in the staff feed, which lacks one in fifty.
func (h *hospital) list(p *person) {
	if h.chance(0.02) {
		return
	}
	row := Staff{ID: p.id, Role: p.role.name, Department: p.home.name, Service: p.role == service}
	if p.ownChart != nil {
		row.OwnPatient = p.ownChart.id
	}
	if h.covers(p.leaves) {
		row.Ended = timeOf(p.leaves)
	}
	h.log.Staff = append(h.log.Staff, row)
}

// relate puts a tie in the feed of relationships, which lacks one in ten.
func (h *hospital) relate(who *person, p *patient) {
	if kind := pick(h, []string{"family", "household", "coworker"}); h.chance(0.9) {
		h.log.Relationships = append(h.log.Relationships, Relationship{Pair{who.id, p.id}, kind})
	}
}

// thinFeeds makes the holes in the feeds of encounters and of records.
func (h *hospital) thinFeeds() {
	h.log.Encounters = slices.DeleteFunc(h.log.Encounters, func(Encounter) bool { return h.chance(h.EncounterHoles) })
	for _, p := range h.people {
		kept := h.OthersWrite
		if p.role.doctor {
			kept = h.DoctorsWrite
		}
		h.log.Notes = append(h.log.Notes, slices.DeleteFunc(p.notes, func(Note) bool { return !h.chance(kept) })...)
	}
}
