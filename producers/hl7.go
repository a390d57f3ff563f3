package producers

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/producers/internal/lookahead"
	"github.com/credence-health/credence/schemas"
)

// usualHeader is how nearly every message starts. It holds all the delimiters, so it cannot occur within one.
const usualHeader = `MSH|^~\&`

var (
	errNotHL7    = malformed("no HL7 v2 message was found: each must start with MSH|^~\\&")
	errHeadless  = malformed("these HL7 v2 segments have no MSH before them: the start of the file may be missing")
	errOpenBatch = malformed("the HL7 v2 batch that starts here has no BTS: the file may be cut short")
)

// startsAsHL7 reports whether a text starts with a message or a batch.
func startsAsHL7(head []byte) bool {
	head = bytes.TrimLeft(head, hl7.Padding)
	return hl7.StartsMessage(head) || bytes.HasPrefix(head, []byte("FHS|")) || bytes.HasPrefix(head, []byte("BHS|"))
}

// holdsHL7 also finds a message below a title or a comment, or within a log.
func holdsHL7(head []byte) bool { return bytes.Contains(head, []byte(usualHeader)) }

// An hl7File finds the messages in a text: one or many, in batches or not, with
// MLLP's framing or with a log's own lines between them.
type hl7File struct {
	*file
	text *lookahead.Buffer
	line int // of the text ahead

	message     []byte // its lines so far
	messageLine int    // where it starts, or 0 if none has
	tooLarge    bool

	batchLine int // where the open batch starts, or 0
	batchSize int // its messages so far
}

func (f *file) readHL7(text *lookahead.Buffer) {
	h := &hl7File{file: f, text: text, line: 1}
	for h.active() && len(text.Peek(1)) > 0 {
		h.readLine()
	}
	if text.Err() != nil {
		return // the last message may lack its end, and with it a deletion or an author
	}
	h.endMessage()
	h.endOpenBatch()
}

// readLine takes a line, which may end in CR, LF, both, or one of MLLP's marks.
func (h *hl7File) readLine() {
	data, end := h.text.Peek(1), -1
	for searched := 0; end < 0 && searched < len(data); {
		if i := bytes.IndexAny(data[searched:], "\r\n\x0b\x1c"); i >= 0 {
			end = searched + i
		} else if searched = len(data); searched <= schemas.MaxMessageBytes {
			data = h.text.Peek(searched + 1)
		}
	}
	if end < 0 { // the end of the file, or a line so long that its message is refused
		h.takeLine(data)
		h.text.Discard(len(data))
		return
	}
	h.takeLine(data[:end])
	if data = h.text.Peek(end + 2)[end:]; data[0] == '\n' || data[0] == '\r' && !bytes.HasPrefix(data, []byte("\r\n")) {
		h.line++
	}
	h.text.Discard(end + 1)
}

// takeLine also finds a header within a line: after a log's timestamp, or where a
// file with no final line break was joined to the next.
func (h *hl7File) takeLine(line []byte) {
	for len(line) > 0 {
		n := len(line)
		if i := bytes.Index(line[1:], []byte(usualHeader)); i >= 0 {
			n = i + 1
		}
		h.takeSegment(line[:n])
		line = line[n:]
	}
}

func (h *hl7File) takeSegment(line []byte) {
	segment := line
	if line[0] < 'A' || line[0] > 'Z' {
		segment = bytes.TrimLeft(line, hl7.Padding)
	}
	switch name := string(segment[:min(len(segment), len("BHS|"))]); {
	case hl7.StartsMessage(segment):
		h.endMessage()
		h.messageLine, h.message = h.line, append(h.message, segment...)
		h.batchSize++
	case name == "FHS|", name == "FTS|":
		h.endMessage()
	case name == "BHS|":
		h.endMessage()
		h.endOpenBatch()
		h.batchLine, h.batchSize = h.line, 0
	case name == "BTS|", name == "BTS":
		h.endMessage()
		h.endBatch(segment)
	case h.messageLine == 0:
		if name == "PID|" {
			h.refuse(h.line, errHeadless)
		}
	case len(h.message)+len(line) >= schemas.MaxMessageBytes:
		h.tooLarge = true
	default:
		h.message = append(append(h.message, '\r'), line...)
	}
}

func (h *hl7File) endMessage() {
	switch {
	case h.messageLine == 0:
	case h.tooLarge:
		h.refuse(h.messageLine, hl7.ErrTooLarge)
	default:
		h.takeHL7(h.messageLine, h.message)
	}
	h.message, h.messageLine, h.tooLarge = h.message[:0], 0, false
}

// endBatch holds a batch to the count in BTS-1, if it gives one.
func (h *hl7File) endBatch(trailer []byte) {
	count, _, _ := bytes.Cut(trailer[min(len(trailer), len("BTS|")):], []byte("|"))
	if stated, err := strconv.Atoi(string(bytes.TrimSpace(count))); err == nil && stated > h.batchSize {
		h.refuse(h.line, malformed(fmt.Sprintf("BTS-1 counts %d messages, but the batch has %d: some may be missing", stated, h.batchSize)))
	}
	h.batchLine, h.batchSize = 0, 0
}

func (h *hl7File) endOpenBatch() {
	if h.batchLine > 0 {
		h.refuse(h.batchLine, errOpenBatch)
	}
}

// takeHL7 yields all the events of one message, or else one refusal.
func (f *file) takeHL7(line int, data []byte) {
	m, err := f.hl7.Decode(data)
	if m.Type != "" {
		count(f.summary.Messages, m.Type, 1)
	}
	events := m.Events()
	if len(events) > 0 && schemas.CheckDate(events[0], f.now) != nil { // they share MSH-7
		err = errFutureHeader
	}
	if err != nil {
		f.refuse(line, err)
		return
	}
	for cause, n := range m.Skipped {
		count(f.summary.Skipped, cause, n)
	}
	for _, text := range m.Notices {
		f.notice(text)
	}
	if m.AssumedUTC && len(events) > 0 {
		f.assumeUTC()
	}
	for _, record := range m.Records {
		f.summary.countSources(record)
	}
	for _, event := range events {
		f.emit(line, event)
	}
}

var errFutureHeader = schemas.Refusal(schemas.CauseFuture, "MSH-7 is over the limit of %.0f hours ahead of the clock", schemas.MaxAhead.Hours())
