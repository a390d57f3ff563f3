package deadletter

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// Origin says where the refused message was, such as "credence.ratings/2@17".
func (d Letter) Origin() string {
	return broker.Origin(&kgo.Record{Topic: d.Topic, Partition: int32(d.Partition), Offset: d.Offset})
}

// A Part is one message of the dead-letter topic. Most are a whole letter.
type Part struct {
	Letter
	schemas.Split
	// Wrapped says that the parts join to the JSON of the key, value and headers, not to the value alone.
	Wrapped bool
}

// Parse reads a message of the dead-letter topic, and reports whether
// it is one that a worker could have written.
func Parse(m producers.Message) (part Part, ok bool) {
	// Ours come last. The original may have headers of the same names.
	start := len(m.Headers) - 1
	for start >= 0 && m.Headers[start].Key != schemas.HeaderErrorTopic {
		start--
	}
	if start < 0 {
		return part, false
	}
	ours := map[string]string{}
	for _, h := range m.Headers[start:] {
		ours[h.Key] = string(h.Value)
	}
	partition, partitionErr := strconv.ParseInt(ours[schemas.HeaderErrorPartition], 10, 32)
	offset, offsetErr := strconv.ParseInt(ours[schemas.HeaderErrorOffset], 10, 64)
	part.Letter = Letter{
		Message: producers.Message{Topic: ours[schemas.HeaderErrorTopic], Partition: int(partition), Offset: offset, Key: m.Key, Value: m.Value},
		Cause:   schemas.Cause(ours[schemas.HeaderErrorCause]), Detail: ours[schemas.HeaderErrorDetail],
	}
	if millis, err := strconv.ParseInt(ours[schemas.HeaderTimestamp], 10, 64); err == nil {
		part.Time = time.UnixMilli(millis)
	}
	if part.Wrapped = start == 1 && m.Headers[0].Key == schemas.HeaderWrapped; !part.Wrapped {
		part.Headers = append(part.Headers, m.Headers[:start]...)
	}
	if count, split := ours[schemas.HeaderParts]; split {
		part.Parts, _ = strconv.Atoi(count) // 0 fails the check below
		part.Part, _ = strconv.Atoi(ours[schemas.HeaderPart])
		if part.Part < 1 || part.Part > part.Parts {
			return part, false
		}
	}
	return part, partitionErr == nil && offsetErr == nil
}

// UnreadableError counts what [All] had to leave out.
type UnreadableError struct {
	Incomplete int // letters with parts that have expired or are still to come
	Foreign    int // messages that no worker wrote
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("left out %d dead letters with parts missing and %d messages that are no dead letters", e.Incomplete, e.Foreign)
}

// All yields each refused message once and whole, as far as the topic
// now reaches. An error is the last thing yielded; after an
// [*UnreadableError], all the other letters have been.
func All(ctx context.Context, kafka connect.Kafka) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		j := newJoiner()
		for m, err := range producers.Tail(ctx, kafka, []string{schemas.DeadLetterTopic().Name}, false) {
			if err != nil {
				yield(Letter{}, err)
				return
			}
			if letter, ok := j.add(m); ok && !yield(letter, nil) {
				return
			}
		}
		if err := j.leftOut(); err != nil {
			yield(Letter{}, err)
		}
	}
}

// A joiner puts parts together, in any order, and drops repeats: a worker that
// dies between a letter and its commit leaves the letter to be sent again.
type joiner struct {
	pending map[splitting]map[int][]byte // values by part
	whole   map[string][][sha256.Size]byte
	foreign int
}

// A splitting is one way in which a letter was cut. A worker that has learned
// of a lower limit cuts the same letter into more parts.
type splitting struct {
	origin  string
	parts   int
	wrapped bool
}

func newJoiner() *joiner {
	return &joiner{pending: map[splitting]map[int][]byte{}, whole: map[string][][sha256.Size]byte{}}
}

// add returns a letter if m completes one that is new.
func (j *joiner) add(m producers.Message) (Letter, bool) {
	part, ok := Parse(m)
	if !ok {
		j.foreign++
		return Letter{}, false
	}
	letter := part.Letter
	if part.Parts > 0 {
		if letter.Value, ok = j.join(part); !ok {
			return Letter{}, false
		}
	}
	if part.Wrapped && letter.unwrap() != nil {
		j.foreign++
		return Letter{}, false
	}
	// The content counts too, since a recreated topic uses its offsets again.
	sum, origin := sha256.Sum256(letter.Value), letter.Origin()
	if slices.Contains(j.whole[origin], sum) {
		return Letter{}, false
	}
	j.whole[origin] = append(j.whole[origin], sum)
	return letter, true
}

func (j *joiner) join(part Part) (value []byte, complete bool) {
	key := splitting{part.Origin(), part.Parts, part.Wrapped}
	if j.pending[key] == nil {
		j.pending[key] = map[int][]byte{}
	}
	values := j.pending[key]
	if values[part.Part] = bytes.Clone(part.Value); len(values) < part.Parts {
		return nil, false
	}
	delete(j.pending, key)
	for _, n := range slices.Sorted(maps.Keys(values)) {
		value = append(value, values[n]...)
	}
	return value, true
}

func (j *joiner) leftOut() error {
	incomplete := map[string]bool{}
	for key := range j.pending {
		if j.whole[key.origin] == nil {
			incomplete[key.origin] = true
		}
	}
	if len(incomplete)+j.foreign == 0 {
		return nil
	}
	return &UnreadableError{len(incomplete), j.foreign}
}
