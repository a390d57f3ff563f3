package patients

import (
	"context"
	"fmt"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// Each shard lists what a load has touched in it, in the same commit as the load's
// facts. Undoing the load walks those lists, a page for each entry of the journal, so it
// costs what the load did. The lists are dropped once the load can no longer be undone.
//
// A fact that comes after its load was undone counts as an undo of its row, and is not just
// skipped: after the journal has rolled back, the row can have that fact already.

// The first byte of each item of such a list. The values are stored.
const (
	touchedRecord byte = iota
	touchedQuestion
	touchedLog
	touchedResource
	touchedStatement
	touchedContext
	touchedStaff
)

// touchedPrefixes begin the keys of the rows that an item gives by patient and field.
var touchedPrefixes = map[byte]string{
	touchedRecord: recordsPrefix, touchedQuestion: questionsPrefix, touchedStatement: identity.Prefix, touchedContext: cases.ContextPrefix,
}

// touchedKindOf takes a cell of package cases.
func touchedKindOf(c store.Cell) byte {
	if strings.HasPrefix(c.Key, cases.ContextPrefix) {
		return touchedContext
	}
	return touchedStaff
}

func touchedBy(s store.Shard, load schemas.LoadKey) shard.List {
	var name pack.Writer
	name.Hash(uint64(load))
	return shard.List{Shard: s, Prefix: loadsPrefix, Name: string(name)}
}

// touches holds the items that have yet to be added to their lists.
type touches struct {
	items map[loadInShard][]string
	bytes int
}

type loadInShard struct {
	shard store.Shard
	load  schemas.LoadKey
}

func (t *touches) add(s store.Shard, load schemas.LoadKey, item pack.Writer) {
	if t.items == nil {
		t.items = map[loadInShard][]string{}
	}
	key := loadInShard{s, load}
	t.items[key], t.bytes = append(t.items[key], string(item)), t.bytes+len(item)
}

func (o *Owner) touchRow(kind byte, cell store.Cell, load schemas.LoadKey) {
	if load != 0 {
		o.row = append(o.row[:0], kind)
		o.row.Text(patientOf(cell))
		o.row.Text(cell.Field)
		o.touches.add(cell.Shard, load, o.row)
	}
}

func (o *Owner) touchLog(patient string, load schemas.LoadKey, period auditrec.Period) {
	o.row = append(o.row[:0], touchedLog)
	o.row.TextAfter("", patient) // which packs a UUID
	o.row.Uint(uint64(period.First))
	o.row.Uint(uint64(period.Last - period.First))
	o.touches.add(shard.Of(patient), load, o.row)
}

func readTouchedLog(r *pack.Reader) (patient string, period auditrec.Period) {
	patient, period.First = string(r.TextAfter(nil)), auditrec.Moment(r.Uint())
	period.Last = period.First + auditrec.Moment(r.Uint())
	return patient, period
}

func (o *Owner) touchResource(a fhir.Address, load schemas.LoadKey) {
	o.row = append(o.row[:0], touchedResource)
	a.Write(&o.row)
	o.touches.add(shard.Of(a.ID), load, o.row)
}

func (o *Owner) writeTouches(ctx context.Context) error {
	lists := make(map[shard.List][]string, len(o.touches.items))
	for key, items := range o.touches.items {
		lists[touchedBy(key.shard, key.load)] = items
	}
	o.touches = touches{}
	return o.tx.Append(ctx, lists)
}

// An undoStep takes back what one page of a load's list names.
type undoStep struct {
	loadInShard
	page, origin uint64
}

func (u undoStep) write(w *pack.Writer) {
	w.Hash(uint64(u.load))
	w.Uint(u.page)
	w.Uint(u.origin)
}

func readUndoStep(section numberedSection, r *pack.Reader) undoStep {
	u := undoStep{loadInShard{section.Shard, schemas.LoadKey(r.Hash())}, r.Uint(), r.Uint()}
	if u.origin == 0 {
		u.origin = section.entry
	}
	return u
}

// Undo returns the sections that have some shards take back a load.
func Undo(load schemas.LoadKey, shards shard.Set) []shard.Section {
	var w pack.Writer
	undoStep{loadInShard: loadInShard{load: load}}.write(&w)
	return sameForEach(shards, shard.Undoing, string(w))
}

// Expire returns the sections that have some shards drop their lists of a load.
func Expire(load schemas.LoadKey, shards shard.Set) []shard.Section {
	var w pack.Writer
	w.Hash(uint64(load))
	return sameForEach(shards, shard.Expiries, string(w))
}

func sameForEach(shards shard.Set, lane shard.Lane, facts string) (sections []shard.Section) {
	for s := range shards.Each() {
		sections = append(sections, shard.Section{Shard: s, Lane: lane, Facts: facts})
	}
	return sections
}

// undo turns the items on some pages into facts of this batch, and leaves the older pages to a later entry.
func (o *Owner) undo(ctx context.Context, rest *otherFacts) error {
	steps := rest.undoing
	if len(steps) == 0 {
		return nil
	}
	if err := o.writeTouches(ctx); err != nil {
		return err
	}
	cells := make([]store.Cell, len(steps))
	for i, step := range steps {
		cells[i] = touchedBy(step.shard, step.load).Page(step.page)
	}
	pages, err := o.tx.Pages(ctx, cells)
	if err != nil {
		return err
	}
	var logs Packer
	for i, step := range steps {
		for _, item := range pages[i].Items {
			if err := o.undoItem(item, step.origin, rest, &logs); err != nil {
				return fmt.Errorf("read what a load touched in shard %d: %w", step.shard, err)
			}
		}
		if step.page = pages[i].Older; step.page > 0 {
			step.write(o.outbox.from(step.origin).To(shard.Undoing, step.shard))
		}
	}
	o.inbox.addAll(o.tx, &logs.Sections)
	return nil
}

func (o *Owner) undoItem(item string, origin uint64, rest *otherFacts, logs *Packer) error {
	r := pack.NewReader(item)
	kind := r.Byte()
	from := *r
	var f fact
	switch kind {
	case touchedRecord:
		f.read(shard.Undoing, r)
		o.recordEdits.add(recordsPrefix, &f, from)
	case touchedQuestion:
		f.read(shard.Undoing, r)
		o.questionEdits.add(questionsPrefix, &f, from)
		logs.accesses.Auditor(&logs.Sections, f.patient)
	case touchedLog:
		patient, period := readTouchedLog(r)
		logs.accesses.Undo(&logs.Sections, patient, period)
	case touchedResource:
		rest.resources.Undo(fhir.ReadAddress(r), origin)
	case touchedStatement:
		rest.identities.Undo(r.Text(), identity.Source(r.Text()))
	case touchedContext:
		rest.contexts.LookOver(patientCell(cases.ContextPrefix, r.Text(), r.Text()))
	case touchedStaff:
		r.Text() // the rest of its key
		rest.contexts.LookOver(cases.StaffCell(r.Keep()))
	default:
		r.Fail()
	}
	return r.Err()
}

func (o *Owner) expire(ctx context.Context, lists []shard.List) error {
	if len(lists) == 0 {
		return nil
	}
	if err := o.writeTouches(ctx); err != nil {
		return err
	}
	return o.tx.Drop(ctx, lists)
}
