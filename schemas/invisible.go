package schemas

import (
	"bytes"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// visibleID leaves out of an id what a copy from a terminal, a web page or a word
// processor adds unseen. A control character within an id stays: it may part the
// halves of a composite key, and "12␟3" is not "1␟23".
func visibleID(id string) string {
	if strings.ContainsFunc(id, isHidden) { // strings.Map would also replace bytes that are not UTF-8
		id = strings.Map(reveal, id)
	}
	id = WithoutColours(norm.NFC.String(id)) // composed first, which can turn a Kelvin sign into the K of a code
	return norm.NFC.String(strings.TrimFunc(id, isPadding))
}

// isPadding spares an escape, which begins a code that is no colour's.
func isPadding(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) && r != '\x1b' }

func isHidden(r rune) bool { return r > unicode.MaxASCII && reveal(r) != r }

// reveal drops the likes of a zero-width space, and makes a plain space of a no-break one.
func reveal(r rune) rune {
	switch {
	case unicode.Is(unicode.Cf, r):
		return -1
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

// WithoutColours removes the codes that a terminal's programs, such as grep, put around a text.
func WithoutColours(text string) string {
	const start = "\x1b["
	if !strings.Contains(text, start) {
		return text
	}
	kept := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if c == 'm' || c == 'K' {
			if before, isCode := bytes.CutSuffix(bytes.TrimRight(kept, "0123456789;:"), []byte(start)); isCode {
				kept = before
				continue
			}
		}
		kept = append(kept, c)
	}
	return string(kept)
}
