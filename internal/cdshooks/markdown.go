package cdshooks

import (
	"strings"
	"unicode"
)

// maxNameRunes keeps one long name from burying the rest of a card.
const maxNameRunes = 120

// escape makes a user's text mean only itself inside a line of GitHub Flavored Markdown.
// Any ASCII punctuation may follow a backslash there, and only such characters make markup.
func escape(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	var escaped strings.Builder
	for i, r := range []rune(strings.Join(words, " ")) {
		if i == maxNameRunes {
			return escaped.String() + "…"
		}
		if r <= unicode.MaxASCII && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
