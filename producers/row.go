package producers

import (
	"context"
	"iter"
	"time"

	"github.com/credence-health/credence/producers/internal/table"
	"github.com/credence-health/credence/schemas"
)

// A Cell is one column of a row that comes by itself, as on a Kafka topic.
type Cell = table.Cell

// The kinds of [Cell].
const (
	TextCell     = table.Text
	NumberCell   = table.Number   // it has no unit, and is refused for a time
	WithheldCell = table.Withheld // the sender has left the value out
)

var errRowType = &schemas.InvalidError{Cause: schemas.CauseUnknownType, Detail: "a row does not tell its type of event: set --type"}

// Row reads one row of [Options.Type] by the rules for spreadsheets. Name is the path in each [Origin].
// Equal rows with one id are repeats. With different ids, in the hour that repeats, they are two accesses.
func (r *Reader) Row(ctx context.Context, name, id string, cells []Cell) iter.Seq2[Item, error] {
	return r.single(ctx, name, func(f *file) {
		if !r.readsRows() {
			f.refuse(0, errRowType)
			return
		}
		f.takeTable(func(yield func(table.Finding) bool) { r.rows.Read(id, cells, f.now, yield) })
	})
}

// Withdrawal returns the event that takes back a row which was deleted at some time,
// or nil if the cells that are left of it do not identify one. The [Summary] does not count it.
func (r *Reader) Withdrawal(cells []Cell, deleted time.Time) schemas.Event {
	if !r.readsRows() {
		return nil
	}
	return r.rows.Withdrawal(cells, deleted)
}

func (r *Reader) readsRows() bool {
	if r.rows == nil && table.HasShape(r.tables.Type) {
		settings := r.tables
		settings.Durable = r.Durable
		r.rows = table.NewRows(settings)
	}
	return r.rows != nil
}

// Count adds to the [Summary] an item that the Reader did not yield, such as a [Reader.Withdrawal].
func (r *Reader) Count(item Item) {
	if item.Err != nil {
		r.summary.Refused++
	} else {
		r.summary.Read[item.Event.Type()]++
	}
}
