package producers_test

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
)

// A rawBook is a workbook as XML, for what no library would write.
type rawBook struct {
	texts   []string // shared, after the header's
	rows    string   // under the header
	merges  string
	formats string // the first has the id 164, and is that of the style 1
	sheets  string
}

// The header's five texts come first, so a book's own start at 5.
var rawHeader = []string{"id", "patient", "fields", "display", "note"}

func shared(i int) string { return fmt.Sprintf(`<c t="s"><v>%d</v></c>`, i) }

const (
	one   = `<c><v>1</v></c>`
	blank = `<c/>`
)

// numberedRows gives each row an id, and then the cells.
func numberedRows(n int, cells ...string) string {
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, "<row><c><v>%d</v></c>%s</row>", i+1, strings.Join(cells, ""))
	}
	return rows.String()
}

func (b rawBook) pack(t *testing.T) string {
	t.Helper()
	const (
		main  = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	)
	link := func(kind, target string) string {
		return `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
			`<Relationship Id="r1" Type="` + links + "/" + kind + `" Target="` + target + `"/></Relationships>`
	}
	var header string
	for i := range rawHeader {
		header += shared(i)
	}
	texts := strings.Join(append(rawHeader, b.texts...), "</t></si><si><t>")
	sheets := cmp.Or(b.sheets, `<sheet name="S" sheetId="1" r:id="r1"/>`)
	var packed strings.Builder
	w := zip.NewWriter(&packed)
	for name, content := range map[string]string{
		"_rels/.rels":                link("officeDocument", "xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": link("worksheet", "/data/first.xml"),
		"xl/workbook.xml":            `<workbook ` + main + ` xmlns:r="` + links + `"><sheets>` + sheets + `</sheets></workbook>`,
		"xl/sharedStrings.xml":       `<sst ` + main + `><si><t>` + texts + `</t></si></sst>`,
		"xl/styles.xml":              `<styleSheet ` + main + `><numFmts>` + b.formats + `</numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs></styleSheet>`,
		"xl/calcChain.xml":           "never read <",
		"data/first.xml":             `<worksheet ` + main + `><sheetData><row>` + header + `</row>` + b.rows + `</sheetData><mergeCells>` + b.merges + `</mergeCells></worksheet>`,
	} {
		part, err := w.Create(name)
		if err == nil {
			_, err = io.WriteString(part, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestSmallWorkbooksThatWouldCostMuch(t *testing.T) {
	const (
		allCells    = "0 over_limit…1024 MiB for a workbook's cells"
		readColumns = "1 over_limit…256 MiB for the columns that are read"
	)
	large, list := strings.Repeat("x", 1<<20), strings.Repeat("x;", 9999)
	format := func(code string) string { return `<numFmt numFmtId="164" formatCode="` + code + `"/>` }
	const styled = `<c s="1" t="s"><v>5</v></c>`
	for name, test := range map[string]struct {
		rawBook
		want string
	}{
		"rows share a text":    {rawBook{texts: []string{large}, rows: numberedRows(2000, one, one, blank, shared(5))}, allCells},
		"rows share a display": {rawBook{texts: []string{large}, rows: numberedRows(300, one, one, shared(5))}, readColumns},
		"rows share a list":    {rawBook{texts: []string{list}, rows: numberedRows(2000, one, shared(5))}, readColumns},
		"a row repeats a text": {rawBook{texts: []string{large}, rows: numberedRows(1, strings.Repeat(shared(5), 20))}, "0 over_limit…16 MiB for a row"},
		"escapes fill a text":  {rawBook{texts: []string{strings.Repeat("_x0041_", 100_000)}, rows: numberedRows(1, shared(5))}, allCells},
		"a list is merged": {
			rawBook{texts: []string{list}, rows: numberedRows(1, one, shared(5)) + numberedRows(2000, one), merges: `<mergeCell ref="C2:C2002"/>`},
			readColumns,
		},
		"cells lie far right":     {rawBook{rows: numberedRows(17_000, `<c r="XFD1"><v>1</v></c>`)}, allCells},
		"a format echoes a text":  {rawBook{texts: []string{large[:32_000]}, rows: numberedRows(10, styled), formats: format(strings.Repeat("@", 200))}, allCells},
		"a format is long":        {rawBook{texts: []string{"1"}, rows: numberedRows(100, styled), formats: format(strings.Repeat("0", 10_000))}, allCells},
		"sheets are many":         {rawBook{sheets: strings.Repeat(`<sheet name="S" r:id="r1"/>`, 10_001)}, "0 over_limit…10000 sheets"},
		"sheets share their part": {rawBook{sheets: `<sheet name="S" r:id="r1"/><sheet name="T" r:id="r1"/>`}, "0 malformed…damaged"},
		"tags nest deeply":        {rawBook{rows: strings.Repeat("<a>", 200) + strings.Repeat("</a>", 200)}, "0 malformed…damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			packed := test.pack(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			out := read(t, none, packed)
			runtime.ReadMemStats(&after)
			if len(out.events) > 0 {
				t.Fatalf("%d events came of %d bytes", len(out.events), len(packed))
			}
			out.wantRefusals(t, test.want)
			if spent := (after.TotalAlloc - before.TotalAlloc) >> 20; spent > 64 {
				t.Errorf("the refusal took %d MiB", spent)
			}
		})
	}
}

// Excel's longest cell, in every row of a column that is not read, comes to more than the limit on those that are.
func TestLongNotesCostNoMemory(t *testing.T) {
	const rows = 9000
	b := rawBook{texts: []string{strings.Repeat("n", 32_767)}, rows: numberedRows(rows, one, one, blank, shared(5))}
	if out := read(t, none, b.pack(t)).wantRefusals(t); len(out.events) != rows {
		t.Errorf("%d rows gave %d events", rows, len(out.events))
	}
}

func TestCellsThatCannotBePlaced(t *testing.T) {
	read(t, none, rawBook{rows: numberedRows(1, one, one)}.pack(t)).wantRefusals(t).
		wantEvents(t, `{"type":"record","id":"1","patient":"1","fields":[{"name":"1"}]}`)
	for name, rows := range map[string]string{
		"a text that is missing": numberedRows(1, one, one, shared(5)),
		"cells out of order":     numberedRows(1, `<c r="C2"><v>7</v></c><c r="B2"><v>8</v></c>`),
		"rows out of order":      `<row r="3">` + one + one + one + `</row><row r="2">` + one + one + one + `</row>`,
	} {
		t.Run(name, func(t *testing.T) {
			read(t, none, rawBook{rows: rows}.pack(t)).wantEvents(t).wantRefusals(t, "0 malformed…damaged")
		})
	}
}
