// Package table reads events from CSV, TSV and xlsx as people really save them.
//
// It forgives whatever has one meaning: a title above the header, another
// delimiter, another spelling of a date. What has two meanings, or shows that a
// spreadsheet has damaged it, is refused with the setting or step that cures it.
// No refusal quotes a cell.
package table

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/credence-health/credence/producers/internal/spool"
	"github.com/credence-health/credence/producers/internal/wallclock"
	"github.com/credence-health/credence/schemas"
)

// Settings say how to read tables. The zero value tells all it can from the table.
type Settings struct {
	Type      schemas.Type
	Columns   Columns
	Words     Words
	Preset    *Preset
	Location  *time.Location // nil is UTC, as a guess
	DateOrder DateOrder
	Dated     string    // the time of evidence in a table that has no column for it
	Durable   bool      // the events will be stored or published
	Now       time.Time // tells the date of a deletion from one that lies ahead
	Earlier   *Earlier  // nil if the command reads no other file
}

// A Finding is one thing learnt from a table. Besides Sheet and Line it has one
// field set, except that Unmapped comes with an Err and Extra with an Event.
type Finding struct {
	Sheet string // in a workbook of several
	Line  int

	Event         schemas.Event // valid
	Extra         bool          // the event is no row of the table: see [builder.retire]
	Err           error         // a refusal if it is a *schemas.InvalidError, else a failure
	Unmapped      string        // a word with no meaning
	Skipped       string        // the kind of a row or sheet that is no event
	UnknownColumn string
	Notice        string
	AssumedUTC    bool
}

// A row is a line of a table, or the reason that it could not be split into cells.
type row struct {
	line   int
	cells  []string // valid until the next row
	merged []int    // the columns whose cells are merged with those above, and repeat them
	err    error
}

// A sheet is one table while it is being read.
type sheet struct {
	Settings
	name    string
	gridded bool                // its cells have addresses, and so cannot shift
	admit   func(*layout) error // if set, may refuse the table when its header is found
	yield   func(Finding) bool
	stopped bool
	ids     contentIDs
	dates   calendar
	// The column "recorded" may come from another program than the other dates,
	// and must not put their order in doubt.
	recordedDates calendar

	layout  *layout
	held    spool.Spool // the rows from the first date whose order is in doubt
	holding bool
	records recordSet
	cases   caseFile
	overlap overlap

	repeatedHour wallclock.RepeatedHour
	rowName      string // the id that [Rows] has for the row at hand

	licenceTypes map[string]string // by licence number

	// Of the row at hand, and kept here to spare each row their allocation.
	picked  cells
	builder builder
}

func (s *sheet) report(f Finding) {
	if !s.stopped {
		f.Sheet = s.name
		s.stopped = !s.yield(f)
	}
}

func (s *sheet) notice(line int, format string, args ...any) {
	s.report(Finding{Line: line, Notice: fmt.Sprintf(format, args...)})
}

// read reports the events under the header, or returns why it found no header.
// A table with nothing in it has none to find.
func (s *sheet) read(rows iter.Seq[row]) nearMiss {
	defer s.held.Close()
	defer s.overlap.held.Close()
	s.dates.order = s.DateOrder
	s.recordedDates = s.dates
	search := headerSearch{Settings: s.Settings}
	for r := range rows {
		if s.layout != nil {
			s.take(r)
		} else if s.layout = search.try(r); s.layout != nil {
			if s.admit != nil {
				if err := s.admit(s.layout); err != nil {
					return nearMiss{line: r.line, err: err}
				}
			}
			s.announce(r.line)
		} else if search.exhausted() {
			break
		}
		if s.stopped {
			return nearMiss{}
		}
	}
	if s.layout == nil {
		return search.closest
	}
	s.finish()
	return nearMiss{}
}

func (s *sheet) announce(line int) {
	for _, name := range s.layout.unknown {
		s.report(Finding{Line: line, UnknownColumn: name})
	}
	for _, k := range s.layout.absent {
		s.notice(line, "a table has no column %q, which --map names for %s", s.Columns[k.String()], k)
	}
	if s.layout.remark != "" {
		s.notice(line, "%s", s.layout.remark)
	}
}

func (s *sheet) take(r row) {
	if r.err == nil && (s.layout.isFiller(r.cells) || s.layout.onlyContinues(r)) {
		return
	}
	if r.err == nil && !s.gridded {
		r.err = s.layout.checkWidth(r.cells)
	}
	c := &s.picked
	if err := cmp.Or(r.err, s.layout.pick(r.cells, c)); err != nil {
		s.report(Finding{Line: r.line, Err: err})
		return
	}
	s.findDenial(r, c)
	if err := cmp.Or(s.findDeletion(r, c), s.checkLicence(r, c)); err != nil {
		s.report(Finding{Line: r.line, Err: err})
		return
	}
	// The row that shows the order, or contradicts it, may be the last.
	if s.DateOrder == "" && s.observeDates(c) {
		s.holding = true
	}
	if !s.holding {
		s.convert(r.line, c)
	} else if err := s.held.Add(r.line, c[:]...); err != nil {
		s.fail(err)
	}
}

// observeDates reports whether a row's dates depend on the order of day and month.
func (s *sheet) observeDates(c *cells) bool {
	depends := s.dates.observe(c[keyTime], c[keyDate], c[keyFrom], c[keyTo], c[keyUntil])
	return c[keyRecorded] != "" && s.recordedDates.observe(c[keyRecorded], c[keyTime], c[keyDate]) || depends
}

func (s *sheet) finish() {
	for r, err := range s.held.All() {
		if err != nil {
			s.fail(err)
		}
		if s.stopped {
			return
		}
		s.convert(r.Line, (*cells)(r.Cells))
	}
	for line, record := range s.records.all() {
		s.emit(line, record)
	}
	s.closeCases()
	s.keepEarlierCases()
	s.settleOverlap()
}

func (s *sheet) fail(err error) {
	s.report(Finding{Err: err})
	s.stopped = true
}

func (s *sheet) convert(line int, c *cells) {
	b := &s.builder
	*b = builder{sheet: s, line: line, cells: c}
	if preset := s.layout.preset; preset != nil {
		preset.prepare(b)
	}
	var event schemas.Event
	if b.skipped == "" {
		event = b.build()
	}
	switch {
	case b.skipped != "":
		s.report(Finding{Line: line, Skipped: b.skipped})
	case b.err != nil:
		s.report(Finding{Line: line, Err: b.err, Unmapped: b.unmapped})
	case event != nil:
		b.dropFillers(event)
		b.deliver(event)
	}
}

// deliver reports a row's event, unless it must wait for other rows.
func (b *builder) deliver(event schemas.Event) {
	switch e := event.(type) {
	case *schemas.Record:
		if e.Validate() == nil {
			b.records.add(b.line, e)
			return
		}
	case *schemas.Experience:
		if b.holdIfEqual(&e.Evidence) {
			return
		}
	case *schemas.Rating:
		if b.holdIfEqual(&e.Evidence) {
			return
		}
	case *schemas.Report:
		b.file(e)
		return
	case *schemas.Access:
		for _, patient := range b.otherPatients {
			other := *e
			other.Patient = patient
			b.emit(b.line, &other)
		}
	}
	b.emit(b.line, event)
}

func (s *sheet) emit(line int, event schemas.Event) {
	if err := event.Validate(); err != nil {
		s.report(Finding{Line: line, Err: explainFiller(event, err)})
	} else {
		s.report(Finding{Line: line, Event: event})
	}
}
