package evaluate

import (
	"testing"
	"time"

	"github.com/credence-health/credence/internal/simulate/ehr"
)

func TestPairsCountOnceAndOnlyPeopleAfterTheWarmUp(t *testing.T) {
	warm := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	by := func(reader string) ehr.Pair { return ehr.Pair{Reader: reader, Patient: "p"} }
	l := &ehr.Log{
		WarmedUp: warm,
		Openings: []ehr.Opening{{Pair: by("early"), Time: warm.Add(-time.Second)}},
		Notes:    []ehr.Note{{Pair: by("doctor")}, {Pair: by("forger")}},
		Services: map[string]bool{"robot": true},
		Snooping: map[ehr.Pair]ehr.Snooping{by("stranger"): {Kind: ehr.Dormant, InLog: true}, by("forger"): {Kind: ehr.OwnOrKin}},
	}
	for _, reader := range []string{"doctor", "aide", "aide", "robot", "stranger", "forger"} {
		l.Openings = append(l.Openings, ehr.Opening{Pair: by(reader), Time: warm})
	}
	var got flagging
	got.mark(l, wroteNothing(l))
	if got.proper != (fraction{1, 2}) || got.all != (fraction{1, 2}) || got.inLog != (fraction{1, 1}) {
		t.Errorf("got %+v, want 1 of 2 proper pairs, 1 of 2 snoopers, and the 1 whom the log shows", got)
	}
}
