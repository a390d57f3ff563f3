package hl7

import (
	"cmp"
	"strings"
)

// What the US immunization guide has senders write where a field must be filled.
const (
	noOrder   = "9999" // in ORC-3, of every dose that was not given
	noVaccine = "998"  // in RXA-5, of a message that only carries observations
)

func (r *reading) readVaccination(rxa segment, p participants) error {
	if r.code != "VXU" {
		r.skip(skippedOtherDose) // such as a pharmacy's medicine, or a registry's answer to a query
		return nil
	}
	e := entry{about: conceptIn(rxa.field(5)), time: r.timeOf(rxa.field(3)), withdrawn: rxa.field(21).code() == "D"}
	e.restricted = r.order.restricted
	number := r.order.filler
	r.order.filler = "" // or the next dose, if it has no ORC, would pass for this one
	if e.about.code == noVaccine {
		r.skip(skippedNoVaccine)
		return nil
	}
	if e.id = entryID("vaccination", number); number == "" || number[strings.LastIndexByte(number, '|')+1:] == noOrder {
		e.id = entryID("vaccination", cmp.Or(rxa.field(3).component(1).text(), r.messageID), e.about.key())
	}
	if completion := rxa.field(20).code(); completion == "RE" || completion == "NA" { // refused, or not administered
		e.status = "not-done"
	}
	if !isHistorical(rxa.field(9)) {
		e.authors = firstOf(sourceIn("RXA-10", rxa.field(10), r.person), r.peopleAs("AP", p))
	}
	givenAt := func(location value) string { return r.facility(location.component(4).subcomponent) }
	e.provider = firstOf(sourceIn("RXA-11", rxa.field(11), givenAt), r.sender)
	return r.add(e)
}

// isHistorical reports a dose that was copied from a card, a registry or somebody's
// memory. Whoever copied it cannot vouch for it, so it has no practitioner.
func isHistorical(notes value) bool {
	for note := range notes.repetitions() {
		if code := note.code(); len(code) == 2 && "01" <= code && code <= "08" {
			return true
		}
	}
	return false
}
