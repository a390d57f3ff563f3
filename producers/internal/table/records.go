package table

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A recordSet joins the rows of each record, wherever in the table they are.
type recordSet struct {
	index   map[[2]string]int // by patient and id
	inOrder []recordRows
}

type recordRows struct {
	rows []*schemas.Record
	line int // of the first
}

func (s *recordSet) add(line int, row *schemas.Record) {
	id := [2]string{row.Patient, row.ID}
	i, ok := s.index[id]
	if !ok {
		if s.index == nil {
			s.index = map[[2]string]int{}
		}
		i, s.inOrder = len(s.inOrder), append(s.inOrder, recordRows{line: line})
		s.index[id] = i
	}
	s.inOrder[i].rows = append(s.inOrder[i].rows, row)
}

// all yields each record with the line of its first row, and lets go of it.
func (s *recordSet) all() iter.Seq2[int, *schemas.Record] {
	return func(yield func(int, *schemas.Record) bool) {
		s.index = nil
		for i, record := range s.inOrder {
			if s.inOrder[i].rows = nil; !yield(record.line, join(record.rows)) {
				return
			}
		}
	}
}

// join makes a record of its rows, or a withdrawal if none of them stands. It
// moves the rows' sources to their fields unless all agree on them: a row that
// names nobody must not borrow the good name of another row's author.
func join(rows []*schemas.Record) *schemas.Record {
	last := rows[len(rows)-1]
	if slices.ContainsFunc(rows, func(r *schemas.Record) bool { return r.Withdrawn || !r.Recorded.Equal(last.Recorded) }) {
		slices.SortStableFunc(rows, func(a, b *schemas.Record) int { return a.Recorded.Compare(b.Recorded) })
		last = rows[len(rows)-1]
		rows = standing(rows)
	}
	if len(rows) == 0 {
		return &schemas.Record{ID: last.ID, Patient: last.Patient, Time: last.Time, Recorded: last.Recorded, Withdrawn: true}
	}
	record := rows[0]
	record.Recorded = last.Recorded
	for _, row := range rows[1:] {
		if record.Provider != row.Provider || record.Practitioner != row.Practitioner {
			pushSourcesDown(record)
			pushSourcesDown(row)
		}
		record.Fields = append(record.Fields, row.Fields...)
		if row.Time.After(record.Time) {
			record.Time = row.Time
		}
	}
	return record
}

// standing returns what later rows leave of each row. A field gives way to one
// of its name that was recorded later. A withdrawn row takes back the fields
// that it repeats, or all if it names none.
func standing(rows []*schemas.Record) (kept []*schemas.Record) {
	newest := map[string]time.Time{}
	withdrawn := map[schemas.Field]bool{}
	for _, row := range slices.Backward(rows) {
		if row.Withdrawn && len(row.Fields) == 0 {
			break
		}
		row.Fields = slices.DeleteFunc(row.Fields, func(f schemas.Field) bool {
			entry := schemas.Field{Name: f.Name, Provider: cmp.Or(f.Provider, row.Provider), Practitioner: cmp.Or(f.Practitioner, row.Practitioner)}
			switch {
			case row.Withdrawn:
				withdrawn[entry] = true
				return true
			case newest[f.Name].After(row.Recorded):
				return true
			}
			newest[f.Name] = row.Recorded
			return withdrawn[entry] || withdrawn[schemas.Field{Name: f.Name}]
		})
		if len(row.Fields) > 0 {
			kept = append(kept, row)
		}
	}
	slices.Reverse(kept)
	return kept
}

func pushSourcesDown(r *schemas.Record) {
	if r.Provider == "" && r.Practitioner == "" {
		return
	}
	for i := range r.Fields {
		f := &r.Fields[i]
		f.Provider, f.Practitioner = cmp.Or(f.Provider, r.Provider), cmp.Or(f.Practitioner, r.Practitioner)
	}
	r.Provider, r.Practitioner = "", ""
}
