package cli

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

// A grid is a table that fits itself to the screen by cutting its widest columns.
type grid struct{ rows []*row }

type row struct {
	cells []string
	look  style  // of the first cell
	note  string // running text under the row
}

func newGrid(headings ...string) *grid {
	g := &grid{}
	g.add(headings...)
	return g
}

// add appends a row with as many cells as there are headings.
func (g *grid) add(cells ...string) *row {
	r := &row{}
	for _, cell := range cells {
		r.cells = append(r.cells, printable(cell))
	}
	g.rows = append(g.rows, r)
	return r
}

// dropIfAll removes the column with a heading if each of its cells is the same text.
func (g *grid) dropIfAll(heading, text string) {
	i := slices.Index(g.rows[0].cells, heading)
	if slices.ContainsFunc(g.rows[1:], func(r *row) bool { return r.cells[i] != text }) {
		return
	}
	for _, r := range g.rows {
		r.cells = slices.Delete(r.cells, i, i+1)
	}
}

const (
	columnGap       = 2
	narrowestColumn = 10 // "unreliable"
)

func (g *grid) widths(room int) []int {
	widths := make([]int, len(g.rows[0].cells))
	for _, r := range g.rows {
		for i, cell := range r.cells {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	total := -columnGap
	for i := range widths {
		widths[i] = min(widths[i], room)
		total += widths[i] + columnGap
	}
	for ; total > room && slices.Max(widths) > narrowestColumn; total-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return widths
}

// write lays the grid out and flushes the screen.
func (g *grid) write(s *screen) error {
	g.layOut(s)
	return s.Flush()
}

func (g *grid) layOut(s *screen) {
	widths := g.widths(s.width)
	for n, r := range g.rows {
		var line strings.Builder
		for i, cell := range r.cells {
			look, text := plain, cut(cell, widths[i])
			if n == 0 {
				look = faint
			} else if i == 0 {
				look = r.look
			}
			line.WriteString(s.paint(look, text) + strings.Repeat(" ", widths[i]+columnGap-uniseg.StringWidth(text)))
		}
		s.line(line.String())
		s.prose(faint, 4, r.note)
	}
}
