package hl7

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// charsetNames gives the usual names of the character sets in HL7's table 0211.
var charsetNames = strings.NewReplacer(
	"8859/", "iso-8859-", "ISO IR100", "iso-8859-1", "ISO IR87", "iso-2022-jp", "ISO IR159", "iso-2022-jp",
	"GB 18030-2000", "gb18030", "KS X 1001", "euc-kr", "BIG-5", "big5",
)

// declaredCharset returns the character set that MSH-18 names, or nil if that is
// ASCII, Unicode or unknown. Where it repeats, the first is the plain one and the
// last is the one that the text switches to.
func declaredCharset(header segment) (charset encoding.Encoding) {
	for declared := range header.field(18).repetitions() {
		name := declared.code()
		if strings.Contains(name, "ASCII") || strings.Contains(name, "UNICODE") || strings.Contains(name, "UTF") {
			continue
		}
		if named, err := htmlindex.Get(charsetNames.Replace(name)); err == nil && named != unicode.UTF8 {
			charset = named
		}
	}
	return charset
}

// toUTF8 decodes a whole message, since the second byte of a character can equal
// a delimiter. A message that is UTF-8 already stays as it is: an editor or a
// relay has converted it and left MSH-18 alone. So does one with bytes that the
// character set lacks, because replacing those could make one id of two.
func toUTF8(message string, charset encoding.Encoding) string {
	const shift = "\x1b$" // with which ISO 2022 leaves ASCII
	if charset == nil || utf8.ValidString(message) && !strings.Contains(message, shift) {
		return message
	}
	decoded, err := charset.NewDecoder().String(message)
	if err != nil || strings.ContainsRune(decoded, utf8.RuneError) {
		return message
	}
	return decoded
}
