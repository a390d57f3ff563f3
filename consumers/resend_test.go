package consumers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

func (c *cluster) sendVersion(author string, headers ...kgo.RecordHeader) *kgo.Record {
	time.Sleep(2 * time.Millisecond) // so that it has a timestamp of its own
	m := &kgo.Record{Topic: c.topic("records"), Headers: headers,
		Value: fmt.Appendf(nil, `{"id":"r","patient":"p","practitioner":%q,"fields":[{"name":"n"}]}`, author)}
	c.send(m)
	return m
}

func (c *cluster) mustBeBy(want string) {
	c.t.Helper()
	c.wait()
	view, err := consumers.Inspect(c.t.Context(), c.redis, c.kafka.Namespace, consumers.Settings{Now: today})
	check(c.t, err)
	defer view.Close()
	if records, _, _ := view.Records(c.t.Context(), "p", "", 1); len(records) != 1 || string(records[0].Fields[0].Practitioner) != want {
		c.t.Fatalf("got %+v, want the version by %s", records[0].Fields, want)
	}
}

func (c *cluster) letters() (letters []deadletter.Letter) {
	c.wait()
	for letter, err := range deadletter.All(c.t.Context(), c.kafka) {
		check(c.t, err)
		letters = append(letters, letter)
	}
	return letters
}

func (c *cluster) resend(letter deadletter.Letter) {
	one := func(yield func(deadletter.Letter, error) bool) { yield(letter, nil) }
	_, err := deadletter.Resend(c.t.Context(), c.kafka, one, func(_ deadletter.Letter, why error) { c.t.Error(why) })
	check(c.t, err)
}

func TestAResentMessageKeepsItsPlaceAmongVersions(t *testing.T) {
	t.Parallel()
	for _, refusals := range []int{1, 3} {
		for corrected, want := range map[bool]string{true: "corrected", false: "refused"} {
			t.Run(fmt.Sprint(refusals, " refusals, won by the ", want), func(t *testing.T) {
				t.Parallel()
				c := fakeCluster(t)
				c.withWorker()
				c.sendVersion("first")
				c.sendVersion(strings.Repeat("dr", 300)) // too long for an id
				if corrected {
					c.sendVersion("corrected")
				}
				letter := c.letters()[0]
				for seen := []string{letter.Origin()}; len(seen) < refusals; seen = append(seen, letter.Origin()) {
					c.resend(letter)
					letters := c.letters()
					letter = letters[slices.IndexFunc(letters, func(d deadletter.Letter) bool { return !slices.Contains(seen, d.Origin()) })]
				}
				// This stands for the cause having gone.
				letter.Value = []byte(`{"id":"r","patient":"p","practitioner":"refused","fields":[{"name":"n"}]}`)
				c.resend(letter)
				c.mustBeBy(want)
			})
		}
	}
}

func TestAHeaderCannotMakeAVersionLater(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	c.withWorker()
	c.sendVersion("old", kgo.RecordHeader{Key: "credence_first_published", Value: []byte("9999999999999/0@0")})
	c.sendVersion("corrected", kgo.RecordHeader{Key: "credence_first_published", Value: []byte("yesterday")})
	c.mustBeBy("corrected")
}

// The first release wrote no timestamp in its letters.
func TestALetterWithoutATimestampRevivesNothing(t *testing.T) {
	t.Parallel()
	c := fakeCluster(t)
	c.withWorker()
	original := c.sendVersion("old")
	c.sendVersion("corrected")
	letter := deadletter.Letter{Message: producers.Message{Topic: original.Topic, Partition: int(original.Partition), Offset: original.Offset, Value: original.Value}}
	c.resend(letter)
	letter.Value = []byte(`{"id":"r","patient":"p","practitioner":"not on the topic","fields":[{"name":"n"}]}`)
	c.resend(letter)
	c.mustBeBy("corrected")

	var stamps, want []string
	for _, m := range c.messages(schemas.Topic{Name: "records"}) {
		if stamp := headerOf(m, "credence_first_published"); stamp != "" {
			stamps = append(stamps, stamp)
		} else if m.Partition == original.Partition && m.Offset == original.Offset {
			want = []string{fmt.Sprintf("1/%d@%d", m.Partition, m.Offset), fmt.Sprintf("%d/%d@%d", m.Timestamp.UnixMilli(), m.Partition, m.Offset)}
		}
	}
	if slices.Sort(stamps); !slices.Equal(stamps, want) {
		t.Errorf("the resent messages have the stamps %q, want %q", stamps, want)
	}
}
