package evaluate

import (
	"maps"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

func writers(l *ehr.Log) pairSet {
	wrote := pairSet{}
	for _, n := range l.Notes {
		wrote[n.Pair] = true
	}
	return wrote
}

// wroteNothing flags every reader who wrote nothing in the record.
func wroteNothing(l *ehr.Log) pairSet {
	flagged := scoredPairs(l)
	for pair := range writers(l) {
		delete(flagged, pair)
	}
	return flagged
}

// flaggedByAudits flags what the audits of some pairs' patients call unusual. To save
// time it gives them the first row of each opening, and not the whole burst.
func flaggedByAudits(l *ehr.Log, pairs pairSet) pairSet {
	history, patients := auditrec.NewHistory(), map[string]bool{}
	for _, o := range l.Openings {
		history.Add(&schemas.Access{Time: o.Time, Doctor: o.Reader, Patient: o.Patient})
		if pairs[o.Pair] {
			patients[o.Patient] = true
		}
	}
	wrote, flagged := writers(l), pairSet{}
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

// auditedPairs keeps all snooping pairs, and the proper ones of a fifth of the
// patients, since auditing everybody would take longer than all the rest.
func auditedPairs(l *ehr.Log) pairSet {
	pairs := scoredPairs(l)
	maps.DeleteFunc(pairs, func(p ehr.Pair, _ bool) bool {
		_, snooping := l.Snooping[p]
		return !snooping && xxhash.Sum64String(p.Patient)%5 != 0
	})
	return pairs
}
