package consumers

import (
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// fetched is a run of one partition's messages.
type fetched struct {
	state.Partition
	records []*kgo.Record
	// flaws are the ranges of offsets that gave no messages. Each has an empty
	// record in the run, at its last offset, which is its key here.
	flaws map[int64]flaw
	// failure is why the client could not parse what follows the records.
	failure error
}

// A flaw is a range of offsets whose messages cannot be had.
type flaw struct {
	first int64
	// unreadable says what is wrong with their batch. It is nil for a hole, where
	// the broker has removed the messages, as compaction does.
	unreadable *schemas.InvalidError
}

// next returns the offset after the run, which must not be empty.
func (run fetched) next() int64 { return run.records[len(run.records)-1].Offset + 1 }

// skips reports whether the run leaves out any offset from the given one to its end.
func (run fetched) skips(from int64) bool {
	start := slices.IndexFunc(run.records, func(m *kgo.Record) bool { return m.Offset >= from })
	return start >= 0 && int64(len(run.records)-start) != run.next()-from
}

// receipts yields those that the results of a run carry.
func (run fetched) receipts() iter.Seq[publication.Receipt] {
	carries := resultTopic(run.Topic).Type
	return func(yield func(publication.Receipt) bool) {
		for _, m := range run.records {
			for _, h := range m.Headers {
				if h.Key != schemas.HeaderSaid {
					continue
				}
				if receipt, ok := publication.ParseReceipt(carries, string(m.Key), h.Value); ok && !yield(receipt) {
					return
				}
			}
		}
	}
}

// mark identifies one of the run's records.
func (run fetched) mark(m *kgo.Record) state.Mark {
	mark := state.Mark{Offset: m.Offset, Epoch: m.LeaderEpoch}
	if _, flawed := run.flaws[m.Offset]; !flawed {
		mark.Millis, mark.Digest = m.Timestamp.UnixMilli(), contentDigest(m)
	}
	return mark
}

// contentDigest is stored in marks, so it must never change.
func contentDigest(m *kgo.Record) uint64 { return xxhash.Sum64(m.Key)*31 + xxhash.Sum64(m.Value) }
