package table

import (
	"bytes"
	"encoding/xml"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A workbook's size does not tell what it costs to read. It stores a text once,
// however many cells show it, and a merged cell once, however many rows it spans.
// So its cells are weighed as if written out, before any is read.
const (
	// A workbook is unpacked in memory, so that none of it is left on disk.
	maxWorkbookBytes = schemas.MaxDocumentBytes
	// All cells cost time, since excelize copies a text for each that shows it.
	maxWork = 1 << 30
	// Those in the columns that are read cost memory too, as parts of events.
	maxEventBytes = schemas.MaxDocumentBytes

	maxSheets        = 10_000
	maxTextElements  = 10_000_000 // a plain text has two, and more would not fit maxWorkbookBytes with their cells
	maxStyleElements = 1_000_000  // Excel stops at 65,490 styles
)

// What other things cost, in bytes of text.
const (
	rowWork      = 64 // even of a row that is left out
	columnWork   = 4  // of each cell up to a row's last, even an empty one
	elementBytes = 64 // of a tag in a cell or a text, such as a run in another font
)

// itemBytes is the memory that each entry of a list takes beyond its text.
var itemBytes = [keyCount]int64{keyFields: 96, keyPatient: 96, keyIndicators: 16, keySameAs: 16}

var (
	errLargeWorkbook = overLimit("%d MiB for an unpacked workbook", maxWorkbookBytes>>20)
	errMuchWork      = overLimit("%d MiB for a workbook's cells, with a shared or merged one counted wherever it shows", maxWork>>20)
	errLargeEvents   = overLimit("%d MiB for the columns that are read from a workbook, with a shared or merged cell counted wherever it shows", maxEventBytes>>20)
	errLongSheetRow  = overLimit("%d MiB for a row of a workbook", schemas.MaxMessageBytes>>20)
	errManySheets    = overLimit("%d sheets in a workbook", maxSheets)
	errManyTexts     = overLimit("%d different texts in a workbook", maxTextElements/2)
	errManyStyles    = overLimit("%d styles, names and the like in a workbook", maxStyleElements)
)

func overLimit(format string, limit int) error {
	return schemas.Refusal(schemas.CauseLimit, "over the limit of "+format+": save it as CSV", limit)
}

// A weight measures a text, or all those of a column.
type weight struct {
	bytes      int64
	separators int64 // at most so many set apart the entries of a list
	escapes    int64 // such as _x000D_
	elements   int64
}

func (w *weight) add(other weight, times int64) {
	w.bytes += times * other.bytes
	w.separators += times * other.separators
	w.escapes += times * other.escapes
	w.elements += times * other.elements
}

func (w *weight) addText(text []byte) {
	escapes := int64(bytes.Count(text, []byte("_x")))
	w.add(weight{bytes: int64(len(text)), separators: escapes, escapes: escapes}, 1)
	for _, c := range text {
		if c == ';' || c == '|' || c == '\n' || c == ',' {
			w.separators++
		}
	}
}

// work is what excelize spends on a text. It copies the text again at each
// escape, which may be split between elements; copying is quick.
func (w weight) work() int64 {
	return w.bytes + w.elements + w.bytes*(w.escapes+w.elements)/32
}

// A style is what a number format adds to the cost of a cell.
type style struct {
	work   int64
	echoes int64 // how often it shows the cell's text
}

// A scale weighs the sheets of one workbook.
type scale struct {
	texts  []weight // that cells share
	styles []style
	work   int64 // so far
}

func newScale(a *archive) (*scale, error) {
	s := new(scale)
	if err := s.readStyles(a); err != nil {
		return nil, err
	}
	return s, s.readTexts(a)
}

func (s *scale) charge(work int64) error {
	if s.work += work; s.work > maxWork {
		return errMuchWork
	}
	return nil
}

func (s *scale) readTexts(a *archive) error {
	var text weight
	elements := 0
	return a.walk("xl/sharedstrings.xml", func(token xml.Token, depth int) error {
		switch token := token.(type) {
		case xml.StartElement:
			if elements++; elements > maxTextElements {
				return errManyTexts
			}
			if text.elements++; depth == 2 {
				text = weight{}
			}
		case xml.CharData:
			text.addText(token)
		case xml.EndElement:
			if depth == 2 && token.Name.Local == "si" {
				s.texts = append(s.texts, text)
			}
		}
		return nil
	})
}

// readStyles charges only for what goes beyond Excel's own limits: excelize
// searches the formats and parses one for each cell.
func (s *scale) readStyles(a *archive) error {
	const usualFormats, usualLength = 1000, 255
	var sheet struct {
		Formats []struct {
			ID      int    `xml:"numFmtId,attr"`
			Code    string `xml:"formatCode,attr"`
			Variant string `xml:"formatCode16,attr"`
		} `xml:"numFmts>numFmt"`
		Styles []struct {
			Format int `xml:"numFmtId,attr"`
		} `xml:"cellXfs>xf"`
	}
	if err := a.decode("xl/styles.xml", &sheet); err != nil {
		return err
	}
	formats := map[int]style{}
	for _, f := range sheet.Formats {
		format := formats[f.ID]
		for _, code := range [...]string{f.Code, f.Variant} {
			if n := int64(len(code)); n > usualLength {
				format.work = max(format.work, n*n)
			}
			format.echoes = max(format.echoes, int64(strings.Count(code, "@")))
		}
		formats[f.ID] = format
	}
	for _, cell := range sheet.Styles {
		format := formats[cell.Format]
		format.work += int64(max(len(sheet.Formats)-usualFormats, 0))
		s.styles = append(s.styles, format)
	}
	return nil
}

// eventBytes returns the memory that the events of a sheet may take.
func (v *sheetSurvey) eventBytes(l *layout) (n int64) {
	for k, i := range l.columns {
		if !l.guessed[k] { // such a cell is cut short
			n += v.columns[i].bytes + v.columns[i].separators*itemBytes[k]
		}
	}
	return n
}
