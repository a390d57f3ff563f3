package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/schemas"
)

// A consumer is shown the same thing, an offset with no message, for a message
// that was aborted, one that was compacted away, and one that its client could
// not parse. The first is harmless and the others are not. The headers of the
// batches tell them apart, so this file goes through a fetch batch by batch.
//
// See https://kafka.apache.org/documentation/#recordbatch for the layout.

// In every version of the format, a batch begins with an offset and the length of the rest.
const (
	batchLengthAt = 8
	batchBodyAt   = 12
	batchMagicAt  = 16
)

// A batchWalk turns the batches of one fetch into a run that accounts for every offset.
type batchWalk struct {
	run          Run
	topic        string // with its namespace
	next         int64  // the first offset not yet accounted for
	end          int64  // no batch of the fetch reaches this offset
	aborted      []kmsg.FetchResponseTopicPartitionAbortedTransaction
	decompressor kgo.Decompressor
	unpacked     int
}

// walk takes whole batches up to the limits of a poll. A fetch may end in part of one.
func (w *batchWalk) walk(batches []byte) {
	for len(batches) > batchMagicAt && w.unpacked < maxUnpackedPoll && len(w.run.Records) < maxPollMessages {
		size := batchBodyAt + int64(binary.BigEndian.Uint32(batches[batchLengthAt:]))
		if size <= batchMagicAt || size > int64(len(batches)) {
			break
		}
		end := w.end
		if rest := batches[size:]; len(rest) >= batchLengthAt {
			end = min(end, int64(binary.BigEndian.Uint64(rest)))
		}
		w.take(batches[:size], end)
		batches = batches[size:]
	}
	if len(w.run.Records) > maxPollMessages {
		w.run.Records = w.run.Records[:maxPollMessages]
		w.next = w.run.Next()
	}
}

// take accounts for the offsets up to the last of one batch, which is before end.
func (w *batchWalk) take(batch []byte, end int64) {
	parsed, _ := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Topic: w.topic, Partition: w.run.Number},
		&kmsg.FetchResponseTopicPartition{Partition: w.run.Number, RecordBatches: batch},
		w.decompressor, func(m kgo.FetchBatchMetrics) { w.unpacked += m.UncompressedBytes })

	var header kmsg.RecordBatch
	if legacy := batch[batchMagicAt] < 2; legacy || header.ReadFrom(batch) != nil {
		header = kmsg.RecordBatch{FirstOffset: w.next, PartitionLeaderEpoch: -1, NumRecords: int32(len(parsed.Records))}
		header.LastOffsetDelta = int32(int64(binary.BigEndian.Uint64(batch)) - w.next) // a message set bears its last offset
	}
	last := header.FirstOffset + int64(header.LastOffsetDelta)
	// A damaged header must not take the next batch's offsets with it. The
	// checksum is no help there, since it does not cover the first offset.
	if last >= end || parsed.Err != nil && last < w.next {
		if w.next < end {
			w.addFlaw(end-1, header.PartitionLeaderEpoch, unreadableBatch(w.next, end-1, parsed.Err))
		}
		return
	}

	w.addHole(min(header.FirstOffset, last+1))
	for _, m := range parsed.Records {
		if m.Offset < w.next || m.Offset > last {
			continue
		}
		w.addHole(m.Offset)
		w.next++
		if !w.isAborted(m) {
			w.run.Records = append(w.run.Records, m)
		}
	}
	if parsed.Err == nil && len(parsed.Records) == int(header.NumRecords) && header.NumRecords <= header.LastOffsetDelta {
		w.addHole(last + 1)
	} else if w.next <= last {
		w.addFlaw(last, header.PartitionLeaderEpoch, unreadableBatch(w.next, last, parsed.Err))
	}
}

// isAborted must see every record in order, since a marker ends its producer's transaction.
func (w *batchWalk) isAborted(m *kgo.Record) bool {
	i := slices.IndexFunc(w.aborted, func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return t.ProducerID == m.ProducerID && t.FirstOffset <= m.Offset
	})
	if i >= 0 && m.Attrs.IsControl() {
		w.aborted = slices.Delete(w.aborted, i, i+1)
		return false
	}
	return i >= 0 && m.Attrs.IsTransactional()
}

// addHole accounts for any offsets that are left before the given one.
func (w *batchWalk) addHole(before int64) {
	if w.next < before {
		w.addFlaw(before-1, -1, nil)
	}
}

func (w *batchWalk) addFlaw(last int64, epoch int32, unreadable *schemas.InvalidError) {
	if w.run.Flaws == nil {
		w.run.Flaws = map[int64]Flaw{}
	}
	w.run.Flaws[last] = Flaw{w.next, unreadable}
	w.run.Records = append(w.run.Records, &kgo.Record{Topic: w.topic, Partition: w.run.Number, Offset: last, LeaderEpoch: epoch})
	w.next = last + 1
}

// unreadableBatch leaves out the parser's words, which may quote the batch.
func unreadableBatch(first, last int64, err error) *schemas.InvalidError {
	if errors.Is(err, kgo.ErrMaxDecompress) {
		return &schemas.InvalidError{Cause: schemas.CauseLimit, Detail: fmt.Sprintf(
			"the batch of offsets %d to %d is over the limit of %d MiB once decompressed, so none of it was read; publish it in smaller batches",
			first, last, maxUnpackedBatch>>20)}
	}
	return &schemas.InvalidError{Cause: schemas.CauseMalformed, Detail: fmt.Sprintf(
		"offsets %d to %d are in a batch that cannot be decompressed or parsed, so they were not read; check the producer's compression and the broker's disk, and publish them again",
		first, last)}
}
