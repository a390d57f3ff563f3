package patients

import (
	"context"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/accesslog"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/identity"
	"github.com/credence-health/credence/internal/links"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// A Pass is one of a sweep's walks over all keys. A sweep does what no index leads to. It expires
// what is past its retention, and it finds an erased patient by the hash of their id: in FHIR's
// resources, in readers' timelines, in a restored store, and in the lists that only point to data.
type Pass int

// The passes, in order. The owner must commit and fold all between them.
const (
	OverData Pass = iota
	OverHints
	Passes
)

// Unswept returns the shards that have yet to be swept by an edition of the rules.
func (o *Owner) Unswept(edition erasure.Edition) (due shard.Set) {
	for s := range o.shards.Each() {
		if erasure.Edition(o.tx.Head(s).Swept) != edition {
			due.Add(s)
		}
	}
	return due
}

// Sweep takes the first few of some keys of its shards through a pass. It returns the rest, and
// whether it has changed anything. Held are the ids that are joined to one under a legal hold.
func (o *Owner) Sweep(ctx context.Context, pass Pass, keys []store.Scan, held []string) (rest []store.Scan, changed bool, err error) {
	before, policy := o.tx.Bytes()+o.inbox.arrived, o.policy.Holding(held)
	isPatients := func(key store.Scan) bool {
		return slices.ContainsFunc(patientPrefixes, func(p string) bool { return strings.HasPrefix(key.Key, p) })
	}
	n := 0
	for pass == OverData && n < min(len(keys), chartsAtOnce) && isPatients(keys[n]) {
		n++
	}
	if n > 0 {
		err = o.forgetKeys(ctx, policy, slices.Clone(keys[:n]))
	} else {
		n, err = 1, o.sweepKey(ctx, pass, policy, keys[0])
	}
	return keys[n:], o.tx.Bytes()+o.inbox.arrived != before, err
}

// A sweeper takes what is forgotten out of the rows of one key.
type sweeper func(ctx context.Context, key store.Scan, rows []store.Row) error

func (o *Owner) sweepKey(ctx context.Context, pass Pass, policy *erasure.Policy, key store.Scan) error {
	sweep := o.dataSweeper(policy, key.Key)
	if pass == OverHints {
		sweep = o.hintSweeper(key.Key)
	}
	if sweep == nil {
		return nil
	}
	rows, err := o.tx.Rows(ctx, []store.Scan{key})
	if err != nil {
		return err
	}
	return sweep(ctx, key, rows[0])
}

// dataSweeper returns nil for a key that has none.
func (o *Owner) dataSweeper(policy *erasure.Policy, key string) sweeper {
	switch {
	case accesslog.HasLogs(key):
		return func(_ context.Context, _ store.Scan, rows []store.Row) error {
			var logs Packer
			for _, row := range rows {
				if !policy.Horizon(erasure.Accesses, row.Field).IsZero() {
					logs.accesses.Forget(&logs.Sections, row.Field)
				}
			}
			o.inbox.addAll(o.tx, &logs.Sections)
			return nil
		}
	case accesslog.HasTimelines(key):
		return func(ctx context.Context, _ store.Scan, rows []store.Row) error {
			return accesslog.ForgetStops(ctx, o.tx, rows, policy)
		}
	case links.HasResources(key):
		return func(_ context.Context, key store.Scan, rows []store.Row) error {
			resources := o.linker()
			resources.Policy = policy
			return resources.Forget(key, rows, max(o.filed, 1))
		}
	}
	return nil
}

func (o *Owner) hintSweeper(key string) sweeper {
	switch {
	case links.HasHints(key):
		return func(ctx context.Context, key store.Scan, rows []store.Row) error {
			return o.linker().ForgetHints(ctx, key, rows, max(o.filed, 1))
		}
	case !o.policy.Erases():
		return nil
	case key == tasksKey:
		return o.forgetTasks
	case strings.HasPrefix(key, identity.Prefix):
		return o.identities().ForgetHints
	case strings.HasPrefix(key, agentPrefix):
		return o.forgetMarks
	case strings.HasPrefix(key, loadsPrefix):
		return o.forgetTouches
	}
	return nil
}

// isGone reports whether a key is that of an erased patient, and no longer has a field, or any if that is empty.
func (o *Owner) isGone(ctx context.Context, c store.Cell) (bool, error) {
	if !o.policy.Horizon(erasure.Records, patientOf(c)).Erased() {
		return false, nil
	}
	rows, err := o.tx.Rows(ctx, []store.Scan{keyOf(c)})
	return err == nil && !slices.ContainsFunc(rows[0], func(r store.Row) bool { return c.Field == "" || r.Field == c.Field }), err
}

func (o *Owner) forgetMarks(ctx context.Context, key store.Scan, rows []store.Row) error {
	for _, row := range rows {
		gone, err := o.isGone(ctx, patientCell(recordsPrefix, row.Field, ""))
		if err != nil {
			return err
		}
		if gone {
			o.tx.Set(store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}, "")
		}
	}
	return nil
}

// forgetTasks changes only the stored lists. A task that is in a queue finds nothing to do.
func (o *Owner) forgetTasks(ctx context.Context, key store.Scan, rows []store.Row) error {
	for _, row := range rows {
		tasks, err := (&taskList{shard: key.Shard}).unpack(nil, row.Value)
		for i := 0; i < len(tasks) && err == nil; i++ {
			if t := tasks[i]; t.kind != recheckAgent && t.kind != tellErasure {
				t.done, err = o.isGone(ctx, t.cell)
			}
		}
		if err != nil {
			return err
		}
		if kept := packTasks(tasks); kept != row.Value {
			o.tx.Set(store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}, kept)
		}
	}
	return nil
}

func (o *Owner) forgetTouches(ctx context.Context, key store.Scan, rows []store.Row) error {
	for _, row := range rows {
		cell := store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}
		page, err := shard.UnpackPage(cell, row.Value)
		if err != nil {
			return err
		}
		kept, err := o.liveTouches(ctx, page.Items)
		if err != nil {
			return err
		}
		if len(kept) < len(page.Items) {
			o.tx.SetPage(cell, shard.Page{Older: page.Older, Items: kept})
		}
	}
	return nil
}

// liveTouches returns the items of a load's list that an undo could still find something for.
func (o *Owner) liveTouches(ctx context.Context, items []string) (kept []string, err error) {
	var resources []fhir.Address
	for _, item := range items {
		if item[0] == touchedResource {
			resources = append(resources, fhir.ReadAddress(pack.NewReader(item[1:])))
		}
	}
	stored, err := links.Stored(ctx, o.tx, resources)
	for i := 0; i < len(items) && err == nil; i++ {
		var gone bool
		switch kind, r := items[i][0], pack.NewReader(items[i][1:]); kind {
		case touchedResource:
			gone = !stored[fhir.ReadAddress(r)]
		case touchedStaff: // which is no patient's
		case touchedLog:
			patient, period := readTouchedLog(r)
			gone = o.policy.Horizon(erasure.Accesses, patient).Erases(period.Last.Time())
		default:
			gone, err = o.isGone(ctx, patientCell(touchedPrefixes[kind], r.Text(), r.Text()))
		}
		if !gone {
			kept = append(kept, items[i])
		}
	}
	return kept, err
}

// EndSweep makes a shard's indexes afresh, and notes that it is swept. All must be folded and committed.
func (o *Owner) EndSweep(ctx context.Context, s store.Shard, edition erasure.Edition) error {
	o.tx.Change(s).Swept = int64(edition)
	for _, tally := range []shard.Tally{shard.Reads, shard.FirstReads} {
		if err := o.tx.Squash(ctx, s, tally); err != nil {
			return err
		}
	}
	return accesslog.RewriteRosters(ctx, o.tx, s, commandsOf)
}
