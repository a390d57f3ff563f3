package accesslog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// An Inbox has the facts of some of a shard's sections, in the journal's order.
// Sections may be concatenated, and may come again.
type Inbox struct {
	Shard store.Shard
	Facts []string
}

// An Outcome is what a fold has for its caller to pass on.
type Outcome struct {
	// Superseded has the stamps of the publications that lost to another version.
	Superseded []schemas.Stamp
	// Revised has the patients whose accesses were undone or derived anew, with the
	// earliest time among the changes.
	Revised map[string]time.Time
	Loaded  []Loaded
	// Days has each day on which a shard's logs have changed, and Stops each on which a reader's timeline has.
	Days  map[ShardDay]DayChange
	Stops []ReaderDay
}

// A ShardDay is a day in one shard.
type ShardDay struct {
	Shard store.Shard
	Day   auditrec.Day
}

// A ReaderDay is a day on one timeline.
type ReaderDay struct {
	Reader string
	Day    auditrec.Day
}

// A DayChange sums up what has happened to the accesses of one day, withdrawn ones included.
type DayChange struct {
	Day    auditrec.Day
	Gained int  // on balance
	Lost   bool // some access is gone
}

func (c *DayChange) add(more DayChange) { c.Gained, c.Lost = c.Gained+more.Gained, c.Lost || more.Lost }

// Loaded says that a load has added to a period of a patient's log: see [Packer.Undo].
type Loaded struct {
	Patient string
	Load    schemas.LoadKey
	Period  auditrec.Period
}

// Fold files facts in the logs, the timelines, the rosters, the tallies of reads and the heads'
// totals. It takes a few reads of the store for all patients together. It takes more only where an
// access is lost that was the first or the last of its shard, or of an indicator in a log of many pages.
func Fold(ctx context.Context, tx *shard.Tx, inboxes []Inbox, commandsOf Commands, undone versions.Undone, policy *erasure.Policy) (Outcome, error) {
	f := &folder{tx: tx, merger: merger{undone: undone}, out: Outcome{Days: map[ShardDay]DayChange{}}}
	c, err := readFacts(inboxes, &f.codec.names, undone, policy)
	if err != nil {
		return Outcome{}, err
	}
	if err := f.load(ctx, c); err != nil {
		return Outcome{}, err
	}
	if err := f.loadCommands(ctx, c.logs, commandsOf); err != nil {
		return Outcome{}, err
	}
	for _, l := range c.logs {
		if err := f.foldLog(ctx, l); err != nil {
			return Outcome{}, err
		}
		*l = logChange{} // frees the rows that it has replaced
	}
	for _, t := range c.timelines {
		if err := f.foldTimeline(t); err != nil {
			return Outcome{}, err
		}
	}
	for s := range f.narrowed.Each() {
		if err := f.measureCovered(ctx, s); err != nil {
			return Outcome{}, err
		}
	}
	return f.out, f.writeRosters(ctx)
}

// A folder is one call of Fold.
type folder struct {
	tx       *shard.Tx
	out      Outcome
	narrowed shard.Set // the shards that may have lost their first or last access
	auditors []auditorChange

	loader
	timelines timelineCodec
	merger    merger

	// Scratch space.
	stops, allStops []auditrec.Stop
	reads           auditrec.Reads // of the log that is being folded
}

// load fetches the directories that the changes concern, and then the pages.
func (f *folder) load(ctx context.Context, c *changes) error {
	var rewrites []*rewrite
	for _, l := range c.logs {
		l.table, l.owner, rewrites = logs, l.patient, append(rewrites, &l.rewrite)
	}
	for _, t := range c.timelines {
		t.table, t.owner, rewrites = timelines, t.reader, append(rewrites, &t.rewrite)
	}
	cells := make([]store.Cell, len(rewrites))
	for i, w := range rewrites {
		cells[i] = w.table.directoryCell(w.owner)
	}
	rows, err := f.tx.Get(ctx, cells)
	if err != nil {
		return err
	}
	for i, w := range rewrites {
		if w.directory, err = w.table.unpackDirectory(w.owner, rows[i]); err != nil {
			return err
		}
		w.row = rows[i]
	}

	for _, l := range c.logs {
		l.sort()
		route(&f.codec, &l.rewrite, len(l.arrivals), func(i int) *entry { return &l.arrivals[i].entry })
		if l.undo != (auditrec.Period{}) {
			l.touch(l.undo)
		}
		if l.forget && l.horizon != 0 {
			l.touch(auditrec.Period{Last: l.horizon})
		}
	}
	for _, t := range c.timelines {
		slices.SortFunc(t.stops, auditrec.Stop.Compare)
		t.stops = slices.Compact(t.stops)
		route(&f.timelines, &t.rewrite, len(t.stops), func(i int) *auditrec.Stop { return &t.stops[i] })
	}
	return f.loadTouched(ctx, rewrites)
}

// touch adds the pages that may have items of a period.
func (w *rewrite) touch(p auditrec.Period) {
	for number := range len(w.older) + 1 {
		if (number == 0 || w.older[number-1].boundTime <= int64(p.Last)) && (number == len(w.older) || w.older[number].boundTime >= int64(p.First)) {
			w.touched = append(w.touched, touchedPage{number: number})
		}
	}
	slices.SortStableFunc(w.touched, func(a, b touchedPage) int { return a.number - b.number })
	w.touched = slices.CompactFunc(w.touched, func(a, b touchedPage) bool { return a.number == b.number })
}

func (f *folder) loadTouched(ctx context.Context, rewrites []*rewrite) error {
	var cells []store.Cell
	var wanted []*touchedPage
	for _, w := range rewrites {
		for i := range w.touched {
			if t := &w.touched[i]; t.number == len(w.older) {
				t.page = w.newest
			} else {
				cells, wanted = append(cells, w.pageCell(w.older[t.number].hash)), append(wanted, t)
			}
		}
	}
	pages, err := f.getPages(ctx, cells)
	for i, page := range pages {
		wanted[i].page = page
	}
	return err
}

// getPages is for the owner, under whom no page can vanish.
func (f *folder) getPages(ctx context.Context, cells []store.Cell) ([]string, error) {
	pages, err := f.tx.Get(ctx, cells)
	if i := slices.Index(pages, ""); err == nil && i >= 0 {
		// A read is no snapshot, so another owner may have deleted it after the head was checked.
		if err = f.tx.Verify(ctx); err == nil {
			err = missingPage(cells[i].Shard)
		}
	}
	return pages, err
}

func missingPage(s store.Shard) error {
	return fmt.Errorf("shard %d lacks a page that it lists: %w", s, pack.ErrCorrupt)
}

func (f *folder) foldTimeline(t *timelineChange) error {
	err := replacePages(f.tx, &f.timelines, &t.rewrite, func(p touchedPage) (_ []auditrec.Stop, changed bool, err error) {
		f.stops, err = f.timelines.Unpack(f.stops[:0], p.page)
		f.allStops = mergeStops(f.allStops[:0], f.stops, t.stops[p.from:p.to])
		return f.allStops, len(f.allStops) > len(f.stops), err
	})
	if err != nil {
		return err
	}
	if !t.save(f.tx) {
		return nil
	}
	for i, s := range t.stops {
		if d := s.Tick.Start().Day(); i == 0 || d != t.stops[i-1].Tick.Start().Day() {
			f.out.Stops = append(f.out.Stops, ReaderDay{t.reader, d})
		}
	}
	return nil
}

func (f *folder) foldLog(ctx context.Context, l *logChange) error {
	f.reads = emptied(f.reads)
	audited, err := readNotes(l.notes, f.reads)
	if err != nil {
		return err
	}
	m, wasEmpty, hadOnePage := &f.merger, l.empty(), len(l.older) == 0
	m.begin(l.undo != auditrec.Period{})
	if l.forget {
		m.horizon = l.horizon
	}
	err = replacePages(f.tx, &f.codec, &l.rewrite, func(p touchedPage) (merged []entry, changed bool, err error) {
		err = f.unpack(p.page)
		merged, changed = m.merge(f.entries, l.arrivals[p.from:p.to])
		for i := 0; hadOnePage && changed && i < len(f.entries); i++ {
			f.reads.Add(&f.entries[i].Entry)
		}
		return merged, changed, err
	})
	if err != nil {
		return err
	}

	s := shard.Of(l.patient)
	for _, loaded := range m.loaded {
		loaded.Patient = l.patient
		f.out.Loaded = append(f.out.Loaded, loaded)
	}
	if l.keptOut > 0 {
		f.tx.Change(s).KeptOut += l.keptOut
	}
	if len(m.superseded) > 0 {
		f.tx.Change(s).Superseded += int64(len(m.superseded))
		f.out.Superseded = append(f.out.Superseded, m.superseded...)
	}
	if l.patient == "" {
		if by := m.gained.Accesses - m.lost.Accesses; by != 0 {
			f.tx.Change(s).ReadsWithoutPatient += int64(by)
		}
		l.save(f.tx)
		return nil
	}
	for _, change := range m.days {
		f.noteDay(s, change)
	}
	for _, d := range l.dropped {
		f.noteDay(s, DayChange{Day: d, Lost: true})
	}
	if m.revised != 0 {
		if f.out.Revised == nil {
			f.out.Revised = map[string]time.Time{}
		}
		f.out.Revised[l.patient] = m.revised.Time()
	}
	f.countTotals(l, wasEmpty)
	if err := f.countReads(ctx, l); err != nil {
		return err
	}
	l.notes = packNotes(f.noteAuditor(l, audited), len(l.older) > 0, f.reads)
	l.save(f.tx)
	return nil
}

func (f *folder) noteDay(s store.Shard, change DayChange) {
	change.add(f.out.Days[ShardDay{s, change.Day}])
	f.out.Days[ShardDay{s, change.Day}] = change
}

func (f *folder) countTotals(l *logChange, wasEmpty bool) {
	s, gained, lost := shard.Of(l.patient), f.merger.gained.Summary, f.merger.lost.Summary
	if gained.Accesses+lost.Accesses == 0 && wasEmpty == l.empty() {
		return
	}
	h := f.tx.Change(s)
	h.Patients += int64(pack.Bit(wasEmpty, 1)) - int64(pack.Bit(l.empty(), 1))
	h.Accesses += int64(gained.Accesses - lost.Accesses)
	covered := coveredOf(h.Totals).Join(gained.Covered)
	if lost.Covered != (auditrec.Period{}) && (lost.Covered.First <= covered.First || lost.Covered.Last >= covered.Last) {
		f.narrowed.Add(s)
	}
	setCovered(&h.Totals, covered)
}

func coveredOf(t shard.Totals) auditrec.Period {
	if t.LogFrom == 0 {
		return auditrec.Period{}
	}
	return auditrec.Period{First: auditrec.MomentOf(time.UnixMilli(t.LogFrom)), Last: auditrec.MomentOf(time.UnixMilli(t.LogTo))}
}

func setCovered(t *shard.Totals, p auditrec.Period) {
	if t.LogFrom, t.LogTo = 0, 0; p != (auditrec.Period{}) {
		t.LogFrom, t.LogTo = p.First.UnixMilli(), p.Last.UnixMilli()
	}
}

// measureCovered finds a shard's first and last access by a pass over its directories.
func (f *folder) measureCovered(ctx context.Context, s store.Shard) error {
	var sum auditrec.Summary
	err := eachLog(ctx, f.tx, s, func(d *directory) (err error) {
		sum.Join(d.olderSummary())
		err = f.unpack(d.newest)
		for i := range f.entries {
			sum.Add(&f.entries[i].Entry)
		}
		return err
	})
	setCovered(&f.tx.Change(s).Totals, sum.Covered)
	return err
}
