package readrules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// An Opening says that someone opened a chart. It is of a read, a search or a
// disclosure, and never by the patient or by an unknown reader.
type Opening struct {
	Time    time.Time
	Reader  string
	Purpose string // as the reader stated it, or empty
}

// A Note says that someone wrote in a chart: a record of theirs, or an access that wrote.
type Note struct {
	Time   time.Time // zero if the record has no date
	Author string
}

// An Encounter is a visit or a stay. To is zero while it is open.
type Encounter struct {
	From, To   time.Time
	Department string
	Staff      []string
}

// A Relationship ties a reader to the patient outside of care.
type Relationship struct {
	Reader string
	Kind   schemas.Tie
}

// A Watch marks a patient who attracts curiosity. Until is zero if it has no end.
type Watch struct{ From, Until time.Time }

// Staff is what the staff feed says of a reader. It is zero for one whom it lacks.
type Staff struct {
	Department string
	Service    bool // the account is no person's
	OwnPatient string
	Ended      time.Time // zero while they are employed
}

// PatientFacts are what is known of one patient, in any order and with any
// repeats. The log alone gives just the openings and the notes.
type PatientFacts struct {
	Openings      []Opening
	Notes         []Note
	Encounters    []Encounter
	Relationships []Relationship
	Watches       []Watch
}

// A Chart is a patient's facts, digested for judging one day. It serves every
// reader of that day, and is safe to share.
type Chart struct {
	visitors      []visitor // in order of their ids, so that sums over them are repeatable
	throng        []visitor // likewise: those beyond mostVisitors, who say nothing of others' reads
	encounters    []encounter
	relationships []Relationship
	watched       bool
	// documented holds the days that an encounter covers.
	documented daySet
}

// A visitor is someone who opened a chart or wrote in it.
type visitor struct {
	id            string
	opened, wrote daySet
	hours         hourSet // of openings
	since         int64   // their first opening from two days before the judged one, in Unix seconds, or zero
	wroteUndated  bool
	brokeGlass    bool // on the judged day
}

type encounter struct {
	days       daySet
	department string
	staff      []string
}

// NewChart digests a patient's facts for a day. It ignores those outside [ChartSpan].
func NewChart(d Day, facts PatientFacts) *Chart {
	c := &Chart{relationships: facts.Relationships}
	index := map[string]int{}
	visitorOf := func(id string) *visitor {
		i, known := index[id]
		if !known {
			i = len(c.visitors)
			index[id] = i
			c.visitors = append(c.visitors, visitor{id: id})
		}
		return &c.visitors[i]
	}
	for _, o := range facts.Openings {
		if on := d.dayOf(o.Time); on != 0 {
			v := visitorOf(o.Reader)
			v.opened, v.hours = v.opened|on, v.hours|d.hourOf(o.Time)
			if at := o.Time.Unix(); on >= today>>2 && (v.since == 0 || at < v.since) {
				v.since = at
			}
			v.brokeGlass = v.brokeGlass || on == today && BreaksGlass(o.Purpose)
		}
	}
	for _, n := range facts.Notes {
		if n.Time.IsZero() {
			visitorOf(n.Author).wroteUndated = true
		} else if on := d.dayOf(n.Time); on != 0 {
			visitorOf(n.Author).wrote |= on
		}
	}
	c.sortVisitors()

	for _, e := range facts.Encounters {
		from, to := DayOf(e.From), DayOf(e.To)
		certain := to
		if e.To.IsZero() {
			// Feeds forget to close encounters. One that is open vouches for its own
			// staff for weeks, but shows that care is going on only as it starts.
			certain, to = from, from+careDays
		}
		c.documented |= d.days(from, certain)
		if days := d.days(from, to); days != 0 {
			c.encounters = append(c.encounters, encounter{days, e.Department, e.Staff})
		}
	}
	c.watched = slices.ContainsFunc(facts.Watches, func(w Watch) bool {
		return DayOf(w.From) <= d && (w.Until.IsZero() || d <= DayOf(w.Until))
	})
	return c
}

// mostVisitors bounds the colleagues that one chart brings in. Everybody opens a training
// chart, and judging any of their days would else need the timelines of the whole hospital.
const mostVisitors = 256

// placesForGlancers are kept among those, so that a crowd still shows as one.
const placesForGlancers = mostVisitors / 4

// sortVisitors keeps those who say most of the days near the judged one, and moves the rest to the throng.
func (c *Chart) sortVisitors() {
	if len(c.visitors) > mostVisitors {
		// By hash among equals, since ids may follow departments.
		slices.SortFunc(c.visitors, func(a, b visitor) int { return cmp.Or(cmp.Compare(hash(a.id), hash(b.id)), cmp.Compare(a.id, b.id)) })
		var writers, attenders, glancers, earlier []visitor
		for _, v := range c.visitors {
			switch {
			case (v.opened|v.wrote)&nearToday == 0:
				earlier = append(earlier, v)
			case v.wrote != 0:
				writers = append(writers, v)
			case v.passedBy():
				glancers = append(glancers, v)
			default:
				attenders = append(attenders, v)
			}
		}
		placed := min(len(glancers), placesForGlancers)
		ranked := slices.Concat(glancers[:placed], writers, attenders, glancers[placed:], earlier)
		c.visitors, c.throng = ranked[:mostVisitors], ranked[mostVisitors:]
	}
	byID := func(a, b visitor) int { return cmp.Compare(a.id, b.id) }
	slices.SortFunc(c.visitors, byID)
	slices.SortFunc(c.throng, byID)
}

// Readers lists those who opened the chart or wrote in it, up to a limit. Judging a read of
// the chart needs a [Colleague] for each.
func (c *Chart) Readers() []string {
	ids := make([]string, len(c.visitors))
	for i := range c.visitors {
		ids[i] = c.visitors[i].id
	}
	return ids
}

// names reports whether an encounter on any of some days has someone among its staff.
func (c *Chart) names(id string, days daySet) bool {
	return slices.ContainsFunc(c.encounters, func(e encounter) bool { return e.days&days != 0 && slices.Contains(e.staff, id) })
}

func (c *Chart) visitor(id string) visitor {
	for _, list := range [...][]visitor{c.visitors, c.throng} {
		if i, found := slices.BinarySearchFunc(list, id, func(v visitor, id string) int { return cmp.Compare(v.id, id) }); found {
			return list[i]
		}
	}
	return visitor{}
}

// BreaksGlass reports whether a purpose claims emergency access: HL7's BTG,
// ETREAT or ERTREAT, or the words "break the glass" in any common spelling.
func BreaksGlass(purpose string) bool {
	return slices.ContainsFunc(emergencyPurposes, func(p string) bool { return strings.EqualFold(p, purpose) })
}

var emergencyPurposes = []string{
	"BTG", "ETREAT", "ERTREAT", "emergency",
	"break the glass", "break-the-glass", "break_the_glass", "break glass", "break-glass", "break_glass",
}
