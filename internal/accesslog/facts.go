package accesslog

import (
	"fmt"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/erasure"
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
	arrivals        []*arrival      // in the order of the facts
	undo            auditrec.Period // in which accesses may have been undone
	horizon         auditrec.Moment // the first that is kept, or 0
	forget          bool            // the log may have accesses from before that
	keptOut         int64           // arrivals from before it
	dropped         []auditrec.Day  // of arrivals that are undone or retracted, whose stops may be on the timelines even if they never were in the log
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

// changes sorts facts by patient and by reader.
type changes struct {
	logs      []*logChange
	timelines []*timelineChange

	byPatient map[string]*logChange
	byReader  map[string]*timelineChange
	names     *indicatorCache
	undone    versions.Undone
	policy    *erasure.Policy
	arrivals  []arrival             // a block to allocate from
	lists     []*auditrec.Indicator // likewise
}

func readFacts(inboxes []Inbox, names *indicatorCache, undone versions.Undone, policy *erasure.Policy) (*changes, error) {
	c := &changes{byPatient: map[string]*logChange{}, byReader: map[string]*timelineChange{}, names: names, undone: undone, policy: policy}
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

// factValues has what a section's facts have said so far, as [lastAccess] does for their writer.
type factValues struct {
	log             *logChange
	patient, doctor []byte
	doctorID, name  string
	use             use

	time      auditrec.Moment
	stamp     schemas.Stamp
	indicator []byte

	text []byte // scratch space
}

func (c *changes) read(r *pack.Reader) error {
	var v factValues
	for r.More() {
		switch fact := r.Byte(); {
		case fact == factStart:
			v = factValues{patient: v.patient[:0], doctor: v.doctor[:0], indicator: v.indicator[:0], text: v.text}
		case fact == factParties:
			v.patient, v.doctor, v.name = r.TextAfter(v.patient), r.TextAfter(v.doctor), r.Text()
			v.log, v.doctorID = c.log(v.patient), string(v.doctor)
		case (fact == factAccess || fact == factDerived || fact == factRetracted) && v.log != nil:
			a := c.readArrival(r, &v, fact != factAccess)
			undone := c.undone.Covers(a.stamp)
			if a.retracted = fact == factRetracted; undone || a.retracted {
				v.log.dropped = append(v.log.dropped, a.Time.Day())
			}
			switch {
			case undone:
				v.log.undo = v.log.undo.Join(auditrec.Period{First: a.Time, Last: a.Time})
			case a.Time < v.log.horizon:
				v.log.keptOut += int64(pack.Bit(fact == factAccess, 1))
			default:
				v.log.arrivals = append(v.log.arrivals, a)
			}
		case fact == factUse:
			v.use = unpackUse(r.Text())
		case fact == factUndo:
			l := c.log([]byte(r.Text()))
			l.undo = l.undo.Join(auditrec.Period{First: auditrec.Moment(r.Uint()), Last: auditrec.Moment(r.Uint())})
		case fact == factForget:
			c.log([]byte(r.Text())).forget = true
		case fact == factAuditor:
			c.log([]byte(r.Text())).commandsChanged = true
		case fact == factStop:
			v.text = r.TextAfter(v.text[:0])
			t, tick := c.timeline(v.text), auditrec.Tick(r.Uint())
			v.text = r.TextAfter(v.text[:0])
			if stop := (auditrec.Stop{Tick: tick, Patient: string(v.text)}); !forgetsStop(c.policy, stop) {
				t.stops = append(t.stops, stop)
			}
		default:
			r.Fail()
		}
	}
	return r.Err()
}

func (c *changes) readArrival(r *pack.Reader, v *factValues, derived bool) *arrival {
	if v.time += auditrec.Moment(r.Int()); v.time < 1 || v.time > auditrec.EndOfTime {
		r.Fail()
	}
	a := &allocate(&c.arrivals, 1)[0]
	a.Time, a.Doctor, a.DoctorName, a.Purpose, a.Restricted = v.time, v.doctorID, v.name, v.use.purpose, v.use.restricted
	flags := r.Byte()
	a.Kind, a.Withdrawn, a.Derived = auditrec.Kind(flags&kindMask), flags&withdrawnBit != 0, derived
	if flags&recordedBit != 0 {
		a.recorded = r.Int()
	}
	if !derived {
		if flags&newLoadBit != 0 {
			v.stamp.Load = schemas.LoadKey(r.Hash())
		}
		v.stamp = schemas.Stamp{Millis: v.stamp.Millis + r.Int(), Offset: v.stamp.Offset + r.Int(), Topic: r.Byte(), Partition: int32(r.Uint()), Load: v.stamp.Load}
		a.stamp, a.published, a.load = v.stamp, v.stamp.Millis, v.stamp.Load
	}
	a.Indicators = allocate(&c.lists, r.Len())
	for i := range a.Indicators {
		if derived {
			a.Indicators[i] = c.names.get(r.Text(), r.Text())
		} else {
			v.indicator = r.TextAfter(v.indicator)
			a.Indicators[i] = c.names.get(string(v.indicator), "")
		}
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

func (c *changes) log(patient []byte) *logChange {
	l := c.byPatient[string(patient)]
	if l == nil {
		l = &logChange{patient: string(patient)}
		l.horizon = horizonOf(c.policy, l.patient)
		c.byPatient[l.patient], c.logs = l, append(c.logs, l)
	}
	return l
}

func (c *changes) timeline(reader []byte) *timelineChange {
	t := c.byReader[string(reader)]
	if t == nil {
		t = &timelineChange{reader: string(reader)}
		c.byReader[t.reader], c.timelines = t, append(c.timelines, t)
	}
	return t
}

// sort puts the arrivals in the order of the log. Those of one access stay in their order.
func (l *logChange) sort() {
	slices.SortStableFunc(l.arrivals, func(a, b *arrival) int { return a.Compare(&b.Entry) })
}
