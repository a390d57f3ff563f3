package accesslog

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// A table is where the lists of one kind are: patients' logs, or readers' timelines.
// In each shard it spreads them over a few keys, by which they can be listed.
type table struct{ directories, pages [keysPerShard]string }

const keysPerShard = 64

var logs, timelines = newTable("l"), newTable("w")

func newTable(prefix string) *table {
	t := new(table)
	for i := range keysPerShard {
		t.directories[i], t.pages[i] = fmt.Sprintf("%sd%02d", prefix, i), fmt.Sprintf("%sp%02d", prefix, i)
	}
	return t
}

// keyOf uses other bits of the hash than [shard.Of] does.
func keyOf(owner string) uint64 { return xxhash.Sum64String(owner) >> 8 % keysPerShard }

func (t *table) directoryCell(owner string) store.Cell {
	return store.Cell{Shard: shard.Of(owner), Key: t.directories[keyOf(owner)], Field: owner}
}

// scans returns the keys that have a shard's directories.
func (t *table) scans(s store.Shard) []store.Scan {
	scans := make([]store.Scan, keysPerShard)
	for i, key := range &t.directories {
		scans[i] = store.Scan{Shard: s, Key: key}
	}
	return scans
}

// A directory is the first row of a sorted list that is cut into pages. It holds the
// newest page itself, so a short list is one row, and adding to the end of a long one
// touches no other.
//
// An older page is named by the hash of its content. A reader who finds it gone knows
// that the directory has changed, and never gets a page that belongs to another version.
type directory struct {
	table  *table
	owner  string // the patient or the reader
	older  []pageRef
	notes  string // see packNotes
	newest string
}

// A pageRef is what a directory says of an older page.
type pageRef struct {
	hash uint64
	// The items from this bound on belong to later pages. It is a time, unless the page
	// was cut between items of one time. Then boundItem is a page with the first of them.
	boundTime int64
	boundItem string

	// These are zero in a timeline.
	summary auditrec.Summary
}

func (d *directory) empty() bool { return len(d.older) == 0 && d.newest == "" }

func (d *directory) pageCell(hash uint64) store.Cell {
	field := binary.BigEndian.AppendUint64([]byte(d.owner), hash)
	return store.Cell{Shard: shard.Of(d.owner), Key: d.table.pages[keyOf(d.owner)], Field: string(field)}
}

func (d *directory) pack() string {
	if d.empty() && d.notes == "" {
		return ""
	}
	w := make(pack.Writer, 0, 32*len(d.older)+len(d.notes)+8)
	w.Len(len(d.older))
	var bound int64
	for _, ref := range d.older {
		w.Hash(ref.hash)
		w.Int(ref.boundTime - bound)
		w.Text(ref.boundItem)
		w.Len(ref.summary.Accesses)
		if bound = ref.boundTime; ref.summary.Accesses > 0 {
			w.Int(bound - int64(ref.summary.Covered.First))
			w.Int(bound - int64(ref.summary.Covered.Last))
		}
	}
	w.Text(d.notes)
	w.Len(len(d.newest))
	return string(w) + d.newest
}

func (t *table) unpackDirectory(owner, row string) (directory, error) {
	d := directory{table: t, owner: owner}
	if row == "" {
		return d, nil
	}
	r := pack.NewReader(row)
	d.older = make([]pageRef, r.Len())
	var bound int64
	for i := range d.older {
		ref := &d.older[i]
		ref.hash = r.Hash()
		bound += r.Int()
		ref.boundTime, ref.boundItem = bound, r.Text()
		if ref.summary.Accesses = int(r.Uint()); ref.summary.Accesses > 0 {
			ref.summary.Covered = auditrec.Period{First: auditrec.Moment(bound - r.Int()), Last: auditrec.Moment(bound - r.Int())}
		}
	}
	d.notes, d.newest = r.Text(), r.Text()
	if err := r.Err(); err != nil {
		return d, fmt.Errorf("read a directory of pages in shard %d: %w", shard.Of(owner), err)
	}
	return d, nil
}

// olderSummary sums up all pages but the newest.
func (d *directory) olderSummary() (sum auditrec.Summary) {
	for i := range d.older {
		sum.Join(d.older[i].summary)
	}
	return sum
}

// A codec packs the items of one kind of list into pages.
type codec[T any] interface {
	Time(item *T) int64
	Compare(a, b *T) int
	// Pack returns a page with the first n of some items, at least one.
	Pack(items []T) (page string, n int)
	// Unpack appends a page's items. The empty page has none.
	Unpack(to []T, page string) ([]T, error)
	// Describe fills in the rest of a page's reference.
	Describe(ref *pageRef, items []T)
}

// isFull says when to cut a page, which then has from a half to twice the usual size.
// Were a few items left over, a list that grows at its front would be all tiny pages.
func isFull(bytes, usual, packed, left int) bool {
	return bytes >= usual && 2*left >= packed || bytes >= 2*usual
}

// isBefore reports whether an item is before a page's bound.
func isBefore[T any](c codec[T], item *T, ref *pageRef) bool {
	if t := c.Time(item); t != ref.boundTime || ref.boundItem == "" {
		return t < ref.boundTime
	}
	bound, _ := c.Unpack(nil, ref.boundItem)
	return len(bound) > 0 && c.Compare(item, &bound[0]) < 0
}

// pageOf returns the number of the page where an item belongs. The newest is last.
func pageOf[T any](c codec[T], d *directory, item *T) int {
	return sort.Search(len(d.older), func(i int) bool { return isBefore(c, item, &d.older[i]) })
}

// A rewrite is a change to some pages of a list.
type rewrite struct {
	directory
	row     string // of the directory, as it is stored
	touched []touchedPage
}

// A touchedPage is a page with the range of the new items that belong in it.
type touchedPage struct {
	number   int
	from, to int
	page     string
}

// route finds the pages for n new items, which are in order.
func route[T any](c codec[T], w *rewrite, n int, item func(i int) *T) {
	for from := 0; from < n; {
		number, to := pageOf(c, &w.directory, item(from)), n
		if number < len(w.older) {
			to = from + 1 + sort.Search(n-from-1, func(i int) bool { return !isBefore(c, item(from+1+i), &w.older[number]) })
		}
		w.touched, from = append(w.touched, touchedPage{number: number, from: from, to: to}), to
	}
}

// replacePages gives each touched page the items that merge returns, and cuts it if it has
// grown too large. Merge reports whether anything changed. The directory is left to save.
func replacePages[T any](tx *shard.Tx, c codec[T], w *rewrite, merge func(touchedPage) ([]T, bool, error)) error {
	var older []pageRef
	next := 0
	for _, t := range w.touched {
		items, changed, err := merge(t)
		if err != nil {
			return err
		}
		if !changed {
			continue
		}
		older, next = append(older, w.older[next:t.number]...), min(t.number+1, len(w.older))
		isNewest := t.number == len(w.older)
		if isNewest {
			w.newest = ""
		} else {
			tx.Set(w.pageCell(w.older[t.number].hash), "")
		}
		for len(items) > 0 {
			page, n := c.Pack(items)
			var ref pageRef
			switch {
			case n < len(items):
				if ref.boundTime = c.Time(&items[n]); ref.boundTime == c.Time(&items[n-1]) {
					ref.boundItem, _ = c.Pack(items[n : n+1])
				}
			case isNewest:
				w.newest, items = page, nil
				continue
			default:
				ref.boundTime, ref.boundItem = w.older[t.number].boundTime, w.older[t.number].boundItem
			}
			ref.hash = xxhash.Sum64String(page)
			c.Describe(&ref, items[:n])
			tx.Set(w.pageCell(ref.hash), page)
			older, items = append(older, ref), items[n:]
		}
	}
	w.older = slices.Concat(older, w.older[next:])
	return nil
}

// save writes the directory, if it has changed.
func (w *rewrite) save(tx *shard.Tx) (changed bool) {
	row := w.pack()
	if changed = row != w.row; changed {
		tx.Set(w.table.directoryCell(w.owner), row)
	}
	return changed
}
