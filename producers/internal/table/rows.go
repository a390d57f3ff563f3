package table

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A Cell is one column of a row that brings its own header, as a message does.
type Cell struct {
	Column, Text string
	Kind         CellKind
}

// A CellKind is what a message says of a cell besides its text.
type CellKind uint8

// The kinds of cell.
const (
	Text     CellKind = iota
	Number            // with no unit, so it cannot be a time
	Withheld          // the sender has left the value out, as apart from its being empty
)

// Rows reads rows that come one at a time and without end. Each stands alone: no
// other row tells the order of its dates, joins its record or numbers it among its equals.
type Rows struct {
	sheet   sheet
	layouts map[string]*layout // by header
}

// maxLayouts bounds the headers that are remembered. A producer that leaves out empty columns has many.
const maxLayouts = 256

// HasShape reports whether a row can hold a type of event.
func HasShape(t schemas.Type) bool {
	return slices.ContainsFunc(shapes, func(s shape) bool { return s.eventType == t })
}

// NewRows reads rows of the type that the settings name, for which [HasShape] must hold.
func NewRows(settings Settings) *Rows {
	r := &Rows{sheet: sheet{Settings: settings}, layouts: map[string]*layout{}}
	r.sheet.dates.order, r.sheet.recordedDates.order = settings.DateOrder, settings.DateOrder
	return r
}

// Read reports what one row gives. Rows with one id are repeats of each other: see [wallclock.RepeatedHour].
func (r *Rows) Read(id string, cells []Cell, now time.Time, yield func(Finding) bool) {
	s := r.begin(id, now, yield)
	if s.layout = r.layoutOf(cells); len(s.layout.missing) > 0 {
		s.report(Finding{Err: s.layout.errMissing()})
		return
	}
	if err := s.pickCells(cells); err != nil {
		s.report(Finding{Err: err})
		return
	}
	s.convertAlone()
}

// Withdrawal returns the event that takes back a deleted row, or nil if what is left of the row does not identify one.
func (r *Rows) Withdrawal(cells []Cell, deleted time.Time) (event schemas.Event) {
	s := r.begin("", deleted, func(f Finding) bool {
		event = cmp.Or(f.Event, event)
		return true
	})
	s.layout = r.layoutOf(cells)
	if !slices.Contains(s.layout.optional, keyWithdrawn) || s.pickCells(cells) != nil {
		return nil
	}
	c := &s.picked
	if c[keyWithdrawn] = "true"; s.layout.isEvidence() && c[keyTime] == "" && c[keyDate] == "" {
		c[keyTime] = deleted.Format(time.RFC3339Nano)
	}
	s.convertAlone()
	return event
}

func (r *Rows) begin(id string, now time.Time, yield func(Finding) bool) *sheet {
	s := &r.sheet
	s.rowName, s.Now, s.yield, s.stopped = id, now, yield, false
	s.records, s.cases = recordSet{}, caseFile{}
	s.repeatedHour.Bound()
	return s
}

// layoutOf gives every header an id column. The id that a table makes for evidence
// comes from its content, by which each update of a row would count as new evidence.
func (r *Rows) layoutOf(cells []Cell) *layout {
	header := make([]string, len(cells), len(cells)+1)
	for i, cell := range cells {
		header[i] = cell.Column
	}
	name := strings.Join(header, "\x00")
	if l := r.layouts[name]; l != nil {
		return l
	}
	folded := make([]string, len(header))
	for i, column := range header {
		folded[i] = fold(column)
	}
	s := &r.sheet
	candidates := (&headerSearch{Settings: s.Settings}).layouts(header, folded)
	l := candidates[len(candidates)-1] // the others are presets that lack a column
	l.clash = cmp.Or(l.settleProvider(s.Columns), l.clash)
	if l.isEvidence() && !l.has(keyID) {
		l.columns[keyID], l.header, l.folded = len(header), append(l.header, "id"), append(l.folded, "id")
	}
	if len(r.layouts) == maxLayouts {
		clear(r.layouts)
	}
	r.layouts[name], s.layout = l, l
	s.announce(0)
	return l
}

func (l *layout) errMissing() error {
	return schemas.Refusal(schemas.CauseMissing, "the row has no column for %q, which the type %s needs: name one, as in --map %[1]s=COLUMN", l.missing[0], l.eventType)
}

var timeKeys = []key{keyTime, keyDate, keyFrom, keyTo, keyRecorded}

// pickCells refuses a number for a time. A spreadsheet's reader would take Debezium's
// days since 1970 for Excel's since 1900, and its local milliseconds for UTC.
func (s *sheet) pickCells(cells []Cell) error {
	r := row{cells: make([]string, len(cells))}
	for i, cell := range cells {
		r.cells[i] = cell.Text
	}
	for k := range keyCount {
		i, used := s.layout.columns[k]
		switch {
		case !used || i == len(cells):
		case cells[i].Kind == Withheld:
			return schemas.Refusal(schemas.CauseMissing, "the sender has left out the value of %q, as Debezium does if it is large and unchanged: set the table's REPLICA IDENTITY to FULL", k)
		case cells[i].Kind == Number && slices.Contains(timeKeys, k) && !isNoDate(cells[i].Text) && !compactDate.MatchString(cells[i].Text):
			return schemas.Refusal(schemas.CauseAmbiguous, `%q is a number, and no schema gives its unit: name one for the column %q under the source's "units"`, k, s.layout.name(k))
		}
	}
	if err := cmp.Or(s.layout.clash, s.layout.pick(r.cells, &s.picked)); err != nil {
		return err
	}
	s.findDenial(r, &s.picked)
	return s.findDeletion(r, &s.picked)
}

func (s *sheet) convertAlone() {
	s.convert(0, &s.picked)
	for _, record := range s.records.all() {
		s.emit(0, record)
	}
}
