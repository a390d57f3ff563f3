package pack

import "strings"

// maxShared bounds how much longer a text can be than it is packed.
const maxShared = 127

// uuidBit shares a byte with the length of the shared prefix.
const uuidBit = maxShared + 1

// TextAfter appends a string without the prefix that it shares with the one before it,
// since ids and codes share long prefixes and Redis does not compress. For the same
// reason a UUID at the end is stored as its 16 bytes.
func (w *Writer) TextAfter(last, text string) {
	head, id, hasUUID := cutUUID(text)
	shared := 0
	for limit := min(len(head), len(last), maxShared); shared < limit && head[shared] == last[shared]; {
		shared++
	}
	flags := byte(shared)
	if hasUUID {
		flags |= uuidBit
	}
	w.Byte(flags)
	if w.Text(head[shared:]); hasUUID {
		*w = append(*w, id[:]...)
	}
}

// TextAfter reads what [Writer.TextAfter] appended. It overwrites the text before.
func (r *Reader) TextAfter(last []byte) (text []byte) {
	flags := r.Byte()
	shared := int(flags & maxShared)
	if shared > len(last) {
		r.Fail()
		shared = 0
	}
	text = last[:shared]
	if text = append(text, r.Text()...); flags&uuidBit != 0 {
		id := formatUUID(r.Hash(), r.Hash())
		text = append(text, id[:]...)
	}
	return text
}

// A TextList packs a table of strings, each with [Writer.TextAfter]. The zero value is empty.
type TextList struct {
	packed       Writer
	count, bytes int
	last         string
}

// Reset empties the list.
func (l *TextList) Reset() { *l = TextList{packed: l.packed[:0]} }

// Len returns how many texts the list has.
func (l *TextList) Len() int { return l.count }

// Bytes returns about how much they take when packed.
func (l *TextList) Bytes() int { return len(l.packed) }

// Add appends a text, and returns its number.
func (l *TextList) Add(text string) uint64 {
	l.packed.TextAfter(l.last, text)
	l.count, l.bytes, l.last = l.count+1, l.bytes+len(text), text
	return uint64(l.count - 1)
}

// Write appends the texts, but not their number. It leaves them out if all are empty.
func (l *TextList) Write(w *Writer) {
	if w.Uint(uint64(l.bytes)); l.bytes > 0 {
		*w = append(*w, l.packed...)
	}
}

// TextList reads the n texts that [TextList.Write] wrote, and appends them to a list.
// They share memory with each other, and not with the input.
func (r *Reader) TextList(to []string, n int) []string {
	bytes := r.Uint()
	if bytes == 0 {
		return append(to, make([]string, n)...)
	}
	var all strings.Builder
	all.Grow(int(min(bytes, 1<<16)))
	last := make([]byte, 0, 128)
	for range n {
		last = r.TextAfter(last)
		all.Write(last)
		to = append(to, all.String()[all.Len()-len(last):])
	}
	return to
}

const uuidLength = 36

// uuidPlaces says where in a UUID's text each byte's two digits are.
var uuidPlaces = [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}

const hexDigits = "0123456789abcdef"

// hexValues is 0xff for all but hexDigits.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexByte(hexDigits, byte(c)))
	}
	return values
}()

// cutUUID cuts off a UUID that formatUUID would write the same, and so none in upper case.
func cutUUID(text string) (head string, id [16]byte, found bool) {
	start := len(text) - uuidLength
	if start < 0 || text[start+8] != '-' || text[start+13] != '-' || text[start+18] != '-' || text[start+23] != '-' {
		return text, id, false
	}
	var all byte
	for i, at := range &uuidPlaces {
		high, low := hexValues[text[start+int(at)]], hexValues[text[start+int(at)+1]]
		id[i], all = high<<4|low, all|high|low
	}
	if all > 0xf {
		return text, id, false
	}
	return text[:start], id, true
}

// formatUUID takes the bytes as two little-endian numbers.
func formatUUID(first, second uint64) (text [uuidLength]byte) {
	text[8], text[13], text[18], text[23] = '-', '-', '-', '-'
	halves := [2]uint64{first, second}
	for i, at := range &uuidPlaces {
		b := byte(halves[i/8] >> (i % 8 * 8))
		text[at], text[at+1] = hexDigits[b>>4], hexDigits[b&0xf]
	}
	return text
}
