package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"regexp"
	"unicode/utf8"

	"github.com/credence-health/credence/producers/internal/lookahead"
	"github.com/credence-health/credence/schemas"
)

const (
	headBytes  = 64 << 10 // that the header must lie within
	maxColumns = 16384    // as in Excel
)

var (
	errLongRow  = schemas.Refusal(schemas.CauseLimit, "over the limit of %d MiB for a line", schemas.MaxMessageBytes>>20)
	errWideRow  = schemas.Refusal(schemas.CauseLimit, "over the limit of %d delimiters in a row", maxColumns)
	errBadQuote = schemas.Refusal(schemas.CauseMalformed, "a quote is not closed, or text follows it: double any quote inside a quoted cell")
)

const delimiters = ",;\t|~^"

// declaration is the first line by which a file names its delimiter to Excel.
var declaration = regexp.MustCompile(`(?i)^"?sep=([^"\r\n\x00\x{FFFD}])"?[ ,;\t]*\r?\n`)

// ReadDelimited reads a table whose cells are set apart by one character. It
// stops, with no finding, at a line that text cannot finish.
func ReadDelimited(text *lookahead.Buffer, settings Settings) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		delimiter, _ := FindHeader(text, settings)
		text.Discard(len(declaration.Find(text.Peek(headBytes))))
		s := sheet{Settings: settings, yield: yield, ids: contentIDs{}}
		s.reportMiss(s.read(delimitedRows(text, delimiter)))
		settings.Earlier.endFile(s.ids)
	}
}

// FindHeader looks ahead for the delimiter that makes a header of some row, or
// comes closest. Counting delimiters instead would be fooled by titles, by
// decimal commas and by lists of indicators.
func FindHeader(text *lookahead.Buffer, settings Settings) (delimiter rune, found bool) {
	head := text.Peek(headBytes)
	head = head[:min(len(head), headBytes)]
	candidates := delimiters
	if m := declaration.FindSubmatch(head); m != nil {
		candidates, head = string(m[1])+candidates, head[len(m[0]):]
	}
	best, _ := utf8.DecodeRuneInString(candidates)
	var closest nearMiss
	for _, delimiter := range candidates {
		search := headerSearch{Settings: settings}
		for r := range delimitedRows(lookahead.New(bytes.NewReader(head)), delimiter) {
			if search.try(r) != nil || search.final {
				return delimiter, true
			}
			if search.exhausted() {
				break
			}
		}
		if search.closest.closerThan(closest) {
			best, closest = delimiter, search.closest
		}
	}
	return best, false
}

// A feed shows encoding/csv one line at a time without consuming it, so that
// after an unclosed quote the lines that it swallowed can be read again.
type feed struct {
	text      *lookahead.Buffer
	delimiter []byte
	shown     int   // bytes of the row at hand
	pending   int   // bytes left of the line being shown
	cells     int   // at most, in the row at hand
	suspect   int64 // a row that starts before this offset gets one line, so that reading again takes linear time
}

func (f *feed) Read(p []byte) (int, error) {
	if f.pending == 0 {
		if f.shown > 0 && f.text.Offset() < f.suspect {
			return 0, io.EOF
		}
		line, whole := f.text.PeekLine(f.shown, schemas.MaxMessageBytes-f.shown)
		switch f.cells += bytes.Count(line, f.delimiter); {
		case !whole:
			return 0, errLongRow
		case f.cells > maxColumns:
			return 0, errWideRow
		case len(line) == 0:
			return 0, io.EOF
		}
		f.pending = len(line)
	}
	n := copy(p, f.text.Peek(0)[f.shown:f.shown+f.pending])
	f.shown, f.pending = f.shown+n, f.pending-n
	return n, nil
}

func (f *feed) rewind() { f.shown, f.pending, f.cells = 0, 0, 0 }

func delimitedRows(text *lookahead.Buffer, delimiter rune) iter.Seq[row] {
	return func(yield func(row) bool) {
		f := &feed{text: text, delimiter: []byte(string(delimiter))}
		parser := csv.NewReader(f)
		parser.Comma, parser.FieldsPerRecord, parser.ReuseRecord = delimiter, -1, true
		parser.TrimLeadingSpace = delimiter != '\t' && delimiter != ' '
		for {
			first, whole := text.PeekLine(0, schemas.MaxMessageBytes)
			if len(first) == 0 || !whole && len(first) <= schemas.MaxMessageBytes {
				return
			}
			if len(bytes.TrimSpace(first)) == 0 {
				text.SkipLine()
				continue
			}
			r := row{line: text.Line()}
			if r.cells, r.err = f.parse(parser, first); !yield(r) {
				return
			}
		}
	}
}

// parse consumes one row, or only its first line if it is broken.
func (f *feed) parse(parser *csv.Reader, firstLine []byte) ([]string, error) {
	length, backslashes := len(firstLine), bytes.Contains(firstLine, []byte(`\"`))
	f.rewind()
	cells, err := parser.Read()
	// 5'10" in a cell with no quotes around it has one meaning, as has the \" of
	// PHP and MySQL in a quoted one, as long as the row keeps to its line.
	if f.shown == length && (errors.Is(err, csv.ErrBareQuote) || errors.Is(err, csv.ErrQuote) && backslashes) {
		f.rewind()
		f.suspect = max(f.suspect, f.text.Offset()+1)
		parser.LazyQuotes = true
		cells, err = parser.Read()
		parser.LazyQuotes = false
	}
	if err == nil {
		f.text.Discard(f.shown)
		return cells, nil
	}
	if _, ok := errors.AsType[*csv.ParseError](err); ok || f.shown > 0 {
		err = errBadQuote
	}
	f.suspect = max(f.suspect, f.text.Offset()+int64(f.shown))
	f.text.SkipLine()
	return nil, err
}
