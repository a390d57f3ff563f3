package table

import (
	"encoding/xml"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/credence-health/credence/schemas"
)

// A sheetSurvey is what a walk over a sheet's XML finds before its rows are read.
type sheetSurvey struct {
	columns map[int]weight // from 0
	merges  []merge        // for which excelize would load all cells
}

// A surveyor walks over a sheet. It takes rows or cells that are out of order
// for damage, as Excel does: excelize would put them in the wrong place.
type surveyor struct {
	*scale
	sheetSurvey
	spans map[[2]int]int64 // by row and column, how many more rows show a cell

	row, column int   // at hand, from 1
	width       int   // of the row so far, up to its last cell with content
	rowBytes    int64 // so far

	inCell, inValue bool
	shared          bool // the cell's value is the number of a shared text
	style           style
	value           []byte
	cell            weight
}

func (s *scale) survey(a *archive, part string) (*sheetSurvey, error) {
	before := s.work
	v := surveyor{scale: s, sheetSurvey: sheetSurvey{columns: map[int]weight{}}}
	if err := a.walk(part, v.visit); err != nil || len(v.merges) == 0 {
		return &v.sheetSurvey, err
	}
	// A sheet lists its merges after its cells, so these must be weighed again.
	s.work = before
	again := surveyor{scale: s, sheetSurvey: sheetSurvey{columns: map[int]weight{}}, spans: map[[2]int]int64{}}
	widest := 0
	for _, m := range v.merges {
		span := int64(max(min(m.last, v.row)-m.first, 0))
		again.spans[[2]int{m.first, m.column + 1}] += span
		widest = max(widest, m.column+1)
		if err := s.charge(span * rowWork); err != nil {
			return nil, err
		}
	}
	if err := s.charge(int64(v.row) * int64(widest) * columnWork); err != nil {
		return nil, err
	}
	return &again.sheetSurvey, a.walk(part, again.visit)
}

func (v *surveyor) visit(token xml.Token, _ int) error {
	switch token := token.(type) {
	case xml.StartElement:
		return v.start(token)
	case xml.CharData:
		if v.inValue && v.shared {
			v.value = append(v.value, token...)
		} else if v.inCell {
			v.cell.addText(token)
		}
	case xml.EndElement:
		if v.inValue {
			return v.endValue()
		} else if v.inCell && token.Name.Local == "c" {
			return v.endCell()
		}
	}
	return nil
}

func (v *surveyor) start(element xml.StartElement) error {
	switch name := element.Name.Local; {
	case v.inValue, v.inCell && (name == "c" || name == "row"):
		return errNoWorkbook
	case v.inCell:
		v.inValue, v.value = name == "v", v.value[:0]
		v.cell.elements++
	case name == "row":
		return v.startRow(element)
	case name == "c":
		return v.startCell(element)
	case name == "mergeCell":
		if m, ok := parseMerge(attribute(element, "ref")); ok {
			v.merges = append(v.merges, m)
		}
	}
	return nil
}

func (v *surveyor) startRow(element xml.StartElement) error {
	previous := v.row
	if v.row, _ = strconv.Atoi(attribute(element, "r")); v.row == 0 { // a row need not say its number
		v.row = previous + 1
	}
	if v.row <= previous || v.row > excelize.TotalRows {
		return errNoWorkbook
	}
	v.column, v.width, v.rowBytes = 0, 0, 0
	return v.charge(int64(v.row-previous) * rowWork)
}

func (v *surveyor) startCell(element xml.StartElement) (err error) {
	v.inCell, v.shared, v.cell, v.style = true, attribute(element, "t") == "s", weight{}, style{}
	if number := attribute(element, "s"); number != "" {
		if i, err := strconv.Atoi(number); err == nil && 0 <= i && i < len(v.styles) {
			v.style = v.styles[i]
		}
	}
	v.column++
	if address := attribute(element, "r"); address != "" {
		v.column, _, err = excelize.CellNameToCoordinates(address)
	}
	return err
}

func (v *surveyor) endValue() error {
	if v.inValue = false; len(v.value) == 0 {
		return nil
	}
	i, err := strconv.Atoi(strings.TrimSpace(string(v.value)))
	if err != nil || i < 0 || i >= len(v.texts) { // excelize would leave the cell empty
		return errNoWorkbook
	}
	v.cell.add(v.texts[i], 1)
	return nil
}

func (v *surveyor) endCell() error {
	if v.inCell = false; v.cell.elements == 0 {
		return v.charge(v.style.work)
	}
	if v.column <= v.width {
		return errNoWorkbook
	}
	echoes := max(v.style.echoes, 1)
	if v.rowBytes += v.cell.bytes*echoes + v.cell.elements*elementBytes; v.rowBytes > schemas.MaxMessageBytes {
		return errLongSheetRow
	}
	span := v.spans[[2]int{v.row, v.column}]
	column := v.columns[v.column-1]
	column.add(v.cell, 1+span)
	v.columns[v.column-1] = column
	padding := int64(v.column-v.width) * columnWork
	v.width = v.column
	return v.charge(v.cell.work() + v.cell.bytes*(echoes*echoes-1+span) + v.style.work + padding)
}
