package consumers_test

import (
	"testing"
	"time"

	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/schemas"
)

// awaitCase returns the newest case on the topic, once that is in a state and past a revision.
func (c *cluster) awaitCase(state schemas.CaseState, after int64) (newest *schemas.Case) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		for _, m := range c.messages(schemas.CaseTopic()) {
			result, err := schemas.DecodeResult(m.Value)
			check(c.t, err)
			newest = result.(*schemas.Case)
		}
		if newest != nil && newest.State == state && newest.Revision > after {
			return newest
		}
	}
	c.t.Fatalf("the newest case is %+v, want one that is %s", newest, state)
	return nil
}

func testCases(t *testing.T, c *cluster) {
	c.withWorker()(parseEvents(t, `{"type":"access","time":"2026-12-02T10:00:00Z","doctor":"karen","patient":"zoe"}
		{"type":"relationship","time":"2026-01-01","doctor":"karen","patient":"zoe","kind":"family"}`))
	open := c.awaitCase(schemas.CaseOpen, 0)
	check(t, orders.Send(t.Context(), c.kafka, schemas.Order{Action: schemas.OrderReview, By: "olga", Review: open.Review(schemas.CaseProper, "asked")}))
	closed := c.awaitCase(schemas.CaseProper, open.Revision)
	c.wipe()
	if rebuilt := c.awaitCase(schemas.CaseProper, closed.Revision); rebuilt.ID != open.ID || len(rebuilt.Reviews) != 1 || rebuilt.Reviews[0].Note != "asked" {
		t.Errorf("after a rebuild the case is %+v", rebuilt)
	}
}
