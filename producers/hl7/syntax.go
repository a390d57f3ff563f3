package hl7

import (
	"encoding/hex"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// A syntax is what a message's header says about how the rest is written.
type syntax struct {
	field, component, repetition, escape, subcomponent byte

	charset encoding.Encoding // of the bytes in an escape such as \XE9\, or nil for UTF-8
}

var usualSyntax = syntax{field: '|', component: '^', repetition: '~', escape: '\\', subcomponent: '&'}

// syntaxOf reads MSH-1 and MSH-2 from the start of a header. MSH-2 may leave out
// the subcomponent separator, and may add a truncation character, which needs no handling.
func syntaxOf(header string) (s syntax, ok bool) {
	if len(header) <= nameLength {
		return s, false
	}
	s.field = header[nameLength]
	others := piece(header, s.field, 1)
	if !isPunctuation(s.field) || len(others) < 3 || len(others) > 5 {
		return s, false
	}
	for i := range len(others) {
		if !isPunctuation(others[i]) || strings.IndexByte(others, others[i]) != i {
			return s, false
		}
	}
	s.component, s.repetition, s.escape = others[0], others[1], others[2]
	s.subcomponent = s.field // which no field holds
	if len(others) > 3 {
		s.subcomponent = others[3]
	}
	return s, true
}

func isPunctuation(c byte) bool { return '!' <= c && c <= '~' && !isUpper(c&^0x20) && !isDigit(c) }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// piece returns what lies between the nth separator and the next.
func piece(text string, separator byte, n int) string {
	for ; n > 0; n-- {
		i := strings.IndexByte(text, separator)
		if i < 0 {
			return ""
		}
		text = text[i+1:]
	}
	if i := strings.IndexByte(text, separator); i >= 0 {
		return text[:i]
	}
	return text
}

// A value is a field, or a part of one, as it was written. A part that is absent is empty.
type value struct {
	raw    string
	syntax *syntax
}

func (v value) repetitions() iter.Seq[value] {
	return func(yield func(value) bool) {
		for rest := v.raw; rest != ""; {
			first := piece(rest, v.syntax.repetition, 0)
			if !yield(value{first, v.syntax}) {
				return
			}
			rest = rest[min(len(first)+1, len(rest)):]
		}
	}
}

// component counts from 1, in the first repetition.
func (v value) component(n int) value {
	return value{piece(piece(v.raw, v.syntax.repetition, 0), v.syntax.component, n-1), v.syntax}
}

// subcomponent counts from 1, and is for a value that is a component.
func (v value) subcomponent(n int) value {
	return value{piece(v.raw, v.syntax.subcomponent, n-1), v.syntax}
}

// code returns the first component in capitals, to compare with the codes of a table.
func (v value) code() string { return strings.ToUpper(v.component(1).text()) }

// null is how a sender says that a field has no value any more.
const null = `""`

// text returns the value trimmed and with its escapes undone.
func (v value) text() string {
	text := strings.TrimSpace(v.raw)
	if text == null {
		return ""
	}
	if strings.ContainsAny(text, "\r\n") {
		text = lineBreaks.Replace(text)
	}
	if strings.IndexByte(text, v.syntax.escape) >= 0 {
		text = strings.TrimSpace(v.syntax.unescape(text))
	}
	return text
}

// lineBreaks mends a value in a segment that was wrapped over several lines.
var lineBreaks = strings.NewReplacer("\r", "", "\n", "")

// unescape leaves an escape character that starts no known sequence as it is,
// since senders forget to escape the backslash in a login such as WARD\jones.
func (s *syntax) unescape(text string) string {
	var out strings.Builder
	escape := string(s.escape)
	for {
		before, rest, found := strings.Cut(text, escape)
		if out.WriteString(before); !found {
			return out.String()
		}
		sequence, after, closed := strings.Cut(rest, escape)
		if meaning, known := s.meaningOf(sequence); closed && known {
			out.WriteString(meaning)
			text = after
		} else {
			out.WriteString(escape)
			text = rest
		}
	}
}

func (s *syntax) meaningOf(sequence string) (meaning string, known bool) {
	switch {
	case sequence == "F":
		return string(s.field), true
	case sequence == "S":
		return string(s.component), true
	case sequence == "R":
		return string(s.repetition), true
	case sequence == "E":
		return string(s.escape), true
	case sequence == "T":
		return string(s.subcomponent), true
	case sequence == "P":
		return "#", true
	case sequence == "H", sequence == "N": // highlighting on and off
		return "", true
	case strings.HasPrefix(sequence, "."): // a formatting command, such as .br
		return " ", true
	case strings.HasPrefix(sequence, "X"):
		data, err := hex.DecodeString(sequence[1:])
		if err == nil && !utf8.Valid(data) && s.charset != nil {
			data, err = s.charset.NewDecoder().Bytes(data)
		}
		return string(data), err == nil
	}
	return "", false
}

// escaped returns a text as a field holds it.
func (s *syntax) escaped(text string) string {
	var pairs []string
	for i, c := range []byte{s.field, s.component, s.repetition, s.escape, s.subcomponent} {
		pairs = append(pairs, string(c), string([]byte{s.escape, "FSRET"[i], s.escape}))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
