package erasure

import (
	"maps"
	"time"
)

// A Policy says what is to be forgotten of each patient. It never changes, so any
// goroutine may use it. The nil policy forgets nothing.
type Policy struct {
	keys    []Key
	erased  map[Hash]erasedAt
	held    map[string]bool
	cutoffs Cutoffs
}

// erasedAt has the times of a patient's last erasure, and of the last that took the logs too.
type erasedAt struct{ data, logs moment }

// A moment counts milliseconds from the year 1, so that 0 is free to mean none. A birth can be before 1970.
type moment int64

var firstMillis = time.Time{}.UnixMilli()

func momentOf(t time.Time) moment { return moment(max(t.UnixMilli()-firstMillis, 0)) }

func (m moment) time() time.Time { return time.UnixMilli(int64(m) + firstMillis).UTC() }

// Active reports whether anything is to be forgotten.
func (p *Policy) Active() bool { return p != nil }

// Erases reports whether any patient was erased.
func (p *Policy) Erases() bool { return p != nil && len(p.erased) > 0 }

// Horizon returns where one kind of a patient's data begins. The id must be clean.
func (p *Policy) Horizon(kind Kind, patient string) (h Horizon) {
	if p == nil {
		return h
	}
	if cutoff, expires := p.cutoffs[kind]; expires && !p.held[patient] {
		h.expired = momentOf(time.UnixMilli(cutoff))
	}
	for i := range p.keys {
		if at := p.erased[p.keys[i].hash(patient)]; kind == Accesses {
			h.erased = max(h.erased, at.logs)
		} else {
			h.erased = max(h.erased, at.data)
		}
	}
	return h
}

// Holding returns the policy with some more ids under a legal hold.
func (p *Policy) Holding(patients []string) *Policy {
	if p == nil || len(patients) == 0 {
		return p
	}
	wider := *p
	wider.held = maps.Clone(p.held)
	for _, id := range patients {
		wider.held[id] = true
	}
	return &wider
}

// A Horizon is where one kind of a patient's data begins. The zero value keeps all of it.
type Horizon struct{ erased, expired moment }

// IsZero reports whether all is kept.
func (h Horizon) IsZero() bool { return h == Horizon{} }

// Time returns the first moment that is kept, or the zero time.
func (h Horizon) Time() time.Time { return max(h.erased, h.expired).time() }

// Expiry returns the first moment that retention keeps, or the zero time.
func (h Horizon) Expiry() time.Time { return h.expired.time() }

// Erased reports whether the patient was erased, whatever has come since.
func (h Horizon) Erased() bool { return h.erased != 0 }

// OfErasure returns the horizon without retention.
func (h Horizon) OfErasure() Horizon { return Horizon{erased: h.erased} }

// Erases reports whether data with a date is kept out by an erasure. Data with
// the zero time is, since it cannot be told from a repeat of what was erased.
func (h Horizon) Erases(dated time.Time) bool { return momentOf(dated) < h.erased }

// Forgets is [Horizon.Erases] for retention too, and for data whose publication is known, in Unix
// milliseconds, or else 0. What was published before an erasure goes whatever its date. For
// retention, data with no date is as old as its publication.
func (h Horizon) Forgets(dated time.Time, published int64) bool {
	if h.Erases(dated) || published > 0 && h.Erases(time.UnixMilli(published)) {
		return true
	}
	if dated.IsZero() {
		return published > 0 && momentOf(time.UnixMilli(published)) < h.expired
	}
	return momentOf(dated) < h.expired
}
