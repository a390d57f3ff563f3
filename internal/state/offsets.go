package state

import (
	"maps"
	"strings"

	"github.com/credence-health/credence/internal/pack"
)

// A Partition belongs to a topic, named without its namespace.
type Partition struct {
	Topic  string
	Number int32
}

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

type span struct {
	Partition
	from, to int64
}

func (s span) write(w *pack.Writer) {
	w.Text(s.Topic)
	w.Uint(uint64(s.Number))
	w.Int(s.from)
	w.Int(s.to)
}

type offsets struct {
	next   Offsets
	topics map[string]TopicID
	spans  []span // reused
}

// advance reads an entry's spans and moves past them, unless any of them does
// not start where its partition stands. This is what counts each event once.
func (o *offsets) advance(r *pack.Reader) bool {
	o.spans = o.spans[:0]
	for range r.Len() {
		s := span{Partition{r.Text(), int32(r.Uint())}, r.Int(), r.Int()}
		if o.next[s.Partition] != s.from {
			return false
		}
		o.spans = append(o.spans, s)
	}
	if o.next == nil {
		o.next = Offsets{}
	}
	for _, s := range o.spans {
		o.next[Partition{strings.Clone(s.Topic), s.Number}] = s.to
	}
	return true
}

// SetTopic records which topic a name stands for. If it stood for another, that
// one's offsets are forgotten, though not its events.
func (b *Batch) SetTopic(name string, id TopicID) {
	w := b.begin(factTopic)
	w.Text(name)
	w.Text(string(id[:]))
}

func (o *offsets) putTopic(r *pack.Reader) {
	var id TopicID
	name := strings.Clone(r.Text())
	copy(id[:], r.Text())
	if old, known := o.topics[name]; known && old != id {
		maps.DeleteFunc(o.next, func(p Partition, _ int64) bool { return p.Topic == name })
	}
	if o.topics == nil {
		o.topics = map[string]TopicID{}
	}
	o.topics[name] = id
}

// Offsets returns how far each partition has been applied. The map is the
// state's own: do not change or keep it.
func (s *State) Offsets() Offsets { return s.offsets.next }

// Topic returns the id that the topic's offsets belong to, if there is one.
func (s *State) Topic(name string) (id TopicID, known bool) {
	id, known = s.offsets.topics[name]
	return id, known
}
