package table

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// Meanings that any grade's column can have.
const (
	wordWithdrawn = "withdrawn"
	wordSkip      = "skip"
)

// Words says what a source's words mean. An entry applies to a column only
// where its meaning can stand, so one table serves all the files of a run.
type Words map[string]meaning

type meaning struct {
	word   string
	inCase bool // of an accusation or its amendment, not of a sanction
}

// accusation matches the actions that open or amend a case, unless their
// meaning starts with "case:" or "sanction:" to say otherwise.
var accusation = regexp.MustCompile(`accusation|allegation|complaint|charges|^(\w+ )?amend(ed|ment)( filed)?$`)

// ParseWords checks a --words setting.
func ParseWords(setting map[string]string) (Words, error) {
	words := Words{}
	for _, source := range slices.Sorted(maps.Keys(setting)) {
		folded := foldWord(source)
		m := meaning{strings.TrimSpace(setting[source]), accusation.MatchString(folded)}
		if role, word, _ := strings.Cut(strings.ToLower(m.word), ":"); role == "case" || role == "sanction" {
			m = meaning{strings.TrimSpace(word), role == "case"}
		}
		if isFixedWord(m.word) {
			m.word = strings.ToLower(m.word)
		}
		if earlier, ok := words[folded]; m.word == "" || ok && earlier != m {
			return nil, fmt.Errorf("--words must give %q one meaning, such as extreme, withdrawn or skip", source)
		}
		words[folded] = m
	}
	return words, nil
}

func foldWord(word string) string { return strings.Join(strings.Fields(strings.ToLower(word)), " ") }

func isFixedWord(word string) bool {
	_, notLevel := schemas.ParseLevel(word)
	_, notSeverity := schemas.ParseSeverity(word)
	_, notKind := schemas.ParseKind(word)
	_, notFlag := parseFlag(keyWithdrawn, word)
	return notLevel == nil || notSeverity == nil || notKind == nil || notFlag == nil || strings.EqualFold(word, wordSkip)
}

// indicator returns the indicator that a source's word stands for, if any.
func (w Words) indicator(source string) string {
	if m, ok := w[foldWord(source)]; ok && !isFixedWord(m.word) {
		return m.word
	}
	return ""
}

// A grade is what a row's outcome, level or severity says beyond its value.
type grade struct {
	source    string // the cell in a form that no setting affects; empty if it gives no value
	withdraws bool
	inCase    bool
}

func gradeOf[T any](b *builder, k key, parse func(string) (T, error)) (value T, g grade) {
	cell := b.cells[k]
	if cell == "" {
		return value, g
	}
	g.source = foldWord(cell)
	m := b.Words[g.source]
	value, err := parse(cell)
	if err == nil {
		g.source = fmt.Sprint(value)
		_, numeric := parseNumber(cell)
		if _, rescaled := parseNumber(m.word); numeric && !rescaled {
			return value, g // 1=good is meant for outcomes, not for one star
		}
	}
	if mapped, err := parse(m.word); err == nil {
		return mapped, grade{source: g.source, inCase: m.inCase}
	}
	switch word := cmp.Or(m.word, g.source); {
	case word == wordSkip:
		b.skipped = true
	case word == wordWithdrawn && k != keyKind:
		var none T
		return none, grade{withdraws: true}
	case err != nil && k != keyKind && b.flag(keyWithdrawn):
		return value, grade{} // a withdrawal needs no grade
	case err != nil:
		b.unmappable(cell, err)
	}
	return value, g
}

func (b *builder) flag(k key) bool {
	cell := b.cells[k]
	if cell == "" {
		return false
	}
	value, err := parseFlag(k, cell)
	if err == nil {
		return value
	}
	word := b.Words[foldWord(cell)].word
	if value, unmapped := parseFlag(k, word); unmapped == nil {
		return value
	}
	if b.skipped = b.skipped || word == wordSkip; !b.skipped {
		b.unmappable(cell, err)
	}
	return false
}

func parseFlag(k key, word string) (bool, error) {
	switch strings.ToLower(word) {
	case "yes", "y", "t", k.String():
		return true, nil
	case "no", "n", "f":
		return false, nil
	}
	if n, ok := parseNumber(word); ok && (n == 0 || n == 1) {
		return n == 1, nil
	}
	return schemas.ParseFlag(k.String(), word)
}

func (b *builder) unmappable(word string, err error) {
	if b.err == nil {
		b.unmapped = word
		b.err = refuse(schemas.CauseInvalid, "%v; --words WORD=MEANING says what another word means", err)
	}
}
