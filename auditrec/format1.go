package auditrec

import (
	"cmp"
	"encoding/binary"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// format1 holds what the logs of a save of format 1 refer to by number.
//
// That format has one name for each doctor and one spelling for each indicator,
// and does not say whose access gave it. So a patient keeps those that their
// audits showed, and no patient gains any.
type format1 struct {
	doctors    []format1Doctor
	indicators []string
	cut        []byte // the start of an entry whose rest is in the next piece
}

type format1Doctor struct{ id, name string }

func (h *History) loadFormat1Item(r *pack.Reader) {
	f := &h.format1
	switch r.Byte() {
	case totalsItem:
		_, _, _ = r.Uint(), r.Int(), r.Int() // they are counted afresh
		f.doctors = []format1Doctor{{id: schemas.DoctorSelf}, {id: schemas.DoctorUnknown}}
	case doctorItem:
		f.doctors = append(f.doctors, format1Doctor{r.Keep(), r.Keep()})
	case indicatorItem:
		folded, spelling := r.Keep(), r.Keep()
		f.indicators = append(f.indicators, cmp.Or(spelling, folded))
	case logItem:
		a := schemas.Access{Patient: schemas.CleanID(r.Text())}
		f.cut = append(f.cut, r.Text()...)
		for f.next(&a, r) {
			h.Put(&a, schemas.Stamp{})
		}
	default:
		r.Fail()
	}
}

// next unpacks an access, if a whole one is there. Each is
//
//	time (6 bytes) | length of the rest | doctor | indicator...
func (f *format1) next(a *schemas.Access, from *pack.Reader) bool {
	if len(f.cut) <= momentBytes {
		return false
	}
	size, n := binary.Uvarint(f.cut[momentBytes:])
	body := f.cut[momentBytes+max(n, 0):]
	if n <= 0 || size > uint64(len(body)) {
		return false
	}
	a.Time, a.Indicators, f.cut = momentAt(f.cut).time(), a.Indicators[:0], body[size:]
	r := pack.NewReader(string(body[:size]))
	if d := r.Number(len(f.doctors)); r.Err() == nil {
		a.Doctor, a.DoctorName = schemas.CleanID(f.doctors[d].id), f.doctors[d].name
	}
	for r.More() {
		if j := r.Number(len(f.indicators)); r.Err() == nil {
			a.Indicators = append(a.Indicators, f.indicators[j])
		}
	}
	if r.Err() != nil {
		from.Fail()
	}
	return r.Err() == nil
}
