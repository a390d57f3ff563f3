package publisher

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/credence-health/credence/schemas"
)

// A batch is sent in one call, and stays under Kafka's default limit of 1 MB so
// that topics which others created take it too.
const (
	batchMessages = 2000
	batchBytes    = 900 << 10
)

var (
	errNotJSON  = &schemas.InvalidError{Cause: schemas.CauseMalformed, Detail: "the event cannot be written as JSON"}
	errTooLarge = &schemas.InvalidError{Cause: schemas.CauseLimit, Detail: fmt.Sprintf("over the limit of %d MiB for an event", schemas.MaxMessageBytes>>20)}
)

// A fhirResource is a *fhir.Resource. Naming that type would link the FHIR
// decoder into programs that publish no FHIR.
type fhirResource interface {
	Key() string
	IsRecord() bool
}

// A message is an encoded event on its way to Kafka.
type message struct {
	eventType  schemas.Type
	key, value []byte
	origin     Origin
}

func (m message) size() int {
	const framing = 64 // with the header of a load from [schemas.NewLoad]
	return len(m.key) + len(m.value) + framing
}

// keyOf returns a key that all versions of an event share, withdrawals included,
// so that one partition keeps them in order. It holds nothing that a later
// version may correct, such as one of the two subjects of evidence.
func keyOf(event schemas.Event) string {
	if resource, ok := event.(fhirResource); ok {
		return resource.Key()
	}
	return schemas.CleanID(keyID(event))
}

func keyID(event schemas.Event) string {
	switch e := event.(type) {
	case *schemas.Experience:
		return e.ID
	case *schemas.Rating:
		return cmp.Or(e.Rater, e.ID)
	case *schemas.Report:
		return e.ID
	case *schemas.Sanction:
		return e.ID
	case *schemas.Confirmation:
		return e.Patient
	case *schemas.Alias:
		return e.ID
	case *schemas.Staff:
		return e.ID
	case *schemas.Encounter:
		return e.Patient
	case *schemas.Relationship:
		return e.Patient
	case *schemas.Watch:
		return e.Patient
	case *schemas.Access:
		return e.Patient
	case *schemas.Record:
		return e.Patient
	case *schemas.AuditCommand:
		return e.Patient
	case *schemas.RecommendationRequest:
		return e.Patient
	}
	return ""
}

// A batch gathers the messages of one caller.
type batch struct {
	*Publisher
	refused  func(Item)
	load     schemas.Load
	messages []message
	bytes    int
	scratch  []byte
}

// encode reports false for an item that it has refused.
func (b *batch) encode(item Item) (message, bool) {
	if item.Err == nil {
		var key []byte
		if key, b.scratch, item.Err = Encode(b.scratch[:0], item.Event); item.Err == nil {
			return message{item.Event.Type(), key, bytes.Clone(b.scratch), item.Origin}, true
		}
	}
	b.refused(Item{Origin: item.Origin, Err: item.Err})
	return message{}, false
}

var inputTopics = schemas.InputTopics()

// Encode returns an event's Kafka key, and appends its value to a buffer. It is for a
// program that has a Kafka client of its own, and refuses what a [Publisher] would.
func Encode(buffer []byte, event schemas.Event) (key, value []byte, refusal *schemas.InvalidError) {
	if event == nil || !slices.ContainsFunc(inputTopics, func(t schemas.Topic) bool { return t.Type == event.Type() }) {
		return nil, buffer, &schemas.InvalidError{Cause: schemas.CauseUnknownType, Detail: "not an event of the contract"}
	}
	err := cmp.Or(event.Validate(), schemas.CheckDate(event, time.Now()))
	if err == nil {
		value, err = schemas.AppendEvent(buffer, event)
	}
	switch {
	case len(value)-len(buffer) > schemas.MaxMessageBytes:
		return nil, buffer, errTooLarge
	case err == nil:
		return []byte(keyOf(event)), value, nil
	case errors.As(err, &refusal):
		return nil, buffer, refusal
	}
	return nil, buffer, errNotJSON
}

func (b *batch) add(ctx context.Context, m message) error {
	if len(b.messages) == batchMessages || b.bytes+m.size() > batchBytes {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	b.messages = append(b.messages, m)
	b.bytes += m.size()
	return nil
}

// flush returns when each message has been acknowledged or refused.
func (b *batch) flush(ctx context.Context) error {
	err := b.send(ctx, b.messages)
	b.messages, b.bytes = b.messages[:0], 0
	return err
}

// send narrows a refusal for size down to the messages that cause it. The broker
// refuses all that went to a partition together, so sending that again in two
// halves, one after the other, keeps the partition's order.
func (b *batch) send(ctx context.Context, messages []message) error {
	now, headers := b.timestamp(), headersOf(b.load)
	out := make([]kafka.Message, len(messages))
	for i, m := range messages {
		out[i] = kafka.Message{Topic: b.topics[m.eventType], Key: m.key, Value: m.value, Time: now, Headers: headers}
		headers = headers[:min(len(headers), 1)] // the first message of a batch describes the load
	}
	err := b.writer.WriteMessages(ctx, out...)
	if err == nil {
		return nil
	}
	failures, ok := errors.AsType[kafka.WriteErrors](err)
	if !ok {
		return fmt.Errorf("publish: %w", err)
	}
	var large []message
	for i, err := range failures {
		if errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge) {
			large = append(large, messages[i])
		} else if err != nil {
			return explainFailure(out[i], err)
		}
	}
	if len(messages) == 1 {
		b.refused(Item{Origin: messages[0].origin, Err: &schemas.InvalidError{
			Cause:  schemas.CauseLimit,
			Detail: fmt.Sprintf("the broker refused these %d bytes: raise max.message.bytes of the topic %s", len(out[0].Value), out[0].Topic),
		}})
		return nil
	}
	if err := b.send(ctx, large[:len(large)/2]); err != nil {
		return err
	}
	return b.send(ctx, large[len(large)/2:])
}

func headersOf(load schemas.Load) []kafka.Header {
	if load.ID == "" {
		return nil
	}
	return []kafka.Header{
		{Key: schemas.HeaderLoad, Value: []byte(load.ID)},
		{Key: schemas.HeaderLoadName, Value: []byte(load.Name)},
		{Key: schemas.HeaderLoadSender, Value: []byte(load.Sender)},
	}
}

// explainFailure adds a likely cause where the broker gives none. It hangs up on
// a request that is too large for it, without a word.
func explainFailure(m kafka.Message, err error) error {
	if _, answered := errors.AsType[kafka.Error](err); !answered && len(m.Value) > batchBytes {
		return fmt.Errorf("publish to %s: %w (if the broker is up, these %d bytes may exceed its socket.request.max.bytes)", m.Topic, err, len(m.Value))
	}
	return fmt.Errorf("publish to %s: %w", m.Topic, err)
}
