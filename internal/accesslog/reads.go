package accesslog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// packNotes returns a log's notes. They say whether the patient audits. If the log has
// several pages they also have the days of its reads, which would take all pages to find.
func packNotes(audits, paged bool, reads auditrec.Reads) string {
	if !audits && !paged {
		return ""
	}
	var w pack.Writer
	if w.Bool(audits); paged {
		var names pack.TextList
		sorted := slices.Sorted(maps.Keys(reads))
		for _, name := range sorted {
			names.Add(name)
		}
		w.Len(len(sorted))
		names.Write(&w)
		var previous auditrec.Day
		for _, name := range sorted {
			days := reads[name]
			w.Int(int64(days.Last - previous))
			w.Uint(uint64(days.Last - days.First))
			previous = days.Last
		}
	}
	return string(w)
}

// readNotes adds the days of the reads, if the notes have them.
func readNotes(notes string, reads auditrec.Reads) (audits bool, err error) {
	r := pack.NewReader(notes)
	if audits = r.More() && r.Bool(); r.More() {
		var last auditrec.Day
		for _, name := range r.TextList(nil, r.Len()) {
			last += auditrec.Day(r.Int())
			reads[name] = auditrec.ReadDays{First: last - auditrec.Day(r.Uint()), Last: last}
		}
	}
	if err := r.Err(); err != nil {
		return false, fmt.Errorf("read the notes of a log: %w", err)
	}
	return audits, nil
}

// countReads brings f.reads and the tallies up to date with a log that has been rewritten.
func (f *folder) countReads(ctx context.Context, l *logChange) error {
	s, gained := shard.Of(l.patient), f.merger.gained.reads
	for name, days := range gained {
		f.moveReads(s, name, f.reads[name].Join(days))
	}

	// An indicator that has lost a read on its first or last day may have no other on that day.
	var firstInDoubt, lastInDoubt []string
	for name, lost := range f.merger.lost.reads {
		days := f.reads[name]
		if lost.First <= days.First && gained[name].First != days.First {
			firstInDoubt = append(firstInDoubt, name)
		}
		if lost.Last >= days.Last && gained[name].Last != days.Last {
			lastInDoubt = append(lastInDoubt, name)
		}
	}
	earliest, err := f.findReads(ctx, &l.directory, firstInDoubt, false)
	if err != nil {
		return err
	}
	latest, err := f.findReads(ctx, &l.directory, lastInDoubt, true)
	if err != nil {
		return err
	}
	for _, name := range firstInDoubt {
		f.moveReads(s, name, auditrec.ReadDays{First: earliest[name].First, Last: f.reads[name].Last})
	}
	for _, name := range lastInDoubt {
		f.moveReads(s, name, auditrec.ReadDays{First: f.reads[name].First, Last: latest[name].Last})
	}
	return nil
}

// moveReads sets the days of an indicator's reads, and moves its patient between the counters.
// A counter has an indicator's folded name, and a day as its slot.
func (f *folder) moveReads(s store.Shard, name string, to auditrec.ReadDays) {
	move := func(t shard.Tally, from, to auditrec.Day) {
		if from != to && from != 0 {
			f.tx.Count(s, t, shard.Counter{Name: name, Slot: int32(from)}, -1)
		}
		if from != to && to != 0 {
			f.tx.Count(s, t, shard.Counter{Name: name, Slot: int32(to)}, +1)
		}
	}
	from := f.reads[name]
	move(shard.FirstReads, from.First, to.First)
	move(shard.Reads, from.Last, to.Last)
	if f.reads[name] = to; to == (auditrec.ReadDays{}) {
		delete(f.reads, name)
	}
}

// findReads goes through a log from one end until it has met each of some indicators.
func (f *folder) findReads(ctx context.Context, d *directory, names []string, backward bool) (auditrec.Reads, error) {
	if names == nil {
		return nil, nil
	}
	unread := make([]touchedPage, len(d.older)+1)
	for number := range unread {
		unread[number].number = number
	}
	if backward {
		slices.Reverse(unread)
	}
	found := auditrec.Reads{}
	isMissing := func(name string) bool { return found[name] == auditrec.ReadDays{} }
	for atOnce := 1; len(unread) > 0 && slices.ContainsFunc(names, isMissing); atOnce = min(4*atOnce, pagesAtOnce) {
		some := rewrite{directory: *d, touched: unread[:min(atOnce, len(unread))]}
		if err := f.loadTouched(ctx, []*rewrite{&some}); err != nil {
			return nil, err
		}
		for _, p := range some.touched {
			if err := f.unpack(p.page); err != nil {
				return nil, err
			}
			for i := range f.entries {
				found.Add(&f.entries[i].Entry)
			}
		}
		unread = unread[len(some.touched):]
	}
	return found, nil
}
