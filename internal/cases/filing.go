package cases

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// Facts are those of context that are to be filed together. The zero value is empty.
type Facts struct{ list []fact }

// A fact has a version of an item, or none if its row is only to be looked over.
type fact struct {
	cell    store.Cell
	version *itemVersion
}

// Read adds the facts of a section of the lane [shard.Context].
func (f *Facts) Read(section shard.Section) error {
	r := pack.NewReader(section.Facts)
	for r.More() {
		cell := store.Cell{Shard: section.Shard, Key: r.Keep(), Field: r.Keep()}
		f.list = append(f.list, fact{cell, new(versions.Read(packedItem(r.Text()), r))})
	}
	return r.Err()
}

// LookOver has a row drop the versions that are undone or erased.
func (f *Facts) LookOver(cell store.Cell) { f.list = append(f.list, fact{cell: cell}) }

// A Filer files context in an owner's shards.
type Filer struct {
	Tx     *shard.Tx
	Undone versions.Undone
	Policy *erasure.Policy

	// Loaded is told of each row that a load adds to, so that an undo can find it.
	Loaded func(store.Cell, schemas.LoadKey)
	// Superseded is told of each event that lost to another version as it arrived.
	Superseded func(store.Shard, schemas.Stamp)
}

// File applies facts, and marks what they make due. Filing them again changes nothing.
func (fr Filer) File(ctx context.Context, facts *Facts) error {
	cells := make([]store.Cell, len(facts.list))
	for i, f := range facts.list {
		cells[i] = f.cell
	}
	rows, err := fr.Tx.Get(ctx, cells)
	if err != nil {
		return err
	}
	changed := map[store.Cell]string{}
	for i, f := range facts.list {
		row, isChanged := changed[f.cell]
		if !isChanged {
			row = rows[i]
		}
		h, err := unpackHistory(row)
		if err != nil {
			return fmt.Errorf("shard %d: %w", f.cell.Shard, err)
		}
		before := winner(h)
		if h = fr.withoutForgotten(f.cell, fr.apply(h, f)); packHistory(h) != row {
			changed[f.cell] = packHistory(h)
			Marker{fr.Tx, f.cell.Shard}.change(before, winner(h))
		}
	}
	for cell, row := range changed {
		fr.Tx.Set(cell, row)
	}
	return nil
}

func (fr Filer) apply(h itemHistory, f fact) itemHistory {
	switch {
	case f.version == nil || fr.Undone.Covers(f.version.First):
		return h.Without(fr.Undone)
	case len(h) == 0 && len(fr.withoutForgotten(f.cell, itemHistory{*f.version})) == 0:
		return nil // and no load's list names the patient
	case strings.HasPrefix(f.cell.Key, ContextPrefix) && strings.HasPrefix(f.cell.Field[1:], linkedPrefix):
		if f.version.Content.unpack().withdrawn {
			return nil
		}
		return itemHistory{*f.version}
	}
	h, superseded := h.Add(*f.version)
	if superseded {
		fr.Superseded(f.cell.Shard, f.version.First)
	}
	fr.Loaded(f.cell, f.version.First.Load)
	return h
}

// Forget takes what is erased or has expired out of the rows under a patient's key.
func (fr Filer) Forget(ctx context.Context, key store.Scan, rows []store.Row) error {
	var facts Facts
	for _, row := range rows {
		facts.LookOver(store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field})
	}
	return fr.File(ctx, &facts)
}

// withoutForgotten has encounters go with the records, and reviews with the accesses that they are
// about. A relationship or a watch holds until it is withdrawn, so only an erasure of the log takes it.
func (fr Filer) withoutForgotten(cell store.Cell, h itemHistory) itemHistory {
	patient, isPatients := strings.CutPrefix(cell.Key, ContextPrefix)
	if !isPatients || !fr.Policy.Active() {
		return h
	}
	forgotten := func(v itemVersion) bool {
		it := v.Content.unpack()
		switch dated := later(it.from, it.to); it.kind {
		case encounterItem:
			return fr.Policy.Horizon(erasure.Records, patient).Forgets(dated, v.First.Millis)
		case reviewItem:
			return fr.Policy.Horizon(erasure.Accesses, patient).Forgets(dated, 0)
		default:
			return fr.Policy.Horizon(erasure.Accesses, patient).OfErasure().Forgets(it.from, v.First.Millis)
		}
	}
	return slices.DeleteFunc(h, forgotten).Settle()
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// change marks what follows when one version of an item takes the place of another. Either may be none.
func (m Marker) change(before, after item) {
	if before.kind == staffItem || after.kind == staffItem {
		m.changeStaff(before, after)
		return
	}
	if before.pack() == after.pack() {
		return
	}
	for _, it := range []item{before, after} {
		switch first, last := readrules.DayOf(it.from), readrules.DayOf(it.to); {
		case it.kind == relationshipItem:
			m.mark(readerNews, it.reader, 0)
		case it.kind == reviewItem:
			m.mark(regroup, it.reader, 0)
		case it.kind == 0:
		case it.kind == encounterItem && it.to.IsZero(): // it lasts as long as any fact bears on a chart
			m.Day(first)
			m.Day(affectedBy(first).To)
		case it.to.IsZero() || last-first > 365:
			m.mark(factsSince, "", first)
		default:
			for d := first; d <= last; d++ {
				m.Day(d)
			}
		}
	}
}

// changeStaff marks nothing for a daily export that says the same under a new date.
func (m Marker) changeStaff(before, after item) {
	reader := max(before.reader, after.reader)
	switch {
	case before.service != after.service: // which changes whom their reads vouch for
		m.mark(factsSince, "", 0)
	case before.Department != after.Department || before.ownChart != after.ownChart || !before.to.Equal(after.to):
		m.mark(readerNews, reader, 0)
	}
	if before.Position != after.Position {
		m.mark(regroup, reader, 0)
	}
}
