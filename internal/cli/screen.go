package cli

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// terminalWidth returns the columns of w, or false if it is no terminal.
func terminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0, false
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width, true
	}
	return 80, true
}

// A style is an ANSI rendition. It only ever stresses what the words say.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "32"
	yellow style = "33"
)

// proseWidth is the longest line of running text.
const proseWidth = 100

// A screen lays out text for a person. Its methods escape what they are given,
// and leave any error for Flush to return.
type screen struct {
	*bufio.Writer
	width   int // for grids; without a terminal, no cell is cut
	colour  bool
	started bool
}

func (a *app) screen() *screen { return a.screenOn(a.Stdout) }

func (a *app) screenOn(w io.Writer) *screen {
	a.progress.clear()
	width, terminal := terminalWidth(w)
	if !terminal {
		width = math.MaxInt
	}
	return &screen{Writer: bufio.NewWriter(w), width: width, colour: terminal && a.Getenv("NO_COLOR") == "" && a.Getenv("TERM") != "dumb"}
}

func (s *screen) paint(look style, text string) string {
	if !s.colour || look == plain || text == "" {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + "\x1b[0m"
}

func (s *screen) line(text string) {
	s.started = true
	fmt.Fprintln(s, strings.TrimRight(text, " "))
}

// heading starts a section.
func (s *screen) heading(text string) {
	if s.started {
		s.line("")
	}
	s.prose(bold, 0, text)
}

// prose writes wrapped text.
func (s *screen) prose(look style, indent int, text string) {
	for _, line := range wrap(printable(text), min(s.width, proseWidth)-indent) {
		s.line(strings.Repeat(" ", indent) + s.paint(look, line))
	}
}

// factIndent is the width of a fact's label.
const factIndent = 13

// fact writes wrapped text beside a label.
func (s *screen) fact(label, text string) {
	for _, line := range wrap(printable(text), min(s.width, proseWidth)-factIndent) {
		s.line(s.paint(bold, pad(label, factIndent)) + line)
		label = ""
	}
}

// unbroken matches the stretches between single spaces. A run of spaces stays whole,
// since it may be all that tells two ids or two words apart.
var unbroken = regexp.MustCompile(`[^ ]+( {2,}[^ ]+)*`)

func wrap(text string, width int) (lines []string) {
	for _, word := range unbroken.FindAllString(text, -1) {
		if last := len(lines) - 1; last >= 0 && uniseg.StringWidth(lines[last])+1+uniseg.StringWidth(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-uniseg.StringWidth(text)))
}

// cut shortens text to a width, and shows that it did.
func cut(text string, width int) string {
	if uniseg.StringWidth(text) <= width {
		return text
	}
	end := 0
	for clusters := uniseg.NewGraphemes(text); clusters.Next() && clusters.Width() < width; {
		width -= clusters.Width()
		_, end = clusters.Positions()
	}
	return text[:end] + "…"
}

// isFile reports whether w is a file on disk.
func isFile(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
