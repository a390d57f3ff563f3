package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a terminal would obey r rather than show it.
func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// printable escapes control characters, bidirectional overrides and broken
// UTF-8 as Go would, so that no input can redraw a screen or forge a row.
func printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, steers) {
		return s
	}
	var b strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if steers(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
		s = s[size:]
	}
	return b.String()
}

// number writes n with commas.
func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// counted writes "1 record" or "2 records".
func counted[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return number(n) + " " + noun
}

// countedWith writes "1 read has" or "2 reads have".
func countedWith(n int, noun, singular, plural string) string {
	if n == 1 {
		return counted(n, noun) + " " + singular
	}
	return counted(n, noun) + " " + plural
}

func byteSize(n int64) string {
	size, unit := float64(n)/1024, 0
	units := []string{"KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && unit < len(units)-1 {
		size, unit = size/1024, unit+1
	}
	return fmt.Sprintf("%.1f %s", size, units[unit])
}

// mostFirst returns the names by falling count.
func mostFirst[K ~string, N int | int64](counts map[K]N) []K {
	return slices.SortedFunc(maps.Keys(counts), func(a, b K) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// aFew is how many examples a message gives.
const aFew = 5

// firstFew joins up to limit items, and says how many more there are.
func firstFew(items []string, limit int) string {
	return someOf(items[:min(limit, len(items))], len(items))
}

// someOf joins the first of a number of items, and says how many more there are.
func someOf(first []string, total int) string {
	if len(first) == total {
		return strings.Join(first, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(first, ", "), number(total-len(first)))
}

// quoted puts ids in quotes, and escapes what would not show.
func quoted(ids []string) []string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Quote(id)
	}
	return texts
}
