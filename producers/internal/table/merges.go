package table

import (
	"cmp"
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

// parseMerge reads a range such as A2:A3, unless it keeps to one row.
func parseMerge(cells string) (m merge, ok bool) {
	from, to, _ := strings.Cut(cells, ":")
	column, first, errFrom := excelize.CellNameToCoordinates(from)
	_, last, errTo := excelize.CellNameToCoordinates(to)
	return merge{column: column - 1, first: first, last: last}, errFrom == nil && errTo == nil && last > first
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
