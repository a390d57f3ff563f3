package producers_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/credence-health/credence/schemas"
)

func TestWorkbookWrittenByOpenpyxl(t *testing.T) {
	r := newReader(t, none)
	collect(t, r, r.Paths(t.Context(), "testdata/openpyxl.xlsx")).wantRefusals(t).wantEvents(t,
		`{"type":"rating","id":"r1","time":"2026-01-14T09:12:00Z","practitioner":"004417","level":4.7,"rater":"José"}`,
		`{"type":"rating","id":"r2","time":"2026-02-03T17:40:05Z","practitioner":"1234567893","level":5,"rater":"ann"}`,
		`{"type":"rating","id":"r3","time":"2026-02-04T08:00:00Z","practitioner":"dr-b","level":1.5,"rater":"bo"}`)
}

// A book builds a workbook and keeps the errors for the end.
type book struct {
	*excelize.File
	err error
}

func (b *book) check(err error) { b.err = errors.Join(b.err, err) }

func (b *book) sheet(name string, rows ...[]any) {
	_, err := b.NewSheet(name)
	b.check(err)
	for i, row := range rows {
		b.check(b.SetSheetRow(name, fmt.Sprint("A", i+1), &row))
	}
}

func (b *book) format(cell, format string) {
	style, err := b.NewStyle(&excelize.Style{CustomNumFmt: &format})
	b.check(errors.Join(err, b.SetCellStyle("Sheet1", cell, cell, style)))
}

func (b *book) read(t *testing.T) outcome {
	t.Helper()
	packed, err := b.WriteToBuffer()
	if b.check(err); b.err != nil {
		t.Fatal(b.err)
	}
	return read(t, none, packed.String())
}

func TestCellsAreReadByValue(t *testing.T) {
	b := book{File: excelize.NewFile()}
	b.sheet("Sheet1",
		[]any{"Ratings"}, nil,
		[]any{"id", "time", "practitioner", "level", "withdrawn"},
		[]any{"a", 46085, 4417, 4.5, false, nil, "a note in the margin"},
		[]any{"b", 46085.5, 123456789012, 2, true},
		[]any{"c", 46085, 12345678901234567890.0, 2})
	b.format("B4", "dd/mm/yy")
	b.format("C4", "000000")
	b.format("D4", "0")
	b.format("C5", "0.00E+00")
	b.read(t).wantRefusals(t, "6 invalid_value…as text").wantEvents(t,
		`{"type":"rating","id":"a","time":"2026-03-04T00:00:00Z","practitioner":"004417","level":4.5}`,
		`{"type":"rating","id":"b","time":"2026-03-04T12:00:00Z","practitioner":"123456789012","withdrawn":true,"level":2}`)
}

func TestWorkbookThatCountsFrom1904(t *testing.T) {
	b := book{File: excelize.NewFile()}
	b.check(b.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	b.sheet("Sheet1", []any{"time", "doctor", "patient"}, []any{46085 - 1462, "d", "p"})
	b.read(t).wantEvents(t, accessAt("2026-03-04T00:00:00Z"))
}

func TestEachSheetIsATable(t *testing.T) {
	b := book{File: excelize.NewFile()}
	b.sheet("Sheet1", []any{"About this export"})
	b.read(t).wantRefusals(t, "1 malformed…header")

	header := []any{"time", "doctor", "patient"}
	b.sheet("March", header, []any{"2026-03-04", "d", "p"})
	b.sheet("April", header[:2], []any{"2026-04-04", "d"})
	b.sheet("Draft", header, []any{"2026-05-04", "d", "p"})
	b.check(b.SetSheetVisible("Draft", false))
	out := b.read(t).wantEvents(t, accessAt("2026-03-04T00:00:00Z")).wantRefusals(t, "1 missing_field…--map")
	wantCounts(t, out.summary.Skipped, map[string]int{"sheet with no events": 1, "hidden sheet": 1})
	if !slices.Equal(out.origins, []string{"in[March]:2"}) {
		t.Errorf("origins are %q", out.origins)
	}
}

func TestMergedCellsReachDown(t *testing.T) {
	b := book{File: excelize.NewFile()}
	b.sheet("Sheet1", []any{"About this export"})
	b.sheet("Ratings",
		[]any{"id", "time", "level", "note", "provider", "practitioner"},
		[]any{nil, nil, nil, "free text"},
		[]any{"a", 46085, 1, nil, "h", "d"},
		[]any{"b", nil, 2},
		[]any{nil, nil, nil, "the note's second line"},
		[]any{"c", 46086, 3, nil, "g"})
	for _, cells := range []string{"A1:A2", "B1:B2", "B3:B5", "E3:E5", "F3:F5", "A4:A5", "C4:C5", "E6:F6"} {
		from, to, _ := strings.Cut(cells, ":")
		b.check(b.MergeCell("Ratings", from, to))
	}
	b.read(t).wantRefusals(t).wantEvents(t,
		`{"type":"rating","id":"a","time":"2026-03-04T00:00:00Z","provider":"h","practitioner":"d","level":1}`,
		`{"type":"rating","id":"b","time":"2026-03-04T00:00:00Z","provider":"h","practitioner":"d","level":2}`,
		`{"type":"rating","id":"c","time":"2026-03-05T00:00:00Z","provider":"g","level":3}`)
}

func TestFilesThatAreNoWorkbook(t *testing.T) {
	archive := func(name string, size uint64) string {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		if _, err := w.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: size}); err != nil {
			t.Fatal(err)
		}
		w.Close()
		return packed.String()
	}
	read(t, none, archive("log.csv", 0)).wantRefusals(t, "0 malformed…unpack")
	read(t, none, archive("log.csv", 0)[:40]).wantRefusals(t, "0 malformed…damaged")
	read(t, none, archive("xl/worksheets/sheet1.xml", schemas.MaxDocumentBytes+1)).wantRefusals(t, "0 over_limit…256 MiB")
	read(t, none, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1").wantRefusals(t, "0 malformed….xls")
}

// repack returns a workbook with its first sheet edited, and nothing compressed.
func repack(t *testing.T, b book, edit func(sheet string) string) string {
	t.Helper()
	original, err := b.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	parts, err := zip.NewReader(bytes.NewReader(original.Bytes()), int64(original.Len()))
	if err != nil {
		t.Fatal(err)
	}
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for _, part := range parts.File {
		content, err := fs.ReadFile(parts, part.Name)
		b.check(err)
		if part.Name == "xl/worksheets/sheet1.xml" {
			content = []byte(edit(string(content)))
		}
		out, err := w.CreateHeader(&zip.FileHeader{Name: part.Name})
		if err == nil {
			_, err = out.Write(content)
		}
		b.check(err)
	}
	if b.check(w.Close()); b.err != nil {
		t.Fatal(b.err)
	}
	return packed.String()
}

func TestDamagedWorkbookIsRefusedWhole(t *testing.T) {
	b := book{File: excelize.NewFile()}
	b.sheet("Sheet1", []any{"time", "doctor", "patient"}, []any{46085, "d", "p"}, []any{46086, "d", "p"})
	const lastRow = `<row r="3"`

	sound := repack(t, b, func(sheet string) string { return sheet })
	read(t, none, sound).wantRefusals(t).wantEvents(t, accessAt("2026-03-04T00:00:00Z"), accessAt("2026-03-05T00:00:00Z"))

	for name, damaged := range map[string]string{
		"cut short":        repack(t, b, func(sheet string) string { return strings.Split(sheet, lastRow)[0] }),
		"a bare ampersand": repack(t, b, func(sheet string) string { return strings.Replace(sheet, lastRow, "& "+lastRow, 1) }),
		"a changed digit":  strings.Replace(sound, "46086", "46087", 1),
	} {
		t.Run(name, func(t *testing.T) {
			read(t, none, damaged).wantRefusals(t, "0 malformed…damaged").wantEvents(t)
		})
	}
}
