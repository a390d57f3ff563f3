package format1

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/schemas"
)

// history reads the parts of a checkpoint that hold the accesses. Each is
//
//	checksum | 1 | number of the part | item...
//
// Format 1 has one name for each doctor and one spelling for each indicator, and does
// not say whose access gave it. So a patient keeps those that their audits showed.
type history struct {
	doctors    []doctor
	indicators []string
	cut        []byte // the start of an access whose rest is in the next item
}

type doctor struct{ id, name string }

// The first byte of each item.
const (
	itemTotals byte = iota
	itemDoctor
	itemIndicator
	itemLog // a patient's accesses or, if they are many, the next piece of them
)

func (h *history) read(r *pack.Reader, to *patients.Packer) {
	part := []byte(r.All())
	if len(part) < crc32.Size || binary.LittleEndian.Uint32(part) != crc32.ChecksumIEEE(part[crc32.Size:]) {
		r.Fail()
		return
	}
	*r = *pack.NewReader(string(part[crc32.Size:]))
	for _, _ = r.Byte(), r.Uint(); r.More(); {
		switch r.Byte() {
		case itemTotals:
			_, _, _ = r.Uint(), r.Int(), r.Int() // they are counted afresh
			h.doctors = []doctor{{id: schemas.DoctorSelf}, {id: schemas.DoctorUnknown}}
		case itemDoctor:
			h.doctors = append(h.doctors, doctor{r.Keep(), r.Keep()})
		case itemIndicator:
			folded, spelling := r.Keep(), r.Keep()
			h.indicators = append(h.indicators, cmp.Or(spelling, folded))
		case itemLog:
			a := schemas.Access{Patient: r.Text()}
			for h.cut = append(h.cut, r.Text()...); h.next(&a, r); {
				to.Access(&a, schemas.Stamp{})
			}
		default:
			r.Fail()
		}
	}
}

// An access's time is in milliseconds since the start of the year 0.
const (
	timeBytes = 6
	unixEpoch = 719528 * 24 * 60 * 60 * 1000
)

// next unpacks an access, if a whole one is there. Each is
//
//	time | length of the rest | doctor | indicator...
func (h *history) next(a *schemas.Access, from *pack.Reader) bool {
	if len(h.cut) <= timeBytes {
		return false
	}
	size, n := binary.Uvarint(h.cut[timeBytes:])
	body := h.cut[timeBytes+max(n, 0):]
	if n <= 0 || size > uint64(len(body)) {
		return false
	}
	millis := int64(binary.LittleEndian.Uint32(h.cut)) | int64(binary.LittleEndian.Uint16(h.cut[4:]))<<32
	a.Time, a.Indicators, h.cut = time.UnixMilli(millis-unixEpoch).UTC(), a.Indicators[:0], body[size:]
	r := pack.NewReader(string(body[:size]))
	reader := numbered(r, h.doctors)
	for a.Doctor, a.DoctorName = reader.id, reader.name; r.More(); {
		a.Indicators = append(a.Indicators, numbered(r, h.indicators))
	}
	if r.Err() != nil {
		from.Fail()
	}
	return r.Err() == nil
}
