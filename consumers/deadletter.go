package consumers

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// A DeadLetter is a message that was refused, as it came, with where it was and why.
type DeadLetter struct {
	Topic     string        `json:"topic"` // with its namespace
	Partition int32         `json:"partition"`
	Offset    int64         `json:"offset"`
	Cause     schemas.Cause `json:"cause"`
	Detail    string        `json:"detail"`
	Message   Message       `json:"-"`
	// Published is the message's timestamp. Letters that the first release wrote lack it.
	Published time.Time `json:"published,omitzero"`
}

// headerTimestamp is on a dead letter: the refused message's timestamp, in milliseconds.
const headerTimestamp = "credence_timestamp"

// Message is the content of a Kafka message.
type Message struct {
	Key     []byte   `json:"key"`
	Value   []byte   `json:"value"`
	Headers []Header `json:"headers"`
}

// Header is a header of a Kafka message.
type Header struct {
	Key   []byte `json:"key"`
	Value []byte `json:"value"`
}

func deadLetterOf(m *kgo.Record, why *schemas.InvalidError) DeadLetter {
	letter := DeadLetter{m.Topic, m.Partition, m.Offset, why.Cause, why.Detail, Message{Key: m.Key, Value: m.Value}, m.Timestamp}
	for _, h := range m.Headers {
		letter.Message.Headers = append(letter.Message.Headers, Header{[]byte(h.Key), h.Value})
	}
	return letter
}

func header(key, value string) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: []byte(value)}
}

// envelopeBytes bounds what a key and headers take of a message.
func envelopeBytes(key []byte, headers []kgo.RecordHeader) int {
	size := len(key)
	for _, h := range headers {
		size += len(h.Key) + len(h.Value) + 10
	}
	return size
}

// records returns the letter as messages of at most maxBytes each.
func (d DeadLetter) records(topic string, maxBytes int) []*kgo.Record {
	key, value := d.Message.Key, d.Message.Value
	var headers []kgo.RecordHeader
	for _, h := range d.Message.Headers {
		headers = append(headers, kgo.RecordHeader{Key: string(h.Key), Value: h.Value})
	}
	if envelopeBytes(key, headers) > maxBytes/2 {
		key, headers = nil, []kgo.RecordHeader{header(schemas.HeaderWrapped, "true")}
		value, _ = json.Marshal(d.Message) // bytes alone, which cannot fail
	}
	headers = append(headers,
		header(schemas.HeaderErrorTopic, d.Topic),
		header(schemas.HeaderErrorPartition, strconv.Itoa(int(d.Partition))),
		header(schemas.HeaderErrorOffset, strconv.FormatInt(d.Offset, 10)),
		header(schemas.HeaderErrorStage, "VALUE_CONVERTER"),
		header(schemas.HeaderErrorCause, string(d.Cause)),
		header(schemas.HeaderErrorDetail, d.Detail),
	)
	if !d.Published.IsZero() {
		headers = append(headers, header(headerTimestamp, strconv.FormatInt(d.Published.UnixMilli(), 10)))
	}
	const partHeaderBytes = 80
	room := max(maxBytes-envelopeBytes(key, headers)-partHeaderBytes, 256)
	if len(value) <= room {
		return []*kgo.Record{{Topic: topic, Key: key, Value: value, Headers: headers}}
	}
	var parts []*kgo.Record
	count := strconv.Itoa((len(value) + room - 1) / room)
	for part := range slices.Chunk(value, room) {
		numbered := append(slices.Clip(headers), header(schemas.HeaderPart, strconv.Itoa(len(parts)+1)), header(schemas.HeaderParts, count))
		parts = append(parts, &kgo.Record{Topic: topic, Key: key, Value: part, Headers: numbered})
	}
	return parts
}
