package producers

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/credence-health/credence/producers/internal/lookahead"
	"github.com/credence-health/credence/schemas"
)

var (
	errNotObject    = malformed("not a JSON object")
	errUnfinished   = malformed("not valid JSON: a quote, bracket or brace is not closed")
	errTrailingText = malformed("not valid JSON: there is text after the closing brace")
	errOpenArray    = malformed("the JSON array that starts here is never closed: the file may be cut short")
	errLongLine     = overLimit("over the limit of %d MiB for a line or an event", schemas.MaxMessageBytes>>20)
	errLargeJSON    = overLimit("over the limit of %d MiB for a JSON document: use one object a line", schemas.MaxDocumentBytes>>20)
	errDeepJSON     = overLimit("nested deeper than the limit of %d", schemas.MaxDepth)
)

// A jsonFile finds the objects in a JSON text, whatever its layout: one a line,
// spread over lines, in arrays, or a mix of these. It takes each object as it
// comes rather than guessing the layout from the first, which may be broken.
type jsonFile struct {
	*file
	text    *lookahead.Buffer
	lines   bool // no line may pass for a document
	objects *objectDecoder

	indent    int   // white space before the next value, or -1 if more than that is
	arrayLine int   // where the open array starts, or 0
	arrayEnd  int64 // the offset by which it must have closed
}

func (f *file) readJSON(text *lookahead.Buffer, lines bool) {
	j := &jsonFile{file: f, text: text, lines: lines, objects: f.newObjectDecoder()}
	for j.active() && j.skipSpace() {
		if j.inArray() && text.Offset() > j.arrayEnd {
			j.refuse(text.Line(), withDetail(errLargeJSON, "; the rest of the file was not read"))
			return
		}
		j.readNext()
	}
	if j.inArray() && text.Err() == nil {
		j.refuse(j.arrayLine, errOpenArray)
	}
}

func (j *jsonFile) inArray() bool { return j.arrayLine > 0 }

// skipSpace moves to the next value and reports whether there is one. Commas
// pass as space, as do the record separators of RFC 7464 and the end-of-file
// mark of DOS.
func (j *jsonFile) skipSpace() bool {
	for data := j.text.Peek(1); len(data) > 0; data = j.text.Peek(1) {
		for i, c := range data {
			switch c {
			case '\n':
				j.indent = 0
			case ' ', '\t', '\r', ',', 0x1e, 0x1a:
				if j.indent >= 0 {
					j.indent++
				}
			default:
				j.text.Discard(i)
				return true
			}
		}
		j.text.Discard(len(data))
	}
	return false
}

func (j *jsonFile) readNext() {
	switch c := j.text.Peek(1)[0]; {
	case c == '{':
		if j.inArray() || j.indent < 0 || !j.readLine() {
			j.readObject()
		}
	case c == '[' && !j.inArray() && j.holdsObjects():
		j.arrayLine, j.arrayEnd = j.text.Line(), j.text.Offset()+schemas.MaxDocumentBytes
		j.consume(1)
	case c == ']' && j.inArray():
		j.arrayLine = 0
		j.consume(1)
	case bytes.HasPrefix(j.text.Peek(len(byteOrderMark)), []byte(byteOrderMark)):
		j.text.Discard(len(byteOrderMark)) // of a file that was appended to another
	case j.inArray():
		j.skipElement()
	default:
		j.skipBroken(errNotObject)
	}
}

const byteOrderMark = "\uFEFF"

func (j *jsonFile) consume(n int) {
	j.text.Discard(n)
	j.indent = -1
}

// glance returns a short stretch of the text, from at bytes ahead.
func (j *jsonFile) glance(at int) []byte {
	const reach = 4 << 10
	data := j.text.Peek(at + reach)[at:]
	return data[:min(len(data), reach)]
}

// after returns the first byte of a glance that is not in the set, or 0.
func (j *jsonFile) after(at int, set string) byte {
	if rest := bytes.TrimLeft(j.glance(at), set); len(rest) > 0 {
		return rest[0]
	}
	return 0
}

// holdsObjects tells the start of an array of events from a line such as "[INFO] done".
func (j *jsonFile) holdsObjects() bool {
	c := j.after(1, " \t\r\n")
	return c == '{' || c == ']' || c == 0
}

// readLine is the fast path: it hands a line to the decoder unexamined, and
// reports false, having consumed nothing, if that is not one whole object.
func (j *jsonFile) readLine() bool {
	line, whole := j.text.PeekLine(0, schemas.MaxMessageBytes)
	line = bytes.TrimRight(line, " \t\r\n")
	if !whole || line[len(line)-1] != '}' {
		return false
	}
	found := j.objects.decode(line)
	if found.malformed() {
		return false
	}
	j.takeObject(j.text.Line(), found)
	j.consume(len(line))
	return true
}

func (j *jsonFile) readObject() {
	n, err := j.measure()
	if err == nil && !j.inArray() && !endsObject(j.after(n, " \t\r,")) {
		err = errTrailingText
	}
	if err != nil {
		j.skipBroken(err)
		return
	}
	data := j.text.Peek(n)[:n]
	found := j.objects.decode(data)
	line := j.text.Line()
	if found.malformed() {
		line += linesBeforeFault(data)
	}
	j.takeObject(line, found)
	j.consume(n)
}

// endsObject reports whether c may follow an object that is not in an array.
func endsObject(c byte) bool { return c == '\n' || c == '{' || c == 0x1a || c == 0 }

// measure returns the length of the object or array ahead. It only matches
// brackets, and leaves the rest of the grammar to the decoder, so that most
// mistakes cost just the object they are in.
func (j *jsonFile) measure() (int, *schemas.InvalidError) {
	var (
		depth           int
		quoted, escaped bool
		last            = byte('[') // outside strings and white space
		limit, errLimit = schemas.MaxMessageBytes, errLongLine
	)
	for n := 0; ; {
		data := j.text.Peek(n + 1)
		switch {
		case len(data) == n:
			return 0, errUnfinished
		case n == schemas.MaxMessageBytes && j.isDocument(data):
			limit, errLimit = schemas.MaxDocumentBytes, errLargeJSON
		case n == limit:
			return 0, errLimit
		}
		for _, c := range data[n:min(len(data), limit)] {
			n++
			switch {
			case quoted && c == '\n':
				return 0, errUnfinished
			case quoted:
				quoted, escaped = escaped || c != '"', !escaped && c == '\\'
				continue
			case c <= ' ':
				continue
			case c == '"':
				quoted = true
			case c == '{' && depth > 0 && last != ':' && last != '[' && last != ',':
				return 0, errUnfinished // the next object has begun
			case c == '{' || c == '[':
				if depth++; depth > schemas.MaxDepth {
					return 0, errDeepJSON
				}
			case c == '}' || c == ']':
				if depth--; depth == 0 {
					return n, nil
				}
			}
			last = c
		}
	}
}

// isDocument reports whether a value that has outgrown a line may go on. Only
// FHIR has reason to, and in a file of lines only if it is not on one line.
func (j *jsonFile) isDocument(start []byte) bool {
	start = start[:schemas.MaxMessageBytes]
	return bytes.Contains(start, []byte(`"resourceType"`)) && (!j.lines || bytes.ContainsRune(start, '\n'))
}

// skipElement refuses an array's element that is no object.
func (j *jsonFile) skipElement() {
	ahead := j.glance(0)
	n := bytes.IndexAny(ahead, ",]\n")
	if ahead[0] == '[' {
		n, _ = j.measure()
	}
	if n <= 0 {
		j.skipBroken(errNotObject)
		return
	}
	j.refuse(j.text.Line(), errNotObject)
	j.consume(n)
}

// skipBroken refuses the rest of the line. If that opens an object laid out
// over several lines, those go with it: they are no events of their own.
func (j *jsonFile) skipBroken(err *schemas.InvalidError) {
	first, opens := j.text.Line(), j.text.Peek(1)[0] == '{'
	j.text.SkipLine()
	if j.text.Line() == first && j.text.Err() != nil {
		return // the line is only as broken as the file, which is reported
	}
	if opens && j.after(0, " \t\r\n") == '"' {
		last := first
		for j.continuesObject() {
			last = j.text.Line()
			j.text.SkipLine()
		}
		err = withDetail(err, fmt.Sprintf(" (lines %d to %d)", first, last))
	} else if j.arrayLine == first {
		j.arrayLine = 0
		err = withDetail(err, "; the rest of the line was not read")
	}
	j.indent = 0
	j.refuse(first, err)
}

// continuesObject judges by indentation whether the line ahead belongs to the
// object being skipped.
func (j *jsonFile) continuesObject() bool {
	ahead := j.glance(0)
	rest := bytes.TrimLeft(ahead, " \t")
	switch indent := len(ahead) - len(rest); {
	case len(rest) == 0:
		return false
	case rest[0] == '{':
		return indent > max(j.indent, 0)
	case rest[0] == ']' && j.inArray():
		return indent >= max(j.indent, 1)
	}
	return true
}

func withDetail(err *schemas.InvalidError, more string) *schemas.InvalidError {
	return &schemas.InvalidError{Cause: err.Cause, Detail: err.Detail + more}
}

func causeOf(err error) schemas.Cause {
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok {
		return invalid.Cause
	}
	return ""
}
