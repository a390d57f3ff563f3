package broker

import (
	"errors"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/connect"
)

// The limits on what a worker unpacks.
const (
	maxUnpackedBatch = connect.MaxUnpackedBatch // a batch that is larger is refused
	maxUnpackedPoll  = 48 << 20                 // past this, further batches wait for the next poll

	messageOverhead = 256     // about what the client needs for a message, however small
	maxPollMessages = 1 << 15 // bounds a journal entry, and the dead letters sent ahead of it
)

// newDecompressor returns one that keeps to the limit on a batch.
func newDecompressor() (kgo.Decompressor, error) {
	// Only a client can make a decompressor with a limit. It never connects.
	client, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxUnpackedBatch))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return connect.Decompressor{Strict: client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

// errPollFull leaves a batch on the broker. The client fetches it again.
var errPollFull = errors.New("this poll has unpacked enough")

// An unpacker is a decompressor that also keeps to the limit on a poll.
type unpacker struct {
	decompressor kgo.Decompressor
	unpacked     atomic.Int64 // since the last poll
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
