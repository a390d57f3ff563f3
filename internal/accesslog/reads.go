package accesslog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
)

// Most counters of the tally [shard.Reads] have an indicator's folded name and a day,
// and count the patients of whom it was last read then. The others start with a space,
// as no folded name does.
const (
	// With a patient's id after it, this is 1 for each patient who audits. A change
	// by zero says that their log or their commands have changed.
	auditorCounter = " a"
	// This is always zero. A change says that reads on its day or later have changed.
	changeCounter = " c"
)

// packNotes returns a log's notes. They say whether the patient audits. If the log has
// several pages they also have its last reads, which would take all pages to find.
func packNotes(audits, paged bool, last auditrec.LastReads) string {
	if !audits && !paged {
		return ""
	}
	var w pack.Writer
	if w.Bool(audits); paged {
		var names textList
		sorted := slices.Sorted(maps.Keys(last))
		for _, name := range sorted {
			names.add(name)
		}
		w.Len(len(sorted))
		names.write(&w)
		var previous auditrec.Day
		for _, name := range sorted {
			w.Int(int64(last[name] - previous))
			previous = last[name]
		}
	}
	return string(w)
}

// readNotes adds the last reads, if the notes have them.
func readNotes(notes string, last auditrec.LastReads) (audits bool, err error) {
	r := pack.NewReader(notes)
	if audits = r.More() && r.Bool(); r.More() {
		var day auditrec.Day
		for _, name := range readTexts(nil, r, r.Len()) {
			day += auditrec.Day(r.Int())
			last[name] = day
		}
	}
	if err := r.Err(); err != nil {
		return false, fmt.Errorf("read the notes of a log: %w", err)
	}
	return audits, nil
}

func (f *folder) countAuditor(l *logChange, audited bool) {
	if l.auditor || audited && f.merger.gained.Accesses+f.merger.lost.Accesses > 0 {
		f.tx.Count(shard.Of(l.patient), shard.Reads, shard.Counter{Name: auditorCounter + l.patient}, int64(bitIf(!audited, 1)))
	}
}

// countReads brings f.lastReads and the tally up to date with a log that has been rewritten.
func (f *folder) countReads(ctx context.Context, l *logChange) error {
	s, gained, lost := shard.Of(l.patient), &f.merger.gained, &f.merger.lost
	move := func(name string, to auditrec.Day) {
		if from := f.lastReads[name]; from != 0 {
			f.tx.Count(s, shard.Reads, shard.Counter{Name: name, Slot: int32(from)}, -1)
		}
		if to == 0 {
			delete(f.lastReads, name)
			return
		}
		f.lastReads[name] = to
		f.tx.Count(s, shard.Reads, shard.Counter{Name: name, Slot: int32(to)}, +1)
	}
	for _, d := range [...]*difference{gained, lost} {
		if len(d.reads) > 0 {
			f.tx.Count(s, shard.Reads, shard.Counter{Name: changeCounter, Slot: int32(d.earliest.Day())}, 0)
		}
	}
	for name, day := range gained.reads {
		if day > f.lastReads[name] {
			move(name, day)
		}
	}

	var doubtful []string
	for name, day := range lost.reads {
		if day >= f.lastReads[name] && day > gained.reads[name] {
			doubtful = append(doubtful, name)
		}
	}
	if doubtful == nil {
		return nil
	}
	found, err := f.findLastReads(ctx, &l.directory, doubtful)
	if err != nil {
		return err
	}
	for _, name := range doubtful {
		if found[name] != f.lastReads[name] {
			move(name, found[name])
		}
	}
	return nil
}

// findLastReads goes back through a log until it has met each of some indicators.
func (f *folder) findLastReads(ctx context.Context, d *directory, names []string) (found auditrec.LastReads, err error) {
	found = auditrec.LastReads{}
	for pages, older, atOnce := []string{d.newest}, d.older, 1; ; atOnce = min(4*atOnce, pagesAtOnce) {
		for _, page := range pages {
			if f.entries, err = f.logs.Unpack(f.entries[:0], page); err != nil {
				return nil, err
			}
			for i := range f.entries {
				found.Add(&f.entries[i].Entry)
			}
		}
		if len(older) == 0 || !slices.ContainsFunc(names, func(name string) bool { return found[name] == 0 }) {
			return found, nil
		}
		rest := max(0, len(older)-atOnce)
		if pages, err = f.getPages(ctx, d.appendCells(nil, older[rest:])); err != nil {
			return nil, err
		}
		older = older[:rest]
	}
}
