package broker

import (
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A Run is some of one partition's messages.
type Run struct {
	state.Partition
	Records []*kgo.Record
	// Flaws are the ranges of offsets that gave no messages. Each has an empty
	// record in the run, at its last offset, which is its key here.
	Flaws map[int64]Flaw
	// Failure is why the client could not parse what follows the records.
	Failure error
}

// A Flaw is a range of offsets whose messages cannot be had.
type Flaw struct {
	First int64
	// Unreadable says what is wrong with their batch. It is nil for a hole, where
	// the broker has removed the messages, as compaction does.
	Unreadable *schemas.InvalidError
}

// Next returns the offset after the run, which must not be empty.
func (run Run) Next() int64 { return run.Records[len(run.Records)-1].Offset + 1 }

// Skips reports whether the run leaves out any offset from the given one to its end.
func (run Run) Skips(from int64) bool {
	start := slices.IndexFunc(run.Records, func(m *kgo.Record) bool { return m.Offset >= from })
	return start >= 0 && int64(len(run.Records)-start) != run.Next()-from
}

// Receipts yields those that the results of a run carry.
func (run Run) Receipts() iter.Seq[publication.Receipt] {
	carries := ResultTopic(run.Topic).Type
	return func(yield func(publication.Receipt) bool) {
		for _, m := range run.Records {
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

// Mark identifies one of the run's records.
func (run Run) Mark(m *kgo.Record) state.Mark {
	mark := state.Mark{Offset: m.Offset, Epoch: m.LeaderEpoch}
	if _, flawed := run.Flaws[m.Offset]; !flawed {
		mark.Millis, mark.Digest = m.Timestamp.UnixMilli(), ContentDigest(m)
	}
	return mark
}

// ContentDigest is stored in marks, so it must never change.
func ContentDigest(m *kgo.Record) uint64 { return xxhash.Sum64(m.Key)*31 + xxhash.Sum64(m.Value) }
