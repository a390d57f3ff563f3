package hl7

import (
	"cmp"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A movement is what a trigger event of table 0003 does to a visit.
type movement int

const (
	notOfAVisit movement = iota // such as A31, which is about the person, or a merge
	update
	admission
	transfer
	discharge
	cancelledDischarge
	cancelledVisit
)

func movementOf(event string) movement {
	switch event {
	case "A01", "A04", "A05":
		return admission
	case "A02", "A06", "A07", "A17":
		return transfer
	case "A03":
		return discharge
	case "A13":
		return cancelledDischarge
	case "A11", "A38":
		return cancelledVisit
	case "A08", "A09", "A10", "A12", "A14", "A15", "A16", "A21", "A22", "A25", "A26", "A27", "A32", "A33",
		"A52", "A53", "A54", "A55", "A61", "A62":
		return update // PV1 has the visit as it now stands, also after a cancellation
	}
	return notOfAVisit
}

const (
	maxVisits = 10 // in one message; a swap of beds has two
	maxTeam   = 100
)

var (
	errVisits = schemas.Refusal(schemas.CauseLimit, "the message is over the limit of %d visits", maxVisits)
	errTeam   = schemas.Refusal(schemas.CauseLimit, "the care team is over the limit of %d people", maxTeam)
)

// readVisit makes encounters of an ADT's PV1. One is the visit as it now stands, which
// the next message replaces. The ward that the patient has left, and each member of the
// team, get one of their own as well. Otherwise a transfer would take away their reason
// for the reads that they have made.
func (r *reading) readVisit(pv1 segment) error {
	move := movementOf(r.event)
	if move == notOfAVisit || pv1.field(2).code() == "N" { // the class of patient is "not applicable"
		r.skip(skippedNoVisit)
		return nil
	}
	visit, ok := r.visitIn(pv1, move)
	if !ok {
		r.skip(skippedNoStart)
		return nil
	}
	if r.visits++; r.visits > maxVisits {
		return errVisits
	}
	team, err := r.careTeam(pv1)
	if err != nil {
		return err
	}
	visit.Department, visit.Staff = wardIn(pv1.field(3)), team.members
	encounters := []schemas.Encounter{visit}

	partOfVisit := func(kind, name string) schemas.Encounter {
		return schemas.Encounter{ID: entryID(visit.ID, kind, shortened(name)), From: visit.From, To: visit.To, Withdrawn: visit.Withdrawn}
	}
	for _, id := range slices.Concat(team.members, team.deleted) {
		part := partOfVisit("staff", id)
		part.Staff, part.Withdrawn = []string{id}, part.Withdrawn || !slices.Contains(team.members, id)
		encounters = append(encounters, part)
	}
	if left := wardIn(pv1.field(6)); move == transfer && left != "" && left != visit.Department {
		part := partOfVisit("ward", left)
		part.Department, part.To = left, r.eventTime()
		encounters = append(encounters, part)
	}
	for _, e := range encounters {
		if err := r.addEncounter(e); err != nil {
			return err
		}
	}
	return nil
}

// visitIn returns a visit's id and period, or false if the message does not tell enough of them.
func (r *reading) visitIn(pv1 segment, move movement) (visit schemas.Encounter, ok bool) {
	visit = schemas.Encounter{From: r.timeOf(pv1.field(44)), To: r.timeOf(pv1.field(45)), Withdrawn: move == cancelledVisit}
	switch move {
	case discharge:
		visit.To = cmp.Or(visit.To, r.eventTime())
	case cancelledDischarge:
		visit.To = time.Time{}
	}
	const stamp = "20060102150405"
	if visit.From.IsZero() && (move == transfer || move == discharge) {
		// As a version of the visit, this would move its start. So it stands beside it.
		visit.From = cmp.Or(visit.To, r.eventTime())
		visit.ID = entryID("visit", r.visit, visit.From.Format(stamp))
		return visit, !visit.From.IsZero()
	}
	if move == admission {
		visit.From = cmp.Or(visit.From, r.eventTime())
	}
	visit.ID = entryID("visit", cmp.Or(r.visit, visit.From.Format(stamp)))
	return visit, !visit.From.IsZero() || visit.Withdrawn && r.visit != ""
}

func (r *reading) addEncounter(e schemas.Encounter) error {
	if err := r.choosePatient(); err != nil {
		return err
	}
	if e.Withdrawn {
		e = schemas.Encounter{ID: e.ID, Withdrawn: true}
	} else if !e.To.IsZero() && e.To.Before(e.From) { // as a discharge is that has only its day
		e.To = e.From
	}
	e.Patient, e.Recorded = r.patient, r.sent
	r.Encounters = append(r.Encounters, &e)
	return validate(&e)
}

// wardIn reads the point of care in the type PL. The room and the bed are not kept.
func wardIn(location value) string {
	ward := location.component(1).subcomponent(1).text()
	if schemas.IsFiller(ward) {
		return ""
	}
	return schemas.CleanID(ward)
}

// A team is who cares for a patient, and whom the message takes back as named by mistake.
type team struct{ members, deleted []string }

// careTeam takes the doctors in PV1, and those in the patient's PD1, ROL and PRT segments.
func (r *reading) careTeam(pv1 segment) (t team, err error) {
	add := func(list *[]string, field value) {
		for xcn := range field.repetitions() {
			switch id := r.person(xcn); {
			case id == "", slices.Contains(*list, id):
			case len(*list) == maxTeam:
				err = errTeam
				return
			default:
				*list = append(*list, id)
			}
		}
	}
	addByAction := func(action, person value) {
		switch action.code() { // table 0287
		case "DE":
			add(&t.deleted, person)
		case "UN": // has left the team
		default:
			add(&t.members, person)
		}
	}
	for _, n := range []int{7, 8, 9, 17, 52} { // attending, referring, consulting, admitting, other
		add(&t.members, pv1.field(n))
	}
	for _, s := range r.afterPID {
		if s.name() == "PID" {
			break
		}
		switch s.name() {
		case "PD1":
			add(&t.members, s.field(4)) // the family doctor
		case "ROL":
			addByAction(s.field(2), s.field(4))
		case "PRT":
			addByAction(s.field(2), s.field(5))
		}
	}
	t.deleted = slices.DeleteFunc(t.deleted, func(id string) bool { return slices.Contains(t.members, id) })
	return t, err
}
