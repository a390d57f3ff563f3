package hl7

import (
	"bytes"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// MaxSegments is the most segments that a message may have.
const MaxSegments = 50_000

// nameLength is that of a segment's name, a message's type and a trigger event.
const nameLength = 3

// A segment is one line of a message. One that is absent has only empty fields.
type segment struct {
	raw    string
	syntax *syntax
}

func (s segment) name() string { return s.raw[:min(len(s.raw), nameLength)] }

// field counts as the standard does, in which MSH-1 is the field separator itself.
func (s segment) field(n int) value {
	if s.name() == "MSH" {
		n--
	}
	return value{piece(s.raw, s.syntax.field, n), s.syntax}
}

// Padding is what files and senders put around segments: white space, a
// byte-order mark, MLLP's framing, and the end-of-file mark of DOS.
const Padding = " \t\r\n\uFEFF\x00\x0b\x1c\x1a"

// StartsMessage reports whether a line is a message's header, even a broken one.
// Passed over, that would leave its segments to the message before.
func StartsMessage(line []byte) bool {
	const longestStart = len(`MSH|^~\&#|`)
	if !bytes.HasPrefix(line, []byte("MSH")) {
		return false
	}
	_, ok := syntaxOf(string(line[:min(len(line), longestStart)]))
	return ok || bytes.HasPrefix(line, []byte("MSH|")) || bytes.HasPrefix(line, []byte("MSH^~"))
}

var (
	errNoHeader   = schemas.Refusal(schemas.CauseMalformed, "an HL7 v2 message must start with the segment MSH")
	errDelimiters = schemas.Refusal(schemas.CauseMalformed, `MSH-2 must hold the encoding characters, such as ^~\&`)
	errTwoHeaders = schemas.Refusal(schemas.CauseMalformed, "a second MSH follows the first: send each message by itself")
	errSegments   = schemas.Refusal(schemas.CauseLimit, "the message is over the limit of %d segments", MaxSegments)

	// ErrTooLarge refuses a message of over [schemas.MaxMessageBytes].
	ErrTooLarge = schemas.Refusal(schemas.CauseLimit, "the message is over the limit of %d MiB", schemas.MaxMessageBytes>>20)
)

// headerOf returns the first line of a message.
func headerOf(message string) (segment, error) {
	line, _ := cutLine(strings.TrimLeft(message, Padding))
	if !strings.HasPrefix(line, "MSH") {
		return segment{}, errNoHeader
	}
	s, ok := syntaxOf(line)
	if !ok {
		return segment{}, errDelimiters
	}
	return segment{line, &s}, nil
}

func cutLine(text string) (line, rest string) {
	for i := range len(text) {
		if text[i] == '\r' || text[i] == '\n' {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// segmentsOf splits a message. A line that has fields but no segment's name
// continues the segment before it. Senders leave line breaks in a report's text,
// and cutting the segment there would lose its status and its author.
func segmentsOf(message string, s *syntax) ([]segment, error) {
	var (
		segments = make([]segment, 0, 32)
		last     string // the message from the start of the last segment
	)
	for rest := strings.TrimLeft(message, Padding); rest != ""; rest = strings.TrimLeft(rest, Padding) {
		from := rest
		var line string
		line, rest = cutLine(from)
		switch {
		case len(line) > nameLength && isName(line[:nameLength]) && line[nameLength] == s.field:
			if len(segments) == MaxSegments {
				return nil, errSegments
			}
			if len(segments) > 0 && line[:nameLength] == "MSH" {
				return nil, errTwoHeaders
			}
			segments, last = append(segments, segment{line, s}), from
		case len(segments) > 0 && strings.IndexByte(line, s.field) >= 0:
			segments[len(segments)-1].raw = last[:len(last)-len(from)+len(line)]
		}
	}
	if len(segments) == 0 {
		return nil, errNoHeader
	}
	return segments, nil
}

// isName reports whether a text is spelled like OBX, PV1 or A01.
func isName(text string) bool {
	return len(text) == nameLength && isUpper(text[0]) &&
		(isUpper(text[1]) || isDigit(text[1])) && (isUpper(text[2]) || isDigit(text[2]))
}
