package accesslog

import (
	"fmt"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// An arrival is an access that is yet to be folded into its log.
type arrival struct {
	entry
	stamp     schemas.Stamp
	retracted bool
}

// A logChange is all that some facts say of one patient.
type logChange struct {
	patient         string
	arrivals        []*arrival // in the order of the facts
	commandsChanged bool
	commands        []*schemas.AuditCommand // if they have changed: those that name indicators

	rewrite
}

// A timelineChange is all that some facts say of one reader.
type timelineChange struct {
	reader string
	stops  []auditrec.Stop

	rewrite
}

// changes sorts facts by patient and by reader. Its strings share the facts' memory.
type changes struct {
	logs      []*logChange
	timelines []*timelineChange

	byPatient map[string]*logChange
	byReader  map[string]*timelineChange
	names     *indicatorCache
	arrivals  []arrival             // a block to allocate from
	lists     []*auditrec.Indicator // likewise
}

func readFacts(inboxes []Inbox, names *indicatorCache) (*changes, error) {
	c := &changes{byPatient: map[string]*logChange{}, byReader: map[string]*timelineChange{}, names: names}
	for _, inbox := range inboxes {
		logs, timelines := len(c.logs), len(c.timelines)
		for _, facts := range inbox.Facts {
			if err := c.read(pack.NewReader(facts)); err != nil {
				return nil, fmt.Errorf("read the accesses for shard %d: %w", inbox.Shard, err)
			}
		}
		if slices.ContainsFunc(c.logs[logs:], func(l *logChange) bool { return shard.Of(l.patient) != inbox.Shard }) ||
			slices.ContainsFunc(c.timelines[timelines:], func(t *timelineChange) bool { return shard.Of(t.reader) != inbox.Shard }) {
			return nil, fmt.Errorf("shard %d was given another's accesses: %w", inbox.Shard, pack.ErrCorrupt)
		}
	}
	return c, nil
}

func (c *changes) read(r *pack.Reader) error {
	var log *logChange
	var doctor, name string
	for r.More() {
		switch fact := r.Byte(); {
		case fact == factParties:
			log, doctor, name = c.log(r.Text()), r.Text(), r.Text()
		case (fact == factAccess || fact == factDerived || fact == factRetracted) && log != nil:
			a := c.readArrival(r, fact != factAccess)
			a.Doctor, a.DoctorName, a.retracted = doctor, name, fact == factRetracted
			log.arrivals = append(log.arrivals, a)
		case fact == factAuditor:
			c.log(r.Text()).commandsChanged = true
		case fact == factStop:
			t := c.timeline(r.Text())
			t.stops = append(t.stops, auditrec.Stop{Tick: auditrec.Tick(r.Uint()), Patient: r.Text()})
		default:
			r.Fail()
		}
	}
	return r.Err()
}

func (c *changes) readArrival(r *pack.Reader, derived bool) *arrival {
	a := &allocate(&c.arrivals, 1)[0]
	if a.Time = auditrec.Moment(r.Uint()); a.Time < 1 || a.Time > auditrec.EndOfTime {
		r.Fail()
	}
	flags := r.Byte()
	a.Kind, a.Withdrawn, a.Derived = auditrec.Kind(flags&kindMask), flags&withdrawnBit != 0, derived
	if flags&recordedBit != 0 {
		a.recorded = r.Int()
	}
	if !derived {
		a.stamp = versions.ReadStamp(r)
		a.published = a.stamp.Millis
	}
	a.Indicators = allocate(&c.lists, r.Len())
	for i := range a.Indicators {
		written, description := r.Text(), ""
		if derived {
			description = r.Text()
		}
		a.Indicators[i] = c.names.get(written, description)
	}
	a.Indicators = auditrec.SortIndicators(a.Indicators)
	return a
}

// allocate cuts n zero values from a block. Each new block is larger, up to a limit.
func allocate[T any](block *[]T, n int) []T {
	if cap(*block)-len(*block) < n {
		*block = make([]T, 0, max(n, min(2*cap(*block)+2, 1024)))
	}
	start := len(*block)
	*block = (*block)[:start+n]
	return (*block)[start : start+n : start+n]
}

func (c *changes) log(patient string) *logChange {
	l := c.byPatient[patient]
	if l == nil {
		l = &logChange{patient: patient}
		c.byPatient[patient], c.logs = l, append(c.logs, l)
	}
	return l
}

func (c *changes) timeline(reader string) *timelineChange {
	t := c.byReader[reader]
	if t == nil {
		t = &timelineChange{reader: reader}
		c.byReader[reader], c.timelines = t, append(c.timelines, t)
	}
	return t
}

// sort puts the arrivals in the order of the log. Those of one access stay in their order.
func (l *logChange) sort() {
	slices.SortStableFunc(l.arrivals, func(a, b *arrival) int { return a.Compare(&b.Entry) })
}
