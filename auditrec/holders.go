package auditrec

import (
	"cmp"
	"slices"
)

// holders estimates the number of patients of whom all of a set was ever read:
//
//	holders(set) ≈ holders(rarest) · auditors(set) / auditors(rarest)
//
// The index knows every indicator's holders, but which indicators go together only
// of the patients who audit. So those serve as a sample. The estimate is exact for a
// set of one, and wherever the rarest indicator is always read with the others.
func (x *Index) holders(t uint32) float64 {
	set := &x.sets[t]
	rarest := &x.indicators[slices.MinFunc(set.indicators, func(a, b uint32) int {
		return cmp.Or(cmp.Compare(x.indicators[a].lastReads.total, x.indicators[b].lastReads.total), x.byName(a, b))
	})]
	if !set.counted {
		j := x.filedUnder(t)
		set.counted, j.countedSets = true, append(j.countedSets, t)
		x.marks.reset(x.auditors.Len())
		x.marks.add(&rarest.auditors)
		for n := range x.marks.all {
			a := x.auditors.At(n)
			if x.spread(&a.row); a.commands != nil && x.held.hasAll(set.indicators) {
				set.holdingAuditors++
			}
		}
	}
	// The counts of days can lag behind the auditors' rows for a moment.
	all := max(rarest.lastReads.total, rarest.holdingAuditors)
	return float64(all) * float64(set.holdingAuditors) / float64(max(rarest.holdingAuditors, 1))
}

// countHolder enters the auditor whose indicators are in x.held as a holder,
// or with a sign of -1 takes them out.
func (x *Index) countHolder(sign int) {
	for _, j := range x.held.keys {
		x.indicators[j].holdingAuditors += sign
		for _, t := range x.indicators[j].countedSets {
			if set := &x.sets[t]; x.held.hasAll(set.indicators) {
				set.holdingAuditors += sign
			}
		}
	}
}
