package producers

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/credence-health/credence/producers/internal/lookahead"
	"github.com/credence-health/credence/producers/internal/table"
	"github.com/credence-health/credence/producers/internal/wallclock"
	"github.com/credence-health/credence/schemas"
)

// headBytes is how much of a text is looked at to tell its format.
const headBytes = 64 << 10

var (
	startsAsJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)
	hasJSONLine  = regexp.MustCompile(`(?m)^\s*(\{|\[\s*[{\]])`)
)

// A file is one input while it is being read.
type file struct {
	*Reader
	ctx     context.Context
	path    string
	source  io.Reader
	yield   func(Item, error) bool
	now     time.Time
	isTable bool
	err     error // why reading cannot go on
	stopped bool  // the caller wants no more

	repeatedHour *wallclock.RepeatedHour
}

// read yields what one input holds, and reports whether to go on to the next.
func (r *Reader) read(ctx context.Context, path string, in io.Reader, yield func(Item, error) bool) bool {
	r.summary.Files++
	f := &file{Reader: r, ctx: ctx, path: path, source: in, yield: yield, now: r.Now(), repeatedHour: new(wallclock.RepeatedHour)}
	answered, skipped := r.summary.answered(), r.summary.skipped()
	f.readBytes()
	// A FHIR export has a file for each kind of resource that is skipped.
	if f.active() && r.summary.answered() == answered && (f.isTable || r.summary.skipped() == skipped) {
		r.noticeEmpty(path)
	}
	if f.err != nil && !f.stopped {
		yield(Item{}, fmt.Errorf("read %s: %w", path, f.err))
	}
	return f.active()
}

func (f *file) active() bool { return !f.stopped && f.err == nil }

func (f *file) checkContext() {
	if f.err == nil {
		f.err = f.ctx.Err()
	}
}

// Read reads the source. Keeping its error apart tells a failing disk or
// connection, which ends the run, from damaged content, which is refused.
func (f *file) Read(p []byte) (int, error) {
	if f.checkContext(); f.err != nil {
		return 0, f.err
	}
	n, err := f.source.Read(p)
	if !errors.Is(err, io.EOF) {
		f.err = err
	}
	f.now = f.Now()
	f.done += int64(n)
	if f.Progress != nil && n > 0 {
		f.Progress(f.done, f.total)
	}
	return n, err
}

func (f *file) readBytes() {
	in := bufio.NewReaderSize(f, 256<<10)
	magic, _ := in.Peek(magicBytes) // a failure is in f.err, and a short file is text
	switch foreign := foreignBinary(magic); {
	case f.err != nil:
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		text, err := gzip.NewReader(in)
		if err != nil {
			f.refuse(0, errDamagedGzip)
			return
		}
		f.readText(text)
	case bytes.HasPrefix(magic, []byte(zipMagic)):
		f.takeTable(table.ReadWorkbook(in, f.tableSettings()))
	case foreign != nil:
		f.refuse(0, foreign)
	default:
		f.readText(in)
	}
}

var errDamagedGzip = malformed("the gzip data is damaged or cut short here: fetch the file again")

func (f *file) readText(in io.Reader) {
	text := lookahead.New(transform.NewReader(in, unicode.BOMOverride(f.encoding.NewDecoder())))
	head := text.Peek(headBytes)
	head = bytes.Clone(head[:min(len(head), headBytes)]) // since looking for a table's header reads on
	if endsLinesAtReturns(head) && !holdsHL7(head) {     // which may end some lines in CR and others in CRLF
		text.EndLinesAtReturns()
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	named := formatByName(f.path)
	switch foreign := foreignText(head); {
	case notText(head):
		f.refuse(0, malformed("not UTF-8 text: if it is UTF-16 with no byte-order mark, set --encoding utf-16le"))
		return
	case startsAsATNA(head) && (head[0] == '<' || f.mayBeLog(named, text)): // first, since an audit message may quote an HL7 v2 query
		f.readATNA(text)
	case startsAsHL7(head), holdsHL7(head) && f.mayBeLog(named, text):
		f.readHL7(text)
	case foreign != nil && !hasJSONLine.Match(head) && !f.hasHeader(text):
		f.refuse(0, foreign)
		return
	case named == formatJSON, named == formatLines, startsAsJSON.Match(head),
		named == formatUnknown && hasJSONLine.Match(head) && !f.hasHeader(text):
		f.readJSON(text, named == formatLines)
	case named == formatHL7 && len(bytes.TrimSpace(head)) > 0:
		f.refuse(0, errNotHL7)
		return
	default:
		f.takeTable(table.ReadDelimited(text, f.tableSettings()))
	}
	if text.Err() != nil {
		f.refuse(text.Line(), errDamagedGzip)
	}
}

// mayBeLog tells a log of messages from events or a spreadsheet that only quote one.
func (f *file) mayBeLog(named format, text *lookahead.Buffer) bool {
	return named == formatHL7 || named == formatUnknown && !startsAsJSON.Match(text.Peek(1)) && !f.hasHeader(text)
}

// endsLinesAtReturns recognises Excel's "CSV (Macintosh)", in which only a line
// break within a cell is a line feed.
func endsLinesAtReturns(head []byte) bool {
	return !bytes.Contains(head, []byte("\r\n")) && bytes.Count(head, []byte("\r")) > bytes.Count(head, []byte("\n"))
}

// notText tells binary data, and UTF-16 read as bytes, from text in which a
// crash has left a run of zeros: only the first has zeros and others in turns.
func notText(head []byte) bool {
	return len(bytes.FieldsFunc(head[:min(len(head), 256)], func(r rune) bool { return r == 0 })) > 3
}

// resolveLocal keeps an access apart from an equal one in the hour that repeats.
func (f *file) resolveLocal(t time.Time, id string, content func() string) time.Time {
	t, repeats := f.repeatedHour.Resolve(t, f.tables.Location, id, content)
	if repeats {
		f.notice(wallclock.Notice)
	}
	return t
}

// emit yields an event, unless it is dated too far ahead.
func (f *file) emit(line int, event schemas.Event) {
	if err := schemas.CheckDate(event, f.now); err != nil {
		f.refuse(line, err)
	} else if f.active() {
		f.summary.Read[event.Type()]++
		f.send(line, event)
	}
}

func (f *file) send(line int, event schemas.Event) {
	f.position = Origin{Path: f.path, Line: line}
	f.stopped = !f.yield(Item{Event: event, Origin: f.position}, nil)
}

// refuse yields each refusal that err holds.
func (f *file) refuse(line int, err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			f.refuse(line, err)
		}
		return
	}
	if !f.active() {
		return
	}
	invalid, ok := errors.AsType[*schemas.InvalidError](err)
	if !ok {
		f.err = err
		return
	}
	f.summary.Refused++
	f.stopped = !f.yield(Item{Err: invalid, Origin: Origin{Path: f.path, Line: line}}, nil)
}

func malformed(detail string) *schemas.InvalidError {
	return &schemas.InvalidError{Cause: schemas.CauseMalformed, Detail: detail}
}

func overLimit(format string, limit int) *schemas.InvalidError {
	return &schemas.InvalidError{Cause: schemas.CauseLimit, Detail: fmt.Sprintf(format, limit)}
}
