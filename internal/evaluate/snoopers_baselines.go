package evaluate

import (
	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

func writers(l *ehr.Log) map[ehr.Pair]bool {
	wrote := map[ehr.Pair]bool{}
	for _, n := range l.Notes {
		wrote[n.Pair] = true
	}
	return wrote
}

// wroteNothing flags every reader who wrote nothing in the record.
func wroteNothing(l *ehr.Log) map[ehr.Pair]bool {
	flagged := scoredPairs(l)
	for pair := range writers(l) {
		delete(flagged, pair)
	}
	return flagged
}

// flaggedByAudits flags what the patients' audits call unusual. To save time it
// gives them the first row of each opening, and not the whole burst.
func flaggedByAudits(l *ehr.Log) map[ehr.Pair]bool {
	history, patients := auditrec.NewHistory(), map[string]bool{}
	for _, o := range l.Openings {
		history.Add(&schemas.Access{Time: o.Time, Doctor: o.Reader, Patient: o.Patient})
		patients[o.Patient] = true
	}
	wrote, flagged := writers(l), map[ehr.Pair]bool{}
	for patient := range patients {
		audit := history.Audit(auditrec.DefaultParams(), &schemas.AuditCommand{Patient: patient, From: l.WarmedUp},
			func(reader string) bool { return wrote[ehr.Pair{Reader: reader, Patient: patient}] })
		for _, a := range audit.Accesses {
			if *a.Unusual {
				flagged[ehr.Pair{Reader: a.Doctor, Patient: patient}] = true
			}
		}
	}
	return flagged
}
