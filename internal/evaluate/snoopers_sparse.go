package evaluate

import (
	"slices"

	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

// sparseLog returns the log of the hospital of the other experiments. It has only doctors,
// who see a patient every week or two, so it shows the rules on a log of another build.
// Its log can show a snooper from another ward, and its last two thirds are scored.
func sparseLog(seed uint64) (*ehr.Log, error) {
	patients, err := defaultPatients(seed)
	if err != nil {
		return nil, err
	}
	l := &ehr.Log{End: simulate.DefaultConfig().End, Snooping: map[ehr.Pair]ehr.Snooping{}}
	l.WarmedUp = l.End.AddDate(0, 0, -120)
	for _, p := range patients {
		if p.Snooper != "" {
			l.Snooping[ehr.Pair{Reader: p.Snooper, Patient: p.ID}] = ehr.Snooping{Kind: ehr.OtherWard, InLog: !p.SameWard}
		}
		for _, event := range p.Events {
			switch e := event.(type) {
			case *schemas.Access:
				l.Openings = append(l.Openings, ehr.Opening{Pair: ehr.Pair{Reader: e.Doctor, Patient: p.ID}, Time: e.Time, Rows: 1})
			case *schemas.Record:
				l.Notes = append(l.Notes, ehr.Note{Pair: ehr.Pair{Reader: e.Practitioner, Patient: p.ID}, Time: e.Time})
			}
		}
	}
	slices.SortStableFunc(l.Openings, func(a, b ehr.Opening) int { return a.Time.Compare(b.Time) })
	return l, nil
}
