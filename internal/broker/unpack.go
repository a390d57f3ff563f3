package broker

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"sync/atomic"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka's limits are on compressed bytes, and a few kilobytes can unpack to
// gigabytes. These are ours.
const (
	maxUnpackedBatch = 64 << 20 // a batch that is larger is refused
	maxUnpackedPoll  = 48 << 20 // past this, further batches wait for the next poll

	messageOverhead = 256     // about what the client needs for a message, however small
	maxPollMessages = 1 << 15 // bounds a journal entry, and the dead letters sent ahead of it
)

// A decompressor is a [kgo.Decompressor] that keeps to the limit on a batch, and
// reads what a broker reads.
type decompressor struct{ strict kgo.Decompressor }

func newDecompressor() (decompressor, error) {
	// Only a client can make a decompressor with a limit. It never connects.
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxUnpackedBatch))
	if err != nil {
		return decompressor{}, err
	}
	defer client.Close()
	return decompressor{client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

// Decompress ignores bytes that follow a gzip or LZ4 stream. Java's readers do,
// so a broker acknowledges such a batch, while Go's take them for a second
// stream that is broken.
func (d decompressor) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	data, err := d.strict.Decompress(batch, codec)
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
	data, err = io.ReadAll(io.LimitReader(stream, maxUnpackedBatch))
	if len(data) > 0 && (errors.Is(err, gzip.ErrHeader) || errors.Is(err, lz4.ErrInvalidFrame) || errors.Is(err, io.ErrUnexpectedEOF)) {
		return data, nil
	}
	return data, err
}

// errPollFull leaves a batch on the broker. The client fetches it again.
var errPollFull = errors.New("this poll has unpacked enough")

// An unpacker is a [decompressor] that also keeps to the limit on a poll.
type unpacker struct {
	decompressor
	unpacked atomic.Int64 // since the last poll
}

func (u *unpacker) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.unpacked.Load() >= maxUnpackedPoll {
		return nil, errPollFull
	}
	data, err := u.decompressor.Decompress(batch, codec)
	u.unpacked.Add(int64(len(data)))
	return data, err
}

// OnFetchBatchRead implements [kgo.HookFetchBatchRead].
func (u *unpacker) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	u.unpacked.Add(int64(batch.NumRecords) * messageOverhead)
}
