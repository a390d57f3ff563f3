package fhir

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// stayJSON has the elements of an Encounter that say when, where and by whom the patient was cared for.
type stayJSON struct {
	Period       periodJSON                  `json:"period,omitzero"`
	ActualPeriod periodJSON                  `json:"actualPeriod,omitzero"` // R5's period
	ServiceType  tolerated[serviceCodeJSON]  `json:"serviceType,omitzero"`
	Location     tolerated[stayLocationJSON] `json:"location,omitzero"`
}

type stayLocationJSON struct {
	Location referenceJSON `json:"location"`
}

// readStay keeps nothing of an Encounter that has no start, or was called off.
func (j *encounterJSON) readStay(r *Resource) {
	period, status := cmp.Or(j.Period, j.ActualPeriod), strings.ToLower(j.Status)
	start := parseDate(period.Start, j.decoder.Location)
	if start.IsZero() || r.withdrawn || status == "cancelled" {
		return
	}
	r.written, r.ended = start, parseDate(period.End, j.decoder.Location)
	if r.ended.Before(start) && (period.End != "" || status == "finished" || status == "completed") {
		r.ended = start
	}
	for _, l := range j.Location { // the last is where the patient went last
		r.name = cmp.Or(shorten(l.Location.Display), r.name)
	}
	for i := range j.ServiceType {
		field := cmp.Or(j.ServiceType[i].Concept, &j.ServiceType[i].conceptJSON).concept().field()
		r.name = cmp.Or(field.Display, shorten(field.Name), r.name)
	}
	for _, p := range j.Participant {
		f := author(cmp.Or(p.Individual, p.Actor), j.Subject)
		if !isLay(f.kind) && !slices.Contains(r.links, link{asActor, f}) {
			r.add(asParticipant, f)
		}
	}
}

func (j *encounterJSON) writeStay(r *Resource) {
	j.Period = periodJSON{formatDate(r.written), formatDate(r.ended)}
	if r.name != "" {
		j.Location = []stayLocationJSON{{referenceJSON{Display: r.name}}}
	}
	for f := range r.all(asParticipant) {
		j.Participant = append(j.Participant, participantJSON{Type: []*conceptJSON{conceptOf(participationSystem, "PART")}, Individual: f.json()})
	}
}

// linkEncounter takes nil for an Encounter that is deleted. It withdraws the encounter from all but its present patient.
func (l *Linker) linkEncounter(r *Resource, id string, former []string) (links Links) {
	var patient string
	if r != nil && !r.written.IsZero() {
		patient = l.patientID(r.first(asSubject), r)
	}
	for _, other := range former {
		if other != patient {
			links.Encounters = append(links.Encounters, schemas.Encounter{ID: id, Patient: other, Withdrawn: true})
		}
	}
	if patient == "" {
		return links
	}
	e := schemas.Encounter{ID: id, Patient: patient, From: r.written, To: r.ended, Department: r.name}
	for _, who := range l.credit(l.credit(credit{}, r, asActor, r), r, asParticipant, r).practitioners {
		if who.ID != "" {
			e.Staff = append(e.Staff, who.ID)
		}
	}
	links.Encounters = append(links.Encounters, e)
	return links
}
