package table

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// Meanings beyond the values of a key.
const (
	wordWithdrawn = "withdrawn"
	wordSkip      = "skip"
	wordDenied    = "denied"
)

const skippedByWord = `row whose word means "skip"`

// Words says what a source's words mean. An entry applies to a column only
// where its meaning can stand, so one table serves all the files of a run.
type Words map[string]meaning

type meaning struct {
	word     string
	step     step                     // if the source's word is a board's action
	statuses []schemas.SanctionStatus // that such an action imposes or lifts
}

// ParseWords checks a --words setting.
func ParseWords(setting map[string]string) (Words, error) {
	words, given := Words{}, map[string]string{}
	for _, source := range slices.Sorted(maps.Keys(setting)) {
		word, role := strings.TrimSpace(setting[source]), ""
		if prefix, rest, _ := strings.Cut(strings.ToLower(word), ":"); prefix == roleCase || prefix == roleSanction || prefix == roleReport {
			word, role = strings.TrimSpace(rest), prefix
		}
		if isFixedWord(word) {
			word = strings.ToLower(word)
		}
		folded := foldWord(source)
		if earlier, ok := given[folded]; word == "" || ok && earlier != role+":"+word {
			return nil, fmt.Errorf("--words must give %q one meaning, such as extreme, withdrawn or skip", source)
		}
		words[folded], given[folded] = meaning{word, stepOf(folded, role), statusesMeant(folded, role, word)}, role+":"+word
	}
	words.addBoardWords()
	words.linkCases()
	return words, nil
}

func foldWord(word string) string { return strings.Join(strings.Fields(strings.ToLower(word)), " ") }

func isFixedWord(word string) bool {
	_, notLevel := schemas.ParseLevel(word)
	_, notSeverity := schemas.ParseSeverity(word)
	_, notKind := schemas.ParseAliasKind(word)
	_, notFlag := parseFlag(keyWithdrawn, word)
	_, notStatus := schemas.ParseSanctionStatus(word)
	word = strings.ToLower(word)
	return notStatus == nil || notLevel == nil || notSeverity == nil || notKind == nil || notFlag == nil || word == wordSkip || isActionMeaning(word)
}

// isActionMeaning leaves out the other words for an action, such as "print", which may name an indicator.
func isActionMeaning(word string) bool {
	action, err := schemas.ParseAction(word)
	return err == nil && string(action) == word || word == wordDenied
}

// of returns the meaning of a cell, or the empty string.
func (w Words) of(cell string) string {
	if len(w) == 0 || cell == "" {
		return ""
	}
	return w[foldWord(cell)].word
}

// indicator returns the indicator that a source's word stands for, if any.
func (w Words) indicator(source string) string {
	if word := w.of(source); word != "" && !isFixedWord(word) {
		return word
	}
	return ""
}

// A grade is what a row's outcome, level or severity says beyond its value.
type grade struct {
	source string // the cell in a form that no setting affects; empty if it gives no value
	step   step
}

// gradeOf reads an outcome, a level, a severity or a kind, and sets b.grade.
func gradeOf[T any](b *builder, k key, parse func(string) (T, error)) (value T) {
	cell := b.cells[k]
	if cell == "" {
		return value
	}
	folded := foldWord(cell)
	m := b.Words[folded]
	b.grade = grade{source: folded}
	value, err := parse(cell)
	if err == nil {
		b.grade.source = fmt.Sprint(value)
		_, numeric := parseNumber(cell)
		if _, rescaled := parseNumber(m.word); numeric && !rescaled {
			return value // 1=good is meant for outcomes, not for one star
		}
	}
	if mapped, err := parse(m.word); err == nil {
		b.grade.step = m.step
		return mapped
	}
	switch word := cmp.Or(m.word, folded); {
	case word == wordSkip:
		b.skipped = skippedByWord
	case word == wordWithdrawn && k != keyKind:
		var none T
		b.withdrawn, b.grade = true, grade{step: m.step}
		return none
	case err != nil && k != keyKind && b.withdrawn:
		b.grade = grade{} // a withdrawal needs no grade
	case err != nil && k == keyLevel && slices.Contains(unratedWords, folded):
		b.skipped = "row with no rating"
	case err != nil:
		b.unmappable(cell, err)
	}
	return value
}

var unratedWords = []string{"not available", "not applicable", "not rated", "unrated", "no rating"}

func (b *builder) flag(k key) bool {
	value, err := b.Words.flag(k, b.cells[k])
	if err != nil {
		b.unknownWord(k, err)
	}
	return value
}

// flag reads a cell that says yes or no, in its own words or by its meaning.
func (w Words) flag(k key, cell string) (bool, error) {
	if cell == "" {
		return false, nil
	}
	value, err := parseFlag(k, cell)
	if err != nil {
		if mapped, unmapped := parseFlag(k, w.of(cell)); unmapped == nil {
			return mapped, nil
		}
	}
	return value, err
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

// unknownWord deals with a cell that holds no value of its key.
func (b *builder) unknownWord(k key, err error) {
	switch {
	case b.Words.of(b.cells[k]) == wordSkip:
		b.skipped = skippedByWord
	case b.layout.guessed[k]:
		b.notice(b.line, "ignoring a cell of the column %q: %v; --words WORD=MEANING says what another word means", b.layout.name(k), err)
	default:
		b.unmappable(b.cells[k], err)
	}
}

func (b *builder) unmappable(word string, err error) {
	if b.err == nil {
		b.unmapped = word
		b.err = schemas.Refusal(schemas.CauseInvalid, "%v; --words WORD=MEANING says what another word means", err)
	}
}
