package auditrec

import (
	"bytes"
	"encoding/binary"

	"github.com/credence-health/credence/internal/pack"
)

// A log is a run of one patient's accesses, in no order. Each is packed as
//
//	time (6 bytes) | length of the rest | doctor | indicator...
//
// with varints for all but the time, and the indicators in ascending order.
// Equal accesses thus have equal bytes, about thirteen of them.
type log []byte

// An access is an entry of a log, unpacked.
type access struct {
	time       moment
	doctor     uint32
	indicators []uint32
}

// isRead reports whether the access counts for recommendations: it names
// indicators, and the reader is not the patient.
func (a *access) isRead() bool { return a.doctor != self && len(a.indicators) > 0 }

func (l log) append(a *access) log {
	var room [32]byte
	rest := binary.AppendUvarint(room[:0], uint64(a.doctor))
	for _, j := range a.indicators {
		rest = binary.AppendUvarint(rest, uint64(j))
	}
	l = binary.LittleEndian.AppendUint32(l, uint32(a.time))
	l = binary.LittleEndian.AppendUint16(l, uint16(a.time>>32))
	l = binary.AppendUvarint(l, uint64(len(rest)))
	return append(l, rest...)
}

// cut splits off the first entry, and says where in it the doctor starts. The
// entry is nil at the end of the log and where the log is malformed.
func (l log) cut() (entry, rest log, body int) {
	if len(l) <= momentBytes {
		return nil, nil, 0
	}
	size, n := binary.Uvarint(l[momentBytes:])
	body = momentBytes + n
	if n <= 0 || size == 0 || size > uint64(len(l)-body) {
		return nil, nil, 0
	}
	return l[:body+int(size)], l[body+int(size):], body
}

// entries yields each access as it is packed.
func (l log) entries(yield func(log) bool) {
	for entry, rest, _ := l.cut(); entry != nil && yield(entry); {
		entry, rest, _ = rest.cut()
	}
}

func (l log) contains(entry log) bool {
	if !bytes.Contains(l, entry) { // quick, but a match could straddle two entries
		return false
	}
	for e := range l.entries {
		if bytes.Equal(e, entry) {
			return true
		}
	}
	return false
}

// index returns a table of the log's entries.
func (l log) index() *pack.Table {
	table := new(pack.Table)
	for entry := range l.entries {
		table.AddBytes(entry)
	}
	return table
}

// An extent says how many bytes of a patient's logs something stands for.
type extent struct{ stored, derived int }

// advance extends it to the whole logs, and returns the parts that are new.
func (e *extent) advance(stored, derived log) (log, log) {
	was := *e
	*e = extent{len(stored), len(derived)}
	return stored[was.stored:], derived[was.derived:]
}

// A cursor unpacks the accesses of one log and then of another.
type cursor struct {
	access
	rest, then log
	// Numbers from these up belong to no name. Only a forged checkpoint could
	// hold one, and the log ends there.
	doctorLimit, indicatorLimit uint64
}

// next moves to the next access, and reports whether there was one.
func (c *cursor) next() bool {
	packed, ok := c.nextReader()
	for c.indicators = c.indicators[:0]; len(packed) > 0; {
		j, n := uint64(packed[0]), 1
		if j >= 0x80 {
			j, n = binary.Uvarint(packed)
		}
		if n <= 0 || j >= c.indicatorLimit {
			return false
		}
		c.indicators, packed = append(c.indicators, uint32(j)), packed[n:]
	}
	return ok
}

// nextReader is next, but leaves the indicators packed.
func (c *cursor) nextReader() (indicators []byte, ok bool) {
	if len(c.rest) == 0 {
		c.rest, c.then = c.then, nil
	}
	entry, rest, at := c.rest.cut()
	if entry == nil {
		return nil, false
	}
	c.rest = rest
	c.time = moment(binary.LittleEndian.Uint32(entry)) | moment(binary.LittleEndian.Uint16(entry[4:]))<<32
	doctor, n := binary.Uvarint(entry[at:])
	if n <= 0 || doctor >= c.doctorLimit {
		return nil, false
	}
	c.doctor = uint32(doctor)
	return entry[at+n:], true
}
