package schemas

import "strings"

// An access's purpose and its mark "restricted" are read leniently: a log must not lose a read over either.

// ShortPurpose cuts a purpose, which may be a reader's free text, to the length of a name.
func ShortPurpose(text string) string {
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), MaxNameBytes)], ""))
}

// SaysRestricted reads the value of "restricted". All but a clear no count, since hiding too much from a proxy is the lesser harm.
func SaysRestricted(text string) bool {
	_, no := match(text, "", "false", "0", "no", "n", "f", "none", "normal", "u", "unrestricted")
	return !no
}

// purpose passes over an object or a list.
func (d *Decoder) purpose() string {
	v := d.take(keyPurpose)
	if v.kind == 0 {
		return ""
	}
	return ShortPurpose(trim(d.text[v.start:v.end]))
}

func (d *Decoder) restricted(v value) bool {
	return v.kind != 0 && (v.kind == '{' || v.kind == '[' || SaysRestricted(d.text[v.start:v.end]))
}
