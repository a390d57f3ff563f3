package accesslog

import (
	"context"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
)

// Logs lets use go once through the log under each of some ids, however long it is.
// Accesses outside the period may be left out.
func Logs(ctx context.Context, from shard.Source, patients []string, period auditrec.Period, use func(i int, log auditrec.Log)) error {
	l := borrowLoader()
	defer returnLoader(l)
	return l.many(ctx, from, patients, period, func(*directory) bool { return false }, use)
}

// Timelines returns each reader's stops in the ticks that start in a period, in order.
func Timelines(ctx context.Context, from shard.Source, readers []string, period auditrec.Period) ([][]auditrec.Stop, error) {
	directories, err := timelines.get(ctx, from, readers)
	if err != nil {
		return nil, err
	}
	var codec timelineCodec
	all := make([][]auditrec.Stop, len(readers))
	for i := range directories {
		stops, err := codec.read(ctx, from, &directories[i], period)
		if err != nil {
			return nil, err
		}
		all[i] = slices.DeleteFunc(stops, func(s auditrec.Stop) bool { return s.Tick.Start() < period.First || s.Tick.Start() > period.Last })
	}
	return all, nil
}

// read returns the stops on a timeline's pages for a period. It starts over if the owner replaces one meanwhile.
func (c *timelineCodec) read(ctx context.Context, from shard.Source, d *directory, period auditrec.Period) (stops []auditrec.Stop, err error) {
	for stalls := 1; ; stalls++ {
		part := *d
		part.narrow(int64(period.First.Tick()), int64(period.Last.Tick()))
		pages, err := from.Get(ctx, part.appendCells(nil, part.older))
		if err != nil {
			return nil, err
		}
		if !slices.Contains(pages, "") {
			pages = append(pages, part.newest)
			for i := 0; i < len(pages) && err == nil; i++ {
				stops, err = c.Unpack(stops, pages[i])
			}
			return stops, err
		}
		if d, err = reload(ctx, from, d, stalls); err != nil {
			return nil, err
		}
	}
}
