// Package pack keeps many small values compactly: as bytes for the store, and
// as numbered strings in memory.
package pack

import (
	"encoding/binary"
	"errors"
	"strings"
	"time"
)

// ErrCorrupt reports bytes that a [Writer] did not write.
var ErrCorrupt = errors.New("packed data is corrupt")

// A Writer appends values to itself. The zero value is ready to use.
type Writer []byte

// Byte appends one byte.
func (w *Writer) Byte(b byte) { *w = append(*w, b) }

// Bool appends one byte.
func (w *Writer) Bool(b bool) {
	if b {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Uint appends a varint.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int appends a signed varint.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Len appends a count of the items that follow, each of at least one byte.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Hash appends eight bytes.
func (w *Writer) Hash(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Text appends a string.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	*w = append(*w, s...)
}

// Texts appends a list of strings.
func (w *Writer) Texts(list []string) {
	w.Len(len(list))
	for _, s := range list {
		w.Text(s)
	}
}

// Time appends a time, to the microsecond. The zero time stays zero.
func (w *Writer) Time(t time.Time) { w.Int(t.UnixMicro()) }

// Bit returns a bit of a byte of flags if it is set, and otherwise 0.
func Bit(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}

// A Reader takes values in the order that a [Writer] appended them. After a
// fault it returns zero values, so a caller checks Err once at the end.
//
// The strings it returns share memory with its input: clone those that are kept.
type Reader struct {
	rest string
	bad  bool
}

// NewReader reads from data.
func NewReader(data string) *Reader { return &Reader{rest: data} }

// More reports whether anything is left to read.
func (r *Reader) More() bool { return r.rest != "" }

// Rest returns what is left to read.
func (r *Reader) Rest() string { return r.rest }

// Fail marks the input as corrupt.
func (r *Reader) Fail() { r.rest, r.bad = "", true }

// Err returns [ErrCorrupt] if any read failed.
func (r *Reader) Err() error {
	if r.bad {
		return ErrCorrupt
	}
	return nil
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.rest == "" {
		r.Fail()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	var v uint64
	for i := range min(len(r.rest), binary.MaxVarintLen64) {
		b := r.rest[i]
		v |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			r.rest = r.rest[i+1:]
			return v
		}
	}
	r.Fail()
	return 0
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Len reads a count. It never exceeds the bytes left, so it is safe to allocate by.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Hash reads eight bytes.
func (r *Reader) Hash() uint64 {
	if len(r.rest) < 8 {
		r.Fail()
		return 0
	}
	v := binary.LittleEndian.Uint64([]byte(r.rest[:8]))
	r.rest = r.rest[8:]
	return v
}

// Text reads a string.
func (r *Reader) Text() string {
	n := r.Len()
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

// All reads all that is left.
func (r *Reader) All() (rest string) {
	rest, r.rest = r.rest, ""
	return rest
}

// Keep reads a string that may outlive the input.
func (r *Reader) Keep() string { return strings.Clone(r.Text()) }

// Number reads the number of one of count items.
func (r *Reader) Number(count int) uint32 {
	n := r.Uint()
	if n >= uint64(count) {
		r.Fail()
		return 0
	}
	return uint32(n)
}

// Texts reads a list of strings and appends them to list.
func (r *Reader) Texts(list []string) []string {
	for range r.Len() {
		list = append(list, r.Text())
	}
	return list
}

// Time reads a time, in UTC.
func (r *Reader) Time() time.Time { return time.UnixMicro(r.Int()).UTC() }
