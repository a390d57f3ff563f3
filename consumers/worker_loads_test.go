package consumers_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/schemas"
)

func (c *cluster) loads() (lines []string) {
	c.wait()
	view, err := consumers.Inspect(c.t.Context(), c.redis, c.kafka.Namespace, consumers.Settings{Now: today})
	check(c.t, err)
	defer view.Close()
	for _, l := range view.Loads() {
		lines = append(lines, fmt.Sprintf("%s (%s) %v refused=%d undone=%t", l.ID, l.Name, l.Taken, l.Refused, l.Undone != nil))
	}
	return lines
}

func testUndo(t *testing.T, c *cluster) {
	drive, seen := c.withWorker(), newReader(t)
	seen.take(drive(parseEvents(t, story)))
	inLoad := func(topic, value string) *kgo.Record {
		return &kgo.Record{Topic: c.topic(topic), Value: []byte(value), Headers: []kgo.RecordHeader{
			{Key: schemas.HeaderLoad, Value: []byte("nightly-7")}, {Key: schemas.HeaderLoadName, Value: []byte("board.csv")},
		}}
	}
	c.send(inLoad("malpractice-reports", complaint))
	mustSee(t, seen.take(c.results()), "record sara/mole uncertain [uncertain] was reliable")

	const order = `{"order":"undo","load":"nightly-7","by":"a producer"}`
	for _, topic := range schemas.InputTopics() {
		c.send(&kgo.Record{Topic: c.topic(topic.Name), Value: []byte(order)})
	}
	if results, refused := c.results(), c.wait().Totals.Refused; len(results) > 0 || int(refused) != len(schemas.InputTopics()) {
		t.Errorf("an order on each input topic gave %d results and %d dead letters", len(results), refused)
	}

	check(t, orders.Send(t.Context(), c.kafka, schemas.Order{Action: schemas.OrderUndo, Load: "nightly-7", By: "olive"}))
	mustSee(t, seen.take(c.results()), "record sara/mole reliable [reliable] was uncertain")
	c.send(inLoad("malpractice-reports", complaint))
	for _, when := range []string{"a late repeat", "a rebuild"} {
		if again := c.results(); len(again) > 0 {
			t.Errorf("%s said %q", when, seen.take(again))
		}
		mustSee(t, c.loads(), "nightly-7 (board.csv) map[report:1] refused=1 undone=true")
		c.wipe()
	}
	mustSee(t, seen.take(drive(parseEvents(t, complaint))), "record sara/mole uncertain [uncertain] was reliable")
}
