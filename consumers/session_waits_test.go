package consumers

import (
	"testing"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

func TestOnlyInputHoldsUpAnswers(t *testing.T) {
	b, ends := newBench(t), broker.Extents{}
	for _, topic := range schemas.Topics() {
		ends[topic.Name] = broker.Extent{Ends: []int64{1}}
	}
	w := newWaitWatcher(&session{replica: b.replica, metrics: b.metrics})
	w.ends.Store(&ends)
	check(t, w.look(t.Context()))
	for topic, want := range map[string]bool{"records": true, "reliability": false, "dead-letters": false} {
		if got := w.lagging[state.Partition{Topic: topic}] != nil; got != want {
			t.Errorf("waiting for %s is %v, want %v", topic, got, want)
		}
	}
}
