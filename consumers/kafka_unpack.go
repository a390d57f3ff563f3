package consumers

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// Kafka's limits are on compressed bytes, and a few kilobytes can unpack to
// gigabytes. These are ours.
const (
	maxUnpackedBatch = 64 << 20 // a batch that is larger is refused
	maxUnpackedPoll  = 48 << 20 // past this, further batches wait for the next poll

	messageOverhead = 256     // about what the client needs for a message, however small
	maxPollMessages = 1 << 15 // bounds a journal entry, and the dead letters sent ahead of it
)

var (
	// errPollFull leaves a batch on the broker. The client fetches it again.
	errPollFull = errors.New("this poll has unpacked enough")

	// errSteppedOver ends a session, since the client will not read on in a
	// partition that had such a batch. The next one starts behind it.
	errSteppedOver = errors.New("refused a batch that is too large to unpack")
)

// An unpacker is a [kgo.Decompressor] that keeps to the limits on bytes.
type unpacker struct {
	batches  kgo.Decompressor
	unpacked atomic.Int64 // since the last poll
}

func newUnpacker() (*unpacker, error) {
	// Only a client can make a decompressor with a limit. It never connects.
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxUnpackedBatch))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return &unpacker{batches: client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

func (u *unpacker) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.unpacked.Load() >= maxUnpackedPoll {
		return nil, errPollFull
	}
	data, err := u.batches.Decompress(batch, codec)
	u.unpacked.Add(int64(len(data)))
	return data, err
}

// OnFetchBatchRead implements [kgo.HookFetchBatchRead].
func (u *unpacker) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	u.unpacked.Add(int64(batch.NumRecords) * messageOverhead)
}

// unreadBatch stands in for a batch that is too large: one message with no
// content, at the batch's last offset.
func (b *kafkaBroker) unreadBatch(batch *kgo.ErrDecompressTooLarge) fetched {
	last := batch.NextOffset - 1
	return fetched{
		Partition: b.partition(batch.Topic, batch.Partition),
		records:   []*kgo.Record{{Topic: batch.Topic, Partition: batch.Partition, Offset: last}},
		unread: &schemas.InvalidError{Cause: schemas.CauseLimit, Detail: fmt.Sprintf(
			"the batch of offsets %d to %d is over the limit of %d MiB once decompressed, so none of it was read; publish it in smaller batches",
			batch.Offset, last, maxUnpackedBatch>>20)},
	}
}
