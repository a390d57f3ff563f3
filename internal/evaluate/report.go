package evaluate

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Report holds what the experiments found.
type Report struct {
	Simulated bool      `json:"simulated"` // always true, for whoever meets the JSON alone
	FirstSeed uint64    `json:"first_seed"`
	Seeds     int       `json:"seeds"`
	Sections  []Section `json:"sections"`
}

// A Section is what one experiment found.
type Section struct {
	Title  string  `json:"title"`
	Tables []Table `json:"tables"`
	// Targets are what Credence aims for, and Findings what a paper claims.
	Targets  []Target `json:"targets,omitempty"`
	Findings []Target `json:"findings,omitempty"`

	plots []Plot
}

// A Table has a label and one number for each column in every row.
type Table struct {
	Title   string   `json:"title"`
	Columns []Column `json:"columns"`
	Rows    []Row    `json:"rows"`
}

// A Column names a number and says how to show it.
type Column struct {
	Name string `json:"name"`
	Unit Unit   `json:"unit"`
}

// A Row is one line of a table.
type Row struct {
	Label  string    `json:"label"`
	Values []float64 `json:"values"`
}

// A Target is a claim, with the figure that decides it.
type Target struct {
	Claim    string `json:"claim"`
	Measured string `json:"measured"`
	Met      bool   `json:"met"`
}

// A Plot is an SVG image and a file name for it.
type Plot struct {
	Name string
	SVG  []byte
}

// A Unit is the kind of number in a column.
type Unit string

// The units.
const (
	Count Unit = "count"
	Mean  Unit = "mean"  // of counts
	Share Unit = "share" // from 0 to 1, shown as a percentage
	Index Unit = "index" // from 0 to 1, such as precision
)

func (u Unit) format(x float64) string {
	switch {
	case u == Count:
		return fmt.Sprintf("%.0f", x)
	case u == Mean:
		return fmt.Sprintf("%.1f", x)
	case u == Share && x < 0.02: // false alarms are judged against 1%
		return fmt.Sprintf("%.2f%%", 100*x)
	case u == Share:
		return fmt.Sprintf("%.1f%%", 100*x)
	}
	return fmt.Sprintf("%.3f", x)
}

func (t *Table) add(label string, values ...float64) {
	t.Rows = append(t.Rows, Row{label, values})
}

// Plots returns the plots of all sections.
func (r *Report) Plots() (plots []Plot) {
	for _, s := range r.Sections {
		plots = append(plots, s.plots...)
	}
	return plots
}

// Missed returns the targets that were not met.
func (r *Report) Missed() (missed []Target) {
	for _, s := range r.Sections {
		missed = append(missed, s.Targets...)
	}
	return slices.DeleteFunc(missed, func(t Target) bool { return t.Met })
}

// WriteText writes the report as Markdown, aligned to be read as it is.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "All figures are simulated, and pooled over seeds %d to %d.\n", r.FirstSeed, r.FirstSeed+uint64(r.Seeds)-1)
	for _, s := range r.Sections {
		fmt.Fprintf(&b, "\n## %s\n", s.Title)
		for _, t := range s.Tables {
			b.WriteString("\n" + t.text())
		}
		b.WriteString(claimsText("Target", s.Targets, "met", "MISSED"))
		b.WriteString(claimsText("The paper's finding", s.Findings, "holds", "does not hold"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (t *Table) text() string {
	head := []string{t.Title}
	for _, c := range t.Columns {
		head = append(head, c.Name)
	}
	cells := [][]string{head}
	for _, row := range t.Rows {
		line := []string{row.Label}
		for i, x := range row.Values {
			line = append(line, t.Columns[i].Unit.format(x))
		}
		cells = append(cells, line)
	}
	return grid(cells, 1)
}

func claimsText(title string, claims []Target, yes, no string) string {
	if len(claims) == 0 {
		return ""
	}
	cells := [][]string{{title, "Measured", "Outcome"}}
	for _, c := range claims {
		outcome := no
		if c.Met {
			outcome = yes
		}
		cells = append(cells, []string{c.Claim, c.Measured, outcome})
	}
	return "\n" + grid(cells, len(cells[0]))
}

// grid lays out a table whose first row is its head. The first columns hold
// words, and the rest numbers.
func grid(cells [][]string, wordColumns int) string {
	widths := make([]int, len(cells[0]))
	for _, row := range cells {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		if i < wordColumns {
			rule[i], widths[i] = strings.Repeat("-", width), -width
		} else {
			rule[i] = strings.Repeat("-", width-1) + ":"
		}
	}
	var b strings.Builder
	for _, row := range slices.Insert(cells, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(&b, "| %*s ", widths[i], cell)
		}
		b.WriteString("|\n")
	}
	return b.String()
}
