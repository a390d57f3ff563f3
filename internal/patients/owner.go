package patients

import (
	"context"
	"fmt"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
)

// An Owner is the one writer of some shards. All that it holds follows from the
// store and the journal, so after any error it is simply dropped for a new one.
// It is not safe for concurrent use.
type Owner struct {
	shards shard.Set
	tx     *shard.Tx
	lend   Lend

	// tick counts the owner's steps, going on from the shards' versions. It orders
	// questions against rounds, and becomes the version at a commit.
	tick  int64
	filed uint64 // all entries up to this one are filed, though perhaps not committed
	bytes int    // of the sections filed since the last commit

	tasks      taskBoard
	inbox      inbox
	outbox     outbox
	touches    touches
	undone     versions.Undone      // see Follow
	policy     *erasure.Policy      // likewise
	options    fhir.Options         // likewise
	ahead      shard.Set            // the shards that have filed entries which the journal has since lost
	unreported []numberedSection    // see Resume
	reported   [store.Shards]uint64 // see [shard.Head]
	superseded versions.Superseded

	// Reused.
	recordEdits, questionEdits edits
	records                    []record
	row                        pack.Writer
}

// Own reads the heads of some shards. The caller must then bring its backlog up to
// the journal's end, and call [Owner.Resume].
func Own(ctx context.Context, tables store.Tables, shards shard.Set, lend Lend) (*Owner, error) {
	tx, err := shard.Begin(ctx, tables, shards)
	if err != nil {
		return nil, err
	}
	o := &Owner{shards: shards, tx: tx, lend: lend}
	for s := range shards.Each() {
		o.tasks.adopt(s, tx.Head(s))
	}
	return o, nil
}

// Shards returns the shards that it owns.
func (o *Owner) Shards() shard.Set { return o.shards }

// Resume finds where in the backlog each shard goes on. It fails with
// [shard.ErrLost] if one is too far behind, unless such gaps are accepted.
//
// A shard can be further than the journal knows, as when its owner died between the
// commit and the report. Its outbox was lost with that, so it is made again.
func (o *Owner) Resume(b *shard.Backlog, acceptGaps bool) error {
	for s := range o.shards.Each() {
		head, journal := o.tx.Head(s), b.Progress()[s]
		o.tick = max(o.tick, head.Version, journal.Version)
		if !head.Reached(journal) {
			o.tx.Change(s) // readers wait for a new version
		}
		if o.reported[s] = head.Filed.Seq; head.Version != journal.Version {
			o.reported[s] = min(uint64(head.Reported), journal.Filed.Seq)
		}
		if b.Continues(s, head.Filed) {
			o.refile(s, b.After(o.reported[s]))
			continue
		}
		oldest := b.Forgotten(s)
		if head.Filed.Seq < oldest.Seq && !acceptGaps {
			return fmt.Errorf("%w (shard %d)", shard.ErrLost, s)
		}
		// The journal has rolled back without the shard, which may have any of the
		// entries that are here now, or none.
		changed := o.tx.Change(s)
		changed.Filed, changed.Folded = oldest, min(changed.Folded, oldest.Seq)
		o.reported[s] = oldest.Seq
		o.ahead.Add(s)
	}
	return nil
}

// refile has the next batch begin with those of a shard's filed sections that lead on.
func (o *Owner) refile(s store.Shard, entries []shard.Entry) {
	for _, e := range entries {
		if e.Seq > o.tx.Head(s).Filed.Seq {
			return
		}
		for _, section := range e.SectionsOf(s) {
			if section.Lane.LeadsOn() {
				o.tx.Change(s) // under a new version, which voids the late report of an owner that was only paused
				o.unreported = append(o.unreported, numberedSection{section, e.Seq})
			}
		}
	}
}

// A Batch is sections that are to be filed together.
type Batch struct {
	sections []numberedSection
	reached  []reached
	filed    uint64
	again    bool // the sections have been filed before

	crowded bool
}

type numberedSection struct {
	shard.Section
	entry uint64
}

type reached struct {
	shard store.Shard
	entry store.Position
}

// A [Batch] ends with the entry that takes it past batchBytes. It ends within an
// entry only far past that, since the resources of a Bundle are best linked together.
const batchBytes, maxBatchBytes = 1 << 20, 4 << 20

// weightOf counts some sections many times, since a few bytes there stand for a page of rows.
func weightOf(section shard.Section) int {
	switch section.Lane {
	case shard.Links:
		return 32 * len(section.Facts)
	case shard.Undoing:
		return 512 * len(section.Facts)
	default:
		return len(section.Facts)
	}
}

// Filed returns the number of the entry up to which the backlog is filed.
func (o *Owner) Filed() uint64 { return o.filed }

// Rules are what filing goes by, besides the facts.
type Rules struct {
	FHIR   fhir.Options
	Undone versions.Undone
	Policy *erasure.Policy
}

// Follow gives the owner the rules as they stand. They must be no older than any batch that it files.
func (o *Owner) Follow(rules Rules) {
	o.options, o.undone, o.policy = rules.FHIR, rules.Undone, rules.Policy
}

// Next returns the sections that come next. The backlog may change afterwards.
func (o *Owner) Next(b *shard.Backlog) (Batch, error) {
	for s := range o.shards.Each() {
		if b.Forgotten(s).Seq > o.tx.Head(s).Filed.Seq {
			return Batch{}, fmt.Errorf("%w: another worker has filed shard %d", shard.ErrConflict, s)
		}
	}
	batch, weight := Batch{filed: b.Last(), crowded: b.UnfiledBytes() > shard.MaxUnfiledBytes}, 0
	if o.unreported != nil {
		batch.sections, batch.filed, batch.again, o.unreported = o.unreported, o.filed, true, nil
		return batch, nil
	}
	for _, e := range b.After(o.filed) {
		limit := batchBytes
		for s := range e.Shards.Intersect(o.shards).Each() {
			if e.Seq <= o.tx.Head(s).Filed.Seq {
				continue
			}
			if weight >= limit {
				batch.filed = e.Seq - 1
				return batch, nil
			}
			for _, section := range e.SectionsOf(s) {
				batch.sections, weight = append(batch.sections, numberedSection{section, e.Seq}), weight+weightOf(section)
			}
			batch.reached, limit = append(batch.reached, reached{s, e.Position}), maxBatchBytes
		}
	}
	return batch, nil
}

// TakeSuperseded returns the events that have lost to another version since it was last called.
func (o *Owner) TakeSuperseded() (lost versions.Superseded) {
	lost, o.superseded = o.superseded, nil
	return lost
}

// fullBytes is how much an owner may hold before it must commit.
const fullBytes = 24 << 20

// taskBytes is about the memory that a task takes.
const taskBytes = 128

// Full reports whether it holds so much that it must commit before it goes on.
func (o *Owner) Full() bool {
	return o.tx.Bytes()+o.bytes+o.outbox.Len()+o.touches.bytes+o.tasks.unqueued*taskBytes > fullBytes
}

// promptBytes is how much a commit can write before the records that wait for it would notice.
const promptBytes = 2 << 20

// WantsEarlyCommit reports whether a later commit would hold up a stream of records whose
// answers are keeping pace. Behind a backlog they wait anyway, and large commits cost less.
func (o *Owner) WantsEarlyCommit() bool {
	return o.tx.Bytes() > promptBytes && o.tasks.records.len() < stepRecords && !o.HasStoredTasks() && !o.HasRechecks()
}

// FiledBytes measures the sections that it has filed since the last commit.
func (o *Owner) FiledBytes() int { return o.bytes }

// Dirty reports whether it has anything to commit.
func (o *Owner) Dirty() bool { return o.tx.Dirty() || !o.tasks.changed.Empty() }

// Verify fails with [shard.ErrConflict] if a shard has changed in the store.
func (o *Owner) Verify(ctx context.Context) error { return o.tx.Verify(ctx) }

// Commit writes all that has changed. The caller must first have appended the
// agents' declarations to the journal, and then appends the [Owner.Report].
func (o *Owner) Commit(ctx context.Context) error {
	if err := o.writeTouches(ctx); err != nil {
		return err
	}
	o.inbox.write(o.tx)
	o.tasks.write(o.tx)
	for s := range o.shards.Each() {
		if head := o.tx.Head(s); head.InboxRows == 0 && head.Folded != head.Filed.Seq {
			o.tx.Change(s).Folded = head.Filed.Seq
		}
	}
	for s := range o.tx.Changed().Each() {
		o.tx.Change(s).Reported = int64(o.reported[s])
	}
	o.tick, o.bytes = o.tick+1, 0
	return o.tx.Commit(ctx, o.tick)
}

// Report returns, right after a commit, what the journal must be told. It empties the outbox.
// While a shard is being mended there is nothing to tell, since the report would be void.
func (o *Owner) Report(b *shard.Backlog) shard.Report {
	if o.mending(b) {
		return shard.Report{}
	}
	report := shard.Report{Progress: map[store.Shard]shard.Progress{}, Sections: o.outbox.List(), Origin: o.outbox.origin}
	for s := range o.shards.Each() {
		if p := o.tx.Head(s).Progress; !b.Progress()[s].Reached(p) {
			report.Progress[s] = p
		}
	}
	o.outbox.Reset()
	o.outbox.origin = 0
	return report
}

// mending reports whether a shard has yet to file entries that the journal says it has.
func (o *Owner) mending(b *shard.Backlog) bool {
	for s := range o.shards.Each() {
		if o.tx.Head(s).Filed.Seq < b.Progress()[s].Filed.Seq {
			return true
		}
	}
	return false
}

// Reported is called once the report is appended. It fails with [shard.ErrConflict] if the
// journal has not taken it, or tells of a later version of a shard. Readers wait for that
// version, even if a rollback has undone it.
func (o *Owner) Reported(b *shard.Backlog, report shard.Report) error {
	for s := range o.shards.Each() {
		known, own := b.Progress()[s], o.tx.Head(s).Progress
		_, told := report.Progress[s]
		if known.Version > own.Version || told && (known.Version != own.Version || known.Filed != own.Filed) {
			return fmt.Errorf("%w: another worker has committed shard %d", shard.ErrConflict, s)
		}
		if told {
			o.reported[s] = own.Filed.Seq
		}
	}
	return nil
}
