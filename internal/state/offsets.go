package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/pack"
)

// A Partition belongs to a topic, named without its namespace.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) write(w *pack.Writer) {
	w.Text(p.Topic)
	w.Uint(uint64(p.Number))
}

func readPartition(r *pack.Reader) Partition { return Partition{r.Text(), int32(r.Uint())} }

// clone returns a partition that can outlive the journal entry that it was read from.
func (p Partition) clone() Partition { return Partition{strings.Clone(p.Topic), p.Number} }

// Offsets gives the next offset of each partition. One that is absent is at 0.
type Offsets map[Partition]int64

// Reached reports whether no partition is behind its mark.
func (o Offsets) Reached(marks Offsets) bool {
	for p, mark := range marks {
		if o[p] < mark {
			return false
		}
	}
	return true
}

// A TopicID tells a topic from an earlier one of the same name.
type TopicID [16]byte

type offsetRange struct {
	Partition
	from, to int64
}

func (s offsetRange) write(w *pack.Writer) {
	s.Partition.write(w)
	w.Int(s.from)
	w.Int(s.to)
}

func readRange(r *pack.Reader) offsetRange {
	return offsetRange{readPartition(r), r.Int(), r.Int()}
}

type offsets struct {
	next   Offsets
	ahead  map[Partition]map[int64]int64 // ranges of receipts that do not yet join next, as from and to
	marks  map[Partition]Mark
	losses map[Partition]Loss
	topics map[string]TopicID
	ranges []offsetRange // reused
}

func newOffsets() offsets {
	return offsets{
		next: Offsets{}, ahead: map[Partition]map[int64]int64{},
		marks: map[Partition]Mark{}, losses: map[Partition]Loss{}, topics: map[string]TopicID{},
	}
}

// Cover says that the batch holds all of a partition's offsets in [from, to).
// The entry counts only if the state is then at from.
func (b *Batch) Cover(p Partition, from, to int64) {
	b.ranges = append(b.ranges, offsetRange{p, from, to})
}

// advance reads an entry's ranges and moves past them, unless any of them does
// not start where its partition stands. This is what counts each event once.
func (o *offsets) advance(r *pack.Reader) bool {
	o.ranges = o.ranges[:0]
	for range r.Len() {
		s := readRange(r)
		if o.next[s.Partition] != s.from {
			return false
		}
		o.ranges = append(o.ranges, s)
	}
	for _, s := range o.ranges {
		o.next[s.clone()] = s.to
	}
	return true
}

func (o *offsets) apply(kind fact, r *pack.Reader) {
	switch kind {
	case factTopic:
		o.putTopic(r)
	case factReceiptsKnown:
		o.putReceiptsKnown(readRange(r))
	case factMark:
		o.putMark(r)
	case factLoss:
		o.putLoss(readRange(r))
	case factRewound:
		o.forget(readPartition(r))
	default:
		r.Fail()
	}
}

// save adds to a batch what brings a new state to these offsets.
func (o *offsets) save(b *Batch) {
	for p, next := range o.next {
		b.Cover(p, 0, next)
	}
	for p, ranges := range o.ahead {
		for from, to := range ranges {
			b.ReceiptsKnown(p, from, to)
		}
	}
	for p, mark := range o.marks {
		b.SetMark(p, mark)
	}
	for _, loss := range o.losses {
		b.RecordLoss(loss)
	}
	for name, id := range o.topics {
		b.SetTopic(name, id)
	}
}

// ReceiptsKnown says that the journal has the receipts of a result partition's offsets in
// [from, to). Unlike input, these may come in any order and more than once.
func (b *Batch) ReceiptsKnown(p Partition, from, to int64) {
	offsetRange{p, from, to}.write(b.begin())
	b.end(factReceiptsKnown)
}

func (o *offsets) putReceiptsKnown(s offsetRange) {
	p := s.clone()
	if o.ahead[p] == nil {
		o.ahead[p] = map[int64]int64{}
	}
	ahead := o.ahead[p]
	ahead[s.from] = max(ahead[s.from], s.to)
	if s.from > o.next[p] {
		return
	}
	for _, from := range slices.Sorted(maps.Keys(ahead)) {
		if from > o.next[p] {
			break
		}
		o.next[p] = max(o.next[p], ahead[from])
		delete(ahead, from)
	}
}

// SetTopic records which topic a name stands for. If it stood for another, that
// one's offsets are forgotten, though not its events.
func (b *Batch) SetTopic(name string, id TopicID) {
	w := b.begin()
	w.Text(name)
	w.Text(string(id[:]))
	b.end(factTopic)
}

func (o *offsets) putTopic(r *pack.Reader) {
	var id TopicID
	name := strings.Clone(r.Text())
	copy(id[:], r.Text())
	if old, known := o.topics[name]; known && old != id {
		forgetTopic(o.next, name)
		forgetTopic(o.ahead, name)
		forgetTopic(o.marks, name)
		forgetTopic(o.losses, name)
	}
	o.topics[name] = id
}

func forgetTopic[V any](m map[Partition]V, name string) {
	maps.DeleteFunc(m, func(p Partition, _ V) bool { return p.Topic == name })
}

// Offsets returns how far each partition has been applied. The map is the
// state's own: do not change or keep it.
func (s *State) Offsets() Offsets { return s.offsets.next }

// Topic returns the id that the topic's offsets belong to, if there is one.
func (s *State) Topic(name string) (id TopicID, known bool) {
	id, known = s.offsets.topics[name]
	return id, known
}
