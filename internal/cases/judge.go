package cases

import (
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/schemas"
)

// A Judge applies the rules to what the store holds. It keeps what it has loaded, and may
// not see later changes to that, so it serves one request or one step. It is not safe for concurrent use.
type Judge struct {
	from  Source
	marks *Marks
	// days are those that it expects to be asked about. It loads what all of them need at once.
	days span

	// What it has loaded.
	timelines   map[string]*timeline // by reader
	histories   map[string]*history  // by any id of the patient
	loadedBytes int

	// What it has made of that for one day.
	day    day
	charts map[string]*readrules.Chart
	habits map[string]readrules.Habit

	reviewed map[[2]string]bool // by reader and patient, of the charts that it has made
	staff    map[string]item
	ids      map[string][]string // of readers
}

// These bound a judge's memory, but for what one batch of readers needs.
const (
	maxLoadedBytes = 48 << 20
	maxCharts      = 8192
	readersAtOnce  = 256
	chartsAtOnce   = 128
)

// NewJudge returns a judge that has loaded nothing.
func NewJudge(from Source, marks *Marks) *Judge {
	return &Judge{
		from: from, marks: marks, timelines: map[string]*timeline{}, histories: map[string]*history{},
		charts: map[string]*readrules.Chart{}, habits: map[string]readrules.Habit{}, staff: map[string]item{}, ids: map[string][]string{},
		reviewed: map[[2]string]bool{},
	}
}

// A timeline is a reader's stops over some days, in order.
type timeline struct {
	days  span
	stops []readrules.Stop
}

func (t *timeline) on(days span) []readrules.Stop {
	from := func(d day) int {
		return sort.Search(len(t.stops), func(i int) bool { return readrules.DayOf(t.stops[i].Time) >= d })
	}
	return t.stops[from(days.From):from(days.To+1)]
}

func covers(have, want span) bool { return have.From <= want.From && want.To <= have.To }

// window returns the days whose facts of one kind the judge needs.
func (j *Judge) window(of func(day) span) span { return of(j.days.From).Join(of(j.days.To)) }

// A finding is a [readrules.Finding] under the id that results use for its patient.
type finding struct {
	readrules.Finding
	id string // that the reads came under
}

// judge passes on the findings of each of some readers on one of the judge's days, which may be none.
func (j *Judge) judge(ctx context.Context, d day, readers []string, use func(reader string, findings []finding) error) error {
	if d != j.day {
		j.day, j.charts, j.habits = d, map[string]*readrules.Chart{}, map[string]readrules.Habit{}
	}
	for some := range slices.Chunk(readers, readersAtOnce) {
		if len(j.charts) > maxCharts {
			clear(j.charts)
		}
		workdays, err := j.workdays(ctx, some)
		if err == nil {
			err = j.prepare(ctx, workdays)
		}
		for i := 0; i < len(some) && err == nil; i++ {
			var findings []finding
			if findings, err = j.findings(ctx, some[i], workdays[i]); err == nil {
				err = use(some[i], findings)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// workdays returns nil for a reader who opened nothing on the day.
func (j *Judge) workdays(ctx context.Context, readers []string) ([]*readrules.Workday, error) {
	timelines, err := j.timelinesOf(ctx, readers)
	if err != nil {
		return nil, err
	}
	workdays := make([]*readrules.Workday, len(readers))
	for i, reader := range readers {
		today := timelines[i].on(span{From: j.day, To: j.day})
		if len(today) == 0 {
			continue
		}
		staff := j.staffOf(reader)
		if staff.OwnPatient, err = j.ownChart(ctx, reader, today); err != nil {
			return nil, err
		}
		workdays[i] = readrules.NewWorkday(reader, j.day, timelines[i].on(readrules.TimelineSpan(j.day)), staff)
		j.habits[reader] = workdays[i].Habit()
	}
	return workdays, nil
}

func (j *Judge) staffOf(reader string) readrules.Staff {
	it := j.staff[reader]
	return readrules.Staff{Department: it.Department, Service: it.service, Ended: it.to}
}

// ownChart returns the id under which a reader opened their own chart, if they did.
func (j *Judge) ownChart(ctx context.Context, reader string, stops []readrules.Stop) (string, error) {
	digest := j.staff[reader].ownChart
	if digest == 0 {
		return "", nil
	}
	patients := distinct(stops, func(s readrules.Stop) string { return s.Patient })
	groups, err := j.from.PatientIDs(ctx, patients)
	for i, ids := range groups {
		if slices.ContainsFunc(ids, func(id string) bool { return chartDigest(reader, id) == digest }) {
			return patients[i], nil
		}
	}
	return "", err
}

// distinct returns the keys of some items in order, each once.
func distinct[T any](items []T, key func(T) string) []string {
	keys := make([]string, len(items))
	for i := range items {
		keys[i] = key(items[i])
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// prepare makes the charts that some workdays need, and the habits of those charts' readers.
func (j *Judge) prepare(ctx context.Context, workdays []*readrules.Workday) error {
	patients, readers := map[string]bool{}, map[string]bool{}
	for _, w := range workdays {
		if w == nil {
			continue
		}
		for _, patient := range w.Patients() {
			if j.charts[patient] == nil {
				patients[patient] = true
			}
		}
	}
	err := j.eachHistory(ctx, slices.Collect(maps.Keys(patients)), func(patient string, h *history) {
		j.charts[patient] = h.chart(j.day)
		for _, r := range h.reviews {
			j.reviewed[[2]string{r.Reader, patient}] = true
		}
		for _, reader := range j.charts[patient].Readers() {
			if _, known := j.habits[reader]; !known {
				readers[reader] = true
			}
		}
	})
	if err != nil {
		return err
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(readers)), chartsAtOnce) {
		timelines, err := j.timelinesOf(ctx, some)
		if err != nil {
			return err
		}
		for i, reader := range some {
			j.habits[reader] = readrules.NewHabit(j.day, timelines[i].on(readrules.HabitSpan(j.day)))
		}
	}
	return nil
}

// findings judges a workday. Of the unusual findings it also settles the patient, the exact times and the case.
func (j *Judge) findings(ctx context.Context, reader string, w *readrules.Workday) ([]finding, error) {
	if w == nil {
		return nil, nil
	}
	judged := w.Judge(j.charts, func(id string) readrules.Colleague {
		return readrules.Colleague{Habit: j.habits[id], Staff: j.staffOf(id)}
	})
	if err := j.keepFormerFindings(ctx, reader, judged); err != nil {
		return nil, err
	}
	findings, logged := make([]finding, 0, len(judged)), judged[:0]
	for _, each := range judged {
		f := finding{each, each.Patient}
		if f.Unusual {
			h, err := j.settle(ctx, &f)
			if err != nil {
				return nil, err
			}
			if h == nil {
				continue
			}
		}
		findings, logged = append(findings, f), append(logged, f.Finding)
	}
	readrules.AssignCases(j.day, logged)
	for i := range findings {
		findings[i].Case = logged[i].Case
	}
	return findings, nil
}

// settle gives a finding its patient's id for results, and the times of its first and last row. It returns
// that patient's history, or nil if their log lacks the read. A stop alone must never accuse anybody.
func (j *Judge) settle(ctx context.Context, f *finding) (h *history, err error) {
	err = j.eachHistory(ctx, []string{f.id}, func(_ string, found *history) { h = found })
	if err != nil {
		return nil, err
	}
	today := periodOf(span{From: j.day, To: j.day})
	rows := h.opened(f.Reader, f.id, today.First.Time(), today.Last.Time())
	if rows == (auditrec.Period{}) {
		return nil, nil
	}
	f.Patient, f.From, f.To = h.ids[0], rows.First.Time(), rows.Last.Time()
	return h, nil
}

func (j *Judge) makeRoom() {
	if j.loadedBytes > maxLoadedBytes {
		j.timelines, j.histories, j.loadedBytes = map[string]*timeline{}, map[string]*history{}, 0
	}
}

// eachHistory visits the histories of some patients, a few at a time.
func (j *Judge) eachHistory(ctx context.Context, patients []string, visit func(patient string, h *history)) error {
	days := j.window(readrules.ChartSpan)
	var missing []string
	for _, patient := range patients {
		if h := j.histories[patient]; h != nil && covers(h.days, days) {
			visit(patient, h)
		} else {
			missing = append(missing, patient)
		}
	}
	for some := range slices.Chunk(missing, chartsAtOnce) {
		j.makeRoom()
		histories, err := j.readHistories(ctx, some, days)
		if err != nil {
			return err
		}
		for i, h := range histories {
			j.histories[some[i]], j.loadedBytes = h, j.loadedBytes+h.bytes()
			visit(some[i], h)
		}
	}
	return nil
}

// timelinesOf also loads the readers' staff events.
func (j *Judge) timelinesOf(ctx context.Context, readers []string) ([]*timeline, error) {
	days, timelines := j.window(readrules.TimelineSpan), make([]*timeline, len(readers))
	var missing []string
	for i, reader := range readers {
		if t := j.timelines[reader]; t != nil && covers(t.days, days) {
			timelines[i] = t
		} else {
			missing = append(missing, reader)
		}
	}
	if missing == nil {
		return timelines, nil
	}
	if err := j.loadStaff(ctx, missing); err != nil {
		return nil, err
	}
	j.makeRoom()
	loaded, err := j.from.Timelines(ctx, missing, periodOf(days))
	if err == nil {
		err = j.dropLostStops(ctx, missing, loaded)
	}
	for i := 0; i < len(readers) && err == nil; i++ {
		if timelines[i] == nil {
			timelines[i] = j.newTimeline(days, loaded[0])
			j.timelines[readers[i]], loaded = timelines[i], loaded[1:]
		}
	}
	return timelines, err
}

func (j *Judge) newTimeline(days span, stops []auditrec.Stop) *timeline {
	t := &timeline{days, make([]readrules.Stop, len(stops))}
	for i, s := range stops {
		t.stops[i] = readrules.Stop{Time: s.Tick.Start().Time(), Patient: s.Patient}
	}
	j.loadedBytes += 128 + 56*len(t.stops)
	return t
}

func (j *Judge) loadStaff(ctx context.Context, readers []string) error {
	readers = slices.DeleteFunc(slices.Clone(readers), func(reader string) bool {
		_, known := j.staff[reader]
		return known
	})
	staff, err := readStaff(ctx, j.from, readers)
	for i := 0; i < len(readers) && err == nil; i++ {
		j.staff[readers[i]] = staff[i]
	}
	return err
}

// position returns what the staff feed says of a reader, which must be loaded. Name stands in if it gives none.
func (j *Judge) position(reader, name string) schemas.Position {
	p := j.staff[reader].Position
	if p.DoctorName == "" {
		p.DoctorName = name
	}
	return p
}

func (j *Judge) idsOf(reader string) []string {
	if j.ids[reader] == nil {
		j.ids[reader] = j.from.ReaderIDs(reader)
	}
	return j.ids[reader]
}
