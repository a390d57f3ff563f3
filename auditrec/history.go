package auditrec

import (
	"iter"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A History holds who read what of each patient, and which audits the patients
// asked for. It takes events that have passed their Validate method.
//
// It is not safe for concurrent use, not even by questions alone: they update
// indexes and share scratch space.
type History struct {
	// Displays, if set, yields the name and display text of each field in a
	// patient's own records. Results show the text beside an indicator of that
	// name, and audits match it. It must not use the history.
	Displays func(patient string) iter.Seq2[string, string]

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
	seen map[uint32]*logIndex
	// contested has the versions of the few accesses that have more than a trailer holds.
	contested map[place]versions.History[withdrawal]

	stored   int      // accesses in all charts, less the withdrawn
	covered  coverage // by them
	last     moment   // no access, stored or derived, is later
	added    int64    // calls of Add
	accessed int      // patients with any access, stored or derived
	loaded   int      // parts that Load has taken
	format1  format1

	// These two are nil until a question needs them.
	index *index
	staff *staff

	adding access
	packed identity
	cursor cursor
}

// A chart is what is stored about one patient.
type chart struct {
	log     log
	texts   []text // in order
	latest  moment // no access in log is later, so a later one is no repeat
	auditor uint32 // the patient's place in commandBook.auditors plus one, or 0
	derived bool   // the patient has derived accesses
	stale   bool   // the patient is in the index's backlog
}

func (c *chart) empty() bool { return len(c.log) == 0 && !c.derived }

// NewHistory returns an empty history.
func NewHistory() *History {
	return &History{
		doctors:   newRoster(),
		commands:  commandBook{uses: make(map[use]int32), spelled: make(map[use]int32)},
		derived:   derivedCharts{charts: make(map[uint32]derivedChart)},
		longLog:   8 << 10,
		seen:      make(map[uint32]*logIndex),
		contested: make(map[place]versions.History[withdrawal]),
	}
}

// Size counts the patients who have an access, and the distinct accesses.
func (h *History) Size() (patients, accesses int) {
	return h.accessed, h.stored + h.derived.unstored
}

// Add is [History.Put] for an access that was published after all others.
func (h *History) Add(a *schemas.Access) {
	h.added++
	h.Put(a, schemas.Stamp{Offset: h.added})
}

// Put stores an access. One with the same patient, doctor, millisecond, action,
// denial and set of indicators as another is a version of it, and Put reports
// whether that version is superseded. It keeps no reference to a.
func (h *History) Put(a *schemas.Access, published schemas.Stamp) (superseded bool) {
	k := h.patient(a.Patient)
	c, adding := &h.charts[k], &h.adding
	*adding = access{time: momentOf(a.Time), doctor: h.doctors.number(a.Doctor), kind: kindOf(a), indicators: adding.indicators[:0]}
	adding.indicators = appendSet(adding.indicators, a.Indicators, func(name string) uint32 { return h.keepSpelling(c, name) })
	h.keepName(c, adding.doctor, a.DoctorName)
	h.packed = h.packed[:0].append(adding)

	v := version{Content: withdrawal(a.Withdrawn), Made: versions.At(a.Recorded), First: published}
	if adding.time <= c.latest {
		if at, found := h.find(k, h.packed); found {
			return h.revise(place{k, at}, v)
		}
	}
	h.store(k, v)
	return false
}

// store appends the access that is being added to patient k's log.
func (h *History) store(k uint32, v version) {
	c, at := &h.charts[k], h.adding.time
	if h.index != nil {
		h.index.willChange(k, at)
	}
	if c.empty() {
		h.accessed++
	}
	if c.derived && h.derived.charts[k].has(h.packed) {
		h.derived.unstored--
	}
	c.log = append(c.log, h.packed...)
	if len(c.log) > h.longLog && h.seen[k] != nil {
		h.seen[k].add(h.packed, len(c.log))
	}
	if v.Content == withdrawn {
		h.contested[place{k, len(c.log)}] = versions.History[withdrawal]{v}
	} else {
		h.count(k, &h.adding)
	}
	c.log = appendTrailer(c.log, at, v)
	c.latest, h.last = max(c.latest, at), max(h.last, at)
}

// count enters a stored access in the totals and the staff index.
func (h *History) count(k uint32, a *access) {
	h.stored++
	h.covered.add(a.time)
	if h.staff != nil {
		h.staff.add(k, a)
	}
}

// uncount undoes count.
func (h *History) uncount(k uint32, a *access) {
	h.stored--
	h.covered.remove(span{a.time, a.time})
	if h.staff != nil {
		h.staff.remove(k, a)
	}
}

// patient returns the number of a patient, who may be new.
func (h *History) patient(id string) uint32 {
	k, added := h.patients.Add(id)
	if added {
		h.charts = append(h.charts, chart{})
	}
	return k
}

// find returns where an access's trailer starts in patient k's stored log, if it is there.
func (h *History) find(k uint32, id identity) (at int, found bool) {
	stored := h.charts[k].log
	if len(stored) <= h.longLog {
		return stored.find(id)
	}
	if h.seen[k] == nil {
		h.seen[k] = stored.index()
	}
	return h.seen[k].find(id)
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
	c.rest, c.then, c.all = first, then, false
	c.doctorLimit, c.indicatorLimit = uint64(h.doctors.ids.Len()), uint64(h.names.folded.Len())
	return c
}

// readAll is read for every entry of a log, and not only for the reads.
func (h *History) readAll(l log) *cursor {
	c := h.read(l, nil)
	c.all = true
	return c
}
