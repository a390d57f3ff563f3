package hl7

import "cmp"

// readAllergy reads AL1, which has no field for an author.
func (r *reading) readAllergy(al1 segment) error {
	allergen := conceptIn(al1.field(3))
	return r.add(entry{id: entryID("allergy", allergen.key()), about: allergen, time: r.timeOf(al1.field(6)), provider: r.sender})
}

// readAdverseReaction reads IAM, the later form of AL1.
func (r *reading) readAdverseReaction(iam segment) error {
	e := entry{
		about:     conceptIn(iam.field(3)),
		time:      cmp.Or(r.timeOf(iam.field(20)), r.timeOf(iam.field(13))),
		authors:   sourceIn("IAM-18", iam.field(18), r.person),
		provider:  firstOf(sourceIn("IAM-19", iam.field(19), r.organization), r.sender),
		withdrawn: iam.field(6).code() == "D",
	}
	e.id = entryID("allergy", cmp.Or(entityID(iam.field(7)), e.about.key()))
	switch iam.field(17).code() { // table 0438
	case "E": // erroneous
		e.withdrawn = true
	case "U", "P", "S", "D": // unconfirmed, pending, suspect or in doubt
		e.status = "unconfirmed"
	}
	return r.add(e)
}
