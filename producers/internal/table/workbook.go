package table

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/credence-health/credence/schemas"
)

// A workbook is unpacked in memory, so that none of it is left on disk.
const maxWorkbookBytes = schemas.MaxDocumentBytes

var (
	errNoWorkbook    = refuse(schemas.CauseMalformed, "not an xlsx workbook, or a damaged one: unpack a zip archive first, and save other spreadsheets as xlsx or CSV")
	errLargeWorkbook = refuse(schemas.CauseLimit, "over the limit of %d MiB for an unpacked workbook: save it as CSV", maxWorkbookBytes>>20)
)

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
		type cover struct {
			*sheet
			miss nearMiss
		}
		var covers []cover
		var found bool
		for _, name := range book.visible {
			s := &sheet{Settings: settings, gridded: true, yield: yield, ids: ids, dates: calendar{from1904: book.from1904}}
			if len(book.visible) > 1 {
				s.name = name
			}
			miss := s.read(book.rows(name))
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
	visible  []string
	hidden   int
	from1904 bool
	merges   map[string][]merge // by the name of a sheet
}

// guard runs calls of excelize, which can panic on a damaged file, and whose
// errors can quote it.
func guard(call func() error) (err error) {
	defer func() {
		if recover() != nil || err != nil {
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
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, errNoWorkbook
	}
	if err := checkUnpackedSize(archive); err != nil {
		return nil, err
	}
	book := &workbook{}
	return book, guard(func() (err error) {
		limits := excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes}
		if book.File, err = excelize.OpenReader(bytes.NewReader(packed), limits); err != nil {
			return err
		}
		merges := map[string][]merge{}
		for _, part := range archive.File {
			if merges[part.Name], err = book.checkPart(part); err != nil {
				return err
			}
		}
		if book.merges, err = bySheet(archive, merges); err != nil {
			return err
		}
		for _, name := range book.GetSheetList() {
			if visible, err := book.GetSheetVisible(name); visible || err != nil {
				book.visible = append(book.visible, name)
			} else {
				book.hidden++
			}
		}
		if len(book.visible) == 0 {
			return errNoWorkbook
		}
		properties, err := book.GetWorkbookProps()
		book.from1904 = properties.Date1904 != nil && *properties.Date1904
		return err
	})
}

// checkUnpackedSize can trust the archive's directory, since archive/zip never
// unpacks more than that says.
func checkUnpackedSize(archive *zip.Reader) error {
	left := uint64(maxWorkbookBytes)
	for _, part := range archive.File {
		if part.UncompressedSize64 > left {
			return errLargeWorkbook
		}
		left -= part.UncompressedSize64
	}
	return nil
}

// checkPart finds the damage that excelize passes over. It ignores a wrong
// checksum, and takes broken XML in a sheet for the end of the rows. On the way
// it collects a sheet's merged cells, for which excelize would load all cells.
func (w *workbook) checkPart(part *zip.File) (merges []merge, err error) {
	content, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if sheet, _ := path.Match("xl/worksheets/*.xml", part.Name); !sheet {
		_, err := io.Copy(io.Discard, io.LimitReader(content, maxWorkbookBytes))
		return nil, err
	}
	decoder := xml.NewDecoder(content)
	decoder.CharsetReader = w.CharsetReader
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return merges, nil
		} else if err != nil {
			return nil, err
		}
		if m, ok := mergeOf(token); ok {
			merges = append(merges, m)
		}
	}
}

// rows walks a sheet twice in step, for its values and for how they are shown.
func (w *workbook) rows(name string) iter.Seq[row] {
	return func(yield func(row) bool) {
		var values, shown *excelize.Rows
		err := guard(func() (err error) {
			if values, err = w.Rows(name); err == nil {
				shown, err = w.Rows(name)
			}
			return err
		})
		merged := newMerger(w.merges[name])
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
