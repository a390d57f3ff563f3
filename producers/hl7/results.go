package hl7

import (
	"cmp"
	"time"
)

// An order is what ORC and OBR say of the segments after them. Whoever placed it, in
// ORC-12 or OBR-16, asked for the result and did not write it, so they are never read.
type order struct {
	filler, placer string // its numbers in ORC, which hold for the next OBR or RXA
	restricted     bool   // by ORC, until the next one

	number   string
	service  concept
	status   string
	time     time.Time
	timeText string
	authors  source
}

func (r *reading) readCommonOrder(orc segment) {
	r.order.filler, r.order.placer = entityID(orc.field(3)), entityID(orc.field(2))
	r.order.restricted = isRestricted(orc.field(28))
}

func (r *reading) readRequest(obr segment, p participants) {
	r.order = order{
		restricted: r.order.restricted,
		number:     cmp.Or(entityID(obr.field(3)), r.order.filler, entityID(obr.field(2)), r.order.placer),
		service:    conceptIn(obr.field(4)),
		status:     obr.field(25).code(),
		time:       r.timeOf(obr.field(7)),
		timeText:   obr.field(7).component(1).text(),
		authors: firstOf(
			sourceIn("OBR-32", obr.field(32), r.datedPerson), r.peopleAs("PRI", p), // the principal interpreter
			sourceIn("OBR-34", obr.field(34), r.datedPerson), r.peopleAs("TN", p), // the technician
		),
	}
}

// readResult makes a record of each OBX, since a correction may resend just one of an order's.
func (r *reading) readResult(obx segment, p participants) error {
	if r.code != "ORU" && r.code != "OUL" && r.code != "ORF" {
		r.skip(skippedDetail) // such as a document's text, or who paid for a vaccine
		return nil
	}
	e := entry{
		about:      conceptIn(obx.field(3)),
		time:       cmp.Or(r.timeOf(obx.field(14)), r.order.time),
		authors:    firstOf(sourceIn("OBX-16", obx.field(16), r.person), r.peopleAs("RO", p), r.order.authors),
		restricted: r.order.restricted,
	}
	if e.about.key() == "" {
		e.about = r.order.service
	}
	switch cmp.Or(obx.field(11).code(), r.order.status) { // table 0085
	case "D", "W", "X": // deleted, wrong, or not to be obtained after all
		e.withdrawn = true
	case "I", "N", "O": // pending, not asked for, or a detail of the order
		r.skip(skippedNoResult)
		return nil
	case "U":
		// The result is final now, and is not sent again. A version with no author would replace one that had one.
		if len(e.authors.ids) == 0 {
			r.skip(skippedStatusOnly)
			return nil
		}
	}
	performer := obx.field(23)
	e.provider = firstOf(
		sourceIn("OBX-23", performer, r.organization), p.with("PO", "PRT-8", 8, r.organization),
		sourceIn("OBX-15", obx.field(15), r.firstComponent), sourceIn("OBX-23", performer, r.firstComponent), r.sender,
	)
	// A monitor or a flowsheet sends results that nobody ordered. Their time tells them apart.
	number := cmp.Or(r.order.number, obx.field(14).component(1).text(), r.order.timeText, r.messageID)
	e.id = entryID("result", number, e.about.key(), obx.field(4).text())
	return r.add(e)
}
