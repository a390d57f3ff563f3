package patients

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
)

// A fact is one change to a row: a version of a record, a confirmation, a question, a receipt, or an undo.
type fact struct {
	patient, field string
	lane           shard.Lane
	version        RecordVersion // of a question too, but for the content
	command        packedCommand
	request        packedRequest
	inheritedAsks  uint64
	confirmation   confirmation
	receipt        publication.Receipt
}

// read takes the next fact of a lane, and reports whether it is about a record.
func (f *fact) read(lane shard.Lane, r *pack.Reader) (ofRecord bool) {
	switch f.lane = lane; lane {
	case shard.Records:
		f.patient, f.field = r.Text(), r.Text()
		f.version, f.inheritedAsks = versions.Read(readContent(r), r), r.Uint()
		return true
	case shard.Questions:
		f.patient, f.field, f.request, f.command = r.Text(), r.Text(), packedRequest(r.Text()), packedCommand(r.Text())
		f.version, f.inheritedAsks = versions.Read(Content{}, r), r.Uint()
		return false
	case shard.Confirmations:
		f.patient, f.field, f.confirmation = r.Text(), r.Text(), readConfirmation(r)
		return true
	case shard.Undoing:
		f.patient, f.field = r.Text(), r.Text()
		return false
	default:
		f.receipt = publication.ReadReceipt(r)
		f.patient, f.field = f.receipt.Owner, f.receipt.ID
		return f.receipt.Kind == publication.Record
	}
}

// edits gathers facts, so that all the rows that they change can be read at once.
type edits struct {
	facts []packedFact
	cells []store.Cell
	rows  map[[2]string]int32 // by patient and field: the place in cells
}

// A packedFact is read again when its row is at hand, which is cheaper than keeping it.
type packedFact struct {
	from pack.Reader
	row  int32
	lane shard.Lane
}

func (e *edits) add(prefix string, f *fact, from pack.Reader) {
	row, known := e.rows[[2]string{f.patient, f.field}]
	if !known {
		if e.rows == nil {
			e.rows = map[[2]string]int32{}
		}
		row, e.cells = int32(len(e.cells)), append(e.cells, patientCell(prefix, f.patient, f.field))
		e.rows[[2]string{f.patient, f.field}] = row
	}
	e.facts = append(e.facts, packedFact{from, row, f.lane})
}

// each yields the facts in order, each with the place of its row, and good until the next.
func (e *edits) each(yield func(row int32, f *fact) bool) {
	var f fact
	for i := range e.facts {
		if f.read(e.facts[i].lane, &e.facts[i].from); !yield(e.facts[i].row, &f) {
			return
		}
	}
}

func (e *edits) reset() {
	clear(e.facts)
	clear(e.cells)
	clear(e.rows)
	e.facts, e.cells = e.facts[:0], e.cells[:0]
}
