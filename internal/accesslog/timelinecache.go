package accesslog

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// A timelineCache has the parts of readers' timelines that an [Auditor] has needed.
// The zero value is empty.
type timelineCache struct {
	codec    timelineCodec
	byReader map[string]*cachedTimeline
	missing  []timelinePage // what walks have lacked since the last load
	stalls   int            // how many loads for the present samples have found a page gone
	bytes    int
}

type cachedTimeline struct {
	directory
	pages [][]auditrec.Stop // the newest is last; nil until loaded
}

type timelinePage struct {
	reader string
	number int // -1 for the directory
}

// walk starts a walk that ends early where it lacks a page, and notes that page as missing.
func (c *timelineCache) walk(at opening) auditrec.Walk {
	t := c.byReader[at.reader]
	if t == nil {
		c.missing = append(c.missing, timelinePage{at.reader, -1})
		return auditrec.Walk{}
	}
	start := pageOf(&c.codec, &t.directory, &auditrec.Stop{Tick: at.tick})
	w := auditrec.NewWalk(at.reader, at.tick, c.page(t, start))
	if len(t.pages) > 1 && t.pages[start] != nil {
		w.MoreEarlier, w.MoreLater = c.beyond(t, start, -1), c.beyond(t, start, +1)
	}
	return w
}

// beyond returns a function that turns the pages in one direction.
func (c *timelineCache) beyond(t *cachedTimeline, start, step int) func() []auditrec.Stop {
	turned := 0
	return func() []auditrec.Stop {
		turned++
		stops := c.page(t, start+turned*step)
		// A walk that has come far is likely to go as far again.
		for ahead := 1; stops == nil && ahead < min(turned, pagesAtOnce); ahead++ {
			c.page(t, start+(turned+ahead)*step)
		}
		return stops
	}
}

func (c *timelineCache) page(t *cachedTimeline, number int) []auditrec.Stop {
	if number < 0 || number >= len(t.pages) {
		return nil
	}
	if t.pages[number] == nil {
		c.missing = append(c.missing, timelinePage{t.owner, number})
	}
	return t.pages[number]
}

// load fetches what is missing.
func (c *timelineCache) load(ctx context.Context, r *shard.Reader) error {
	missing := c.missing
	c.missing = nil
	slices.SortFunc(missing, func(a, b timelinePage) int { return cmp.Or(strings.Compare(a.reader, b.reader), a.number-b.number) })
	var readers []string
	var pages []timelinePage
	for _, p := range slices.Compact(missing) {
		t := c.byReader[p.reader]
		switch {
		case t == nil:
			readers = append(readers, strings.Clone(p.reader))
		case p.number < len(t.older):
			pages = append(pages, p)
		default:
			if err := c.keepPage(t, p.number, t.newest); err != nil {
				return err
			}
		}
	}
	directories, err := timelines.get(ctx, r, readers)
	if err != nil {
		return err
	}
	for i := range directories {
		c.keepDirectory(&directories[i])
	}
	return c.loadPages(ctx, r, pages)
}

func (c *timelineCache) loadPages(ctx context.Context, r *shard.Reader, wanted []timelinePage) error {
	cells, owners := make([]store.Cell, len(wanted)), make([]*cachedTimeline, len(wanted))
	for i, p := range wanted {
		owners[i] = c.byReader[p.reader]
		cells[i] = owners[i].pageCell(owners[i].older[p.number].hash)
	}
	pages, err := r.Get(ctx, cells)
	if slices.Contains(pages, "") {
		c.stalls++
	}
	for i := 0; i < len(pages) && err == nil; i++ {
		switch t := owners[i]; {
		case t != c.byReader[t.owner]: // it was reloaded just now
		case pages[i] != "":
			err = c.keepPage(t, wanted[i].number, pages[i])
		default:
			var d *directory
			if d, err = reload(ctx, r, &t.directory, c.stalls); err == nil {
				c.keepDirectory(d)
			}
		}
	}
	return err
}

func (c *timelineCache) keepDirectory(d *directory) {
	if c.byReader == nil {
		c.byReader = map[string]*cachedTimeline{}
	}
	c.byReader[d.owner] = &cachedTimeline{*d, make([][]auditrec.Stop, len(d.older)+1)}
	c.bytes += 256 + 112*len(d.older) + len(d.newest)
}

func (c *timelineCache) keepPage(t *cachedTimeline, number int, page string) error {
	stops, err := c.codec.Unpack([]auditrec.Stop{}, page)
	t.pages[number] = stops
	for _, s := range stops {
		c.bytes += 24 + len(s.Patient)
	}
	return err
}
