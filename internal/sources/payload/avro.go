package payload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/avro"

	"github.com/credence-health/credence/schemas"
)

// errNotAvro stands for the library's words, which may quote the message.
var errNotAvro = schemas.Refusal(schemas.CauseMalformed, "the message does not fit the Avro schema that it names")

// avroOptions have each value of a message pass through [Decoder.avroValue]. Naming a
// logical type keeps the library from converting it first, which would hide that a time has no zone.
func (d *Decoder) avroOptions() []avro.SchemaOpt {
	options := []avro.SchemaOpt{avro.WithLaxNames(avro.JavaNaming)}
	for _, logicalType := range slices.Concat(slices.Collect(maps.Keys(avroUnits)), []string{"decimal", "duration", ""}) {
		options = append(options, avro.CustomType{LogicalType: logicalType, Decode: d.avroValue})
	}
	return options
}

func (d *Decoder) readAvro(schema *avro.Schema, data []byte) (value, error) {
	var v value
	d.values = 0
	switch rest, err := schema.Decode(data, &v); {
	case errors.Is(err, errManyValues):
		return nil, errManyValues
	case err != nil, len(rest) > 0:
		return nil, errNotAvro
	}
	return v, nil
}

// avroValue makes a [value] of what the library has read. The name of a type in Kafka
// Connect outranks a logical type, since it may say that a time has no zone.
func (d *Decoder) avroValue(raw any, node *avro.SchemaNode) (value, error) {
	if err := d.values.spend(); err != nil {
		return nil, err
	}
	name, _ := node.Props["connect.name"].(string)
	integer := func(n int64) value {
		if unit := cmp.Or(connectUnits[name], avroUnits[node.LogicalType]); unit != (Unit{}) {
			return moment{n, unit}
		}
		return number(strconv.FormatInt(n, 10))
	}
	switch raw := raw.(type) {
	case int32:
		return integer(int64(raw)), nil
	case int64:
		return integer(raw), nil
	case float32:
		return fraction(float64(raw), 32), nil
	case float64:
		return fraction(raw, 64), nil
	case [16]byte:
		return fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]), nil
	case []byte:
		if node.LogicalType == "decimal" {
			return decimal(raw, int64(node.Scale)), nil
		}
	case object:
		if name == variableScaleDecimal {
			return decimalIn(raw), nil
		}
	}
	return raw, nil
}

// fraction gives an exponent to a number that may have lost digits, so that it is refused as an id.
func fraction(x float64, bits int) value {
	exact := float64(1 << 53)
	if bits == 32 {
		exact = 1 << 24
	}
	switch {
	case math.IsNaN(x), math.IsInf(x, 0):
		return nil
	case math.Abs(x) >= exact:
		return number(strconv.FormatFloat(x, 'e', -1, bits))
	}
	return number(strconv.FormatFloat(x, 'f', -1, bits))
}
