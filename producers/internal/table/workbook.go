package table

import (
	"errors"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/credence-health/credence/schemas"
)

var errNoWorkbook = schemas.Refusal(schemas.CauseMalformed,
	"not an xlsx workbook, or a damaged one: unpack a zip archive first, and save other spreadsheets as xlsx or CSV")

// ReadWorkbook reads each visible sheet of an xlsx file as a table. A sheet with
// no likeness to events, such as a cover, is skipped if another has them.
func ReadWorkbook(in io.Reader, settings Settings) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		book, err := openWorkbook(in)
		if err != nil {
			yield(Finding{Err: err})
			return
		}
		defer book.Close()

		ids := contentIDs{}
		defer settings.Earlier.endFile(ids)
		type cover struct {
			*sheet
			miss nearMiss
		}
		var covers []cover
		var found bool
		for _, t := range book.visible {
			s := &sheet{Settings: settings, gridded: true, yield: yield, ids: ids, dates: calendar{from1904: book.from1904}}
			s.admit = func(l *layout) error { return book.admit(t, l) }
			if len(book.visible) > 1 {
				s.name = t.Name
			}
			miss := s.read(book.rows(t))
			found = found || s.layout != nil
			if miss.isRemote() {
				covers = append(covers, cover{s, miss})
			} else {
				s.reportMiss(miss)
			}
			if s.stopped {
				return
			}
		}
		for _, c := range covers {
			if found {
				c.report(Finding{Skipped: "sheet with no events"})
			} else {
				c.reportMiss(c.miss)
			}
			if c.stopped {
				return
			}
		}
		for range book.hidden {
			if !yield(Finding{Skipped: "hidden sheet"}) {
				return
			}
		}
	}
}

type workbook struct {
	*excelize.File
	visible    []tab
	hidden     int
	from1904   bool
	eventBytes int64 // of the sheets so far
}

// guard runs calls of excelize and of parsers, which can panic on a damaged
// file, and whose errors can quote it.
func guard(call func() error) (err error) {
	defer func() {
		_, refused := errors.AsType[*schemas.InvalidError](err)
		if recover() != nil || err != nil && !refused {
			err = errNoWorkbook
		}
	}()
	return call()
}

func openWorkbook(in io.Reader) (*workbook, error) {
	packed, err := io.ReadAll(io.LimitReader(in, maxWorkbookBytes+1))
	if err != nil {
		return nil, err
	}
	if len(packed) > maxWorkbookBytes {
		return nil, errLargeWorkbook
	}
	book := &workbook{}
	return book, guard(func() error {
		a, err := openArchive(packed)
		if err != nil {
			return err
		}
		if err := book.survey(a); err != nil {
			return err
		}
		checked, err := a.repack()
		if err != nil {
			return err
		}
		limits := excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes}
		if book.File, err = excelize.OpenReader(checked, limits); err != nil {
			return err
		}
		properties, err := book.GetWorkbookProps()
		book.from1904 = properties.Date1904 != nil && *properties.Date1904
		return err
	})
}

// survey checks and weighs the sheets that will be read.
func (w *workbook) survey(a *archive) error {
	tabs, err := a.tabs()
	if err != nil {
		return err
	}
	scale, err := newScale(a)
	if err != nil {
		return err
	}
	for _, t := range tabs {
		if t.hidden() {
			w.hidden++
			continue
		}
		if t.survey, err = scale.survey(a, t.part); err != nil {
			return err
		}
		w.visible = append(w.visible, t)
	}
	if len(w.visible) == 0 {
		return errNoWorkbook
	}
	return nil
}

// admit refuses a sheet, once its header is known, if its events would not fit.
func (w *workbook) admit(t tab, l *layout) error {
	total := w.eventBytes + t.survey.eventBytes(l)
	if total > maxEventBytes {
		return errLargeEvents
	}
	w.eventBytes = total
	return nil
}

// rows walks a sheet twice in step, for its values and for how they are shown.
func (w *workbook) rows(t tab) iter.Seq[row] {
	return func(yield func(row) bool) {
		var values, shown *excelize.Rows
		err := guard(func() (err error) {
			if values, err = w.Rows(t.Name); err == nil {
				shown, err = w.Rows(t.Name)
			}
			return err
		})
		merged := newMerger(t.survey.merges)
		for line := 1; ; line++ {
			r, more := row{line: line}, false
			if err == nil {
				err = guard(func() (err error) {
					if more = values.Next() && shown.Next(); more {
						r.cells, err = nextCells(values, shown)
					}
					return errors.Join(err, values.Error())
				})
			}
			if err != nil {
				yield(row{line: line, err: err})
			}
			if err != nil || !more || len(r.cells) > 0 && !yield(merged.fill(r)) {
				return
			}
		}
	}
}

func nextCells(values, shown *excelize.Rows) ([]string, error) {
	cells, err := values.Columns(excelize.Options{RawCellValue: true})
	if err != nil {
		return nil, err
	}
	texts, err := shown.Columns()
	for i := range min(len(cells), len(texts)) {
		cells[i] = cellText(cells[i], texts[i])
	}
	return cells, err
}

// cellText prefers a number's value to how it is shown, which may be rounded or
// a date in any order. The exception is an id whose format pads it with zeros.
//
// A spreadsheet keeps 15 digits of a number and fills the rest with zeros. Such
// a cell gets an exponent, so that it is refused as an id; text that happens to
// look the same cannot be told from it without loading the whole sheet.
func cellText(value, shown string) string {
	const precision = 15
	digits := allDigits(value)
	filled := digits && len(value) > precision && len(strings.TrimRight(value, "0")) <= precision
	if value == shown && !filled || digits && value[0] == '0' {
		return value
	}
	n, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return value
	}
	if n >= math.Pow10(precision) {
		return strconv.FormatFloat(n, 'E', -1, 64)
	}
	plain := strconv.FormatFloat(n, 'f', -1, 64)
	if allDigits(shown) && strings.TrimLeft(shown, "0") == plain {
		return shown
	}
	return plain
}
