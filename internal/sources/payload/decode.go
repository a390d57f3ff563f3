// Package payload takes the wrappings off a Kafka message that was not written for
// Credence: a schema registry's framing, Avro, Kafka Connect's envelope and Debezium's.
//
// What is left is a row, a text such as an HL7 v2 message, or word of a deletion. This
// package knows nothing of events. No error quotes a message, and every error that is
// the message's fault is a [*schemas.InvalidError]. Any other is the registry's, and may pass.
package payload

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/credence-health/credence/schemas"
)

// An Op is what a message does to its row.
type Op uint8

// The operations.
const (
	Put       Op = iota // a message that does not say, an insertion, or a row of a snapshot
	Update              // the row was there before
	Delete              // what is left of the row may be no more than its primary key
	Tombstone           // the message has no value, so only its key says what is gone
	Truncate            // all rows are gone
	Remark              // it is about no row
)

// A Change is what one message says. It has a Row, a Text or neither.
type Change struct {
	Op       Op
	Captured bool      // it comes from a database's log
	Time     time.Time // when the database made it, if that is known
	Row      Row
	Text     []byte
}

// A Decoder reads the messages of one topic. It is not safe for concurrent use.
type Decoder struct {
	Registry *sr.Client      // nil if there is none
	Units    map[string]Unit // of columns that hold a time as a number; these outrank any schema
	// Rows says that the topic holds rows. Otherwise an object with "resourceType" is FHIR, and comes as its text.
	Rows bool

	registered memo[schemaID, registered]
	envelopes  memo[string, *shape]
	values     budget // of the Avro message at hand
}

// The headers in which newer serializers name the schema, in place of the first bytes.
const (
	keySchemaHeader   = "__key_schema_id"
	valueSchemaHeader = "__value_schema_id"
)

var (
	errTooLarge = schemas.Refusal(schemas.CauseLimit, "the message is over the limit of %d MiB", schemas.MaxMessageBytes>>20)
	errNoRow    = schemas.Refusal(schemas.CauseMalformed, "the message holds neither a row nor a text")
)

// Value reads a message's value.
func (d *Decoder) Value(ctx context.Context, m *kgo.Record) (Change, error) {
	v, err := d.unwrap(ctx, m.Value, header(m, valueSchemaHeader))
	if err != nil {
		return Change{}, err
	}
	if row, isRow := v.(object); isRow {
		change, err := changeOf(row)
		change.Row.applyUnits(d.Units, change.Captured)
		return change, err
	}
	if v == nil {
		return Change{Op: Tombstone}, nil
	}
	if text, isText := textOf(v); isText {
		return Change{Text: text}, nil
	}
	return Change{}, errNoRow
}

// A Key is a message's key.
type Key struct {
	// Name is the same for equal keys, whichever version of a schema wrote them. It is empty for no key.
	Name string
	Row  Row // nil unless the key has columns
}

// Key reads a message's key. One that cannot be read, such as a binary number, stands for itself.
func (d *Decoder) Key(ctx context.Context, m *kgo.Record) (Key, error) {
	v, err := d.unwrap(ctx, m.Key, header(m, keySchemaHeader))
	if IsRefusal(err) {
		return Key{Name: string(m.Key)}, nil
	}
	columns, isRow := v.(object)
	if !isRow {
		if text, isText := textOf(v); isText {
			return Key{Name: string(text)}, err
		}
		return Key{Name: cellOf("", v).Text}, err
	}
	var name strings.Builder
	row := Row(columns)
	for _, cell := range row.Cells() {
		fmt.Fprintf(&name, "%q=%q", cell.Column, cell.Text)
	}
	row.applyUnits(d.Units, false)
	return Key{name.String(), row}, nil
}

func header(m *kgo.Record, key string) (value []byte) {
	for _, h := range m.Headers {
		if h.Key == key {
			value = h.Value
		}
	}
	return value
}

// unwrap leaves the bytes as they are if they are neither framed nor a JSON object.
func (d *Decoder) unwrap(ctx context.Context, data, schemaHeader []byte) (value, error) {
	switch text := bytes.TrimLeft(data, " \t\r\n\uFEFF"); {
	case len(data) > schemas.MaxMessageBytes:
		return nil, errTooLarge
	case data == nil:
		return nil, nil
	case schemaHeader != nil:
		id, _, err := schemaOf(schemaHeader)
		if err != nil {
			return nil, err
		}
		return d.readRegistered(ctx, id, data)
	case len(data) > 0 && data[0] <= magicGUID:
		id, body, err := schemaOf(data)
		if err != nil {
			return nil, err
		}
		return d.readRegistered(ctx, id, body)
	case bytes.HasPrefix(text, []byte("{")), bytes.HasPrefix(text, []byte(`"`)), string(text) == "null":
		return d.readJSON(text, nil)
	}
	return data, nil
}

// A memo remembers what is costly to find out again. Messages choose its keys, so it is bounded.
type memo[K comparable, V any] map[K]V

func (m *memo[K, V]) put(key K, value V) {
	const most = 256
	if *m == nil || len(*m) == most {
		*m = memo[K, V]{}
	}
	(*m)[key] = value
}
