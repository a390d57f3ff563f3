package auditrec

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A History holds who read what of each patient, and which audits the patients
// asked for. It takes events that have passed their Validate method.
//
// It is not safe for concurrent use, not even by questions alone: they update
// indexes and share scratch space.
type History struct {
	patients pack.Table
	charts   []chart // by patient
	doctors  roster
	names    vocabulary
	commands commandBook
	derived  derivedCharts

	// longLog is the size in bytes past which reading a whole log is too slow
	// to do for each access that is added to it.
	longLog int
	// seen indexes the long logs that have had to be searched for a repeat.
	seen map[uint32]*pack.Table

	stored     int  // accesses in all charts
	storedSpan span // their times
	accessed   int  // patients with any access, stored or derived
	loaded     int  // parts that Load has taken

	// These two are nil until a question needs them.
	index *index
	staff *staff

	adding access
	packed log
	cursor cursor
}

// A chart is what is stored about one patient.
type chart struct {
	log     log
	latest  moment // no access in log is later, so a later one is no repeat
	auditor uint32 // the patient's place in commandBook.auditors plus one, or 0
	derived bool   // the patient has derived accesses
	stale   bool   // the patient is in the index's backlog
}

func (c *chart) empty() bool { return len(c.log) == 0 && !c.derived }

// NewHistory returns an empty history.
func NewHistory() *History {
	return &History{
		doctors:  newRoster(),
		names:    vocabulary{displayed: make(map[string]map[uint32]bool)},
		commands: commandBook{uses: make(map[use]int32)},
		derived:  derivedCharts{charts: make(map[uint32]derivedChart)},
		longLog:  8 << 10,
		seen:     make(map[uint32]*pack.Table),
	}
}

// Size counts the patients who have an access, and the distinct accesses.
func (h *History) Size() (patients, accesses int) {
	return h.accessed, h.stored + h.derived.unstored
}

// Add stores an access, unless it has one with the same patient, doctor,
// millisecond and set of indicators. It keeps no reference to a.
func (h *History) Add(a *schemas.Access) {
	k := h.patient(a.Patient)
	h.adding = access{
		time:       momentOf(a.Time),
		doctor:     h.doctors.number(a.Doctor, a.DoctorName),
		indicators: appendSet(h.adding.indicators[:0], a.Indicators, h.names.store),
	}
	h.packed = h.packed[:0].append(&h.adding)

	c, at := &h.charts[k], h.adding.time
	if at <= c.latest && h.stores(k, h.packed) {
		return
	}
	if h.index != nil {
		h.index.willChange(k, at)
	}
	if h.staff != nil {
		h.staff.add(k, &h.adding)
	}
	if c.empty() {
		h.accessed++
	}
	if c.derived && h.derived.charts[k].log.contains(h.packed) {
		h.derived.unstored--
	}
	if len(c.log) > h.longLog && h.seen[k] != nil {
		h.seen[k].AddBytes(h.packed)
	}
	c.log, c.latest = append(c.log, h.packed...), max(c.latest, at)
	h.stored++
	h.storedSpan = h.storedSpan.join(span{at, at})
}

// Describe gives an indicator a display text, for results to show beside its
// name and for audits to match. Of several texts, all match and the first in
// byte order is shown. They are not saved.
func (h *History) Describe(indicator, display string) { h.names.describe(indicator, display) }

// patient returns the number of a patient, who may be new.
func (h *History) patient(id string) uint32 {
	k, added := h.patients.Add(id)
	if added {
		h.charts = append(h.charts, chart{})
	}
	return k
}

// stores reports whether patient k's stored log has the entry.
func (h *History) stores(k uint32, entry log) bool {
	stored := h.charts[k].log
	if len(stored) <= h.longLog {
		return stored.contains(entry)
	}
	if h.seen[k] == nil {
		h.seen[k] = stored.index()
	}
	_, found := h.seen[k].FindBytes(entry)
	return found
}

// logs returns patient k's accesses. A derived one may repeat another.
func (h *History) logs(k uint32) (stored, derived log) {
	if c := &h.charts[k]; !c.derived {
		return c.log, nil
	}
	return h.charts[k].log, h.derived.charts[k].log
}

// latest returns a moment that none of patient k's accesses is after.
func (h *History) latest(k uint32) moment {
	if c := &h.charts[k]; !c.derived {
		return c.latest
	}
	return max(h.charts[k].latest, h.derived.charts[k].times.last)
}

// read returns the history's one cursor, placed before the given logs.
func (h *History) read(first, then log) *cursor {
	c := &h.cursor
	c.rest, c.then = first, then
	c.doctorLimit, c.indicatorLimit = uint64(h.doctors.ids.Len()), uint64(h.names.folded.Len())
	return c
}

// span returns the times of the first and last access of any patient.
func (h *History) span() span { return h.storedSpan.join(h.derived.span()) }
