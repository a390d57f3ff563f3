package payload

import (
	"errors"
	"math/big"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A value is what JSON or Avro held: nil, a bool, a string, a []byte, a [number],
// a [moment], a [list] or an [object].
type value = any

type (
	number string // in decimal digits, so that a long id loses none
	list   = []value
	object = map[string]value
)

// maxValues bounds the memory that one message can take, since a value of one byte takes dozens.
const maxValues = 100_000

var (
	errManyValues = schemas.Refusal(schemas.CauseLimit, "the message is over the limit of %d values", maxValues)
	errDeep       = schemas.Refusal(schemas.CauseLimit, "the message is nested deeper than the limit of %d", schemas.MaxDepth)
)

// A budget counts the values of one message.
type budget int

func (b *budget) spend() error {
	if *b++; *b > maxValues {
		return errManyValues
	}
	return nil
}

// IsRefusal reports whether an error is the message's fault.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[*schemas.InvalidError](err)
	return refused
}

func textOf(v value) (text []byte, isText bool) {
	switch v := v.(type) {
	case string:
		return []byte(v), true
	case []byte:
		return v, true
	}
	return nil, false
}

// decimal reads a number in two's complement, of which scale digits follow the point.
// One that is longer than any database's is left as it is.
func decimal(unscaled []byte, scale int64) value {
	const maxBytes, maxScale = 128, 256
	if len(unscaled) == 0 || len(unscaled) > maxBytes || scale > maxScale || scale < -maxScale {
		return unscaled
	}
	n := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
	}
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(scale, -scale)), nil)
	if scale <= 0 {
		return number(n.Mul(n, power).String())
	}
	digits := new(big.Rat).SetFrac(n, power).FloatString(int(scale))
	return number(strings.TrimSuffix(strings.TrimRight(digits, "0"), "."))
}

// variableScaleDecimal is Debezium's type for a number of no fixed scale, such as an id in Oracle.
const variableScaleDecimal = "io.debezium.data.VariableScaleDecimal"

func decimalIn(o object) value {
	unscaled, isBytes := o["value"].([]byte)
	scale, isInteger := integerOf(o["scale"])
	if !isBytes || !isInteger {
		return o
	}
	return decimal(unscaled, scale)
}
