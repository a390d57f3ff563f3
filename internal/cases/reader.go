package cases

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// A ReaderAccess is a read as its reader's page shows it.
type ReaderAccess struct {
	Patient string `json:"patient"`
	schemas.AuditedAccess
	Withdrawn bool `json:"withdrawn,omitzero"`
}

// A ReaderPage has some of the reads of one reader, the newest first.
type ReaderPage struct {
	Doctor string `json:"doctor"`
	schemas.Position
	Service  bool           `json:"service,omitzero"`
	Ended    time.Time      `json:"ended,omitzero"`
	Accesses []ReaderAccess `json:"accesses"`
	More     bool           `json:"-"`
}

// A ReaderQuery asks for a page of a reader's reads from one time to another, either of which
// may be zero. Skip is how many reads at the very time To an earlier page has given.
type ReaderQuery struct {
	Doctor      string
	From, To    time.Time
	Skip, Limit int
}

// ReadsBy returns a page of all that one reader opened.
func (j *Judge) ReadsBy(ctx context.Context, q ReaderQuery) (*ReaderPage, error) {
	found, err := j.latestReads(ctx, q, q.Skip+q.Limit+1)
	if err == nil {
		err = j.loadStaff(ctx, []string{q.Doctor})
	}
	if err != nil {
		return nil, err
	}
	for skipped := 0; skipped < q.Skip && len(found) > 0 && found[0].Time.Equal(q.To); skipped++ {
		found = found[1:]
	}
	page := &ReaderPage{
		Doctor: q.Doctor, Service: j.staff[q.Doctor].service, Ended: j.staff[q.Doctor].to,
		Accesses: found[:min(q.Limit, len(found))], More: len(found) > q.Limit,
	}
	var name string
	reads := make([]read, len(page.Accesses))
	for i := range page.Accesses {
		a := &page.Accesses[i]
		reads[i], name = read{&a.AuditedAccess, a.Patient}, max(name, a.DoctorName)
	}
	page.Position = j.position(q.Doctor, name)
	return page, j.review(ctx, reads)
}

// latestReads goes back through the reader's timeline until it has at least so many reads.
func (j *Judge) latestReads(ctx context.Context, q ReaderQuery, wanted int) (found []ReaderAccess, err error) {
	asked := auditrec.Period{First: auditrec.MomentOf(q.From), Last: auditrec.EndOfTime}
	if !q.To.IsZero() {
		asked.Last = auditrec.MomentOf(q.To)
	}
	months := map[month]bool{}
	for _, d := range j.marks.days() {
		months[monthOf(d)] = true
	}
	for _, m := range slices.Backward(slices.Sorted(maps.Keys(months))) {
		period := periodOf(m.days())
		period = auditrec.Period{First: max(period.First, asked.First.Tick().Start()), Last: min(period.Last, asked.Last)}
		if period.First > period.Last || len(found) >= wanted {
			continue
		}
		timelines, err := j.from.Timelines(ctx, []string{q.Doctor}, period)
		if err != nil {
			return nil, err
		}
		for stops := timelines[0]; len(stops) > 0 && len(found) < wanted; {
			first := max(0, len(stops)-stopsAtOnce)
			for first > 0 && stops[first-1].Tick == stops[first].Tick {
				first--
			}
			more, err := j.readsAt(ctx, q.Doctor, stops[first:], asked)
			if err != nil {
				return nil, err
			}
			found, stops = append(found, more...), stops[:first]
		}
	}
	return found, nil
}

const stopsAtOnce = 32

// readsAt returns the reads of some stops that are in a period, the newest first.
func (j *Judge) readsAt(ctx context.Context, reader string, stops []auditrec.Stop, asked auditrec.Period) (found []ReaderAccess, err error) {
	period := auditrec.Period{First: max(stops[0].Tick.Start(), asked.First), Last: min((stops[len(stops)-1].Tick+1).Start()-1, asked.Last)}
	ids := distinct(stops, func(s auditrec.Stop) string { return s.Patient })
	groups, err := j.from.PatientIDs(ctx, ids)
	if err != nil {
		return nil, err
	}
	err = j.from.Logs(ctx, ids, period, func(i int, log auditrec.Log) {
		theirs := func(yield func(*auditrec.Entry) bool) {
			for e := range log {
				if e.Doctor == reader && e.IsOpening() && period.First <= e.Time && e.Time <= period.Last && !yield(e) {
					return
				}
			}
		}
		audit := auditrec.Audit(&schemas.AuditCommand{}, theirs, auditrec.Period{}, nil)
		for n, a := range slices.Concat(audit.Accesses, audit.WithdrawnAccesses) {
			found = append(found, ReaderAccess{groups[i][0], a, n >= len(audit.Accesses)})
		}
	})
	slices.SortStableFunc(found, func(a, b ReaderAccess) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Patient, b.Patient), slices.Compare(a.Indicators, b.Indicators), cmp.Compare(a.Action, b.Action))
	})
	return found, err
}
