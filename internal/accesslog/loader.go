package accesslog

import (
	"context"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// These keep one read of the store to a few megabytes.
const (
	pagesAtOnce = 256
	keysAtOnce  = 8
)

// A loader reads logs while their owners may be changing them. The zero value is ready.
type loader struct {
	codec   logCodec
	entries []entry
}

// unpack puts a page's entries in l.entries.
func (l *loader) unpack(page string) (err error) {
	l.entries, err = l.codec.Unpack(l.entries[:0], page)
	return err
}

func (d *directory) appendCells(cells []store.Cell, pages []pageRef) []store.Cell {
	for i := range pages {
		cells = append(cells, d.pageCell(pages[i].hash))
	}
	return cells
}

// get fetches the directories of some patients or readers.
func (t *table) get(ctx context.Context, from shard.Source, owners []string) ([]directory, error) {
	cells := make([]store.Cell, len(owners))
	for i, owner := range owners {
		cells[i] = t.directoryCell(owner)
	}
	rows, err := from.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	directories := make([]directory, len(rows))
	for i, row := range rows {
		if directories[i], err = t.unpackDirectory(owners[i], row); err != nil {
			return nil, err
		}
	}
	return directories, nil
}

// eachLog visits the directory of each patient in a shard.
func eachLog(ctx context.Context, from shard.Source, s store.Shard, visit func(*directory) error) error {
	for scans := range slices.Chunk(logs.scans(s), keysAtOnce) {
		keys, err := from.Rows(ctx, scans)
		if err != nil {
			return err
		}
		for _, row := range slices.Concat(keys...) {
			d, err := logs.unpackDirectory(row.Field, row.Value)
			if err == nil && d.owner != "" {
				err = visit(&d)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// many lets use go once through each of many patients' logs, in few reads of the store. For a log
// that is to be skipped, use gets nil instead. Pages that are wholly outside the period may be left out.
func (l *loader) many(ctx context.Context, r shard.Source, patients []string, period auditrec.Period, skip func(*directory) bool, use func(i int, log auditrec.Log)) error {
	for done := 0; done < len(patients); {
		directories, err := logs.get(ctx, r, patients[done:min(done+pagesAtOnce, len(patients))])
		if err != nil {
			return err
		}
		for len(directories) > 0 {
			var cells []store.Cell
			var ends []int // of each log's cells
			for i := 0; i < len(directories) && len(cells) < pagesAtOnce; i++ {
				if d := &directories[i]; !skip(d) {
					d.narrow(int64(period.First), int64(period.Last))
					cells = d.appendCells(cells, d.older[:min(len(d.older), pagesAtOnce)])
				}
				ends = append(ends, len(cells))
			}
			pages, err := r.Get(ctx, cells)
			if err != nil {
				return err
			}
			start := 0
			for i, end := range ends {
				if d := &directories[i]; skip(d) {
					use(done, nil)
				} else if err := l.read(ctx, r, d, pages[start:end], func(log auditrec.Log) { use(done, log) }); err != nil {
					return err
				}
				start, done = end, done+1
			}
			directories = directories[len(ends):]
		}
	}
	return nil
}

var allTime = auditrec.Period{Last: auditrec.EndOfTime}

// profiles gives use each patient's profile for windows inside a period, or nil for a long log.
func (l *loader) profiles(ctx context.Context, r shard.Source, patients []string, period auditrec.Period, use func(i int, p auditrec.Profile)) error {
	return l.many(ctx, r, patients, period, (*directory).isLong, func(i int, log auditrec.Log) {
		if log == nil {
			use(i, nil)
		} else {
			use(i, auditrec.ProfileOf(log, period.Last))
		}
	})
}

// narrow drops the pages that are wholly outside two times, which count as the list's codec has them.
func (d *directory) narrow(first, last int64) {
	if end := slices.IndexFunc(d.older, func(ref pageRef) bool { return ref.boundTime > last }); end >= 0 {
		d.older, d.newest = d.older[:end+1], ""
	}
	for len(d.older) > 0 && d.older[0].boundTime < first {
		d.older = d.older[1:]
	}
}

func (d *directory) isLong() bool { return d.olderSummary().Accesses > auditrec.LongLog }

// read lets use go once through a log whose directory is at hand, and perhaps its first pages.
func (l *loader) read(ctx context.Context, r shard.Source, d *directory, pages []string, use func(auditrec.Log)) (err error) {
	use(func(yield func(*auditrec.Entry) bool) { err = l.walk(ctx, r, d, pages, yield) })
	return err
}

// maxStalls is how often in a row a page may be gone before a reader gives up.
const maxStalls = 16

// walk yields a log's entries. If the owner replaces a page before it is fetched, the
// walk goes on from where it was, in the log as it is then.
func (l *loader) walk(ctx context.Context, r shard.Source, d *directory, pages []string, yield func(*auditrec.Entry) bool) (err error) {
	var last entry // that was yielded
	for number, stalls := 0, 0; number <= len(d.older); {
		page := d.newest
		if number < len(d.older) {
			if len(pages) == 0 {
				if pages, err = r.Get(ctx, d.appendCells(nil, d.older[number:min(number+pagesAtOnce, len(d.older))])); err != nil {
					return err
				}
			}
			if page, pages = pages[0], pages[1:]; page == "" {
				stalls++
				if d, err = reload(ctx, r, d, stalls); err != nil {
					return err
				}
				number, pages = pageOf(&l.codec, d, &last), nil
				continue
			}
		}
		if err := l.unpack(page); err != nil {
			return err
		}
		entries := l.entries
		for len(entries) > 0 && entries[0].Compare(&last.Entry) <= 0 {
			entries = entries[1:]
		}
		for i := range entries {
			if !yield(&entries[i].Entry) {
				return nil
			}
		}
		if number++; len(entries) > 0 {
			last, stalls = entries[len(entries)-1], 0
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// reload fetches a directory again, because one of its pages is gone.
func reload(ctx context.Context, r shard.Source, d *directory, stalls int) (*directory, error) {
	found, err := d.table.get(ctx, r, []string{d.owner})
	if err != nil {
		return nil, err
	}
	if stalls <= maxStalls {
		return &found[0], nil
	}
	if slices.Equal(found[0].older, d.older) {
		return nil, missingPage(shard.Of(d.owner))
	}
	return nil, shard.ErrBehind // it changes faster than it can be read, which will pass
}
