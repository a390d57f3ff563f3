package schemas

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A scanner makes the one pass over an event's JSON. It cannot know the type
// until the end, since "type" may come last, so it only files each value under
// its key. What it keeps is pointer-free and reused from event to event.
type scanner struct {
	json   jsontext.Decoder
	source bytes.Buffer

	event    object
	entries  []value  // of all the event's lists
	fields   []object // that entries point to
	text     []byte   // of all kept values, unquoted
	folded   []byte   // the key at hand in lower case
	unknown  unknownKeys
	deletion bool // an unknown key asks for one
	denial   bool // an unknown key says that the attempt failed
}

// An object has a value for each key; one that is absent or null has kind 0.
type object struct {
	values [keyCount]value
	has    keySet // null or not
}

// A value is a range of the scanner's text, of its entries if it is a list, or
// of its fields if it is one of those.
type value struct {
	start, end int32
	kind       jsontext.Kind
}

// The scanner finds duplicate keys itself, since it must do so in any letter case.
var scanOptions = jsontext.AllowDuplicateNames(true)

func (s *scanner) scan(data []byte) error {
	if len(data) > MaxMessageBytes {
		return refuse(CauseLimit, "the event is over the limit of %d MiB for a line or a message", MaxMessageBytes>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	s.source = *bytes.NewBuffer(data) // which jsontext reads in place
	s.json.Reset(&s.source, scanOptions)
	s.event, s.entries, s.fields, s.text = object{}, s.entries[:0], s.fields[:0], s.text[:0]
	s.unknown.reset()
	s.deletion, s.denial = false, false

	if s.json.PeekKind() != '{' {
		return refuse(CauseMalformed, "an event must be a JSON object")
	}
	if err := s.object(&s.event, allKeys); err != nil {
		return describe(err, data)
	}
	if end := s.json.InputOffset(); len(bytes.TrimLeft(data[end:], " \t\r\n")) > 0 {
		return refuse(CauseMalformed, "more follows the event's last brace at byte %d: send one event a line or message", end)
	}
	return nil
}

// object reads an object into o, ignoring all but the wanted keys.
func (s *scanner) object(o *object, wanted keySet) error {
	if _, err := s.json.ReadToken(); err != nil {
		return err
	}
	owner := s.json.InputOffset()
	for count := 0; s.json.PeekKind() != '}'; count++ {
		quoted, err := s.json.ReadValue()
		if err != nil {
			return err
		}
		k := s.key(quoted)
		switch {
		case count == MaxItems:
			return refuse(CauseLimit, "an object is over the limit of %d keys", MaxItems)
		case !wanted.has(k):
			err = s.ignore(s.unknown.add(owner, quoted))
		case o.has.has(k):
			return refuse(CauseMalformed, "duplicate key %q (keys match in any letter case)", k)
		case k == keyResourceType && count == 0 && s.json.PeekKind() == '"':
			return ErrResource // as FHIR is nearly always written; no need to read on
		case listKeys.has(k):
			o.has.add(k)
			o.values[k], err = s.list(k)
		case k == keyOutcome && s.json.PeekKind() == '{':
			o.has.add(k)
			o.values[k], err = value{kind: '{'}, s.findDenial([]byte(k.String()))
		default:
			o.has.add(k)
			o.values[k], err = s.scalar()
		}
		if err != nil {
			return err
		}
	}
	_, err := s.json.ReadToken()
	return err
}

func (s *scanner) key(quoted []byte) key {
	if k := keyNamed(quoted[1 : len(quoted)-1]); k != keyUnknown {
		return k
	}
	s.folded = appendUnquoted(s.folded[:0], quoted)
	lowerASCII(s.folded)
	return keyNamed(s.folded)
}

// ignore passes over the value of an unknown key, and notes if it asks for a
// deletion or says that the attempt failed.
func (s *scanner) ignore(name []byte) error {
	if deletionSign(name) == noSign && denialSignOf(name) == neverDenial {
		return s.findDenial(name)
	}
	v, err := s.scalar()
	key, text := string(name), string(s.text[v.start:v.end])
	s.deletion = s.deletion || AsksForDeletion(key, text)
	s.denial = s.denial || SaysDenied(key, text)
	return err
}

// findDenial passes over a value. If that is an object such as "event", its keys
// are taken for unknown keys of the event, under names such as "eventoutcome".
func (s *scanner) findDenial(name []byte) error {
	const deepest = 2 // http.response
	if !mayHoldDenial(name) || s.json.PeekKind() != '{' || s.json.StackDepth() > deepest {
		return s.skip()
	}
	_, err := s.json.ReadToken()
	for err == nil && s.json.PeekKind() != '}' {
		var quoted []byte
		if quoted, err = s.json.ReadValue(); err == nil {
			err = s.ignore(appendLetters(appendLetters(make([]byte, 0, maxLetters), name), quoted))
		}
	}
	if err == nil {
		_, err = s.json.ReadToken()
	}
	return err
}

// scalar keeps the text of a string, number or boolean, and only the kind of anything else.
func (s *scanner) scalar() (value, error) {
	kind := s.json.PeekKind()
	if kind == '{' || kind == '[' {
		return value{kind: kind}, s.skip()
	}
	raw, err := s.json.ReadValue()
	if err != nil || kind == 'n' {
		return value{}, err
	}
	start := len(s.text)
	if kind == '"' {
		s.text = appendUnquoted(s.text, raw)
	} else {
		s.text = append(s.text, raw...)
	}
	return value{kind: kind, start: int32(start), end: int32(len(s.text))}, nil
}

// list reads an array, or a lone value as a list of one.
func (s *scanner) list(k key) (value, error) {
	start := len(s.entries)
	var err error
	if s.json.PeekKind() == '[' {
		err = s.array(k)
	} else {
		err = s.entry(k)
	}
	return value{kind: '[', start: int32(start), end: int32(len(s.entries))}, err
}

func (s *scanner) array(k key) error {
	if _, err := s.json.ReadToken(); err != nil {
		return err
	}
	for count := 0; s.json.PeekKind() != ']'; count++ {
		if count == MaxItems {
			return tooMany(k.String())
		}
		if err := s.entry(k); err != nil {
			return err
		}
	}
	_, err := s.json.ReadToken()
	return err
}

func (s *scanner) entry(k key) error {
	if k == keyFields && s.json.PeekKind() == '{' {
		n := len(s.fields)
		s.entries = append(s.entries, value{kind: '{', start: int32(n)})
		s.fields = append(s.fields, object{})
		return s.object(&s.fields[n], fieldKeys)
	}
	v, err := s.scalar()
	if v.kind != 0 {
		s.entries = append(s.entries, v)
	}
	return err
}

// skip passes over a value token by token, so as to stop at the first level too deep.
func (s *scanner) skip() error {
	for depth := s.json.StackDepth(); ; {
		if _, err := s.json.ReadToken(); err != nil {
			return err
		}
		switch now := s.json.StackDepth(); {
		case now == depth:
			return nil
		case now > MaxDepth:
			return refuse(CauseLimit, "nesting is over the limit of %d levels", MaxDepth)
		}
	}
}

// appendUnquoted takes a string that jsontext has already found valid.
func appendUnquoted(dst, quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return append(dst, quoted[1:len(quoted)-1]...)
	}
	dst, _ = jsontext.AppendUnquote(dst, quoted)
	return dst
}

// describe puts a syntax error in our own words, because jsontext's quote the input.
func describe(err error, data []byte) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return refuse(CauseMalformed, "the JSON ends before the event does")
	case !ok:
		return err
	case !utf8.Valid(data):
		return refuse(CauseMalformed, "the event is not valid UTF-8")
	}
	return refuse(CauseMalformed, "invalid JSON at byte %d", syntax.ByteOffset+1)
}
