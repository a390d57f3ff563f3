// Package lookahead lets a parser see any distance ahead in a stream before it
// decides how much to consume, which is how the readers find their way back to
// the next line after a broken one.
package lookahead

import (
	"bytes"
	"errors"
	"io"
)

// The buffer doubles from here. The extra KiB keeps each size just above a
// power of two, so that looking one byte past a limit does not double it again.
const initialSize = 65 << 10

// A Buffer holds what has been read of a stream but not yet consumed. It grows
// to the furthest look ahead; bounding that is the caller's job. Slices that it
// returns are valid until it next reads.
type Buffer struct {
	in       io.Reader
	buf      []byte
	pos      int
	err      error
	newlines int
	offset   int64
	returns  bool
}

// New returns a Buffer that reads from in.
func New(in io.Reader) *Buffer {
	return &Buffer{in: in, buf: make([]byte, 0, initialSize)}
}

// Of returns a Buffer over data that is all at hand, and does not copy it.
func Of(data []byte) *Buffer { return &Buffer{buf: data, err: io.EOF} }

// Peek returns everything that is buffered, having first read until that is at
// least n bytes or the stream has ended.
func (b *Buffer) Peek(n int) []byte {
	for len(b.buf)-b.pos < n && b.err == nil {
		b.fill()
	}
	return b.buf[b.pos:]
}

func (b *Buffer) fill() {
	if len(b.buf) == cap(b.buf) {
		unread := b.buf[b.pos:]
		if b.pos == 0 {
			b.buf = make([]byte, 0, 2*cap(b.buf))
		}
		b.buf, b.pos = append(b.buf[:0], unread...), 0
	}
	var n int
	n, b.err = b.in.Read(b.buf[len(b.buf):cap(b.buf)])
	b.buf = b.buf[:len(b.buf)+n]
	if b.returns {
		returnsToFeeds(b.buf[len(b.buf)-n:])
	}
}

// EndLinesAtReturns turns each carriage return not yet consumed into a line feed.
func (b *Buffer) EndLinesAtReturns() {
	b.returns = true
	returnsToFeeds(b.buf[b.pos:])
}

func returnsToFeeds(data []byte) {
	for i, c := range data {
		if c == '\r' {
			data[i] = '\n'
		}
	}
}

// PeekLine returns the line that starts at bytes ahead, with its line feed. It
// reports false if the line is longer than limit or a failed read cut it short.
// At the end of the stream the line is empty.
func (b *Buffer) PeekLine(at, limit int) (line []byte, whole bool) {
	for searched := 0; ; searched = len(line) {
		line = b.Peek(at + searched + 1)[at:]
		if i := bytes.IndexByte(line[searched:], '\n'); i >= 0 {
			return line[:searched+i+1], searched+i <= limit
		}
		if len(line) > limit {
			return line, false
		}
		if len(line) == searched {
			return line, b.Err() == nil
		}
	}
}

// Discard consumes n bytes that have been peeked at.
func (b *Buffer) Discard(n int) {
	b.newlines += bytes.Count(b.buf[b.pos:b.pos+n], []byte{'\n'})
	b.pos += n
	b.offset += int64(n)
}

// SkipLine consumes the rest of the line, however long, without holding it.
func (b *Buffer) SkipLine() {
	for data := b.Peek(1); len(data) > 0; data = b.Peek(1) {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			b.Discard(i + 1)
			return
		}
		b.Discard(len(data))
	}
}

// Line returns the number of the line that the next byte is on, from 1.
func (b *Buffer) Line() int { return b.newlines + 1 }

// Offset returns how many bytes have been consumed.
func (b *Buffer) Offset() int64 { return b.offset }

// Err returns the error that ended the stream early, if one has.
func (b *Buffer) Err() error {
	if errors.Is(b.err, io.EOF) {
		return nil
	}
	return b.err
}
