package auditrec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A History holds in memory who read what of each patient, and which audits the
// patients asked for. It takes events that have passed their Validate method, and
// keeps no reference to them.
//
// It is not safe for concurrent use, not even by questions alone: they update
// indexes and share scratch space.
type History struct {
	// Displays, if set, returns the [Displays] of a patient. It must not use the history.
	Displays func(patient string) Displays

	charts     map[string]*chart     // by patient
	readers    map[string]string     // one copy of each id
	indicators map[string]*Indicator // by name as written

	// A change takes its chart out of all that follows. The next question puts it back.
	changed  []*chart
	patients int
	total    Summary

	// A recommendation makes these, and then they follow each change.
	index      *Index
	firstReads ReadCounts
}

// A chart is what a history has of one patient.
type chart struct {
	patient  string
	entries  []Entry // in order, unless changed
	commands []*schemas.AuditCommand
	changed  bool
	summary  Summary
}

// NewHistory returns an empty history.
func NewHistory() *History {
	return &History{charts: map[string]*chart{}, readers: map[string]string{}, indicators: map[string]*Indicator{}}
}

// Add stores an access. One with the same patient, doctor, millisecond, action,
// denial and set of indicators as another counts once. A history knows no versions:
// an access is withdrawn if it was ever added as withdrawn.
func (h *History) Add(a *schemas.Access) {
	e := entryOf(a, h.indicator)
	e.Withdrawn = a.Withdrawn
	h.append(h.change(a.Patient), e)
}

// SetDerived replaces all of a patient's derived accesses, whatever their own
// Patient says. They count like stored ones, and once where they equal one.
func (h *History) SetDerived(patient string, accesses []Derived) {
	c := h.change(patient)
	c.entries = slices.DeleteFunc(c.entries, func(e Entry) bool { return e.Derived })
	h.AddDerived(patient, accesses)
}

// AddDerived gives a patient more derived accesses.
func (h *History) AddDerived(patient string, accesses []Derived) {
	c := h.change(patient)
	for i := range accesses {
		h.append(c, accesses[i].Entry())
	}
}

// AddCommand remembers a command for recommendations. Commands are a multiset:
// one that is added twice counts twice, whatever its id.
func (h *History) AddCommand(command *schemas.AuditCommand) {
	c := h.change(command.Patient)
	c.commands = append(c.commands, &schemas.AuditCommand{Time: command.Time, Indicators: slices.Clone(command.Indicators)})
}

// RemoveCommand undoes one call of [History.AddCommand] with the same command.
func (h *History) RemoveCommand(command *schemas.AuditCommand) {
	c := h.change(command.Patient)
	if i := slices.IndexFunc(c.commands, func(kept *schemas.AuditCommand) bool {
		return kept.Time.Equal(command.Time) && slices.Equal(kept.Indicators, command.Indicators)
	}); i >= 0 {
		c.commands = slices.Delete(c.commands, i, i+1)
	}
}

// Size counts the patients who have an access, and the distinct accesses that
// are not withdrawn.
func (h *History) Size() (patients, accesses int) {
	h.settle()
	return h.patients, h.total.Accesses
}

// Audit answers a command as [Audit] does. It does not remember the command.
func (h *History) Audit(c *schemas.AuditCommand) *schemas.AuditResult {
	h.settle()
	return Audit(c, h.log(c.Patient), h.total.Covered, h.displays(c.Patient))
}

// Recommend tells a patient what to audit. The parameters must be valid.
//
// The first call indexes all logs.
func (h *History) Recommend(p Params, r *schemas.RecommendationRequest) *schemas.Recommendation {
	q := h.query(p, r)
	h.compare(q, h.index.NeedsProfiles(q))
	return h.index.Recommend(q)
}

// Similarities returns the patient's cosine with every other patient who shares
// an indicator with them in the request's window, whether they audit or not.
// It is for experiments: it names other patients, and reads every log.
func (h *History) Similarities(p Params, r *schemas.RecommendationRequest) map[string]float64 {
	q := h.query(p, r)
	h.compare(q, slices.Collect(maps.Keys(h.charts)))
	for patient, sim := range q.cosines {
		q.cosines[patient] = round(sim)
	}
	return q.cosines
}

func (h *History) query(p Params, r *schemas.RecommendationRequest) *Query {
	if h.settle(); h.index == nil {
		h.index = new(Index)
		h.addToIndex(slices.Collect(maps.Values(h.charts)))
	}
	q := NewQuery(p, r, h.log(r.Patient), h.displays(r.Patient))
	if h.index.NeedsFirstReads(q) {
		q.FirstReads = &h.firstReads
	}
	return q
}

func (h *History) compare(q *Query, patients []string) {
	profiles := make([]Profile, len(patients))
	for i, patient := range patients {
		profiles[i] = ProfileOf(h.log(patient), q.window.to)
	}
	h.index.Compare(q, patients, profiles)
}

func (h *History) indicator(written string) *Indicator {
	j := h.indicators[written]
	if j == nil {
		written = strings.Clone(written)
		j = NewIndicator(written)
		h.indicators[written] = j
	}
	return j
}

func (h *History) append(c *chart, e Entry) {
	reader, known := h.readers[e.Doctor]
	if !known {
		reader = strings.Clone(e.Doctor)
		h.readers[reader] = reader
	}
	e.Doctor, e.DoctorName, e.Purpose = reader, strings.Clone(e.DoctorName), strings.Clone(e.Purpose)
	c.entries = append(c.entries, e)
}

// change returns a patient's chart for the caller to change.
func (h *History) change(patient string) *chart {
	c := h.charts[patient]
	if c == nil {
		c = &chart{patient: strings.Clone(patient)}
		h.charts[c.patient] = c
	}
	if !c.changed {
		c.changed, h.changed = true, append(h.changed, c)
		h.patients -= min(len(c.entries), 1)
		h.total.Accesses -= c.summary.Accesses
		if h.index != nil {
			h.count(c, -1)
		}
	}
	return c
}

func (h *History) settle() {
	narrowed := false
	for _, c := range h.changed {
		before := c.summary.Covered
		c.settle()
		narrowed = narrowed || before.Join(c.summary.Covered) != c.summary.Covered
		h.patients += min(len(c.entries), 1)
		h.total.Join(c.summary)
	}
	if h.index != nil {
		h.addToIndex(h.changed)
	}
	if h.changed = nil; narrowed {
		h.total = Summary{}
		for _, c := range h.charts {
			h.total.Join(c.summary)
		}
	}
}

// settle puts the entries in order, with each access's published form first and once.
func (c *chart) settle() {
	rank := func(e *Entry) int {
		if e.Derived {
			return 1
		}
		return 0
	}
	slices.SortFunc(c.entries, func(e, f Entry) int { return cmp.Or(e.Compare(&f), rank(&e)-rank(&f)) })
	kept := c.entries[:0]
	for _, e := range c.entries {
		e.Repeat = len(kept) > 0 && e.Compare(&kept[len(kept)-1]) == 0
		if e.Derived {
			e.Withdrawn = e.Repeat && kept[len(kept)-1].Withdrawn
		} else if e.Repeat {
			first := &kept[len(kept)-1]
			first.Absorb(&e)
			first.Withdrawn = first.Withdrawn || e.Withdrawn
			continue
		}
		kept = append(kept, e)
	}
	c.entries, c.summary, c.changed = kept, Summary{}, false
	for e := range c.log {
		c.summary.Add(e)
	}
}

func (c *chart) log(yield func(*Entry) bool) {
	for i := 0; i < len(c.entries) && yield(&c.entries[i]); {
		i++
	}
}

func (h *History) count(c *chart, sign int) {
	reads := Reads{}
	for e := range c.log {
		reads.Add(e)
	}
	for name, days := range reads {
		h.index.count(h.index.number(name), days.Last, sign)
		h.firstReads.Add(name, days.First, sign)
	}
}

func (h *History) addToIndex(charts []*chart) {
	for _, c := range charts {
		h.count(c, +1)
	}
	// The index keeps a roster until all its patients have changed, so each is small.
	for some := range slices.Chunk(charts, 1024) {
		var w RosterWriter
		for _, c := range some {
			if _, known := h.index.patients.Find(c.patient); known || len(c.commands) > 0 {
				w.Add(c.patient, c.commands, ProfileOf(c.log, EndOfTime))
			}
		}
		_ = h.index.Load(w.Roster()) // what a writer has just made is not corrupt
	}
}

func (h *History) log(patient string) Log { return cmp.Or(h.charts[patient], new(chart)).log }

func (h *History) displays(patient string) Displays {
	if h.Displays == nil {
		return nil
	}
	return h.Displays(patient)
}
