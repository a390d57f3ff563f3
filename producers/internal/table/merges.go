package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A merge is a cell that reaches down over several rows. A workbook keeps its
// value in the first alone. One that reaches across stays in its first column.
type merge struct {
	column      int // from 0
	first, last int // rows, from 1
	value       string
}

func mergeOf(token xml.Token) (m merge, ok bool) {
	element, ok := token.(xml.StartElement)
	if !ok || element.Name.Local != "mergeCell" {
		return merge{}, false
	}
	for _, attribute := range element.Attr {
		from, to, _ := strings.Cut(attribute.Value, ":")
		column, first, errFrom := excelize.CellNameToCoordinates(from)
		_, last, errTo := excelize.CellNameToCoordinates(to)
		if attribute.Name.Local == "ref" && errFrom == nil && errTo == nil && last > first {
			return merge{column: column - 1, first: first, last: last}, true
		}
	}
	return merge{}, false
}

// bySheet files the merges of each part of a workbook under the name of its sheet.
func bySheet(archive *zip.Reader, byPart map[string][]merge) (map[string][]merge, error) {
	var parts struct {
		Sheets []struct {
			Name string `xml:"name,attr"`
			Link string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
		Links []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	merges, none := map[string][]merge{}, true
	for _, inPart := range byPart {
		none = none && len(inPart) == 0
	}
	if none {
		return merges, nil
	}
	for _, name := range [...]string{"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} {
		data, err := fs.ReadFile(archive, name)
		if err == nil {
			err = xml.Unmarshal(data, &parts)
		}
		if err != nil {
			return nil, err
		}
	}
	targets := map[string]string{}
	for _, link := range parts.Links {
		targets[link.ID] = path.Join("xl/worksheets", path.Base(link.Target))
	}
	for _, sheet := range parts.Sheets {
		merges[sheet.Name] = byPart[targets[sheet.Link]]
	}
	return merges, nil
}

// A merger repeats each merged cell in the rows that it reaches over.
type merger struct {
	ahead []merge       // by first row
	open  map[int]merge // by column
}

func newMerger(merges []merge) *merger {
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.first, b.first) })
	return &merger{ahead: merges, open: map[int]merge{}}
}

// fill must be given the rows in order.
func (g *merger) fill(r row) row {
	for column, m := range g.open {
		if m.last < r.line {
			delete(g.open, column)
			continue
		}
		if lacking := column + 1 - len(r.cells); lacking > 0 {
			r.cells = append(r.cells, make([]string, lacking)...)
		}
		r.cells[column], r.merged = m.value, append(r.merged, column)
	}
	for ; len(g.ahead) > 0 && g.ahead[0].first <= r.line; g.ahead = g.ahead[1:] {
		if m := g.ahead[0]; m.first == r.line && m.column < len(r.cells) {
			m.value = r.cells[m.column]
			g.open[m.column] = m
		}
	}
	return r
}
