package hl7

func (r *reading) readDiagnosis(dg1 segment) error {
	e := entry{
		about:      conceptIn(dg1.field(3)),
		time:       r.timeOf(dg1.field(5)),
		authors:    sourceIn("DG1-16", dg1.field(16), r.person),
		provider:   r.sender,
		restricted: dg1.field(18).code() == "Y",
		withdrawn:  dg1.field(21).code() == "D",
	}
	if e.about.text == "" {
		e.about.text = dg1.field(4).text() // where versions before 2.3 had it
	}
	switch own := entityID(dg1.field(20)); {
	case own != "":
		e.id = entryID("diagnosis", own)
	case e.about.key() == "":
		r.skip(skippedUnnamed)
		return nil
	default:
		e.id = entryID("diagnosis", r.visit, e.about.key())
	}
	return r.add(e)
}
