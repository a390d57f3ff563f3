package auditrec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A Profile holds one patient's last read of each indicator by each doctor, latest
// first. So the part inside any window is a prefix, and B(k, j) of Eq. 1 is the
// number of readings of indicator j in it.
//
// Readings of one time are ordered by name, which makes each sum over a profile
// independent of arrival order to the last bit.
type Profile []reading

type reading struct {
	time              Moment
	indicator, doctor string
}

// longLogIndicators bounds the work of making one profile, which holds up the shard's other patients.
const longLogIndicators = 4 * LongLog

// ProfileOf returns the profile by which others are compared with a patient, in
// windows with the given end. A log of more than [LongLog] accesses has none, and nor
// has one whose accesses name more than longLogIndicators indicators in all.
func ProfileOf(log Log, until Moment) Profile {
	var b profiler
	var accesses, indicators int
	for e := range log {
		if e.Withdrawn || e.Repeat {
			continue
		}
		if accesses, indicators = accesses+1, indicators+len(e.Indicators); accesses > LongLog || indicators > longLogIndicators {
			return nil
		}
		if e.isRead() && e.Time <= until {
			b.add(e)
		}
	}
	return b.profile()
}

// A profiler makes a profile in memory that follows its size, and not the log's.
type profiler struct {
	readings []reading
	distinct int // as of the last compaction
}

func (b *profiler) add(e *Entry) {
	if b.readings == nil {
		b.readings = make([]reading, 0, 32)
	}
	for _, j := range e.Indicators {
		b.readings = append(b.readings, reading{e.Time, j.Name, e.Doctor})
	}
	if len(b.readings) > 2*b.distinct+1024 {
		b.compact()
	}
}

// compact keeps the latest reading of each indicator by each doctor.
func (b *profiler) compact() {
	seen := make(map[[2]string]struct{}, max(b.distinct, min(len(b.readings), 64)))
	first := len(b.readings)
	for _, r := range slices.Backward(b.readings) {
		before := len(seen)
		if seen[[2]string{r.indicator, r.doctor}] = struct{}{}; len(seen) > before {
			first--
			b.readings[first] = r
		}
	}
	b.readings, b.distinct = slices.Delete(b.readings, 0, first), len(seen)
}

func (b *profiler) profile() Profile {
	b.compact()
	slices.Reverse(b.readings)
	slices.SortFunc(b.readings, func(a, b reading) int {
		if a.time != b.time {
			return cmp.Compare(b.time, a.time)
		}
		return strings.Compare(a.indicator, b.indicator)
	})
	return b.readings
}

// A Query is a request for a recommendation, with what is known of its patient.
type Query struct {
	// FirstReads counts all patients by the day of each indicator's first read. It is
	// needed where [Index.NeedsFirstReads] says so.
	FirstReads *ReadCounts

	params  Params
	request *schemas.RecommendationRequest
	window  window
	profile Profile
	wording wording
	cosines map[string]float64 // by patient, from [Index.Compare]
}

// NewQuery reads the log of a request's patient. The parameters must be valid.
//
// Without a start, the window begins at the patient's earliest read that is less
// than p.WindowDays before their latest.
func NewQuery(p Params, r *schemas.RecommendationRequest, log Log, displays Displays) *Query {
	q := &Query{params: p, request: r, window: windowOf(r.From, r.To), wording: newWording()}
	var b profiler
	var recent []Moment
	for e := range log {
		q.wording.addEntry(e)
		if e.isRead() && q.window.holds(e.Time) {
			b.add(e)
			for recent = append(recent, e.Time); e.Time-recent[0] >= Moment(p.WindowDays)*day; {
				recent = recent[1:]
			}
		}
	}
	if len(recent) == 0 {
		return q
	}
	if r.From.IsZero() {
		q.window.from = recent[0]
	}
	q.profile = b.profile()
	q.wording.addDisplays(displays, nil)
	return q
}

// Window returns the first and the last moment that count.
func (q *Query) Window() Period { return Period{q.window.from, q.window.to} }
