package payload

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

// errNotJSON stands for the parser's words, which may quote the message.
var errNotJSON = schemas.Refusal(schemas.CauseMalformed, "the message is not one valid JSON value in UTF-8, with each key once")

// readJSON reads a value of some shape, which may be nil. If it is Kafka Connect's envelope, that gives the shape.
func (d *Decoder) readJSON(data []byte, s *shape) (value, error) {
	top, err := survey(data)
	switch {
	case err != nil:
		return nil, errNotJSON
	case top.members == 2 && top.schema != nil && top.payload != nil:
		if s, err = d.envelopeShape(top.schema); err != nil {
			return nil, err
		}
		data = top.payload
	case top.isResource && !d.Rows:
		return data, nil
	}
	r := jsonReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(data))}
	v, err := r.read(s)
	if err != nil && !IsRefusal(err) {
		return nil, errNotJSON
	}
	return v, err
}

// A topLevel is what the outermost keys of a JSON value show.
type topLevel struct {
	members         int
	schema, payload jsontext.Value
	isResource      bool
}

// survey also checks the syntax. It keeps no values, so FHIR of any size costs no memory here.
func survey(data []byte) (top topLevel, err error) {
	in := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true))
	first, err := in.ReadToken()
	if first.Kind() == '[' {
		return top, errNoRow
	}
	for isObject := first.Kind() == '{'; isObject && err == nil; top.members++ {
		var key jsontext.Token
		if key, err = in.ReadToken(); err != nil || key.Kind() == '}' {
			break
		}
		switch key.String() {
		case "schema":
			top.schema, err = rawValue(in)
		case "payload":
			top.payload, err = rawValue(in)
		case "resourceType":
			top.isResource = true
			fallthrough
		default:
			err = in.SkipValue()
		}
	}
	if err != nil {
		return top, err
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return top, errNotJSON
	}
	return top, nil
}

// rawValue copies the next value, which the decoder spoils when it reads on.
func rawValue(in *jsontext.Decoder) (jsontext.Value, error) {
	v, err := in.ReadValue()
	return v.Clone(), err
}

type jsonReader struct {
	*jsontext.Decoder
	values budget
}

func (r *jsonReader) read(s *shape) (value, error) {
	token, err := r.ReadToken()
	if err == nil {
		err = r.values.spend()
	}
	switch {
	case err != nil:
		return nil, err
	case r.StackDepth() > schemas.MaxDepth:
		return nil, errDeep
	}
	var v value
	switch token.Kind() {
	case 't', 'f':
		v = token.Bool()
	case '"':
		v = token.String()
	case '0':
		v = number(token.String())
	case '[':
		v, err = r.readList(s)
	case '{':
		v, err = r.readObject(s)
	}
	return s.interpret(v), err
}

func (r *jsonReader) readList(s *shape) (list, error) {
	items := list{}
	for r.PeekKind() != ']' {
		item, err := r.read(s.ofItems())
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.ReadToken()
	return items, err
}

func (r *jsonReader) readObject(s *shape) (object, error) {
	members := object{}
	for {
		key, err := r.ReadToken()
		if err != nil || key.Kind() == '}' {
			return members, err
		}
		name := key.String()
		if members[name], err = r.read(s.ofField(name)); err != nil {
			return nil, err
		}
	}
}
