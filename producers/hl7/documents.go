package hl7

import "cmp"

// readDocument never takes the typist, in TXA-11, for the author.
func (r *reading) readDocument(txa segment) error {
	availability := txa.field(19).code() // table 0273
	e := entry{
		id:    entryID("document", cmp.Or(entityID(txa.field(12)), r.messageID)),
		about: conceptIn(txa.field(2)),
		time:  cmp.Or(r.timeOf(txa.field(4)), r.timeOf(txa.field(6))),
		authors: firstOf(
			sourceIn("TXA-9", txa.field(9), r.person),   // who dictated it
			sourceIn("TXA-22", txa.field(22), r.person), // who signed it
			sourceIn("TXA-5", txa.field(5), r.person),   // who did what it tells of
		),
		provider:   r.sender,
		restricted: isRestricted(txa.field(18)),
		withdrawn:  r.event == "T11" || availability == "CA" || availability == "OB", // cancelled or obsolete
	}
	if e.about.key() == "" {
		e.about.text = "document"
	}
	if err := r.add(e); err != nil {
		return err
	}
	// The parent of a replacement is obsolete. That of an addendum, T05 or T06, stands.
	if parent := entityID(txa.field(13)); parent != "" && (r.event == "T09" || r.event == "T10") {
		return r.add(entry{id: entryID("document", parent), withdrawn: true})
	}
	return nil
}
