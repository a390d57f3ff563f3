package cases

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// A mark is a counter of the tally [shard.Marks]. Its name is a kind and, for some kinds,
// a reader. Its slot is a day, a month or zero. None names a patient.
//
// A mark for work is due while its sum over all shards is not zero. All add random amounts, so that
// new work cannot cancel a sum that was taken off twice, or whose shard has since rolled back.
type markKind byte

// The values are stored.
const (
	// Owners leave these as they file.
	factOn      markKind = 'f' // something happened on the day
	factIn      markKind = 'p' // or in the month, if that is long past
	factsSince  markKind = 's' // something holds from the day on
	readerNews  markKind = 'r' // something bears on all of the reader's days
	undatedNote markKind = 'n' // which may explain any of the reader's cases
	chartNews   markKind = 'j' // a chart that the reader opened in the month has been joined or parted
	regroup     markKind = 'g' // the reader's cases need making anew from the same findings

	// [Clerk.Spread] turns all but the last into these.
	dayDue   markKind = 'd'
	monthDue markKind = 'm' // for the reader alone

	// These are no work.
	accessesOn markKind = 'a' // counts the day's accesses
	lostOn     markKind = 'l' // the day has lost some, whose stops the timelines may still have
	readerIDs  markKind = 'i' // a digest of the ids that the reader was last judged under
	spreads    markKind = 'c' // counts the calls of [Clerk.Spread]
)

func mark(kind markKind, reader string, slot int32) shard.Counter {
	return shard.Counter{Name: string(kind) + reader, Slot: slot}
}

func kindOf(c shard.Counter) markKind { return markKind(c.Name[0]) }

func readerOf(c shard.Counter) string { return c.Name[1:] }

func someAmount() int64 { return 1 + rand.Int64N(1<<20) }

// A Marker notes what the facts that are filed in one shard make due.
type Marker struct {
	Tx    *shard.Tx
	Shard store.Shard
}

func (m Marker) mark(kind markKind, reader string, d day) {
	m.Tx.Count(m.Shard, shard.Marks, mark(kind, reader, int32(d)), someAmount())
}

// Day notes a fact about some chart on a day.
func (m Marker) Day(d auditrec.Day) {
	if d < readrules.DayOf(time.Now())-recentDays {
		m.mark(factIn, "", day(monthOf(d)))
	} else {
		m.mark(factOn, "", d)
	}
}

// recentDays are marked one by one. A load of lifelong records would else leave a counter for each day of a century.
const recentDays = 366

// Accesses notes that a day's accesses have changed: how many it has gained on balance, and whether any is gone.
func (m Marker) Accesses(d auditrec.Day, gained int, lost bool) {
	m.Day(d)
	m.Tx.Count(m.Shard, shard.Marks, mark(accessesOn, "", int32(d)), int64(gained))
	if lost {
		m.mark(lostOn, "", d)
	}
}

// Stops notes that a reader's timeline, which is in the marker's shard, has stops on a day.
func (m Marker) Stops(reader string, d auditrec.Day) {
	m.Day(d)
	m.Tx.Set(store.Cell{Shard: m.Shard, Key: readersKey(monthOf(d)), Field: reader}, "1")
}

func readersKey(m month) string { return "y" + strconv.Itoa(int(m)) }

// readersIn lists in order those who have ever had a stop in a month.
func readersIn(ctx context.Context, from shard.Source, m month) ([]string, error) {
	var keys []store.Scan
	for s := range shard.All.Each() {
		keys = append(keys, store.Scan{Shard: s, Key: readersKey(m)})
	}
	rows, err := from.Rows(ctx, keys)
	return distinct(slices.Concat(rows...), func(r store.Row) string { return r.Field }), err
}

// Readers notes that a chart with some log has been joined to another, or parted from one.
func (m Marker) Readers(log auditrec.Log) {
	for e := range log {
		if e.IsOpening() {
			m.mark(chartNews, e.Doctor, day(monthOf(dayOf(e.Time))))
		}
	}
}

// Note notes that a record has come, or has gone.
func (m Marker) Note(n readrules.Note, gone bool) {
	switch {
	case !n.Time.IsZero():
		m.Day(readrules.DayOf(n.Time))
	case gone:
		m.mark(readerNews, n.Author, 0)
	default:
		m.mark(undatedNote, n.Author, 0)
	}
}

// Marks are the sums that are not zero, at one time. They are never changed.
type Marks struct {
	work     map[shard.Counter]int64
	accesses map[day]int64
	lost     map[day]int64
	ids      map[string]int64 // by reader
	spreads  int64
}

func (m *Marks) add(c shard.Counter, by int64) {
	switch kindOf(c) {
	case accessesOn:
		addTo(&m.accesses, day(c.Slot), by)
	case lostOn:
		addTo(&m.lost, day(c.Slot), by)
	case readerIDs:
		addTo(&m.ids, readerOf(c), by)
	case spreads:
		m.spreads += by
	default:
		addTo(&m.work, c, by)
	}
}

func addTo[K comparable](sums *map[K]int64, key K, by int64) {
	if *sums == nil {
		*sums = map[K]int64{}
	}
	if (*sums)[key] += by; (*sums)[key] == 0 {
		delete(*sums, key)
	}
}

func (m *Marks) has(kinds ...markKind) bool {
	for c := range m.work {
		if slices.Contains(kinds, kindOf(c)) {
			return true
		}
	}
	return false
}

// HasNews reports whether [Clerk.Spread] has facts to deal with.
func (m *Marks) HasNews() bool {
	return m.HasLog() && m.has(factOn, factIn, factsSince, readerNews, undatedNote, chartNews)
}

// HasDays reports whether [Clerk.JudgeNext] has days to judge.
func (m *Marks) HasDays() bool { return m.has(dayDue, monthDue) }

// HasReviews reports whether [Clerk.Regroup] has anything to do.
func (m *Marks) HasReviews() bool { return m.has(regroup) }

// Due reports whether the stored cases may differ from those of the facts.
func (m *Marks) Due() bool { return m.HasNews() || m.HasDays() || m.HasReviews() }

// HasJudged reports whether all that was due at an earlier time has been dealt with, whatever has
// come since. The first spread after that time may have read its marks before it.
func (m *Marks) HasJudged(earlier *Marks) bool {
	return m.spreads >= earlier.spreads+2 && !m.HasDays() && !m.HasReviews()
}

// HasLog reports whether any day has or had accesses. Until then nothing is judged, and other facts cost no more than their marks.
func (m *Marks) HasLog() bool { return len(m.accesses)+len(m.lost) > 0 }

// days lists in order those that have or had accesses, and the day before each: see [dayOf].
func (m *Marks) days() []day {
	var days []day
	for _, sums := range []map[day]int64{m.accesses, m.lost} {
		for d := range sums {
			days = append(days, d-1, d)
		}
	}
	slices.Sort(days)
	return slices.Compact(days)
}

// Gaps returns the runs of days between two others on which nobody's chart has an access.
func (m *Marks) Gaps() (gaps []readrules.Span) {
	days := slices.DeleteFunc(slices.Sorted(maps.Keys(m.accesses)), func(d day) bool { return d < auditrec.EarliestReal.Day() })
	for i := 1; i < len(days); i++ {
		if days[i]-days[i-1] > 1 {
			gaps = append(gaps, span{From: days[i-1] + 1, To: days[i] - 1})
		}
	}
	return gaps
}

// A Follower keeps up with the marks. It is safe for concurrent use.
type Follower struct {
	following *semaphore.Weighted // held across reads of the store
	tally     shard.Follower
	sums      Marks
	latest    *Marks // a copy of sums, or nil if they have changed since
}

// NewFollower returns a follower that has read nothing.
func NewFollower() *Follower {
	f := &Follower{following: semaphore.NewWeighted(1)}
	f.tally = shard.Follower{
		Tally: shard.Marks,
		Add:   func(c shard.Counter, by int64) { f.sums.add(c, by); f.latest = nil },
		Reset: func() { f.sums, f.latest = Marks{}, nil },
	}
	return f
}

// Marks returns the marks as of a reader's progress, or later.
func (f *Follower) Marks(ctx context.Context, r *shard.Reader) (*Marks, error) {
	if err := f.following.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	defer f.following.Release(1)
	if err := f.tally.CatchUp(ctx, r); err != nil {
		return nil, err
	}
	if s := &f.sums; f.latest == nil {
		f.latest = &Marks{maps.Clone(s.work), maps.Clone(s.accesses), maps.Clone(s.lost), maps.Clone(s.ids), s.spreads}
	}
	return f.latest, nil
}
