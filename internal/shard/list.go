package shard

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A List holds texts in pages, so that adding to it costs the same at any length.
// Page 0 is the newest. When it is full it gets the next number, and starts afresh.
type List struct {
	Shard  store.Shard
	Prefix string // of its key
	Name   string
}

// itemsOnPage bounds a page.
const itemsOnPage = 32

// Bucket returns a key for a row among many. A key for each row would take Redis more
// room than the row, and one for all would be too large to move to another node.
func Bucket(prefix, name string) string {
	const digits = "0123456789abcdef"
	n := xxhash.Sum64String(name) >> 60
	return prefix + digits[n:n+1]
}

// Page returns where a page of the list is.
func (l List) Page(number uint64) store.Cell {
	var field pack.Writer
	field.Uint(number)
	return store.Cell{Shard: l.Shard, Key: Bucket(l.Prefix, l.Name), Field: string(field) + l.Name}
}

// A Page is part of a [List].
type Page struct {
	Older uint64 // the number of the page before, or 0
	Items []string
}

func (p *Page) pack() string {
	var w pack.Writer
	w.Uint(p.Older)
	w.Texts(p.Items)
	return string(w)
}

// Pages reads pages of lists. One that does not exist is empty.
func (tx *Tx) Pages(ctx context.Context, cells []store.Cell) ([]Page, error) {
	rows, err := tx.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	pages := make([]Page, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		pages[i], err = UnpackPage(cells[i], rows[i])
	}
	return pages, err
}

// UnpackPage reads the row of a page.
func UnpackPage(c store.Cell, row string) (p Page, err error) {
	if r := pack.NewReader(row); r.More() {
		if p = (Page{r.Uint(), r.Texts(nil)}); r.Err() != nil {
			return p, fmt.Errorf("read a list in shard %d: %w", c.Shard, r.Err())
		}
	}
	return p, nil
}

// ListName returns the name of the list that a page's field belongs to.
func ListName(field string) string {
	r := pack.NewReader(field)
	r.Uint()
	return r.All()
}

// SetPage writes a page that has lost some items. One that has none left still leads to the older ones.
func (tx *Tx) SetPage(c store.Cell, p Page) {
	if len(p.Items) == 0 && p.Older == 0 {
		tx.Set(c, "")
	} else {
		tx.Set(c, p.pack())
	}
}

func (tx *Tx) newestPages(ctx context.Context, lists []List) ([]Page, error) {
	cells := make([]store.Cell, len(lists))
	for i, l := range lists {
		cells[i] = l.Page(0)
	}
	return tx.Pages(ctx, cells)
}

// Append adds items to lists.
func (tx *Tx) Append(ctx context.Context, items map[List][]string) error {
	lists := slices.Collect(maps.Keys(items))
	pages, err := tx.newestPages(ctx, lists)
	for i, p := range pages {
		for _, item := range items[lists[i]] {
			if len(p.Items) == itemsOnPage {
				tx.Set(lists[i].Page(p.Older+1), p.pack())
				p = Page{Older: p.Older + 1}
			}
			p.Items = append(p.Items, item)
		}
		tx.Set(lists[i].Page(0), p.pack())
	}
	return err
}

// Drop deletes lists.
func (tx *Tx) Drop(ctx context.Context, lists []List) error {
	pages, err := tx.newestPages(ctx, lists)
	for i, p := range pages {
		for number := uint64(0); number <= p.Older && (p.Items != nil || p.Older > 0); number++ {
			tx.Set(lists[i].Page(number), "")
		}
	}
	return err
}
