package patients

import (
	"context"
	"errors"
	"slices"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// The reasons why a confirmation would not count.
var (
	ErrNoSuchField   = errors.New("the patient has no such record, or it has no such field")
	ErrMayNotConfirm = errors.New("an entry can be confirmed only by a practitioner who did not make it and who is not unreliable")
	ErrChangedSince  = errors.New("the record's version is dated later than the confirmation")
)

// Confirmable returns for each confirmation why it would count for no field, or nil. The ids are all
// of their patient's, and it puts into each confirmation the one that its record is kept under.
func (r *Reader) Confirmable(ctx context.Context, ids []string, confirmations []*schemas.Confirmation) (refusals []error, err error) {
	err = r.liveRecords(ctx, [][]string{ids}, func(records []*record) {
		for _, e := range confirmations {
			// Two of a patient's ids can each have a record with this id. The one that was named comes first.
			var found *record
			for _, each := range records {
				if each.cell.Field == schemas.CleanID(e.Record) && (found == nil || patientOf(each.cell) == e.Patient) {
					found = each
				}
			}
			refusal := ErrNoSuchField
			if found != nil {
				e.Patient = patientOf(found.cell)
				r.lend(func(a *Assessor) { refusal = a.refusalOf(found, e) })
			}
			refusals = append(refusals, refusal)
		}
	})
	return refusals, err
}

func (a *Assessor) refusalOf(r *record, e *schemas.Confirmation) error {
	c, n := a.unpack(r.content()), a.Agents.Number(schemas.Practitioner, schemas.CleanID(e.Practitioner))
	named := slices.DeleteFunc(slices.Clone(c.fields), func(f field) bool {
		return e.Field != "" && schemas.CleanID(f.name) != schemas.CleanID(e.Field)
	})
	allowed := func(f field) bool {
		_, authors := c.sourcesOf(&f)
		return a.mayConfirm(n, e.Time, authors)
	}
	switch {
	case len(named) == 0:
		return ErrNoSuchField
	case e.Withdrawn:
	case !slices.ContainsFunc(named, allowed):
		return ErrMayNotConfirm
	case r.hasChangedSince(attestationVersion{Content: attestation{time: versions.At(e.Time).Micros}, First: schemas.Stamp{Millis: e.Time.UnixMilli() + 1}}):
		return ErrChangedSince // as if it had been published when it was made
	}
	return nil
}
