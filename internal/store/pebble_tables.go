package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

var _ Tables = (*Pebble)(nil)

// A cell is stored under cellPrefix, its shard, its key, endOfKey and its field.
// Zero bytes in the key are escaped, so the rows of a key lie together, and so do
// the keys with a prefix.
const (
	zeroInKey = "\x00\xff"
	endOfKey  = "\x00\x01"
	pastKey   = "\x00\x02" // sorts after all rows of a key, and before the next key
)

func appendKey(b []byte, s Shard, key string) []byte {
	return append(append(b, cellPrefix, byte(s)), strings.ReplaceAll(key, "\x00", zeroInKey)...)
}

func appendCell(b []byte, c Cell) []byte {
	return append(append(appendKey(b, c.Shard, c.Key), endOfKey...), c.Field...)
}

func compareCells(a, b Cell) int {
	if a.Shard != b.Shard {
		return cmp.Compare(a.Shard, b.Shard)
	}
	if order := strings.Compare(a.Key, b.Key); order != 0 {
		return order
	}
	return strings.Compare(a.Field, b.Field)
}

// sortedPlaces returns the indexes of a list in the order of their items.
func sortedPlaces[T any](list []T, compare func(a, b T) int) []int {
	places := make([]int, len(list))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(i, j int) int { return compare(list[i], list[j]) })
	return places
}

func (p *Pebble) readShardHeads() error {
	return p.iterate(&pebble.IterOptions{LowerBound: key(shardHeadPrefix), UpperBound: key(shardHeadPrefix + 1)}, func(it *pebble.Iterator) {
		for ok := it.First(); ok; ok = it.Next() {
			p.shardHeads[it.Key()[1]] = string(it.Value())
		}
	})
}

// iterate lends out an iterator. After a failed write the database may show rows
// that the disk lacks, so reads then fail too.
func (p *Pebble) iterate(options *pebble.IterOptions, use func(*pebble.Iterator)) error {
	if err := p.enter(); err != nil {
		return err
	}
	defer p.inUse.RUnlock()
	it, err := p.db.NewIter(options)
	if err != nil {
		return err
	}
	use(it)
	err = it.Close()
	return cmp.Or(p.Err(), err)
}

// Heads implements [Tables].
func (p *Pebble) Heads(_ context.Context, shards []Shard) ([]string, error) {
	p.tablesMu.Lock()
	defer p.tablesMu.Unlock()
	heads := make([]string, len(shards))
	for i, s := range shards {
		heads[i] = p.shardHeads[s]
	}
	return heads, p.Err()
}

// Get implements [Tables]. One iterator seeks the cells in order, so that
// neighbours share the work of finding their file and block.
func (p *Pebble) Get(_ context.Context, cells []Cell, _ HeadCheck) ([]string, error) {
	values := make([]string, len(cells))
	// Many cells that are asked for are new, so the last level's filters pay too.
	err := p.iterate(&pebble.IterOptions{UseL6Filters: true}, func(it *pebble.Iterator) {
		var name []byte
		for _, i := range sortedPlaces(cells, compareCells) {
			if name = appendCell(name[:0], cells[i]); it.SeekPrefixGE(name) {
				values[i] = string(it.Value())
			}
			if it.Error() != nil {
				return // the next seek would clear it
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// Scan implements [Tables]. A cursor is the first field of its page.
func (p *Pebble) Scan(_ context.Context, scans []Scan, _ HeadCheck) ([]Page, error) {
	pages := make([]Page, len(scans))
	err := p.iterate(nil, func(it *pebble.Iterator) {
		var from, to []byte
		byKey := func(a, b Scan) int { return compareCells(Cell{a.Shard, a.Key, ""}, Cell{b.Shard, b.Key, ""}) }
		for _, i := range sortedPlaces(scans, byKey) {
			scan, page := scans[i], &pages[i]
			from = appendCell(from[:0], Cell{scan.Shard, scan.Key, scan.Cursor})
			to = append(appendKey(to[:0], scan.Shard, scan.Key), pastKey...)
			it.SetBounds(from, to)
			for ok := it.SeekGE(from); ok && it.Error() == nil; ok = it.Next() {
				field := string(it.Key()[len(to):])
				if len(page.Rows) == pageRows {
					page.Next = field
					break
				}
				page.Rows = append(page.Rows, Row{field, string(it.Value())})
			}
			if it.Error() != nil {
				return
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return pages, nil
}

// Keys implements [Tables], at a cost that follows the keys that it finds. No
// iterator is open during a visit, since it would keep replaced files on the disk.
func (p *Pebble) Keys(ctx context.Context, prefix string, visit func([]Scan) error) error {
	for s := range Shards {
		start := appendKey(nil, Shard(s), prefix)
		bounds := pebble.IterOptions{LowerBound: start, UpperBound: pastPrefix(start)}
		for more := true; more; {
			var found []Scan
			err := p.iterate(&bounds, func(it *pebble.Iterator) {
				for more = it.First(); more && len(found) < keysAtOnce; more = it.SeekGE(bounds.LowerBound) {
					escaped, _, _ := bytes.Cut(it.Key()[2:], []byte(endOfKey))
					key := strings.ReplaceAll(string(escaped), zeroInKey, "\x00")
					found = append(found, Scan{Shard: Shard(s), Key: key})
					bounds.LowerBound = append(appendKey(nil, Shard(s), key), pastKey...)
				}
			})
			if err = cmp.Or(err, ctx.Err()); err == nil && found != nil {
				err = visit(found)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// pastPrefix returns the least key that sorts after all those with a prefix,
// which must have a byte below 0xff.
func pastPrefix(prefix []byte) []byte {
	past := bytes.Clone(prefix)
	for past[len(past)-1] == 0xff {
		past = past[:len(past)-1]
	}
	past[len(past)-1]++
	return past
}

// Commit implements [Tables]. It does not wait for the disk: the journal shares
// Pebble's write-ahead log, so its next entry makes the commit durable.
func (p *Pebble) Commit(ctx context.Context, commits []Commit) (refused []Shard, err error) {
	if err := p.awaitCompaction(ctx); err != nil {
		return nil, err
	}
	// One batch for all shards could outgrow a memtable, and would take its room from the cache.
	for _, c := range commits {
		made, err := p.commitShard(c)
		if err != nil {
			return nil, err
		}
		if !made {
			refused = append(refused, c.Shard)
		}
	}
	return refused, nil
}

func (p *Pebble) commitShard(c Commit) (made bool, err error) {
	p.tablesMu.Lock()
	defer p.tablesMu.Unlock()
	if head := p.shardHeads[c.Shard]; head == c.NewHead || head != c.OldHead {
		return head == c.NewHead, nil
	}
	batch := new(pebble.Batch)
	_ = batch.Set([]byte(formatKey), formatValue, nil)
	_ = batch.Set([]byte{shardHeadPrefix, byte(c.Shard)}, []byte(c.NewHead), nil)
	var name []byte
	for _, w := range c.Writes {
		name = appendCell(name[:0], Cell{c.Shard, w.Key, w.Field})
		addWrite(batch, name, w.Value)
	}
	if err := p.write(batch, pebble.NoSync); err != nil {
		return false, err
	}
	p.shardHeads[c.Shard] = c.NewHead
	return true, nil
}

// maxSublevels bounds the files of level 0 that a read of one cell has to ask.
const maxSublevels = 20

// awaitCompaction holds up a writer that has outrun compaction, unless the disk has
// failed. It looks once for each memtable, since no more flushes can have come.
func (p *Pebble) awaitCompaction(ctx context.Context) error {
	written := p.written.Load()
	for written-p.pacedAt.Load() >= memTableBytes && p.Err() == nil {
		if err := p.enter(); err != nil {
			return err
		}
		sublevels := p.db.Metrics().Levels[0].Sublevels
		if p.inUse.RUnlock(); sublevels <= maxSublevels {
			p.pacedAt.Store(written)
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return p.Err()
}

// addWrite copies the value once, straight into the batch.
func addWrite(batch *pebble.Batch, name []byte, value string) {
	if value == "" {
		_ = batch.Delete(name, nil)
		return
	}
	set := batch.SetDeferred(len(name), len(value))
	copy(set.Key, name)
	copy(set.Value, value)
	_ = set.Finish()
}
