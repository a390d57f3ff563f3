package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A Reader reads an export. Its methods must be called in the order of the kinds of
// record, but any may be left out. After a fault they give nothing more, and
// [Reader.End] returns it. Only that tells that the export was whole.
type Reader struct {
	Header Header

	in           io.Reader // feeds sum
	sum          hash.Hash
	decompressor *zstd.Decoder
	block        bytes.Buffer
	blocks       int
	records      *pack.Reader
	next         record
	heads        int
	err          error
}

// NewReader reads an export's header.
func NewReader(in io.Reader) (*Reader, error) {
	buffered := bufio.NewReader(in)
	line, err := buffered.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, err
	}
	if err := checkFirstLine(string(line)); err != nil {
		return nil, err
	}
	r := &Reader{sum: sha256.New(), records: pack.NewReader("")}
	r.sum.Write(line)
	r.in = io.TeeReader(buffered, r.sum)
	if r.decompressor, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBlockBytes)); err != nil {
		return nil, err
	}
	switch r.advance(); {
	case r.err != nil:
		return nil, r.err
	case r.next.kind != kindHeader || json.Unmarshal([]byte(r.next.value), &r.Header) != nil:
		return nil, fmt.Errorf("%w: it has no header", ErrDamaged)
	case r.Header.StoreFormat > store.Format:
		return nil, fmt.Errorf("the export is of a store of format %d: run the version of Credence that wrote it, or a later one", r.Header.StoreFormat)
	}
	return r, nil
}

func checkFirstLine(line string) error {
	rest, ours := strings.CutPrefix(line, firstLine)
	written, err := strconv.Atoi(strings.TrimSuffix(rest, "\n"))
	switch {
	case line == "":
		return fmt.Errorf("%w: it is empty", ErrDamaged)
	case !ours:
		return errors.New("that is no export of Credence: if it was compressed or encrypted, undo that first")
	case strings.HasSuffix(rest, "\r\n"):
		return fmt.Errorf("%w: it was copied as text, which has changed its line ends", ErrDamaged)
	case err != nil || written < format:
		return fmt.Errorf("%w in its first line", ErrDamaged)
	case written > format:
		return fmt.Errorf("the export has format %d: run the version of Credence that wrote it, or a later one", written)
	}
	return nil
}

// advance reads the next record.
func (r *Reader) advance() {
	for r.err == nil && !r.records.More() {
		r.err = r.readBlock()
	}
	if r.err != nil {
		return
	}
	last, in := r.next.kind, r.records
	r.next = record{kind(in.Byte()), store.Cell{Shard: store.Shard(in.Byte()), Key: in.Text(), Field: in.Text()}, in.Text()}
	valid := in.Err() == nil && last <= r.next.kind && r.next.kind <= kindEnd
	switch r.next.kind {
	case kindRow:
		valid = valid && r.next.Key != ""
	case kindHead:
		valid, r.heads = valid && int(r.next.Shard) == r.heads, r.heads+1
	case kindEntry, kindEnd:
		valid = valid && r.heads == store.Shards
	}
	if !valid {
		r.err = fmt.Errorf("%w: block %d has a record that is malformed or out of place", ErrDamaged, r.blocks)
	}
}

func (r *Reader) readBlock() error {
	r.blocks++
	length, err := r.read(4)
	if err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(length))
	if size > maxBlockBytes {
		return fmt.Errorf("%w: block %d has a wrong length", ErrDamaged, r.blocks)
	}
	compressed, err := r.read(size)
	if err != nil {
		return err
	}
	wanted := r.sum.Sum(nil)
	var checksum [sha256.Size]byte
	if _, err := io.ReadFull(r.in, checksum[:]); err != nil {
		return r.explain(err)
	}
	if !bytes.Equal(checksum[:], wanted) {
		return fmt.Errorf("%w: block %d does not match its checksum", ErrDamaged, r.blocks)
	}
	records, err := r.decompressor.DecodeAll(compressed, nil)
	if err != nil {
		return fmt.Errorf("%w: block %d cannot be decompressed", ErrDamaged, r.blocks)
	}
	r.records = pack.NewReader(string(records))
	return nil
}

// read returns bytes that are good until its next call. It takes memory only for those that are there.
func (r *Reader) read(n int64) ([]byte, error) {
	r.block.Reset()
	if _, err := io.CopyN(&r.block, r.in, n); err != nil {
		return nil, r.explain(err)
	}
	return r.block.Bytes(), nil
}

func (r *Reader) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it is cut short in block %d", ErrDamaged, r.blocks)
	}
	return fmt.Errorf("read the export: %w", err)
}

// each passes over the records before a kind, and yields those of it.
func (r *Reader) each(wanted kind) iter.Seq[record] {
	return func(yield func(record) bool) {
		for ; r.err == nil && r.next.kind <= wanted; r.advance() {
			if r.next.kind == wanted && !yield(r.next) {
				return
			}
		}
	}
}

// Parts yields those of the checkpoint.
func (r *Reader) Parts() iter.Seq[string] {
	return func(yield func(string) bool) {
		r.each(kindPart)(func(part record) bool { return yield(part.value) })
	}
}

// End checks all that is left of the export, and returns the first fault.
func (r *Reader) End() error {
	for r.err == nil && r.next.kind < kindEnd {
		r.advance()
	}
	if r.err != nil {
		return r.err
	}
	switch more, err := io.CopyN(io.Discard, r.in, 1); {
	case more > 0 || r.records.More():
		return fmt.Errorf("%w: something follows its end", ErrDamaged)
	case !errors.Is(err, io.EOF):
		return r.explain(err)
	}
	return nil
}

// Verify reads a whole export, and returns its header if it is as it was written.
func Verify(in io.Reader) (Header, error) {
	r, err := NewReader(in)
	if err != nil {
		return Header{}, err
	}
	return r.Header, r.End()
}
