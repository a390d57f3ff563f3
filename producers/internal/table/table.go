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
	Durable   bool // refuse an access whose zone would be a guess
}

// A Finding is one thing learnt from a table. Besides Sheet and Line it has one
// field set, except that Unmapped comes with the Err of its row.
type Finding struct {
	Sheet string // in a workbook of several
	Line  int

	Event         schemas.Event // valid
	Err           error         // a refusal if it is a *schemas.InvalidError, else a failure
	Unmapped      string        // a word with no meaning
	Skipped       string        // the kind of a row or sheet that is no event
	UnknownColumn string
	Notice        string
	AssumedUTC    bool
}

// A row is a line of a table, or the reason that it could not be split into cells.
type row struct {
	line  int
	cells []string // valid until the next row
	err   error
}

// A sheet is one table while it is being read.
type sheet struct {
	Settings
	name    string
	gridded bool // its cells have addresses, and so cannot shift
	yield   func(Finding) bool
	stopped bool
	ids     contentIDs
	dates   calendar

	layout  *layout
	held    spool.Spool // the rows from the first date whose order is in doubt
	holding bool
	records recordSet
}

func (s *sheet) report(f Finding) {
	if !s.stopped {
		f.Sheet = s.name
		s.stopped = !s.yield(f)
	}
}

// read reports the events under the header, or returns why it found no header.
// A table with nothing in it has none to find.
func (s *sheet) read(rows iter.Seq[row]) (noHeader Finding) {
	defer s.held.Close()
	s.dates.order = s.DateOrder
	search := headerSearch{Settings: s.Settings}
	for r := range rows {
		if s.layout != nil {
			s.take(r)
		} else if s.layout = search.try(r); s.layout != nil {
			s.announce(r.line)
		} else if search.exhausted() {
			break
		}
		if s.stopped {
			return Finding{}
		}
	}
	if s.layout == nil {
		return search.failure
	}
	s.finish()
	return Finding{}
}

func (s *sheet) announce(line int) {
	for _, name := range s.layout.unknown {
		s.report(Finding{Line: line, UnknownColumn: name})
	}
	for _, k := range s.layout.absent {
		s.report(Finding{Line: line, Notice: fmt.Sprintf("a table has no column %q, which --map names for %s", s.Columns[k.String()], k)})
	}
}

func (s *sheet) take(r row) {
	if r.err == nil && s.layout.isFiller(r.cells) {
		return
	}
	if r.err == nil && !s.gridded {
		r.err = s.layout.checkWidth(r.cells)
	}
	var c cells
	if err := cmp.Or(r.err, s.layout.pick(r.cells, &c)); err != nil {
		s.report(Finding{Line: r.line, Err: err})
		return
	}
	// The row that shows the order, or contradicts it, may be the last.
	if s.DateOrder == "" && s.dates.observe(c[keyTime], c[keyDate], c[keyFrom], c[keyTo]) {
		s.holding = true
	}
	if !s.holding {
		s.convert(r.line, &c)
	} else if err := s.held.Add(r.line, c[:]...); err != nil {
		s.fail(err)
	}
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
}

func (s *sheet) fail(err error) {
	s.report(Finding{Err: err})
	s.stopped = true
}

func (s *sheet) convert(line int, c *cells) {
	if preset := s.layout.preset; preset != nil {
		if skipped := preset.prepare(s, c); skipped != "" {
			s.report(Finding{Line: line, Skipped: skipped})
			return
		}
	}
	b := builder{sheet: s, line: line, cells: c}
	event := b.build()
	record, isRecord := event.(*schemas.Record)
	switch {
	case b.skipped:
		s.report(Finding{Line: line, Skipped: `row whose word means "skip"`})
	case b.err != nil:
		s.report(Finding{Line: line, Err: b.err, Unmapped: b.unmapped})
	case isRecord && record.Validate() == nil:
		s.records.add(line, record)
	default:
		s.emit(line, event)
	}
}

func (s *sheet) emit(line int, event schemas.Event) {
	if err := event.Validate(); err != nil {
		s.report(Finding{Line: line, Err: err})
	} else {
		s.report(Finding{Line: line, Event: event})
	}
}

func refuse(cause schemas.Cause, format string, args ...any) error {
	return &schemas.InvalidError{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}
