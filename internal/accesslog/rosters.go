package accesslog

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// A shard keeps its patients who audit in a few rosters, of which a later one overrides
// the earlier ones. A fold adds a roster with the auditors whom it has changed, and merges
// it with those before it until each is at least rosterRatio times the next. So a change
// is rewritten a few times on average, and the later rosters add at most a third to the first.
// All of it follows from the logs and the commands: see [RewriteRosters].
const (
	rostersKey  = "index"
	rosterRatio = 4
)

// rosterCounter is in the tally [shard.Reads], and always zero. A change to it tells followers
// that the shard in its slot has a new roster. No indicator's folded name starts with a space.
const rosterCounter = " r"

// Commands returns the winning audit commands of each of some patients.
type Commands func(ctx context.Context, from shard.Source, patients []string) ([][]*schemas.AuditCommand, error)

// A rosterRef is an item of a shard's list of rosters. The id is random, so a reader who
// finds a roster gone knows that the list has changed, and never gets another in its place.
type rosterRef struct {
	id    uint64
	bytes int
}

func rosterListCell(s store.Shard) store.Cell {
	return store.Cell{Shard: s, Key: rostersKey, Field: "list"}
}

func (ref rosterRef) cell(s store.Shard) store.Cell {
	return store.Cell{Shard: s, Key: rostersKey, Field: string(binary.BigEndian.AppendUint64(nil, ref.id))}
}

func packRosterList(list []rosterRef) string {
	var w pack.Writer
	for _, ref := range list {
		w.Hash(ref.id)
		w.Uint(uint64(ref.bytes))
	}
	return string(w)
}

// getRosterLists returns the lists of some shards, each oldest first.
func getRosterLists(ctx context.Context, from shard.Source, shards []store.Shard) ([][]rosterRef, error) {
	cells := make([]store.Cell, len(shards))
	for i, s := range shards {
		cells[i] = rosterListCell(s)
	}
	rows, err := from.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	lists := make([][]rosterRef, len(rows))
	for i, row := range rows {
		r := pack.NewReader(row)
		for r.More() {
			lists[i] = append(lists[i], rosterRef{r.Hash(), int(r.Uint())})
		}
		if err := r.Err(); err != nil {
			return nil, fmt.Errorf("read the list of rosters in shard %d: %w", shards[i], err)
		}
	}
	return lists, nil
}

// loadCommands gives each change that says so its patient's commands, as far as they name indicators.
func (f *folder) loadCommands(ctx context.Context, changes []*logChange, commandsOf Commands) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(l *logChange) bool { return !l.commandsChanged })
	if len(changes) == 0 {
		return nil
	}
	patients := make([]string, len(changes))
	for i, l := range changes {
		patients[i] = l.patient
	}
	commands, err := commandsOf(ctx, f.tx, patients)
	if err != nil {
		return err
	}
	for i, l := range changes {
		for _, c := range commands[i] {
			if len(c.Indicators) > 0 {
				l.commands = append(l.commands, c)
			}
		}
	}
	return nil
}

// An auditorChange is a patient who belongs in their shard's next roster.
type auditorChange struct {
	patient         string
	commandsChanged bool
	commands        []*schemas.AuditCommand
}

// noteAuditor takes a log that has been rewritten, and reports whether its patient now audits.
func (f *folder) noteAuditor(l *logChange, audited bool) (audits bool) {
	if audits = audited; l.commandsChanged {
		audits = l.commands != nil
	}
	if (audited || audits) && (l.commandsChanged || f.merger.gained.Accesses+f.merger.lost.Accesses > 0) {
		f.auditors = append(f.auditors, auditorChange{l.patient, l.commandsChanged, l.commands})
	}
	return audits
}

// writeRosters adds a roster to each shard whose auditors have changed.
func (f *folder) writeRosters(ctx context.Context) error {
	patients := make([]string, len(f.auditors))
	for i := range f.auditors {
		patients[i] = f.auditors[i].patient
	}
	var shards []store.Shard
	var writers [store.Shards]*auditrec.RosterWriter
	if err := f.profiles(ctx, f.tx, patients, allTime, func(i int, profile auditrec.Profile) {
		a, s := &f.auditors[i], shard.Of(patients[i])
		if writers[s] == nil {
			writers[s], shards = new(auditrec.RosterWriter), append(shards, s)
		}
		switch {
		case !a.commandsChanged:
			writers[s].AddProfile(a.patient, profile)
		case a.commands == nil: // the last was withdrawn
			writers[s].Add(a.patient, nil, nil)
		default:
			writers[s].Add(a.patient, a.commands, profile)
		}
	}); err != nil {
		return err
	}
	added := make([]auditrec.Roster, len(shards))
	for i, s := range shards {
		added[i] = writers[s].Roster()
	}
	return f.appendRosters(ctx, shards, added)
}

func (f *folder) appendRosters(ctx context.Context, shards []store.Shard, added []auditrec.Roster) error {
	lists, err := getRosterLists(ctx, f.tx, shards)
	if err != nil {
		return err
	}
	var cells []store.Cell
	kept := make([]int, len(shards))
	for i, list := range lists {
		kept[i] = countKept(list, len(added[i]))
		for _, ref := range list[kept[i]:] {
			cells = append(cells, ref.cell(shards[i]))
		}
	}
	rows, err := f.getPages(ctx, cells)
	if err != nil {
		return err
	}
	for _, c := range cells {
		f.tx.Set(c, "")
	}
	for i, s := range shards {
		var merged []auditrec.Roster
		for range lists[i][kept[i]:] {
			merged, rows = append(merged, auditrec.Roster(rows[0])), rows[1:]
		}
		roster := added[i]
		if merged != nil {
			if roster, err = auditrec.MergeRosters(append(merged, roster)); err != nil {
				return fmt.Errorf("shard %d: %w", s, err)
			}
		}
		ref := rosterRef{rand.Uint64(), len(roster)}
		f.tx.Set(ref.cell(s), string(roster))
		f.tx.Set(rosterListCell(s), packRosterList(append(lists[i][:kept[i]], ref)))
		f.tx.Count(s, shard.Reads, shard.Counter{Name: rosterCounter, Slot: int32(s)}, 0)
	}
	return nil
}

// countKept returns how many rosters stay as they are when one of some bytes is added.
func countKept(list []rosterRef, bytes int) int {
	n := len(list)
	for n > 0 && list[n-1].bytes < rosterRatio*bytes {
		n--
		bytes += list[n].bytes
	}
	return n
}

// A rosterFollower reads the rosters that an index has yet to load.
type rosterFollower struct {
	stale  shard.Set // the shards that may have such rosters
	loaded [store.Shards][]rosterRef
}

// rostersAtOnce keeps one read of the store to a few megabytes.
const rostersAtOnce = 32

// catchUp passes on each shard's new rosters in order. After an error it can go on where it was.
func (f *rosterFollower) catchUp(ctx context.Context, r *shard.Reader, load func(auditrec.Roster) error) error {
	var before [][]rosterRef
	for stalls := 0; !f.stale.Empty(); stalls++ {
		shards := slices.Collect(f.stale.Each())
		lists, err := getRosterLists(ctx, r, shards)
		switch {
		case err != nil:
			return err
		case stalls > maxStalls && slices.EqualFunc(lists, before, slices.Equal):
			return missingPage(shards[0])
		case stalls > maxStalls:
			return shard.ErrBehind // they change faster than they can be read, which will pass
		}
		if err := f.take(ctx, r, shards, lists, load); err != nil {
			return err
		}
		before = lists
	}
	return nil
}

// take leaves those shards stale whose owners have replaced a roster since the lists were read.
func (f *rosterFollower) take(ctx context.Context, r *shard.Reader, shards []store.Shard, lists [][]rosterRef, load func(auditrec.Roster) error) error {
	var cells []store.Cell
	var refs []rosterRef
	for i, s := range shards {
		same := 0
		for same < min(len(lists[i]), len(f.loaded[s])) && lists[i][same] == f.loaded[s][same] {
			same++
		}
		f.loaded[s] = f.loaded[s][:same]
		for _, ref := range lists[i][same:] {
			cells, refs = append(cells, ref.cell(s)), append(refs, ref)
		}
	}
	var overtaken shard.Set
	for some := range slices.Chunk(cells, rostersAtOnce) {
		rows, err := r.Get(ctx, some)
		if err != nil {
			return err
		}
		for i, row := range rows {
			if s := some[i].Shard; row == "" || overtaken.Has(s) {
				overtaken.Add(s)
			} else if err := load(auditrec.Roster(row)); err != nil {
				return fmt.Errorf("shard %d: %w", s, err)
			} else {
				f.loaded[s] = append(f.loaded[s], refs[i])
			}
		}
		refs = refs[len(some):]
	}
	f.stale = overtaken
	return nil
}
