//go:build integration

package credencetest_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/credencetest"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { credencetest.Main(m) }

func experiences(practitioner string, outcome schemas.Outcome, n int) []schemas.Event {
	var events []schemas.Event
	for i := range n {
		evidence := schemas.Evidence{ID: string(outcome) + strconv.Itoa(i), Time: time.Now(), Practitioner: practitioner}
		events = append(events, &schemas.Experience{Evidence: evidence, Outcome: outcome})
	}
	return events
}

func verdicts(c *credencetest.Credence) []schemas.Verdict {
	var verdicts []schemas.Verdict
	for _, result := range c.Results() {
		if r, ok := result.(*schemas.Reliability); ok {
			verdicts = append(verdicts, r.Verdict)
		}
	}
	return slices.Compact(verdicts) // a result may be delivered twice
}

func TestVerdictIsGivenAndRevised(t *testing.T) {
	credence, other := credencetest.Start(t, consumers.Settings{}), credencetest.Start(t, consumers.Settings{})

	record := &schemas.Record{ID: "r1", Patient: "p1", Practitioner: "tony", Fields: []schemas.Field{{Name: "pulse"}}}
	credence.Publish(append(experiences("tony", schemas.Good, 30), record)...)
	if got := verdicts(credence); !slices.Equal(got, []schemas.Verdict{schemas.Reliable}) {
		t.Fatalf("after 30 good experiences the verdicts are %v, want reliable", got)
	}

	credence.Publish(experiences("tony", schemas.Bad, 200)...)
	if got := verdicts(credence); got[len(got)-1] != schemas.Unreliable {
		t.Errorf("after 200 bad experiences the verdicts are %v, want unreliable last", got)
	}
	if got := other.Results(); len(got) > 0 {
		t.Errorf("another Credence on the same servers has %d results, want none", len(got))
	}
}
