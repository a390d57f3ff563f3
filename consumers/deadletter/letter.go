// Package deadletter writes refused messages to the dead-letter topic, reads them
// back whole, and sends them to their topics again.
//
// A letter keeps its message's key, value and headers, and adds the headers that
// Kafka Connect uses for errors. One that is too large for the broker is split.
package deadletter

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A Letter is a message that was refused, as it came, with where it was and why.
//
// Its Time is zero in letters from a worker of format 1.
type Letter struct {
	producers.Message
	Cause  schemas.Cause
	Detail string
}

// wrapping is the JSON in which a letter carries a message whose key and headers
// are too large to be the letter's own.
type wrapping struct {
	keyValue
	Headers []keyValue `json:"headers"`
}

// keyValue holds even a header's key as bytes, since it need not be UTF-8.
type keyValue struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

func (d Letter) wrap() []byte {
	w := wrapping{keyValue: keyValue{d.Key, d.Value}}
	for _, h := range d.Headers {
		w.Headers = append(w.Headers, keyValue{[]byte(h.Key), h.Value})
	}
	value, _ := json.Marshal(w) // bytes alone, which cannot fail
	return value
}

// unwrap replaces the letter's content with the message that its value wraps.
func (d *Letter) unwrap() error {
	var w wrapping
	if err := json.Unmarshal(d.Value, &w); err != nil {
		return err
	}
	d.Key, d.Value, d.Headers = w.Key, w.Value, nil
	for _, h := range w.Headers {
		d.Headers = append(d.Headers, kgo.RecordHeader{Key: string(h.Key), Value: h.Value})
	}
	return nil
}

// Of returns the letter for a message that was refused.
func Of(m *kgo.Record, why *schemas.InvalidError) Letter {
	return Letter{producers.Message{
		Topic: m.Topic, Partition: int(m.Partition), Offset: m.Offset, Time: m.Timestamp, Key: m.Key, Value: m.Value, Headers: m.Headers,
	}, why.Cause, why.Detail}
}

// envelopeBytes bounds what a key and headers take of a message.
func envelopeBytes(key []byte, headers []kgo.RecordHeader) int {
	size := len(key)
	for _, h := range headers {
		size += len(h.Key) + len(h.Value) + 10
	}
	return size
}

// Records returns the letter as messages of at most maxBytes each.
func (d Letter) Records(topic string, maxBytes int) []*kgo.Record {
	key, value, headers := d.Key, d.Value, slices.Clone(d.Headers)
	if envelopeBytes(key, headers) > maxBytes/2 {
		key, value, headers = nil, d.wrap(), []kgo.RecordHeader{broker.Header(schemas.HeaderWrapped, "true")}
	}
	headers = append(headers,
		broker.Header(schemas.HeaderErrorTopic, d.Topic),
		broker.Header(schemas.HeaderErrorPartition, strconv.Itoa(d.Partition)),
		broker.Header(schemas.HeaderErrorOffset, strconv.FormatInt(d.Offset, 10)),
		broker.Header(schemas.HeaderErrorStage, "VALUE_CONVERTER"),
		broker.Header(schemas.HeaderErrorCause, string(d.Cause)),
		broker.Header(schemas.HeaderErrorDetail, d.Detail),
	)
	if !d.Time.IsZero() {
		headers = append(headers, broker.Header(schemas.HeaderTimestamp, strconv.FormatInt(d.Time.UnixMilli(), 10)))
	}
	const partHeaderBytes = 80
	room := max(maxBytes-envelopeBytes(key, headers)-partHeaderBytes, 256)
	if len(value) <= room {
		return []*kgo.Record{{Topic: topic, Key: key, Value: value, Headers: headers}}
	}
	var parts []*kgo.Record
	count := strconv.Itoa((len(value) + room - 1) / room)
	for part := range slices.Chunk(value, room) {
		numbered := append(slices.Clip(headers), broker.Header(schemas.HeaderPart, strconv.Itoa(len(parts)+1)), broker.Header(schemas.HeaderParts, count))
		parts = append(parts, &kgo.Record{Topic: topic, Key: key, Value: part, Headers: numbered})
	}
	return parts
}
