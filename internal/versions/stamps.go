package versions

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// loadBit is set beside the topic's number if the load follows.
const loadBit = 1 << 7

// A StampRun packs stamps that follow each other, each as its difference from the one
// before. Neighbours take four bytes, and a stamp alone up to twenty. The zero value starts a run.
type StampRun struct{ last schemas.Stamp }

// Write appends the next stamp.
func (run *StampRun) Write(w *pack.Writer, s schemas.Stamp) {
	if w.Int(s.Millis - run.last.Millis); s.Load == run.last.Load {
		w.Byte(s.Topic)
	} else {
		w.Byte(s.Topic | loadBit)
		w.Hash(uint64(s.Load))
	}
	w.Uint(uint64(s.Partition))
	w.Int(s.Offset - run.last.Offset)
	run.last = s
}

// Read takes the next stamp that a run has written.
func (run *StampRun) Read(r *pack.Reader) schemas.Stamp {
	s := &run.last
	s.Millis += r.Int()
	if s.Topic = r.Byte(); s.Topic&loadBit != 0 {
		s.Topic, s.Load = s.Topic&^loadBit, schemas.LoadKey(r.Hash())
	}
	s.Partition = int32(r.Uint())
	s.Offset += r.Int()
	return *s
}

// WriteStamp appends a stamp that stands alone.
func WriteStamp(w *pack.Writer, s schemas.Stamp) { new(StampRun).Write(w, s) }

// ReadStamp takes what [WriteStamp] appended.
func ReadStamp(r *pack.Reader) schemas.Stamp { return new(StampRun).Read(r) }
