package evaluate

import "github.com/credence-health/credence/internal/simulate/ehr"

// wroteNothing flags every reader who wrote nothing in the record.
func wroteNothing(l *ehr.Log) pairSet {
	flagged := scoredPairs(l)
	for _, n := range l.Notes {
		delete(flagged, n.Pair)
	}
	return flagged
}
