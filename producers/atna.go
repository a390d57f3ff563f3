package producers

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/credence-health/credence/producers/atna"
	"github.com/credence-health/credence/producers/internal/lookahead"
)

// startOfLog matches XML, and the lines that syslog sends or writes: they start
// with a priority, a length or a date.
var startOfLog = regexp.MustCompile(`^\s*(<|\d|[A-Z][a-z]{2} [ \d]\d )`)

func startsAsATNA(head []byte) bool { return startOfLog.Match(head) && atna.Count(head) > 0 }

var (
	xmlDeclaration = regexp.MustCompile(`^<\?xml[^<>]*\?>`)
	errNoStart     = malformed("an audit message ends here, and its start is missing")
	doctype        = []byte("<!DOCTYPE AuditMessage>")
)

const maxDeclarationBytes = 256

// readATNA finds the audit messages in a text and passes over what is around them,
// such as syslog's headers or an element that wraps an export.
func (f *file) readATNA(text *lookahead.Buffer) {
	// The last XML declaration names the encoding of the messages after it. A DOCTYPE has the next one refused.
	var prolog []byte
	endIsDue := false // of a message that was refused before its end
	for f.active() {
		tag, _ := findTag(text, 0, true)
		switch tag {
		case atna.NoTag:
			return
		case atna.Declaration:
			ahead := text.Peek(maxDeclarationBytes)
			prolog = bytes.Clone(xmlDeclaration.Find(ahead[:min(len(ahead), maxDeclarationBytes)]))
		case atna.Doctype:
			prolog = doctype
		case atna.Start:
			if endIsDue = !f.readAuditMessage(text, prolog); bytes.Equal(prolog, doctype) {
				prolog = nil
			}
			continue
		case atna.End:
			if !endIsDue {
				f.refuse(text.Line(), errNoStart)
			}
			endIsDue = false
		}
		text.Discard(1)
	}
}

// readAuditMessage consumes the message ahead, and reports whether that was whole. One
// that was cut short, as by syslog over UDP, ends where the next begins.
func (f *file) readAuditMessage(text *lookahead.Buffer, prolog []byte) (whole bool) {
	line := text.Line()
	tag, end := findTag(text, 1, false)
	switch {
	case end > atna.MaxMessageBytes:
		f.refuse(line, atna.ErrTooLarge)
	case tag != atna.End:
		if text.Err() == nil {
			f.refuse(line, atna.ErrCutShort)
		}
	default:
		data := text.Peek(end + atna.MaxTagBytes)
		end += max(bytes.IndexByte(data[end:min(len(data), end+atna.MaxTagBytes)], '>'), 0) + 1
		f.takeATNA(line, append(prolog[:len(prolog):len(prolog)], data[:end]...))
		whole = true
	}
	text.Discard(end)
	return whole
}

// findTag returns the next tag from an offset on, and where it is. If it may discard
// the text before the tag, it looks to the end. If not, it looks no further than a message is long.
func findTag(text *lookahead.Buffer, from int, discard bool) (atna.Tag, int) {
	for {
		data := text.Peek(from + 2*atna.MaxTagBytes)
		tag, at := atna.NextTag(data[from:])
		done := tag != atna.NoTag || len(data) < from+2*atna.MaxTagBytes
		if from += at; !done {
			from -= atna.MaxTagBytes // the text at hand may end within a tag
		}
		if discard {
			text.Discard(from)
			from = 0
		}
		if done || from > atna.MaxMessageBytes {
			return tag, from
		}
	}
}

// takeATNA yields the AuditEvent of one message, or else a refusal.
func (f *file) takeATNA(line int, data []byte) {
	event, err := f.atnaDecoder().Decode(data)
	if errors.Is(err, atna.ErrNoMessage) {
		f.summary.Skipped["syslog message that is not ATNA"]++
		return
	}
	f.summary.Messages["ATNA"]++
	switch {
	case err != nil:
		f.refuse(line, err)
	case event == nil:
		f.summary.Skipped["ATNA message that is no access"]++
	default:
		f.emit(line, event)
	}
}

func (f *file) atnaDecoder() atna.Decoder {
	return atna.Decoder{Authorities: f.hl7.Authorities, FHIR: f.fhirDecoder(), OnOtherAuthority: f.noteAuthority}
}
