package broker

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// batchOf returns a batch whose checksum is right, whatever else is wrong with it.
func batchOf(first int64, attributes int16, lastDelta, count int32, records []byte) []byte {
	const crcAt, checkedFrom = 17, 21
	header := kmsg.RecordBatch{
		FirstOffset: first, Magic: 2, Attributes: attributes, LastOffsetDelta: lastDelta, ProducerID: -1, NumRecords: count, Records: records,
	}
	batch := header.AppendTo(nil)
	binary.BigEndian.PutUint32(batch[batchLengthAt:], uint32(len(batch)-batchBodyAt))
	binary.BigEndian.PutUint32(batch[crcAt:], crc32.Checksum(batch[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return batch
}

func recordsAt(deltas ...int32) (records []byte) {
	for _, delta := range deltas {
		record := kmsg.Record{OffsetDelta: delta, Value: []byte("v")}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		records = record.AppendTo(records)
	}
	return records
}

// FuzzBatchWalk puts any batch at the offsets 1 to 8, between two sound ones.
// Each offset must be accounted for once, and the sound batches must be read.
func FuzzBatchWalk(f *testing.F) {
	f.Add(int16(0), int32(2), int32(3), recordsAt(0, 1, 2))
	f.Add(int16(0), int32(7), int32(2), recordsAt(1, 4))    // compacted
	f.Add(int16(0), int32(2), int32(3), recordsAt(0, 2, 1)) // out of order
	f.Add(int16(0), int32(2), int32(3), recordsAt(0))       // cut short
	f.Add(int16(1), int32(2), int32(3), []byte("no gzip"))
	f.Add(int16(0), int32(1000), int32(1), recordsAt(1000)) // claims the next batch's offsets
	decompressor, err := newDecompressor()
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, attributes int16, lastDelta, count int32, records []byte) {
		const end = 10
		w := batchWalk{end: end, decompressor: decompressor}
		fetch := append(batchOf(0, 0, 0, 1, recordsAt(0)), batchOf(1, attributes, lastDelta, count, records)...)
		w.walk(append(fetch, batchOf(end-1, 0, 0, 1, recordsAt(0))...))

		var next int64
		for _, m := range w.run.Records {
			first := m.Offset
			flaw, flawed := w.run.Flaws[m.Offset]
			if flawed {
				first = flaw.First
			}
			if first != next || m.Offset < first {
				t.Fatalf("offsets %d to %d come where %d is next", first, m.Offset, next)
			}
			if flawed && (first == 0 || m.Offset == end-1) {
				t.Fatalf("the flaw at %d to %d covers a sound batch", first, m.Offset)
			}
			next = m.Offset + 1
		}
		if next != end && w.unpacked < maxUnpackedPoll {
			t.Fatalf("the walk ends at %d, want %d", next, end)
		}
	})
}
