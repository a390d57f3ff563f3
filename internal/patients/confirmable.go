package patients

import (
	"context"
	"errors"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// The reasons why a confirmation would not count.
var (
	ErrNoSuchField   = errors.New("the patient has no such record, or it has no such field")
	ErrMayNotConfirm = errors.New("an entry can be confirmed only by a practitioner who did not make it and who is not unreliable")
)

// Confirmable checks that some confirmations would count, each for a field at least. The ids are all
// of their patient's, and it puts into each confirmation the one that its record is kept under.
func (r *Reader) Confirmable(ctx context.Context, ids []string, confirmations []*schemas.Confirmation) (refusal, err error) {
	err = r.liveRecords(ctx, [][]string{ids}, func(records []*record) {
		for _, e := range confirmations {
			// Two of a patient's ids can each have a record with this id. The one that was named comes first.
			var found *record
			for _, each := range records {
				if each.cell.Field == schemas.CleanID(e.Record) && (found == nil || patientOf(each.cell) == e.Patient) {
					found = each
				}
			}
			if refusal = ErrNoSuchField; found != nil {
				e.Patient = patientOf(found.cell)
				r.lend(func(a *Assessor) { refusal = a.refusalOf(found, e) })
			}
			if refusal != nil {
				return
			}
		}
	})
	return refusal, err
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
	case !e.Withdrawn && !slices.ContainsFunc(named, allowed):
		return ErrMayNotConfirm
	}
	return nil
}
