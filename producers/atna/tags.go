package atna

import "bytes"

// A Tag is markup by which a message can be found among other text, such as the lines of a syslog file.
type Tag int

// The tags.
const (
	NoTag       Tag = iota
	Declaration     // <?xml
	Doctype         // <!DOCTYPE
	Start           // <AuditMessage, with any prefix
	End             // </AuditMessage
)

// MaxTagBytes is how much of a text it takes to tell a tag.
const MaxTagBytes = 64

// NextTag returns the first tag in a text, and its offset.
func NextTag(text []byte) (Tag, int) {
	for at := 0; ; at++ {
		i := bytes.IndexByte(text[at:], '<')
		if i < 0 {
			return NoTag, len(text)
		}
		at += i
		if tag := tagAt(text[at+1 : min(len(text), at+MaxTagBytes)]); tag != NoTag {
			return tag, at
		}
	}
}

// tagAt takes the text after a "<".
func tagAt(text []byte) Tag {
	text, closes := bytes.CutPrefix(text, []byte("/"))
	n := bytes.IndexAny(text, " \t\r\n/<>")
	if n < 0 {
		return NoTag
	}
	switch name := text[bytes.LastIndexByte(text[:n], ':')+1 : n]; {
	case string(name) == root && closes:
		return End
	case string(name) == root:
		return Start
	case string(name) == "?xml":
		return Declaration
	case bytes.EqualFold(name, []byte("!DOCTYPE")):
		return Doctype
	}
	return NoTag
}

// Count returns how many messages start in a text.
func Count(text []byte) (n int) {
	for tag, at := NextTag(text); tag != NoTag; tag, at = NextTag(text) {
		if text = text[at+1:]; tag == Start {
			n++
		}
	}
	return n
}
