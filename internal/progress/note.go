package progress

import (
	"time"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
)

// NotePeriod is how often a running process leaves a note.
const NotePeriod = 250 * time.Millisecond

// A Note is what a process last said of its progress.
type Note struct {
	Worker string    `json:"worker"`
	Time   time.Time `json:"time"`
	Status Status    `json:"status"`

	// The results of Shards are out for all input below Settled, or from before Since.
	Shards  shard.Set `json:"shards"`
	Settled Offsets   `json:"settled"`
	Since   time.Time `json:"since"`

	Applied Offsets `json:"applied"`
}

// Offsets lists each topic's offsets by partition.
type Offsets map[string][]int64

// ListOffsets returns offsets in the form that a note has them.
func ListOffsets(offsets state.Offsets) Offsets {
	lists := Offsets{}
	for p, next := range offsets {
		list := lists[p.Topic]
		list = append(list, make([]int64, max(0, int(p.Number)+1-len(list)))...)
		list[p.Number] = next
		lists[p.Topic] = list
	}
	return lists
}

// ByPartition is the inverse of [ListOffsets].
func (lists Offsets) ByPartition() state.Offsets {
	offsets := state.Offsets{}
	for topic, list := range lists {
		for p, next := range list {
			offsets[state.Partition{Topic: topic, Number: int32(p)}] = next
		}
	}
	return offsets
}
