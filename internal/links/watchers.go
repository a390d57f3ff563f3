package links

import (
	"context"
	"fmt"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// watchersOf returns the list of one shard's resources that have looked up a name. So a
// hospital that every record refers to has its watchers spread over all shards. The list
// only grows: a resource that no longer needs the name is linked once too often, and to no effect.
func watchersOf(s store.Shard, name fhir.Name) shard.List {
	var w pack.Writer
	name.Write(&w)
	return shard.List{Shard: s, Prefix: watchersPrefix, Name: string(w)}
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
		cells[i] = watchersOf(w.shard, w.name).Page(w.page)
	}
	pages, err := f.Tx.Pages(ctx, cells)
	for i, page := range pages {
		for _, item := range page.Items {
			r := pack.NewReader(item)
			if f.makeDue(fhir.ReadAddress(r), wakes[i].origin); r.Err() != nil {
				return fmt.Errorf("read the watchers in shard %d: %w", wakes[i].shard, r.Err())
			}
		}
		if page.Older > 0 {
			keepEarliest(f.wakes, wake{shard: wakes[i].shard, name: wakes[i].name, page: page.Older}, wakes[i].origin)
		}
	}
	return err
}
