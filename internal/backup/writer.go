package backup

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A Writer writes an export. Its methods must be called in the order of the kinds of record.
type Writer struct {
	out        io.Writer
	sum        hash.Hash
	compressor *zstd.Encoder
	records    pack.Writer
	block      []byte // yet to be written
}

// NewWriter begins an export.
func NewWriter(out io.Writer, h Header) (*Writer, error) {
	header, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err != nil {
		return nil, err
	}
	w := &Writer{out: out, sum: sha256.New(), compressor: compressor, block: fmt.Appendf(nil, "%s%d\n", firstLine, format)}
	return w, w.add(record{kind: kindHeader, value: string(header)})
}

// Part adds one of the checkpoint.
func (w *Writer) Part(part string) error { return w.add(record{kind: kindPart, value: part}) }

// Row adds one of a shard.
func (w *Writer) Row(c store.Cell, value string) error { return w.add(record{kindRow, c, value}) }

// Heads adds those of all shards.
func (w *Writer) Heads(heads []string) error {
	for s, head := range heads {
		if err := w.add(record{kindHead, store.Cell{Shard: store.Shard(s)}, head}); err != nil {
			return err
		}
	}
	return nil
}

// End ends the export. Without that it is refused as cut short.
func (w *Writer) End() error { return w.add(record{kind: kindEnd}) }

// A record has the same parts whatever its kind, since compression takes out those that
// are unused. An entry's key is the name of its ledger.
type record struct {
	kind kind
	store.Cell
	value string
}

func (w *Writer) add(r record) error {
	w.records.Byte(byte(r.kind))
	w.records.Byte(byte(r.Shard))
	w.records.Text(r.Key)
	w.records.Text(r.Field)
	w.records.Text(r.value)
	if len(w.records) < blockBytes && r.kind != kindEnd {
		return nil
	}
	if len(w.records) > maxBlockBytes {
		return fmt.Errorf("the store has a value of %d bytes, which is more than an export can hold", len(r.value))
	}
	at := len(w.block)
	w.block = w.compressor.EncodeAll(w.records, append(w.block, 0, 0, 0, 0))
	binary.BigEndian.PutUint32(w.block[at:], uint32(len(w.block)-at-4))
	w.sum.Write(w.block)
	checksum := w.sum.Sum(nil)
	w.sum.Write(checksum)
	_, err := w.out.Write(append(w.block, checksum...))
	w.records, w.block = w.records[:0], w.block[:0]
	return err
}
