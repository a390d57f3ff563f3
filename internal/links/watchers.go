package links

import (
	"context"
	"fmt"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// A name's watchers are listed in their own shards, so that a hospital which every
// record refers to has its list spread over all. The list only grows: a resource
// that no longer needs the name is linked once too often, and to no effect.

// watchersOnPage bounds a page. A full one gets the next number, and page 0 starts afresh.
const watchersOnPage = 32

// A watcher is a resource that has looked up a name.
type watcher struct {
	cell     store.Cell // of the name's newest page
	name     fhir.Name
	resource fhir.Address
}

type watchersPage struct {
	older     uint64 // the number of the page before, or 0
	resources []fhir.Address
}

func (p *watchersPage) pack() string {
	var w pack.Writer
	w.Uint(p.older)
	for _, a := range p.resources {
		a.Write(&w)
	}
	return string(w)
}

func (f *filing) getWatchers(ctx context.Context, cells []store.Cell) ([]watchersPage, error) {
	rows, err := f.Tx.Get(ctx, cells)
	if err != nil {
		return nil, err
	}
	pages := make([]watchersPage, len(rows))
	for i, row := range rows {
		r := pack.NewReader(row)
		if r.More() {
			pages[i].older = r.Uint()
		}
		for r.More() {
			pages[i].resources = append(pages[i].resources, fhir.ReadAddress(r))
		}
		if err := r.Err(); err != nil {
			return nil, fmt.Errorf("read the watchers in shard %d: %w", cells[i].Shard, err)
		}
	}
	return pages, nil
}

func (f *filing) addWatchers(ctx context.Context, joining []watcher) error {
	var cells []store.Cell
	places := map[store.Cell]int{}
	for _, w := range joining {
		if _, known := places[w.cell]; !known {
			places[w.cell], cells = len(cells), append(cells, w.cell)
		}
	}
	pages, err := f.getWatchers(ctx, cells)
	if err != nil {
		return err
	}
	for _, w := range joining {
		p := &pages[places[w.cell]]
		if len(p.resources) == watchersOnPage {
			f.Tx.Set(watchersCell(w.cell.Shard, w.name, p.older+1), p.pack())
			*p = watchersPage{older: p.older + 1}
		}
		p.resources = append(p.resources, w.resource)
	}
	for i, cell := range cells {
		f.Tx.Set(cell, pages[i].pack())
	}
	return nil
}

// wakesWhenCrowded is how many wakes a batch takes at least, so that a backlog of nothing else still shrinks.
const wakesWhenCrowded = 64

// wakeWatchers makes one page of watchers due for each wake, and leaves the next to a later entry.
func (f *filing) wakeWatchers(ctx context.Context, wakes []wake) error {
	for f.Crowded && len(wakes) > wakesWhenCrowded {
		last := wakes[len(wakes)-1]
		keepEarliest(f.wakes, wake{shard: last.shard, name: last.name, page: last.page}, last.origin)
		wakes = wakes[:len(wakes)-1]
	}
	cells := make([]store.Cell, len(wakes))
	for i, w := range wakes {
		cells[i] = watchersCell(w.shard, w.name, w.page)
	}
	pages, err := f.getWatchers(ctx, cells)
	for i, page := range pages {
		for _, resource := range page.resources {
			f.makeDue(resource, wakes[i].origin)
		}
		if page.older > 0 {
			keepEarliest(f.wakes, wake{shard: wakes[i].shard, name: wakes[i].name, page: page.older}, wakes[i].origin)
		}
	}
	return err
}
