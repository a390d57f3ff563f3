package auditrec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/credence-health/credence/internal/pack"
)

// fold returns what equal indicator names have in common. Folding can undo
// the composition, so that is done on both sides of it.
func fold(name string) string {
	name = strings.TrimSpace(name)
	if isPrintableASCII(name) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFC.String(cmp.Or(visible(name), name))))
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// colourCode matches what a terminal's programs, such as grep, put around a text.
var colourCode = regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`)

// visible leaves out what no patient can see in a name, and so would not type when
// asking for it: colour codes, control characters and the likes of a zero-width space.
// Every other kind of space, such as a no-break one, becomes a plain space.
func visible(name string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Cf):
			return -1
		}
		return r
	}, withoutColours(name)))
}

func withoutColours(name string) string {
	if !strings.Contains(name, "\x1b") {
		return name
	}
	return colourCode.ReplaceAllString(name, "")
}

// least picks one of two texts that say the same, whichever came first. An
// empty text says nothing.
func least(a, b string) string {
	if a == "" || b != "" && b < a {
		return b
	}
	return a
}

// An Indicator is a thing that was read, in the words of one access. Many entries
// share one, so it must not change.
type Indicator struct {
	Name     string // folded, and so the same for all spellings
	Spelling string // empty if that is the name
	// Description is what a derived access's terms say of it, packed: a display
	// text, then the other names by which an audit finds it.
	Description string
}

// NewIndicator returns the indicator with a name as it was written.
func NewIndicator(written string) *Indicator {
	j := &Indicator{Name: fold(written)}
	if written = strings.TrimSpace(withoutColours(written)); written != j.Name {
		j.Spelling = written
	}
	return j
}

// Written returns a name from which [NewIndicator] makes this one again.
func (j *Indicator) Written() string { return cmp.Or(j.Spelling, j.Name) }

func compareNames(a, b *Indicator) int { return strings.Compare(a.Name, b.Name) }

// preferred picks one of two spellings of an indicator, whichever came first.
func preferred(a, b *Indicator) *Indicator {
	if least(a.Spelling, b.Spelling) == a.Spelling {
		return a
	}
	return b
}

// SortIndicators puts an access's indicators in the order of their names, each once.
func SortIndicators(list []*Indicator) []*Indicator {
	if len(list) < 2 {
		return list
	}
	slices.SortFunc(list, compareNames)
	set := list[:1]
	for _, j := range list[1:] {
		if last := &set[len(set)-1]; (*last).Name == j.Name {
			*last = preferred(*last, j)
		} else {
			set = append(set, j)
		}
	}
	return set
}

// A Term tells more about the entry of an access's Indicators that is called
// Name. An audit for its Display or one of its Synonyms finds the access too.
type Term struct {
	Name     string
	Display  string
	Synonyms []string
}

// describe packs the terms of one indicator.
func describe(terms []Term) string {
	var display string
	var others []string
	for _, t := range terms {
		display = least(display, strings.TrimSpace(t.Display))
		others = append(append(others, strings.TrimSpace(t.Display)), t.Synonyms...)
	}
	slices.Sort(others)
	others = slices.DeleteFunc(slices.Compact(others), func(name string) bool { return name == "" || name == display })
	if display == "" && len(others) == 0 {
		return ""
	}
	var w pack.Writer
	w.Text(display)
	for _, name := range others {
		w.Text(name)
	}
	return string(w)
}

func (j *Indicator) display() string { return pack.NewReader(j.Description).Text() }

// describedAs reports whether the description has one of some folded names.
func (j *Indicator) describedAs(names map[string]bool) bool {
	for r := pack.NewReader(j.Description); r.More(); {
		if names[fold(r.Text())] {
			return true
		}
	}
	return false
}
