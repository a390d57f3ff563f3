package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

type tailCommand struct {
	Topics []string `arg:"" name:"topic" help:"reliability, reputation, audit-results, recommendations, dead-letters, or an input topic."`
	Follow bool     `short:"f" help:"Go on as messages arrive."`
}

func (*tailCommand) Help() string {
	return `Prints each message from the topic's start to its present end, one partition after another. A record can have several results: the highest revision holds. A result that was split is printed as its parts. A dead letter, or a message that is no JSON object, is printed inside an object that says where it was.

	credence tail reliability | jq 'select(.verdict == "unreliable")'`
}

func (c *tailCommand) Run(ctx context.Context, app *app) error {
	for _, name := range c.Topics {
		if _, err := app.topic(name, schemas.Topics()); err != nil {
			return err
		}
	}
	if err := app.needKafka(); err != nil {
		return err
	}
	if c.Follow {
		var stop context.CancelFunc
		ctx, stop = untilSignal(ctx)
		defer stop()
	}
	out := app.jsonLines()
	deadLetters := schemas.DeadLetterTopic().In(app.Kafka.Namespace)
	for m, err := range producers.Tail(ctx, app.Kafka, c.Topics, c.Follow) {
		if err == nil {
			err = printMessage(out, m, m.Topic == deadLetters)
		}
		if err == nil && c.Follow {
			err = out.flush()
		}
		if err != nil && (!c.Follow || ctx.Err() == nil) {
			return errors.Join(err, out.close())
		}
	}
	return out.close()
}

// topic returns the full name of one of the topics, which name may already be.
func (a *app) topic(name string, among []schemas.Topic) (string, error) {
	var names []string
	for _, topic := range among {
		if full := topic.In(a.Kafka.Namespace); slices.Contains([]string{topic.Name, full}, name) {
			return full, nil
		}
		names = append(names, topic.Name)
	}
	return "", usagef("no topic %q: choose from %s", name, strings.Join(names, ", "))
}

func printMessage(out *jsonLines, m producers.Message, isDeadLetter bool) error {
	if isDeadLetter {
		if part, ok := deadletter.Parse(m); ok {
			shown := showDeadLetter(part.Letter)
			shown.Split, shown.Wrapped = part.Split, part.Wrapped
			return out.marshal(shown)
		}
	}
	if value := jsontext.Value(slices.Clone(m.Value)); !isDeadLetter && value.Kind() == '{' && value.Format(jsontext.PreserveRawStrings(true)) == nil {
		return out.line(value)
	}
	return out.marshal(shownMessage{Type: "message", Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, content: showContent(m.Key, m.Value)})
}

// A shownMessage is a Kafka message in JSON. For a dead letter, the topic,
// partition and offset are those of the message that was refused.
type shownMessage struct {
	Type      string        `json:"type"`
	Topic     string        `json:"topic"`
	Partition int           `json:"partition"`
	Offset    int64         `json:"offset"`
	Cause     schemas.Cause `json:"cause,omitzero"`
	Detail    string        `json:"detail,omitzero"`
	schemas.Split
	Wrapped bool `json:"wrapped,omitzero"`
	content
	Headers []content `json:"headers,omitempty"`
}

// content holds bytes as text where they are UTF-8, and otherwise in base64.
type content struct {
	Key         *string `json:"key,omitzero"`
	KeyBase64   []byte  `json:"key_base64,omitzero"`
	Value       *string `json:"value,omitzero"`
	ValueBase64 []byte  `json:"value_base64,omitzero"`
}

func showContent(key, value []byte) (c content) {
	show := func(data []byte) (*string, []byte) {
		if data == nil || !utf8.Valid(data) {
			return nil, data
		}
		return new(string(data)), nil
	}
	c.Key, c.KeyBase64 = show(key)
	c.Value, c.ValueBase64 = show(value)
	return c
}

func showDeadLetter(d deadletter.Letter) shownMessage {
	shown := shownMessage{
		Type: "dead_letter", Topic: d.Topic, Partition: d.Partition, Offset: d.Offset, Cause: d.Cause, Detail: d.Detail,
		content: showContent(d.Key, d.Value),
	}
	for _, h := range d.Headers {
		shown.Headers = append(shown.Headers, showContent([]byte(h.Key), h.Value))
	}
	return shown
}
