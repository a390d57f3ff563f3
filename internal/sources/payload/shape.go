package payload

import (
	"encoding/base64"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

// A shape is what a schema says of a JSON value that the value does not show. A nil shape says nothing.
type shape struct {
	name    string // of its type in Kafka Connect
	isBytes bool
	scale   int64 // of a decimal
	fields  map[string]*shape
	items   *shape
}

const connectDecimal = "org.apache.kafka.connect.data.Decimal"

func (s *shape) ofField(name string) *shape {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

func (s *shape) ofItems() *shape {
	if s == nil {
		return nil
	}
	return s.items
}

// interpret gives a number its unit, and turns base64 into bytes or a decimal.
func (s *shape) interpret(v value) value {
	if s == nil {
		return v
	}
	switch v := v.(type) {
	case number:
		if unit, isTime := connectUnits[s.name]; isTime {
			return unit.in(v)
		}
	case object:
		if s.name == variableScaleDecimal {
			return decimalIn(v)
		}
	case string:
		if !s.isBytes {
			break
		}
		if data, err := base64.StdEncoding.DecodeString(v); err == nil && s.name == connectDecimal {
			return decimal(data, s.scale)
		} else if err == nil {
			return data
		}
	}
	return v
}

// maxSchemaBytes leaves room for Debezium's envelope around a table of 1,600 columns.
const maxSchemaBytes = 1 << 20

var (
	errLargeSchema   = schemas.Refusal(schemas.CauseLimit, "the schema is over the limit of %d MiB", maxSchemaBytes>>20)
	errConnectSchema = schemas.Refusal(schemas.CauseMalformed, `the message has only "schema" and "payload", but the first is no schema of Kafka Connect`)
)

// A connectSchema is how Kafka Connect's JsonConverter writes one.
type connectSchema struct {
	Type       string `json:"type"`
	Name       string `json:"name"`
	Field      string `json:"field"`
	Parameters struct {
		Scale string `json:"scale"`
	} `json:"parameters"`
	Fields []*connectSchema `json:"fields"`
	Items  *connectSchema   `json:"items"`
}

// envelopeShape reads the schema that each message of a topic repeats.
func (d *Decoder) envelopeShape(text jsontext.Value) (*shape, error) {
	if len(text) > maxSchemaBytes {
		return nil, errLargeSchema
	}
	if s, known := d.envelopes[string(text)]; known {
		return s, nil
	}
	var schema *connectSchema
	if json.Unmarshal(text, &schema) != nil {
		return nil, errConnectSchema
	}
	s := schema.shape()
	d.envelopes.put(string(text), s)
	return s, nil
}

func (c *connectSchema) shape() *shape {
	if c == nil {
		return nil
	}
	s := &shape{name: c.Name, isBytes: c.Type == "bytes", items: c.Items.shape()}
	s.scale, _ = strconv.ParseInt(c.Parameters.Scale, 10, 64)
	if len(c.Fields) > 0 {
		s.fields = map[string]*shape{}
	}
	for _, field := range c.Fields {
		if field != nil {
			s.fields[field.Field] = field.shape()
		}
	}
	return s
}

// jsonSchemaShape reads a JSON Schema. Confluent's converter puts the name of a type in its
// title, and writes a column that may be null as one of null and its type. Other schemas give no units.
func jsonSchemaShape(schema value) *shape {
	o, isObject := schema.(object)
	if !isObject {
		return nil
	}
	if choices, _ := o["oneOf"].(list); len(choices) == 2 {
		for i, choice := range choices {
			if c, _ := choice.(object); c["type"] == "null" {
				return jsonSchemaShape(choices[1-i])
			}
		}
	}
	s := &shape{isBytes: o["connect.type"] == "bytes", fields: map[string]*shape{}, items: jsonSchemaShape(o["items"])}
	s.name, _ = o["title"].(string)
	parameters, _ := o["connect.parameters"].(object)
	scale, _ := parameters["scale"].(string)
	s.scale, _ = strconv.ParseInt(scale, 10, 64)
	properties, _ := o["properties"].(object)
	for name, property := range properties {
		s.fields[name] = jsonSchemaShape(property)
	}
	return s
}
