package auditrec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A log is a run of one patient's accesses, in no order. Each is packed as
//
//	time (6 bytes) | length | kind? | doctor | indicator... | trailer
//
// with varints for all but the time, and the indicators in ascending order. The
// lowest bit of the length says whether there is a kind, which plain reads omit.
//
// All before the [trailer] is the access's identity, so equal accesses start with
// equal bytes, about thirteen of them.
type log []byte

// An identity is the part of a log's entry that tells one access from another.
type identity []byte

// An access is an entry of a log, unpacked.
type access struct {
	time       moment
	doctor     uint32
	kind       kind
	withdrawn  bool
	indicators []uint32
}

// A kind is an action's place in actions, with the bit denied. The values are stored.
type kind uint8

const denied kind = 8

var actions = [denied]schemas.Action{
	schemas.ActionRead, schemas.ActionSearch, schemas.ActionDisclose, schemas.ActionWrite, schemas.ActionDelete,
}

func kindOf(a *schemas.Access) (k kind) {
	if a.Action != "" {
		k = kind(max(0, slices.Index(actions[:], a.Action)))
	}
	if a.Denied {
		k |= denied
	}
	return k
}

func (k kind) action() schemas.Action { return actions[k%denied] }

// revealed reports whether somebody got to see the data.
func (k kind) revealed() bool { return k == 0 || k < denied && k.action().Reveals() }

// isRead reports whether the access counts for recommendations: it names
// indicators, and the reader is not the patient.
func (a *access) isRead() bool { return a.doctor != self && len(a.indicators) > 0 }

func (id identity) append(a *access) identity {
	var room [32]byte
	rest, hasKind := room[:0], uint64(0)
	if a.kind != 0 {
		rest, hasKind = append(rest, byte(a.kind)), 1
	}
	rest = binary.AppendUvarint(rest, uint64(a.doctor))
	for _, j := range a.indicators {
		rest = binary.AppendUvarint(rest, uint64(j))
	}
	id = binary.LittleEndian.AppendUint32(id, uint32(a.time))
	id = binary.LittleEndian.AppendUint16(id, uint16(a.time>>32))
	id = binary.AppendUvarint(id, uint64(len(rest))<<1|hasKind)
	return append(id, rest...)
}

// append adds an access that has no versions.
func (l log) append(a *access) log { return append(log(identity(l).append(a)), emptyTrailer) }

// cut splits off the first entry's identity, and says where in that the length
// ends. The identity is nil at the end of the log and where the log is malformed.
func (l log) cut() (id identity, rest log, body int) {
	if len(l) <= momentBytes {
		return nil, nil, 0
	}
	length, n := binary.Uvarint(l[momentBytes:])
	size, body := length>>1, momentBytes+n
	if n <= 0 || size == 0 || size >= uint64(len(l)-body) {
		return nil, nil, 0
	}
	end := body + int(size)
	return identity(l[:end]), l[end+trailer(l[end:]).size():], body
}

// entries yields each access's identity, and where in the log its trailer starts.
func (l log) entries(yield func(identity, int) bool) {
	for rest := l; ; {
		id, next, _ := rest.cut()
		if id == nil || !yield(id, len(l)-len(rest)+len(id)) {
			return
		}
		rest = next
	}
}

// find returns where the trailer of an access starts, if the log has the access.
func (l log) find(wanted identity) (at int, found bool) {
	if !bytes.Contains(l, wanted) { // quick, but a match could straddle two entries
		return 0, false
	}
	for id, at := range l.entries {
		if bytes.Equal(id, wanted) {
			return at, true
		}
	}
	return 0, false
}

// A logIndex does the work of [log.find] for a long log.
type logIndex struct {
	identities pack.Table
	trailers   []int
}

func (l log) index() *logIndex {
	x := new(logIndex)
	for id, at := range l.entries {
		x.add(id, at)
	}
	return x
}

// add reports whether the access is new to the index.
func (x *logIndex) add(id identity, at int) bool {
	_, added := x.identities.AddBytes(id)
	if added {
		x.trailers = append(x.trailers, at)
	}
	return added
}

func (x *logIndex) find(id identity) (at int, found bool) {
	n, found := x.identities.FindBytes(id)
	if !found {
		return 0, false
	}
	return x.trailers[n], true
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
	// all also stops at writes, deletions, denied attempts and withdrawn accesses.
	// They tell nothing of what doctors treat, or of who works with whom.
	all bool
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
	for {
		if len(c.rest) == 0 {
			c.rest, c.then = c.then, nil
		}
		id, rest, at := c.rest.cut()
		if id == nil {
			return nil, false
		}
		c.withdrawn, c.kind, c.rest = trailer(c.rest[len(id):]).withdrawn(), 0, rest
		if id[momentBytes]&1 == 1 {
			c.kind, at = kind(id[at]), at+1
		}
		if !c.all && (c.withdrawn || !c.kind.revealed()) {
			continue
		}
		c.time = momentAt(id)
		doctor, n := binary.Uvarint(id[at:])
		if n <= 0 || doctor >= c.doctorLimit {
			return nil, false
		}
		c.doctor = uint32(doctor)
		return id[at+n:], true
	}
}

func momentAt(entry []byte) moment {
	return moment(binary.LittleEndian.Uint32(entry)) | moment(binary.LittleEndian.Uint16(entry[4:]))<<32
}
