package consumers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/schemas"
)

func (c *cluster) holdings(patient string) string {
	c.wait()
	view, err := consumers.Inspect(c.t.Context(), c.redis, c.kafka.Namespace, consumers.Settings{Now: today})
	check(c.t, err)
	defer view.Close()
	h, err := view.Holdings(c.t.Context(), patient)
	check(c.t, err)
	return fmt.Sprintf("%s records=%d accesses=%d holds=%d", h.IDs, h.Records, h.Accesses, len(h.Holds))
}

func testErasure(t *testing.T, c *cluster) {
	const chart = `{"type":"record","id":"mole","patient":"mrn-5","time":"2026-12-01","practitioner":"tony","fields":["diagnosis"]}
		{"type":"access","time":"2026-12-02T10:00:00Z","doctor":"karen","patient":"zoe"}
		{"type":"alias","kind":"patient","id":"zoe","same_as":["mrn-5"],"time":"2026-12-03"}`
	drive := c.withWorker()
	drive(parseEvents(t, chart))
	order := func(action schemas.OrderAction) {
		check(t, orders.Send(t.Context(), c.kafka, schemas.Order{Action: action, Patients: []string{"zoe", "mrn-5"}, Logs: schemas.EraseLogs, By: "olive"}))
	}

	for _, topic := range schemas.InputTopics() {
		c.send(&kgo.Record{Topic: c.topic(topic.Name), Value: []byte(`{"order":"erase","patients":["zoe","mrn-5"],"logs":"erase","by":"a producer"}`)})
	}
	order(schemas.OrderHold)
	order(schemas.OrderErase)
	mustSee(t, []string{c.holdings("mrn-5")}, "[zoe mrn-5] records=1 accesses=1 holds=2")
	if refused := c.wait().Totals.Refused; int(refused) != len(schemas.InputTopics())+1 {
		t.Errorf("%d orders were refused, want those on the input topics and the one under the hold", refused)
	}

	order(schemas.OrderRelease)
	order(schemas.OrderErase)
	c.wait()
	var told []string
	for _, m := range c.messages(schemas.ResultTopics()...) {
		if result, err := schemas.DecodeResult(m.Value); err == nil && result.Type() == schemas.TypeErasure {
			told = append(told, strings.TrimPrefix(m.Topic, c.topic(""))+" "+string(m.Key))
		}
	}
	for _, topic := range []string{"reliability", "audit-results", "recommendations"} {
		if !slices.Contains(told, topic+" zoe") || !slices.Contains(told, topic+" mrn-5") {
			t.Errorf("the notices are %q, and lack some on %s", told, topic)
		}
	}

	c.publish(parseEvents(t, chart))
	for range 2 { // after a late repeat, and after a rebuild
		for _, id := range []string{"zoe", "mrn-5"} {
			mustSee(t, []string{c.holdings(id)}, "["+id+"] records=0 accesses=0 holds=0")
		}
		if again := slices.DeleteFunc(c.results(), func(r schemas.Result) bool { return r.Type() == schemas.TypeErasure }); len(again) > 0 {
			t.Errorf("got the results %v", again)
		}
		c.wipe()
	}
}
