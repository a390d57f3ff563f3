package ehr

import (
	"fmt"
	"math"
	"slices"
)

// A reach is which charts a job has someone open.
type reach int

const (
	ownUnit    reach = iota // the patients of the unit where they work that day
	anyInCare               // any patient who is in care
	afterCare               // any patient, in the weeks after care
	anyPatient              // also patients who have no care going on
)

// A role is a job.
type role struct {
	name    string
	reach   reach
	doctor  bool
	purpose string
}

var (
	nurse       = &role{"nurse", ownUnit, false, Treatment}
	aide        = &role{"nursing aide", ownUnit, false, Treatment}
	clerk       = &role{"unit clerk", ownUnit, false, Operations}
	assistant   = &role{"medical assistant", ownUnit, false, Treatment}
	student     = &role{"medical student", ownUnit, false, Treatment}
	resident    = &role{"resident", ownUnit, true, Treatment}
	physician   = &role{"physician", ownUnit, true, Treatment}
	nightDoctor = &role{"night resident", anyInCare, true, Treatment}
	consultant  = &role{"consultant", anyInCare, true, Treatment}
	fellow      = &role{"fellow", anyInCare, true, Treatment}
	responder   = &role{"rapid response nurse", anyInCare, false, Treatment}
	caseManager = &role{"case manager", anyInCare, false, Operations}
	therapist   = &role{"therapist", anyInCare, false, Treatment}
	pharmacist  = &role{"pharmacist", anyInCare, false, Treatment}
	technician  = &role{"laboratory technician", anyInCare, false, Treatment}
	registrar   = &role{"registration clerk", anyInCare, false, Operations}
	rover       = &role{"infection control nurse", anyInCare, false, Operations}
	coder       = &role{"coder", afterCare, false, Payment}
	phoneNurse  = &role{"clinic nurse", anyPatient, false, Treatment}
	scheduler   = &role{"scheduler", anyPatient, false, Operations}
	reviewer    = &role{"quality reviewer", anyPatient, false, Operations}
	service     = &role{"interface", anyPatient, false, ""}
)

// A unit is a ward, a clinic or another department.
type unit struct{ name string }

// A person is a member of staff, or a service account.
type person struct {
	id   string
	role *role
	home *unit // by the staff feed, which does not follow floating or rotations
	// They are employed from joins until leaves, and on holiday for part of it.
	joins, leaves hour
	holiday       spell
	duties        []spell // in order of time within one rota
	ownChart      *patient
	notes         []Note
}

func (h *hospital) newPerson(r *role, home *unit) *person {
	p := &person{id: h.newID("u"), role: r, home: home, joins: math.Inf(-1), leaves: math.Inf(1)}
	h.people = append(h.people, p)
	return p
}

func (p *person) isFree(from, to hour) bool {
	overlaps := func(s spell) bool { return s.from < to && from < s.to }
	return p.joins <= from && to <= p.leaves && !overlaps(p.holiday) && !slices.ContainsFunc(p.duties, overlaps)
}

// someDuty picks one of a person's shifts that starts at t or later.
func (h *hospital) someDuty(p *person, t hour) (spell, bool) {
	duties := slices.DeleteFunc(slices.Clone(p.duties), func(s spell) bool { return s.from < t || !h.covers(s.to) })
	if len(duties) == 0 {
		return spell{}, false
	}
	return pick(h, duties), true
}

// newPool hires n people. A third take up to three weeks' holiday, and one in
// twelve leaves and is replaced.
func (h *hospital) newPool(r *role, home *unit, n int) (pool []*person) {
	for range n {
		p := h.newPerson(r, home)
		pool = append(pool, p)
		if h.chance(1.0 / 3) {
			p.holiday.from = midnight(h.IntN(h.Days))
			p.holiday.to = p.holiday.from + midnight(h.between(7, 21))
		}
		if h.chance(1.0 / 12) {
			successor := h.newPerson(r, home)
			p.leaves = midnight(h.IntN(h.Days)) + 7
			successor.joins = p.leaves
			pool = append(pool, successor)
		}
	}
	return pool
}

// A shift is the hours of a post.
type shift struct {
	starts, lasts hour
	weekdaysOnly  bool
}

var (
	dayShift    = shift{starts: 7, lasts: 12}
	nightShift  = shift{starts: 19, lasts: 12}
	officeHours = shift{starts: 8, lasts: 9, weekdaysOnly: true}
)

// A rota says who fills a post on each day.
type rota map[int][]*person

// newRota hires for a post that takes n people at a time. Shift workers come in
// runs of a few days, and office workers daily with one relief. Where standIns is
// not nil, it may offer others for a shift.
func (h *hospital) newRota(r *role, u *unit, s shift, n int, standIns func() []*person) rota {
	size, stays := n*7/3+1, 0.55
	if s.weekdaysOnly {
		size, stays = n+1, 0.97
	}
	pool, crews := h.newPool(r, u, size), rota{}
	var last []*person
	for d := -leadIn - 7; d <= h.Days+leadOut; d++ {
		if s.weekdaysOnly && !isWeekday(d) {
			continue
		}
		from := midnight(d) + s.starts
		for post := range n {
			var wanted []*person
			if standIns != nil {
				wanted = standIns()
			}
			if last != nil && h.chance(stays) && slices.Contains(pool, last[post]) {
				wanted = append(wanted, last[post])
			}
			wanted = append(wanted, shuffled(h, pool)...)
			i := slices.IndexFunc(wanted, func(p *person) bool { return p.isFree(from, from+s.lasts) })
			if i < 0 { // an agency sends somebody
				i, wanted = 0, []*person{h.newPerson(r, u)}
				pool = append(pool, wanted[0])
			}
			wanted[i].duties = append(wanted[i].duties, spell{u, from, from + s.lasts})
			crews[d] = append(crews[d], wanted[i])
		}
		last = crews[d]
	}
	return crews
}

// newRotation deals a pool out to the units afresh every so many days, n to each.
// Those who are left over work elsewhere for that block.
func (h *hospital) newRotation(pool []*person, units []*unit, s shift, n, blockDays int) []rota {
	rotas := make([]rota, len(units))
	for i := range rotas {
		rotas[i] = rota{}
	}
	var order []*person
	first, phase := -leadIn-7, h.IntN(blockDays)
	for d := first; d <= h.Days+leadOut; d++ {
		if d == first || (d-first)%blockDays == phase {
			order = shuffled(h, pool)
		}
		if s.weekdaysOnly && !isWeekday(d) {
			continue
		}
		for i, u := range units {
			rotas[i][d] = order[i*n : (i+1)*n]
			for _, p := range rotas[i][d] {
				p.duties = append(p.duties, spell{u, midnight(d) + s.starts, midnight(d) + s.starts + s.lasts})
			}
		}
	}
	return rotas
}

func (h *hospital) newPeople(r *role, home *unit, n int) []*person {
	people := make([]*person, n)
	for i := range people {
		people[i] = h.newPerson(r, home)
	}
	return people
}

func shuffled[T any](h *hospital, list []T) []T {
	list = slices.Clone(list)
	h.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

// An allHours is a post that is filled day and night.
type allHours struct{ days, nights rota }

func (h *hospital) newAllHours(r *role, u *unit, byDay, byNight int, standIns func() []*person) allHours {
	return allHours{h.newRota(r, u, dayShift, byDay, standIns), h.newRota(r, u, nightShift, byNight, standIns)}
}

// shiftAt returns the day on which the shift that covers t began, and its start.
func shiftAt(t hour) (d int, night bool, starts hour) {
	d = dayOf(t - dayShift.starts)
	if starts = midnight(d) + nightShift.starts; t >= starts {
		return d, true, starts
	}
	return d, false, midnight(d) + dayShift.starts
}

func (a allHours) at(t hour) []*person {
	d, night, _ := shiftAt(t)
	if night {
		return a.nights[d]
	}
	return a.days[d]
}

// sharedStaff serve the whole hospital.
type sharedStaff struct {
	pharmacists, technicians, responders      allHours
	therapists, coders, schedulers, reviewers rota
}

func (h *hospital) hire() {
	beds := h.Wards * h.Beds
	h.hireWards()
	for i := range h.Clinics {
		h.clinics = append(h.clinics, h.newClinic(&unit{fmt.Sprint("clinic ", i+1)}))
	}
	u := &unit{"emergency"}
	h.emergency = emergency{
		unit:       u,
		nurses:     h.newAllHours(nurse, u, 2+beds/50, 2+beds/80, nil),
		doctors:    h.newAllHours(physician, u, 1+beds/100, 1+beds/200, nil),
		registrars: h.newAllHours(registrar, &unit{"registration"}, 1+beds/200, 1, nil),
	}
	h.shared = sharedStaff{
		pharmacists: h.newAllHours(pharmacist, &unit{"pharmacy"}, 1+beds/60, 1, nil),
		technicians: h.newAllHours(technician, &unit{"laboratory"}, 1+beds/60, 1+beds/200, nil),
		responders:  h.newAllHours(responder, &unit{"rapid response"}, 1, 1, nil),
		therapists:  h.newRota(therapist, &unit{"therapy"}, officeHours, 1+beds/50, nil),
		coders:      h.newRota(coder, &unit{"coding"}, officeHours, 1+beds/50, nil),
		schedulers:  h.newRota(scheduler, &unit{"scheduling"}, officeHours, 1+h.Clinics/3, nil),
		reviewers:   h.newRota(reviewer, &unit{"quality"}, officeHours, 1, nil),
	}
}

func (h *hospital) hireWards() {
	units := make([]*unit, h.Wards)
	for i := range units {
		units[i] = &unit{fmt.Sprint("ward ", i+1)}
	}
	onShift := (h.Beds + h.BedsPerNurse - 1) / h.BedsPerNurse
	floats := h.newPool(nurse, &unit{"float pool"}, 1+int(4.5*h.Floats*float64(onShift*h.Wards)))
	var wardNurses []*person // of the wards that are staffed so far
	standIns := func() []*person {
		switch {
		case h.chance(h.Floats):
			return shuffled(h, floats)
		case len(wardNurses) > 0 && h.chance(h.Floats/5):
			return []*person{pick(h, wardNurses), pick(h, wardNurses)}
		}
		return nil
	}

	residency := &unit{"residency"}
	residents := h.newRotation(h.newPeople(resident, residency, h.Wards*5/2), units, dayShift, 2, 28)
	students := h.newRotation(h.newPeople(student, &unit{"medical school"}, h.Wards*3/2), units, officeHours, 1, 14)
	var nightCover, caseManagers rota
	for i, u := range units {
		if i%4 == 0 {
			nightCover = h.newRotation(h.newPeople(nightDoctor, residency, 3), []*unit{residency}, nightShift, 1, 7)[0]
		}
		if i%2 == 0 {
			caseManagers = h.newRota(caseManager, &unit{"case management"}, officeHours, 1, nil)
		}
		hired := len(h.people)
		w := &ward{unit: u, residents: residents[i], students: students[i], nightCover: nightCover, caseManagers: caseManagers}
		w.nurses = h.newAllHours(nurse, u, onShift, max(1, onShift*3/4), standIns)
		wardNurses = append(wardNurses, h.people[hired:]...)
		w.aides = h.newAllHours(aide, u, 1+h.Beds/16, 1, nil)
		w.clerks = h.newRota(clerk, u, officeHours, 1, nil)
		w.attendings = h.newRotation(h.newPeople(physician, u, 3), []*unit{u}, dayShift, 1, 7)[0]
		h.wards = append(h.wards, w)
	}
}
