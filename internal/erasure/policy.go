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
type erasedAt struct{ data, logs int64 }

// Active reports whether anything is to be forgotten.
func (p *Policy) Active() bool { return p != nil }

// Erases reports whether any patient was erased.
func (p *Policy) Erases() bool { return p != nil && len(p.erased) > 0 }

// Horizon returns where one kind of a patient's data begins. The id must be clean.
func (p *Policy) Horizon(kind Kind, patient string) (h Horizon) {
	if p == nil {
		return h
	}
	if cutoff := p.cutoffs[kind]; cutoff != 0 && !p.held[patient] {
		h.expired = cutoff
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
type Horizon struct{ erased, expired int64 } // in Unix milliseconds, or 0

// IsZero reports whether all is kept.
func (h Horizon) IsZero() bool { return h == Horizon{} }

// Time returns the first moment that is kept, or the zero time.
func (h Horizon) Time() time.Time {
	if h.IsZero() {
		return time.Time{}
	}
	return time.UnixMilli(max(h.erased, h.expired)).UTC()
}

// Expiry returns the first moment that retention keeps, or the zero time.
func (h Horizon) Expiry() time.Time { return Horizon{expired: h.expired}.Time() }

// Erased reports whether the patient was erased, whatever has come since.
func (h Horizon) Erased() bool { return h.erased != 0 }

// Erases reports whether data with a date is kept out by an erasure. Data with
// the zero time is, since it cannot be told from a repeat of what was erased.
func (h Horizon) Erases(dated time.Time) bool {
	return h.erased != 0 && (dated.IsZero() || dated.UnixMilli() < h.erased)
}

// Forgets is [Horizon.Erases] for retention too. There, data with no date is as old as its
// publication, in Unix milliseconds. If that is not known either, the data stays.
func (h Horizon) Forgets(dated time.Time, published int64) bool {
	if !dated.IsZero() {
		return !h.IsZero() && dated.UnixMilli() < max(h.erased, h.expired)
	}
	return h.erased != 0 || published > 0 && published < h.expired
}
