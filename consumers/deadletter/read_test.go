package deadletter

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

func tailedLetter(d Letter, maxBytes int) (messages []producers.Message) {
	for _, r := range d.Records("t.dead-letters", maxBytes) {
		messages = append(messages, producers.Message{Key: r.Key, Value: r.Value, Headers: r.Headers})
	}
	return messages
}

func TestDeadLettersComeBackWholeAndOnce(t *testing.T) {
	long := make([]byte, 9000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(long)
	for name, message := range map[string]producers.Message{
		"small":            {Key: []byte("k"), Value: []byte("v")},
		"our header names": {Value: []byte("v"), Headers: []producers.Header{broker.Header(schemas.HeaderErrorTopic, "x"), broker.Header(schemas.HeaderParts, "2")}},
		"split":            {Key: []byte("k"), Value: long},
		"wrapped":          {Key: bytes.Repeat([]byte("k"), 3000), Value: long, Headers: []producers.Header{broker.Header("not UTF-8: \xff", "v")}},
	} {
		t.Run(name, func(t *testing.T) {
			message.Topic, message.Partition, message.Offset, message.Time = "t.ratings", 2, 17, time.UnixMilli(1_800_000_000_123)
			want := Letter{message, schemas.CauseMalformed, "why"}
			messages := slices.Concat(tailedLetter(want, 2000), tailedLetter(want, 2000), tailedLetter(want, 1200))
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(messages), func(i, j int) { messages[i], messages[j] = messages[j], messages[i] })
			j := newJoiner()
			var got []Letter
			for _, m := range messages {
				if letter, ok := j.add(m); ok {
					got = append(got, letter)
				}
			}
			if !reflect.DeepEqual(got, []Letter{want}) || j.leftOut() != nil {
				t.Errorf("got %d letters, or not the one sent; left out: %v", len(got), j.leftOut())
			}
		})
	}
}

func TestAWrappedLetterIsJSONWithBase64(t *testing.T) {
	letter := Letter{Message: producers.Message{Key: []byte("k"), Value: []byte("v"), Headers: []producers.Header{broker.Header("h", "1")}}}
	const want = `{"key":"aw==","value":"dg==","headers":[{"key":"aA==","value":"MQ=="}]}`
	if got := string(letter.Records("t.dead-letters", 20)[0].Value); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUnreadableDeadLettersAreCounted(t *testing.T) {
	j := newJoiner()
	parts := tailedLetter(Letter{Message: producers.Message{Topic: "t.ratings", Value: make([]byte, 9000)}}, 2000)
	for _, m := range append(parts[1:], producers.Message{Value: []byte("stray")}) {
		if _, ok := j.add(m); ok {
			t.Error("got a letter")
		}
	}
	if left, ok := errors.AsType[*UnreadableError](j.leftOut()); !ok || *left != (UnreadableError{Incomplete: 1, Foreign: 1}) {
		t.Errorf("left out: %v", j.leftOut())
	}
}
