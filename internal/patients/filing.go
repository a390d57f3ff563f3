package patients

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/links"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// An ask is a row that needs an answer, with the stamp of the message that asked.
type ask struct {
	stamp schemas.Stamp
	row   int32
}

// addTasks adds them in the order of the input, which sorting it into shards has lost.
func (o *Owner) addTasks(kind taskKind, asked []ask, cells []store.Cell) {
	slices.SortFunc(asked, func(a, b ask) int {
		if order := a.stamp.Compare(b.stamp); order != 0 {
			return order
		}
		return cmp.Compare(a.row, b.row)
	})
	for _, a := range asked {
		o.tasks.add(kind, cells[a.row])
	}
}

// File applies a batch, and notes a task for each result that may now be needed.
// Accesses only go to the inbox: see [Owner.Fold].
func (o *Owner) File(ctx context.Context, batch Batch) error {
	o.tick++
	var rest otherFacts
	for _, section := range batch.sections {
		o.bytes += len(section.Facts)
		if err := o.sort(section, &rest); err != nil {
			return fmt.Errorf("file a section of shard %d: %w", section.Shard, err)
		}
	}
	if err := o.undo(ctx, &rest); err != nil {
		return err
	}
	if err := o.erase(ctx, rest.erased); err != nil {
		return err
	}
	if err := o.identities().File(ctx, &rest.identities); err != nil {
		return err
	}
	if err := o.contexts(o.policy).File(ctx, &rest.contexts); err != nil {
		return err
	}
	if err := o.link(ctx, &rest.resources, &batch); err != nil {
		return err
	}
	if err := o.fileRecords(ctx, &rest.recoded); err != nil {
		return err
	}
	if len(rest.sightings)+len(rest.recoded) > 0 {
		if err := o.fileSightings(ctx, rest.sightings, rest.recoded); err != nil {
			return err
		}
	}
	if err := o.fileQuestions(ctx); err != nil {
		return err
	}
	if err := o.expire(ctx, rest.expired); err != nil {
		return err
	}
	for _, r := range batch.reached {
		o.tx.Change(r.shard).Filed = r.entry
	}
	o.filed = batch.filed
	return nil
}

// otherFacts gathers those of a batch that are not about one row.
type otherFacts struct {
	resources  links.Facts
	identities identity.Facts
	contexts   cases.Facts
	erased     []store.Cell // of the notices
	sightings  []sighting
	recoded    []recoding
	undoing    []undoStep
	expired    []shard.List
}

// sort sends a section's facts on their ways.
func (o *Owner) sort(section numberedSection, rest *otherFacts) error {
	switch section.Lane {
	case shard.Accesses:
		o.inbox.add(o.tx, section.Section)
		return nil
	case shard.Identities:
		return rest.identities.Read(section.Facts)
	case shard.Context:
		return rest.contexts.Read(section.Section)
	case shard.Resources, shard.Links:
		return rest.resources.Read(section.Section, section.entry)
	}
	var f fact
	r := pack.NewReader(section.Facts)
	for r.More() {
		switch from := *r; {
		case section.Lane == shard.Flips:
			who := schemas.Agent{Kind: agents.KindOf(r.Byte()), ID: r.Text()}
			if o.tx.Head(section.Shard).Records > 0 {
				o.tasks.add(recheckAgent, store.Cell{Shard: section.Shard, Key: agentKey(who)})
			}
		case section.Lane == shard.Sightings:
			if s := readSighting(r); !s.Forgotten(o.policy.Horizon(erasure.Accesses, s.Patient)) {
				rest.sightings = append(rest.sightings, s)
			}
		case section.Lane == shard.Erasures:
			rest.erased = append(rest.erased, patientCell(recordsPrefix, r.Text(), r.Text()))
		case section.Lane == shard.Undoing:
			rest.undoing = append(rest.undoing, readUndoStep(section, r))
		case section.Lane == shard.Expiries:
			rest.expired = append(rest.expired, touchedBy(section.Shard, schemas.LoadKey(r.Hash())))
		case f.read(section.Lane, r):
			o.recordEdits.add(recordsPrefix, &f, from)
		default:
			o.questionEdits.add(questionsPrefix, &f, from)
		}
	}
	return r.Err()
}

func (o *Owner) noteSuperseded(s store.Shard, superseded bool, stamp schemas.Stamp) {
	if superseded {
		o.tx.Change(s).Superseded++
		o.superseded.Note(true, stamp)
	}
}

func (o *Owner) fileRecords(ctx context.Context, recoded *[]recoding) error {
	e := &o.recordEdits
	if len(e.facts) == 0 {
		return nil
	}
	defer e.reset()
	records, err := o.getRecords(ctx, e.cells)
	if err != nil {
		return err
	}
	asked := make([]ask, 0, len(records))
	for row, f := range e.each {
		r := &records[row]
		if f.lane == shard.Receipts {
			before := r.published
			r.published.Merge(f.receipt.Published)
			(*publication.VerdictCounts)(&o.tx.Change(r.cell.Shard).Verdicts).Replace(before, r.published)
			continue
		}
		if f.lane == shard.Confirmations {
			o.fileConfirmation(r, f.confirmation)
			continue
		}
		if f.lane == shard.Undoing || o.undone.Covers(f.version.First) {
			if f.lane == shard.Records { // a result may be out, from before a rebuild
				r.asks.add(f.version.First, 0, false)
			}
			r.undoConfirmations(o.undone)
			o.changeVersions(r, func() { r.versions = r.versions.Without(o.undone) })
			continue
		}
		if keepsOut(o, r.cell, r.versions, f.version, dateOfRecord) {
			o.noteForgotten(f.patient, f.version)
			continue
		}
		before := r.codings()
		o.changeVersions(r, func() { o.noteSuperseded(r.cell.Shard, r.add(f.version, f.inheritedAsks), f.version.First) })
		if o.touchRow(touchedRecord, r.cell, f.version.First.Load); r.codings() != before && o.tx.Head(r.cell.Shard).SoughtCodes > 0 {
			*recoded = append(*recoded, recoding{f.patient, before, r.codings()})
		}
		for _, v := range f.version.Content.Verifiers.unpack() {
			o.mark(r, schemas.Agent{Kind: schemas.Practitioner, ID: v.Practitioner})
		}
		if r.asks.tick != o.tick {
			r.asks.tick, asked = o.tick, append(asked, ask{f.version.First, row})
		}
	}
	o.addTasks(answerRecord, asked, e.cells)

	for i := range records {
		r := &records[i]
		o.tx.Set(r.cell, o.packRecord(r, o.forgetRecord(r, o.filingHorizon(r.cell, r.row != ""))))
	}

	// An undo needs a revision, and a receipt may be of a result that a crashed or paused worker gave, on old evidence.
	o.lend(func(a *Assessor) {
		for i := range records {
			if r := &records[i]; r.asks.tick != o.tick {
				if _, needed := a.check(r); needed {
					o.tasks.add(recheckRecord, r.cell)
				}
			}
		}
	})
	return nil
}

// changeVersions makes a change to a record's versions, and keeps the counts of records and the agents' lists of patients.
func (o *Owner) changeVersions(r *record, change func()) {
	var room [2][4]schemas.Agent
	s, before := r.cell.Shard, r.content().agents(room[0][:0])
	var old Content
	if r.live() {
		old = *r.content()
		o.tx.Change(s).Records--
	}
	if change(); r.live() {
		o.tx.Change(s).Records++
	}
	after := r.content().agents(room[1][:0])
	if !r.live() || r.content().Time != old.Time || !slices.Equal(before, after) {
		if o.markNotes(s, old, before, true); r.live() {
			o.markNotes(s, *r.content(), after, false)
		}
	}
	if slices.Equal(before, after) {
		return
	}
	for _, who := range distinct(before) {
		o.tx.Count(s, shard.Authors, authorCounter(who), -1)
	}
	for _, who := range distinct(after) {
		o.tx.Count(s, shard.Authors, authorCounter(who), +1)
		o.mark(r, who)
	}
}

func distinct(list []schemas.Agent) []schemas.Agent {
	slices.SortFunc(list, compareAgents)
	return slices.Compact(list)
}

func (o *Owner) fileQuestions(ctx context.Context) error {
	e := &o.questionEdits
	if len(e.facts) == 0 {
		return nil
	}
	defer e.reset()
	questions, err := o.getQuestions(ctx, e.cells)
	if err != nil {
		return err
	}
	for row, f := range e.each {
		q, asks, unseen := &questions[row], true, false
		switch {
		case f.lane == shard.Receipts:
			q.confirm(f.receipt)
			continue
		case f.lane == shard.Undoing || o.undone.Covers(f.version.First):
			if q.undo(o.undone) {
				q.asks.tick = o.tick
			}
			continue
		case f.request != "":
			q.request = f.request
		default:
			var superseded bool
			v := versions.Version[packedCommand]{Content: f.command, Made: f.version.Made, First: f.version.First, Inherited: f.version.Inherited}
			if keepsOut(o, q.cell, q.commands, v, dateOfCommand) {
				continue
			}
			unseen = !slices.ContainsFunc(q.commands, v.Same)
			q.commands, superseded = q.commands.Add(v)
			unseen = unseen && slices.ContainsFunc(q.commands, v.Same)
			o.noteSuperseded(q.cell.Shard, superseded, v.First)
			o.touchRow(touchedQuestion, q.cell, v.First.Load)
			c := f.command.unpack("")
			asks = !c.History && !c.Withdrawn || f.inheritedAsks != 0
		}
		if asks {
			q.asks.add(f.version.First, f.inheritedAsks, unseen)
		}
		q.asks.tick = o.tick
	}
	var asked []ask
	for i := range questions {
		q := &questions[i]
		o.tx.Set(q.cell, o.packQuestion(q, q.forget(o.filingHorizon(q.cell, q.stored))))
		if q.needsAudit() || q.needsRecommendation() {
			asked = append(asked, ask{q.asks.latest(), int32(i)})
		}
	}
	o.addTasks(answerQuestion, asked, e.cells)
	return nil
}

// getRecords returns a list that is good until its next call.
func (o *Owner) getRecords(ctx context.Context, cells []store.Cell) ([]record, error) {
	rows, err := o.tx.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	o.records, err = unpackRecords(o.records, cells, rows)
	return o.records, err
}

func (o *Owner) getQuestions(ctx context.Context, cells []store.Cell) ([]question, error) {
	rows, err := o.tx.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	return unpackQuestions(cells, rows)
}

func compareAgents(a, b schemas.Agent) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
}
