package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/pack"
)

// A Mark identifies the last message that the journal has of a partition.
//
// An offset alone does not. A partition that loses its newest messages gives
// their offsets to the next ones, and a reader that goes on from its old offset
// skips those.
type Mark struct {
	Offset int64
	Epoch  int32  // of the leader that took the message; negative if unknown
	Millis int64  // its timestamp; 0 if unknown
	Digest uint64 // of its key and value; 0 if unknown
}

// Contradicts reports whether two marks at one offset are of different messages.
func (m Mark) Contradicts(n Mark) bool {
	return m.Epoch >= 0 && n.Epoch >= 0 && m.Epoch != n.Epoch ||
		m.Millis != 0 && n.Millis != 0 && m.Millis != n.Millis ||
		m.Digest != 0 && n.Digest != 0 && m.Digest != n.Digest
}

// SetMark records a partition's mark, unless the state has a later one.
func (b *Batch) SetMark(p Partition, m Mark) {
	w := b.begin()
	p.write(w)
	w.Int(m.Offset)
	w.Int(int64(m.Epoch))
	w.Int(m.Millis)
	w.Hash(m.Digest)
	b.end(factMark)
}

func (o *offsets) putMark(r *pack.Reader) {
	p, m := readPartition(r).clone(), Mark{r.Int(), int32(r.Int()), r.Int(), r.Hash()}
	if old, marked := o.marks[p]; !marked || m.Offset >= old.Offset {
		o.marks[p] = m
	}
}

// Marks returns the partitions' marks. One that was last read in format 1 has
// none. The map is the state's own: do not change or keep it.
func (s *State) Marks() map[Partition]Mark { return s.offsets.marks }

// A Loss says that a partition no longer has all the messages that the journal
// has of it. They were among the offsets [From, To).
type Loss struct {
	Topic     string `json:"topic"` // without the namespace
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
}

// Where returns the partition.
func (l Loss) Where() Partition { return Partition{l.Topic, l.Partition} }

// RecordLoss makes the state remember a loss until [Batch.Rewind].
func (b *Batch) RecordLoss(l Loss) {
	offsetRange{l.Where(), l.From, l.To}.write(b.begin())
	b.end(factLoss)
}

func (o *offsets) putLoss(s offsetRange) {
	p := s.clone()
	if old, known := o.losses[p]; known {
		s.from, s.to = min(s.from, old.From), max(s.to, old.To)
	}
	o.losses[p] = Loss{p.Topic, p.Number, s.from, s.to}
}

// Losses lists the losses that nobody has accepted yet.
func (s *State) Losses() []Loss {
	return slices.SortedFunc(maps.Values(s.offsets.losses), func(a, b Loss) int {
		return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
}

// Rewind accepts a partition's loss, and has it read again from an earlier
// offset. The events that were taken stay. The entry counts only if the state is
// then at from.
func (b *Batch) Rewind(p Partition, from, to int64) {
	b.Cover(p, from, to)
	p.write(b.begin())
	b.end(factRewound)
}

// forget drops all that is known of a partition but its offset.
func (o *offsets) forget(p Partition) {
	delete(o.ahead, p)
	delete(o.marks, p)
	delete(o.losses, p)
}
