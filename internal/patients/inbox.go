package patients

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// An inbox holds accesses until they are folded into their patients' logs.
//
// Folding reads and rewrites a row for each patient, however few of the accesses are
// theirs. So in a backfill a commit stores them as they came, one row for the shard,
// and they are folded when there are enough to be worth it, or somebody asks.
type inbox struct {
	sections [store.Shards][]string // since the last commit
	bytes    [store.Shards]int64
	arrived  int // bytes, in all shards, folded or not
}

func (in *inbox) add(tx *shard.Tx, section shard.Section) {
	if head := tx.Change(section.Shard); head.InboxRows == 0 && in.bytes[section.Shard] == 0 {
		head.Folded = head.Filed.Seq // so far, nothing waited
	}
	in.sections[section.Shard] = append(in.sections[section.Shard], section.Facts)
	in.bytes[section.Shard] += int64(len(section.Facts))
	in.arrived += len(section.Facts)
}

// addAll takes facts that the owner has made for its own shards.
func (in *inbox) addAll(tx *shard.Tx, sections *shard.Sections) {
	for _, section := range sections.List() {
		in.add(tx, section)
	}
}

func (in *inbox) take(s store.Shard) (sections []string) {
	sections, in.sections[s], in.bytes[s] = in.sections[s], nil, 0
	return sections
}

func (in *inbox) write(tx *shard.Tx) {
	for s := range shard.All.Each() {
		if row := strings.Join(in.take(s), ""); row != "" {
			head := tx.Change(s)
			tx.Set(numberedCell(s, inboxKey, head.InboxRows), row)
			head.InboxRows, head.InboxBytes = head.InboxRows+1, head.InboxBytes+int64(len(row))
		}
	}
	in.arrived = 0
}

// The bounds of a shard's inbox. The first is scaled by up to two, differently for
// each shard, so that they do not all fill up at once.
const (
	maxInboxBytes = 2 << 20
	maxInboxRows  = 1024
)

// foldBytes is how many accesses are folded at a time, unless one shard has more.
const foldBytes = 4 << 20

// bulkBytes is how many accesses between two commits make a backfill.
const bulkBytes = 96 << 10

// InBulk reports whether accesses have come too fast, since the last commit, to be folded as they come.
func (o *Owner) InBulk() bool { return o.inbox.arrived > bulkBytes }

// Unfolded returns the shards that have accesses in their inbox, and those of them that have too many.
func (o *Owner) Unfolded() (some, overfull shard.Set) {
	for s := range o.shards.Each() {
		head := o.tx.Head(s)
		bytes := head.InboxBytes + o.inbox.bytes[s]
		if bytes > 0 {
			some.Add(s)
		}
		if bytes > maxInboxBytes+maxInboxBytes*int64(s)/store.Shards || head.InboxRows > maxInboxRows {
			overfull.Add(s)
		}
	}
	return some, overfull
}

// Fold empties the inboxes of the first few of some shards, and returns the rest.
func (o *Owner) Fold(ctx context.Context, shards shard.Set) (rest shard.Set, err error) {
	var inboxes []accesslog.Inbox
	var cells []store.Cell
	room := int64(foldBytes)
	for s := range shards.Intersect(o.shards).Each() {
		head := o.tx.Head(s)
		bytes := head.InboxBytes + o.inbox.bytes[s]
		if bytes == 0 {
			continue
		}
		if room -= bytes; room < 0 && inboxes != nil {
			rest.Add(s)
			continue
		}
		inboxes = append(inboxes, accesslog.Inbox{Shard: s})
		for row := range head.InboxRows {
			cells = append(cells, numberedCell(s, inboxKey, row))
		}
	}
	rows, err := o.tx.Get(ctx, cells)
	if err != nil || inboxes == nil {
		return rest, err
	}
	for _, c := range cells {
		o.tx.Set(c, "")
	}
	for i := range inboxes {
		in, head := &inboxes[i], o.tx.Change(inboxes[i].Shard)
		in.Facts, rows = slices.Concat(rows[:head.InboxRows], o.inbox.take(in.Shard)), rows[head.InboxRows:]
		head.InboxRows, head.InboxBytes, head.Folded = 0, 0, head.Filed.Seq
	}
	outcome, err := accesslog.Fold(ctx, o.tx, inboxes, commandsOf, o.undone, o.policy)
	if err != nil {
		return rest, err
	}
	o.markFolded(outcome)
	for _, l := range outcome.Loaded {
		o.touchLog(l.Patient, l.Load, l.Period)
	}
	o.superseded = append(o.superseded, outcome.Superseded...)
	return rest, o.reviseAudits(ctx, outcome.Revised)
}

// reviseAudits reopens the audits that an undo, or FHIR resources which came late, may have changed.
// Accesses from after a command are news, and no reason to answer it again.
func (o *Owner) reviseAudits(ctx context.Context, earliestChange map[string]time.Time) error {
	var keys []store.Scan
	for _, patient := range slices.Sorted(maps.Keys(earliestChange)) {
		keys = append(keys, keyOf(patientCell(questionsPrefix, patient, "")))
	}
	rows, err := o.tx.Rows(ctx, keys)
	if err != nil {
		return err
	}
	for i, key := range keys {
		questions, err := unpackQuestions(splitRows(key, rows[i]))
		if err != nil {
			return err
		}
		for j := range questions {
			q := &questions[j]
			if q.asks.any() && earliestChange[patientOf(q.cell)].UnixMilli() <= q.asks.latest().Millis && q.command() != nil {
				o.tasks.add(reviseAudit, patientCell(questionsPrefix, patientOf(q.cell), q.cell.Field))
			}
		}
	}
	return nil
}
