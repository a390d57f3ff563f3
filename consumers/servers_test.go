package consumers_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// bundleFrom has an Observation of patient 7 on the server that the id starts with.
func bundleFrom(id string) []byte {
	return fmt.Appendf(nil, `{"resourceType":"Bundle","entry":[{"fullUrl":"https://%c.example/fhir/Observation/%s","resource":`+
		`{"resourceType":"Observation","id":%[2]q,"code":{"text":"pulse"},"subject":{"reference":"Patient/7"}}},`+
		`{"resource":{"resourceType":"ValueSet","id":"v"}}]}`, id[0], id)
}

func resourceFrom(t *testing.T, id string) schemas.Event {
	resources, _, err := fhir.Decode(bundleFrom(id))
	check(t, err)
	return resources[0]
}

func mustChart(t *testing.T, view *consumers.View, want ...string) {
	t.Helper()
	records, _, err := view.Records(t.Context(), "7", "", 100)
	check(t, err)
	var got []string
	for _, r := range records {
		got = append(got, strings.TrimPrefix(r.ID, "Observation/"))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("patient 7 has the records %q, want %q", got, want)
	}
}

func TestAFolderRemembersItsFHIRServer(t *testing.T) {
	dir := t.TempDir()
	// Each command ends in a checkpoint.
	command := func(do func(*consumers.Embedded) error, chart ...string) error {
		t.Helper()
		pipeline, err := consumers.Open(t.Context(), dir, consumers.Settings{})
		check(t, err)
		defer func() { check(t, pipeline.Close()) }()
		outcome := do(pipeline)
		view, err := pipeline.View(t.Context())
		check(t, err)
		mustChart(t, view, chart...)
		return outcome
	}
	load := func(id string) func(*consumers.Embedded) error {
		return func(e *consumers.Embedded) error {
			return consumers.IngestFrom(t.Context(), e, schemas.Load{ID: id}, func(yield func(schemas.Event, int) bool) { yield(resourceFrom(t, id), 0) }, nil)
		}
	}
	undo := func(id string) func(*consumers.Embedded) error {
		return func(e *consumers.Embedded) error { return e.Undo(t.Context(), id, "olive") }
	}
	refused := func(err error) {
		t.Helper()
		if invalid, ok := errors.AsType[*schemas.InvalidError](err); !ok || invalid.Cause != schemas.CauseAmbiguous {
			t.Fatalf("a second server gave %v", err)
		}
	}
	check(t, command(load("a1"), "a1"))
	refused(command(load("b1"), "a1"))
	check(t, command(load("a2"), "a1", "a2"))
	check(t, command(undo("a1"), "a2"))
	refused(command(load("b2"), "a2"))
	check(t, command(undo("a2")))
	check(t, command(load("b3"), "b3"))
	refused(command(load("a3"), "b3"))
}

func testSecondServer(t *testing.T, c *cluster) {
	for range 2 {
		c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today})
	}
	message := func(id string) *kgo.Record {
		return &kgo.Record{Topic: c.topic("fhir"), Key: []byte(id), Value: bundleFrom(id), Headers: []kgo.RecordHeader{{Key: schemas.HeaderLoad, Value: []byte(id)}}}
	}
	undo := func(id string) {
		time.Sleep(2 * time.Millisecond) // so that it has a timestamp of its own
		check(t, orders.Send(t.Context(), c.kafka, schemas.Order{Action: schemas.OrderUndo, Load: id, By: "olive"}))
	}
	// holds looks at patient 7, and again after a rebuild.
	holds := func(refused int64, chart ...string) {
		t.Helper()
		for _, rebuilt := range []bool{false, true} {
			if got := c.wait().Totals.Refused; got != refused {
				t.Errorf("rebuilt=%t: %d messages were refused, want %d", rebuilt, got, refused)
			}
			view, err := consumers.Inspect(t.Context(), c.redis, c.kafka.Namespace, consumers.Settings{Now: today})
			check(t, err)
			mustChart(t, view, chart...)
			if check(t, view.Close()); !rebuilt {
				c.wipe()
			}
		}
	}
	// The second server's messages lie on all partitions, so a rebuild meets some of them first.
	c.send(message("a1"))
	c.wait()
	c.send(message("b1"), message("b2"), message("b3"), message("b4"), message("b5"), message("a2"))
	c.publish([]schemas.Event{resourceFrom(t, "b6")})
	c.wait()
	undo("a1")
	c.send(message("b7"))
	holds(7, "a2")

	undo("a2")
	c.send(message("b8"))
	c.wait()
	c.send(message("a3"))
	holds(8, "b8")
	if skipped := c.wait().Totals.Skipped; skipped != 10 {
		t.Errorf("%d resources count as skipped, want the 10 ValueSets", skipped)
	}
}
