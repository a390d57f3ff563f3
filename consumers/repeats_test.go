package consumers_test

import (
	"slices"
	"testing"

	"github.com/credence-health/credence/schemas"
)

func TestRepeatsOnFakes(t *testing.T) {
	t.Parallel()
	testRepeats(t, fakeCluster(t))
}

const auditStory = `{"type":"access","time":"2026-12-01T10:00:00Z","doctor":"bob","patient":"alice","indicators":["glucose"]}
{"type":"audit_command","id":"c","time":"2026-12-05","patient":"alice"}
{"type":"recommendation_request","id":"r","patient":"alice"}
`

// testRepeats holds that a patient never gets an old answer under a new id.
func testRepeats(t *testing.T, c *cluster) {
	drive := c.withWorker()
	newIDs := func() (ids []string) {
		c.wait()
		for _, m := range c.messages(schemas.ResultTopics()...) {
			ids = append(ids, headerOf(m, schemas.HeaderID))
		}
		slices.Sort(ids)
		return ids
	}
	c.publish(parseEvents(t, auditStory))
	first := newIDs()
	if len(slices.Compact(slices.Clone(first))) != 3 {
		t.Fatalf("an audit and two recommendations have the ids %q", first)
	}

	c.publish(parseEvents(t, auditStory))
	if again := newIDs(); !slices.Equal(again, first) {
		t.Errorf("a second publication gives the ids %q, want %q", again, first)
	}

	// A late access would show in the audit, if a rebuild answered it again.
	drive(parseEvents(t, `{"type":"access","time":"2026-12-02T10:00:00Z","doctor":"eve","patient":"alice","indicators":["cd4"]}`))
	c.wipe()
	results := drive(parseEvents(t, `{"type":"recommendation_request","id":"after","patient":"zoe"}`))
	if len(results) != 1 || results[0].Key() != "zoe" {
		t.Errorf("a rebuild gives %d results, want only the new one", len(results))
	}

	c.publish(parseEvents(t, auditStory))
	if changed := newIDs(); len(changed) != 3 || slices.ContainsFunc(changed, func(id string) bool { return slices.Contains(first, id) }) {
		t.Errorf("answers that have changed have the ids %q, after %q", changed, first)
	}
}
