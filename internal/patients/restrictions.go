package patients

import (
	"context"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A log can outlive the record which said that one of its indicators is restricted. That
// name must go with the record, so only the fact stays that there was one.

func lostRestrictionCell(patient string) store.Cell {
	return patientCell(lostRestrictionPrefix, patient, "dated")
}

// noteForgotten takes a version that a patient's records have lost, or never got.
func (o *Owner) noteForgotten(patient string, v RecordVersion) {
	dated := dateIn(nil, v, dateOfRecord)
	erased := o.policy.Horizon(erasure.Records, patient).OfErasure().Forgets(dated, v.First.Millis)
	if !erased && slices.ContainsFunc(v.Content.Fields.unpack(nil), func(f schemas.Field) bool { return f.Restricted }) {
		var row pack.Writer
		row.Time(dated)
		o.tx.Set(lostRestrictionCell(patient), string(row))
	}
}

// forgetLostRestriction leaves an erased patient no mark. Where their log is kept, the erasure itself tells.
func (o *Owner) forgetLostRestriction(key store.Scan, rows []store.Row, h erasure.Horizon) {
	if len(rows) > 0 && h.Erases(pack.NewReader(rows[0].Value).Time()) {
		o.tx.Set(lostRestrictionCell(key.Key[1:]), "")
	}
}

// restrictionsOf takes all of a patient's ids, and their chart.
func (r *Reader) restrictionsOf(ctx context.Context, ids []string, c *chart) (*auditrec.Restrictions, error) {
	marks, err := r.shards.Rows(ctx, keysOf(lostRestrictionPrefix, ids))
	if err != nil {
		return nil, err
	}
	logOutlivedErasure := func(id string) bool {
		return r.policy.Horizon(erasure.Records, id).OfErasure() != r.policy.Horizon(erasure.Accesses, id).OfErasure()
	}
	restrictions := auditrec.NewRestrictions(len(slices.Concat(marks...)) > 0 || slices.ContainsFunc(ids, logOutlivedErasure))
	for f := range c.fields {
		restrictions.AddField(f)
	}
	return restrictions, nil
}
