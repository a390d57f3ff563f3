package connect

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// MaxUnpackedBatch bounds a batch once it is decompressed. Kafka's limits are on
// compressed bytes, and a few kilobytes can unpack to gigabytes.
const MaxUnpackedBatch = 64 << 20

// A Decompressor is a [kgo.Decompressor] that reads what a broker reads.
type Decompressor struct {
	Strict kgo.Decompressor // is tried first
}

// Decompress ignores bytes that follow a gzip or LZ4 stream. Java's readers do,
// so a broker acknowledges such a batch, while Go's take them for a second
// stream that is broken.
func (d Decompressor) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	data, err := d.Strict.Decompress(batch, codec)
	if err == nil || errors.Is(err, kgo.ErrMaxDecompress) {
		return data, err
	}
	var stream io.Reader
	switch codec {
	case kgo.CodecGzip:
		if stream, err = gzip.NewReader(bytes.NewReader(batch)); err != nil {
			return nil, err
		}
	case kgo.CodecLz4:
		stream = lz4.NewReader(bytes.NewReader(batch))
	default:
		return nil, err
	}
	// A stream that was cut short ends in the same way as a few stray bytes. It
	// then gives fewer messages than its batch declares, which is found later.
	data, err = io.ReadAll(io.LimitReader(stream, MaxUnpackedBatch))
	if len(data) > 0 && (errors.Is(err, gzip.ErrHeader) || errors.Is(err, lz4.ErrInvalidFrame) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return data, nil
	}
	return data, err
}
