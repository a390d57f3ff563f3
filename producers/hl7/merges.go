package hl7

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// mergeEvents say that MRG-1 and PID-3 are one patient. Other events have an MRG too: A44, for
// one, moves an account from the patient in MRG-1 to the one in PID-3, who are two people.
var mergeEvents = []string{"A18", "A30", "A34", "A36", "A39", "A40", "A47"}

var errMergeTime = schemas.Refusal(schemas.CauseMissing, "a merge needs a time, in MSH-7 or EVN-2")

// readMerge retires each id in MRG-1 into the PID before it.
func (r *reading) readMerge(mrg segment) error {
	if r.code != "ADT" || !slices.Contains(mergeEvents, r.event) {
		r.skip(skippedNoMerge)
		return nil
	}
	prior, err := identifiersIn(mrg.field(1))
	if err != nil {
		return err
	}
	current, err := identifiersIn(r.pid.field(3))
	if err != nil {
		return err
	}
	prior, current = r.byAuthority(withoutSSN(prior, r.pid)), r.byAuthority(withoutSSN(current, r.pid))
	patient, unchosen := r.patientOf(r.pid)
	merged := false
	for _, retired := range prior {
		survivor, paired := onlyOf(retired.Authority, current)
		switch {
		case paired:
		case unchosen != nil:
			continue
		default:
			survivor = patient
			// Senders leave out of MRG-1 the authority that PID-3 has. Without it the id would be another patient's.
			retired.Authority = cmp.Or(retired.Authority, patient.Authority)
		}
		if merged = true; retired.String() == survivor.String() {
			continue
		}
		alias := &schemas.Alias{Kind: schemas.MergedPatientKind, ID: retired.String(), SameAs: []string{survivor.String()}, Time: cmp.Or(r.sent, r.occurred)}
		if alias.Time.IsZero() {
			return errMergeTime
		}
		if err := validate(alias); err != nil {
			return err
		}
		r.Merges = append(r.Merges, alias)
	}
	if len(prior) > 0 && !merged {
		return unchosen
	}
	if len(r.Merges) == 0 {
		r.skip(skippedNoRetired)
	}
	return nil
}

// byAuthority is [Authorities.Candidates] for each authority by itself. Of several
// ids that have neither an authority nor a type, any could be a national number, so none counts.
func (a Authorities) byAuthority(ids []Identifier) []Identifier {
	var own, others []Identifier
	for _, id := range ids {
		if id.Authority == (Authority{}) || a.chose(id) {
			own = append(own, id)
		} else {
			others = append(others, id)
		}
	}
	chosen := slices.ContainsFunc(own, a.chose)
	if own = a.Candidates(own); len(own) > 1 && !chosen {
		own = slices.DeleteFunc(own, func(id Identifier) bool { return !id.isRecordNumber() })
	}
	return append(own, a.Candidates(others)...)
}

// onlyOf returns the id of an authority, if it has exactly one.
func onlyOf(authority Authority, ids []Identifier) (only Identifier, found bool) {
	n := 0
	for _, id := range ids {
		if id.Authority.System() == authority.System() {
			only, n = id, n+1
		}
	}
	return only, n == 1
}
