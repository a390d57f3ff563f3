package auditrec

import (
	"encoding/binary"
	"slices"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A withdrawal is all that can differ between the versions of an access.
type withdrawal bool

const withdrawn withdrawal = true

type version = versions.Version[withdrawal]

// A place is where in which patient's stored log an access's trailer starts.
type place struct {
	patient uint32
	trailer int
}

// A trailer ends an entry of a log, with what it takes to settle the access
// against a withdrawal that may come. It is one varint, or two:
//
//	published << 2 | has recorded << 1 | withdrawn now    recorded?
//
// Both times are counted from the access's own. Of the stamp only the
// millisecond is kept, since the rest would make every log half as large again.
type trailer []byte

const (
	withdrawnBit = 1 << iota
	recordedBit
	trailerBits = iota

	emptyTrailer byte = 0
)

func appendTrailer(l log, at moment, v version) log {
	var head uint64 // 0 stands for a stamp with no time
	if v.First.Millis != 0 {
		delay := v.First.Millis - at.unixMilli()
		head = (uint64(delay<<1^delay>>63) + 1) << trailerBits
	}
	if v.Content == withdrawn {
		head |= withdrawnBit
	}
	if v.Made == (versions.Made{}) {
		return binary.AppendUvarint(l, head)
	}
	return binary.AppendVarint(binary.AppendUvarint(l, head|recordedBit), v.Made.Micros-versions.At(at.time()).Micros)
}

func (t trailer) withdrawn() bool { return t[0]&withdrawnBit != 0 }

// size returns how many bytes the trailer has at the start of t.
func (t trailer) size() int {
	varints := 1 + t[0]&recordedBit/recordedBit
	for i, b := range t {
		if b < 0x80 {
			if varints--; varints == 0 {
				return i + 1
			}
		}
	}
	return len(t)
}

// version returns the version that stored the access, if that was no withdrawal.
func (t trailer) version(at moment) (v version) {
	head, n := binary.Uvarint(t)
	if zigzag := head >> trailerBits; zigzag != 0 {
		zigzag--
		v.First.Millis = at.unixMilli() + (int64(zigzag>>1) ^ -int64(zigzag&1))
	}
	if head&recordedBit != 0 && n > 0 {
		after, _ := binary.Varint(t[n:])
		v.Made.Micros = versions.At(at.time()).Micros + after
	}
	return v
}

// revise takes another publication of the access that is being added.
func (h *History) revise(at place, v version) (superseded bool) {
	t := trailer(h.charts[at.patient].log[at.trailer:])
	history := h.contested[at]
	if history == nil {
		stored := t.version(h.adding.time)
		if v.Same(stored) && v.First.Millis >= stored.First.Millis {
			return false // a plain repeat
		}
		history = append(history, stored)
	}
	// Had this come first, its trailer would have kept only the millisecond. It could
	// have, unless it follows a withdrawal in the same partition.
	follows := func(w version) bool {
		return w.Content == withdrawn && w.First.Topic == v.First.Topic && w.First.Partition == v.First.Partition
	}
	if v.Content != withdrawn && !slices.ContainsFunc(history, follows) {
		v.First = schemas.Stamp{Millis: v.First.Millis}
	}
	history, _ = history.Add(v)
	h.contested[at] = history

	if now := history[0].Content; bool(now) != t.withdrawn() {
		if h.index != nil {
			h.index.willRewrite(at.patient)
		}
		if h.staff != nil {
			delete(h.staff.outlines, at.patient)
		}
		if t[0] ^= withdrawnBit; now == withdrawn {
			h.uncount(at.patient, &h.adding)
		} else {
			h.count(at.patient, &h.adding)
		}
	}
	return history[0].Content != v.Content
}
