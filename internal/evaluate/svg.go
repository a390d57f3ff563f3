package evaluate

import (
	"bytes"
	"fmt"
	"html"
)

// Sizes, in pixels.
const (
	figureWidth = 860
	headHeight  = 56
	panelHeight = 270
)

// colours has one for each series. They are from Okabe and Ito's palette, which
// colour-blind readers can tell apart.
var colours = []string{"#0072b2", "#e69f00", "#009e73"}

// A figure is an SVG image with a grid of panels that share one legend.
type figure struct {
	bytes.Buffer
	columns int
}

func newFigure(title string, columns, rows int, series ...string) *figure {
	f := &figure{columns: columns}
	fmt.Fprintf(f, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" font-family="sans-serif" font-size="12" fill="#333">`+"\n",
		figureWidth, headHeight+rows*panelHeight)
	fmt.Fprintf(f, "<title>%s</title>\n", html.EscapeString(title))
	f.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	f.text(16, 24, `font-size="16" font-weight="bold"`, title)
	f.text(figureWidth-16, 24, `text-anchor="end" font-style="italic"`, "Simulated data")
	x := 16.0
	for i, name := range series {
		f.rect(x, 38, 12, 12, colours[i])
		f.text(x+18, 48, "", name)
		x += 44 + 6.5*float64(len(name))
	}
	return f
}

func (f *figure) text(x, y float64, attributes, s string) {
	fmt.Fprintf(f, `<text x="%.1f" y="%.1f" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(s))
}

func (f *figure) rect(x, y, width, height float64, colour string) {
	fmt.Fprintf(f, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, colour)
}

func (f *figure) plot(name string) Plot {
	f.WriteString("</svg>\n")
	return Plot{name, f.Bytes()}
}

// A point lies in a panel. Both axes run from 0 to 1, and y points up.
type point struct{ x, y float64 }

// A panel is one pair of axes.
type panel struct {
	*figure
	left, top, width, height float64
	unit                     Unit // of the y axis
}

const centred = `text-anchor="middle"`

// panel draws the frame of the nth panel, counted along the rows.
func (f *figure) panel(n int, title string, unit Unit, xLabel string) *panel {
	width := figureWidth / f.columns
	p := &panel{
		figure: f, unit: unit,
		left: float64(n%f.columns*width + 54), width: float64(width - 80),
		top: float64(headHeight + n/f.columns*panelHeight + 32), height: panelHeight - 78,
	}
	f.text(p.left, p.top-12, `font-weight="bold"`, title)
	f.text(p.left+p.width/2, p.top+p.height+34, centred, xLabel)
	for step := range 6 {
		at := float64(step) / 5
		label := fmt.Sprintf("%.1f", at)
		if unit == Share {
			label = fmt.Sprintf("%.0f%%", 100*at)
		}
		p.line(`stroke="#ddd"`, point{0, at}, point{1, at})
		x, y := p.pixels(point{0, at})
		f.text(x-8, y+4, `text-anchor="end"`, label)
	}
	return p
}

func (p *panel) pixels(at point) (x, y float64) {
	return p.left + at.x*p.width, p.top + (1-at.y)*p.height
}

func (p *panel) line(attributes string, through ...point) {
	fmt.Fprintf(p, `<polyline fill="none" %s points="`, attributes)
	for _, at := range through {
		x, y := p.pixels(at)
		fmt.Fprintf(p, "%.1f,%.1f ", x, y)
	}
	p.WriteString(`"/>` + "\n")
}

func (p *panel) guide(from, to point) { p.line(`stroke="#666" stroke-dasharray="4 3"`, from, to) }

func (p *panel) curve(series int, through []point) {
	p.line(fmt.Sprintf(`stroke="%s" stroke-width="2"`, colours[series]), through...)
}

// tick labels a place on the x axis.
func (p *panel) tick(at float64, label string) {
	x, y := p.pixels(point{at, 0})
	p.text(x, y+17, centred, label)
}

// shade tints the panel from its left edge up to x.
func (p *panel) shade(x float64) { p.rect(p.left, p.top, x*p.width, p.height, "#00000018") }

func (p *panel) dot(series int, at point, radius float64) {
	x, y := p.pixels(at)
	fmt.Fprintf(p, `<circle cx="%.1f" cy="%.1f" r="%g" fill="%s"/>`+"\n", x, y, radius, colours[series])
}

// callout marks a point of a rising curve with its value, below the curve
// where there is room.
func (p *panel) callout(series int, at point) {
	p.dot(series, at, 4)
	x, y := p.pixels(at)
	if label := p.unit.format(at.y); at.y > 0.2 {
		p.text(x+8, y+16, `font-weight="bold"`, label)
	} else {
		p.text(x-8, y-8, `font-weight="bold" text-anchor="end"`, label)
	}
}

// barPlot draws a group of bars for each row of a table, whose columns must
// share one unit that runs from 0 to 1.
func barPlot(name, title string, t Table) Plot {
	var series []string
	for _, c := range t.Columns {
		series = append(series, c.Name)
	}
	f := newFigure(title, 1, 1, series...)
	p := f.panel(0, "", t.Columns[0].Unit, "")
	group := 1 / float64(len(t.Rows))
	bar := group / float64(len(series)+1)
	for i, row := range t.Rows {
		p.tick((float64(i)+0.5)*group, row.Label)
		for j, value := range row.Values {
			x, y := p.pixels(point{float64(i)*group + (float64(j)+0.5)*bar, value})
			f.rect(x+1, y, bar*p.width-2, value*p.height, colours[j])
			f.text(x+bar*p.width/2, y-5, centred, p.unit.format(value))
		}
	}
	return f.plot(name)
}
