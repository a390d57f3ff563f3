package readrules

import (
	"slices"

	"github.com/credence-health/credence/schemas"
)

var recordsForgotten = newGround(0, "records_forgotten", "The patient's records of that time have been erased or have expired, so this read cannot be judged.")

// restsOnRecords reports whether a note or an encounter would have explained an unusual read.
func (f *Finding) restsOnRecords() bool {
	return f.Unusual && !slices.Contains([]schemas.Reason{afterLeaving.Reason, ownChart.Reason, family.Reason, household.Reason}, f.Reasons[0])
}

// WithoutRecords corrects a finding that was made after the notes and encounters of its time had gone. Their
// loss must neither accuse a reader nor clear one, so what was found before stands. That may be zero.
func (f *Finding) WithoutRecords(before Finding) {
	switch {
	case f.Unusual && !f.restsOnRecords():
	case before.restsOnRecords() || f.Unusual && before.Judged && !before.Unusual:
		f.Judged, f.Unusual, f.Risk, f.Reasons = before.Judged, before.Unusual, before.Risk, before.Reasons
	case f.Unusual:
		f.Judged, f.Unusual, f.Risk, f.Reasons = false, false, 0, []schemas.Reason{recordsForgotten.Reason}
	}
}
