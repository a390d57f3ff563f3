package table

import (
	"cmp"
	"iter"

	"github.com/credence-health/credence/schemas"
)

// A recordSet joins the rows of each record, wherever in the table they are.
type recordSet struct {
	index   map[[2]string]*joined // by patient and id
	inOrder []*joined
}

type joined struct {
	*schemas.Record
	line int // of the first row
}

// add moves a row's sources to its fields unless all rows agree on them. A row
// that names nobody must not borrow the good name of another row's author.
func (s *recordSet) add(line int, row *schemas.Record) {
	id := [2]string{row.Patient, row.ID}
	record, ok := s.index[id]
	if !ok {
		if s.index == nil {
			s.index = map[[2]string]*joined{}
		}
		s.index[id] = &joined{row, line}
		s.inOrder = append(s.inOrder, s.index[id])
		return
	}
	if len(record.Fields) > schemas.MaxItems {
		return // enough to be refused
	}
	if record.Provider != row.Provider || record.Practitioner != row.Practitioner {
		pushSourcesDown(record.Record)
		pushSourcesDown(row)
	}
	record.Fields = append(record.Fields, row.Fields...)
	if row.Time.After(record.Time) {
		record.Time = row.Time
	}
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

// all yields each record with the line of its first row, and lets go of it.
func (s *recordSet) all() iter.Seq2[int, *schemas.Record] {
	return func(yield func(int, *schemas.Record) bool) {
		s.index = nil
		for i, record := range s.inOrder {
			if s.inOrder[i] = nil; !yield(record.line, record.Record) {
				return
			}
		}
	}
}
