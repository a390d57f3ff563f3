package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/pack"
)

var _ Tables = (*Redis)(nil)

// These bound one round trip, so that it fits the client's timeout and the
// server's memory.
const (
	cellsPerPipeline = 4096
	scansPerPipeline = 1024
)

// runs cuts a list into runs of items that go together, of at most some length.
func runs[T any](list []T, longest int, together func(a, b T) bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := list; len(rest) > 0; {
			n := 1
			for n < min(len(rest), longest) && together(rest[0], rest[n]) {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// A tableRead is a pipeline that reads each shard's head ahead of its keys. The two
// share a slot and so a connection, and a server that rolls back breaks that.
type tableRead struct {
	redis.Pipeliner
	space keyspace
	heads [Shards]*redis.StringCmd
}

func (r *Redis) newRead() (*tableRead, error) {
	space, err := r.keyspace()
	return &tableRead{Pipeliner: r.client.Pipeline(), space: space}, err
}

// key returns the name of a key that is about to be read.
func (t *tableRead) key(ctx context.Context, s Shard, key string) string {
	if t.heads[s] == nil {
		t.heads[s] = t.Get(ctx, t.space.head(s))
	}
	return t.space.key(s, key)
}

// run sends the commands and checks the heads. The read is then ready for more.
func (t *tableRead) run(ctx context.Context, check HeadCheck) error {
	defer clear(t.heads[:])
	// Exec returns the first error only, which may be no more than a missing head.
	commands, err := t.Exec(ctx)
	for i := 0; i < len(commands) && (err == nil || errors.Is(err, redis.Nil)); i++ {
		err = commands[i].Err()
	}
	if err != nil && !errors.Is(err, redis.Nil) {
		return failed("read tables", err)
	}
	for s, head := range &t.heads {
		if head != nil && check != nil {
			if err := check(Shard(s), head.Val()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Heads implements [Tables].
func (r *Redis) Heads(ctx context.Context, shards []Shard) ([]string, error) {
	read, err := r.newRead()
	if err != nil {
		return nil, err
	}
	for _, s := range shards {
		read.key(ctx, s, "")
	}
	var found [Shards]string
	if err := read.run(ctx, func(s Shard, head string) error { found[s] = head; return nil }); err != nil {
		return nil, err
	}
	heads := make([]string, len(shards))
	for i, s := range shards {
		heads[i] = found[s]
	}
	return heads, nil
}

// Get implements [Tables], with one command for the cells of a key.
func (r *Redis) Get(ctx context.Context, cells []Cell, check HeadCheck) ([]string, error) {
	read, err := r.newRead()
	if err != nil {
		return nil, err
	}
	order := sortedPlaces(cells, func(a, b Cell) int {
		if a.Shard != b.Shard {
			return acrossNodes(a.Shard, b.Shard)
		}
		return strings.Compare(a.Key, b.Key)
	})
	sameKey := func(i, j int) bool { return cells[i].Shard == cells[j].Shard && cells[i].Key == cells[j].Key }
	values := make([]string, len(cells))
	for places := range slices.Chunk(order, cellsPerPipeline) {
		var replies []*redis.SliceCmd
		var fields []string
		for run := range runs(places, pageRows, sameKey) {
			fields = fields[:0]
			for _, i := range run {
				fields = append(fields, cells[i].Field)
			}
			replies = append(replies, read.HMGet(ctx, read.key(ctx, cells[run[0]].Shard, cells[run[0]].Key), fields...))
		}
		if err := read.run(ctx, check); err != nil {
			return nil, err
		}
		for _, reply := range replies {
			for _, value := range reply.Val() {
				values[places[0]], _ = value.(string)
				places = places[1:]
			}
		}
	}
	return values, nil
}

// Scan implements [Tables].
//
// A cursor of HSCAN means nothing to another server, or to the same after a restart:
// going on from it would skip rows without a sign. So HSCAN reads only the first
// page, which for most keys is all. The cursor of a longer key lists its other fields.
func (r *Redis) Scan(ctx context.Context, scans []Scan, check HeadCheck) ([]Page, error) {
	read, err := r.newRead()
	if err != nil {
		return nil, err
	}
	pages := make([]Page, len(scans))
	order := sortedPlaces(scans, func(a, b Scan) int { return acrossNodes(a.Shard, b.Shard) })
	for places := range slices.Chunk(order, scansPerPipeline) {
		var steps []scanStep
		for _, i := range places {
			if scans[i].Cursor == "" {
				steps = append(steps, read.firstPage(ctx, scans[i], &pages[i]))
			} else {
				steps = append(steps, read.laterPage(ctx, scans[i], &pages[i]))
			}
		}
		for len(steps) > 0 {
			if err := read.run(ctx, check); err != nil {
				return nil, err
			}
			for i, step := range steps {
				steps[i] = step()
			}
			steps = slices.DeleteFunc(steps, func(step scanStep) bool { return step == nil })
		}
	}
	return pages, nil
}

// A scanStep puts a reply on its page. If it has to ask for more, it returns the
// step that takes the next reply.
type scanStep func() scanStep

func (t *tableRead) firstPage(ctx context.Context, scan Scan, page *Page) scanStep {
	reply := t.HScan(ctx, t.key(ctx, scan.Shard, scan.Key), 0, "", pageRows)
	return func() scanStep {
		pairs, cursor := reply.Val()
		page.Rows = slices.Grow(page.Rows, len(pairs)/2)
		for pair := range slices.Chunk(pairs, 2) {
			page.Rows = append(page.Rows, Row{pair[0], pair[1]})
		}
		if cursor == 0 {
			return nil
		}
		return t.otherFields(ctx, scan, page)
	}
}

func (t *tableRead) otherFields(ctx context.Context, scan Scan, page *Page) scanStep {
	reply := t.HKeys(ctx, t.key(ctx, scan.Shard, scan.Key))
	return func() scanStep {
		onPage := make(map[string]bool, len(page.Rows))
		for _, row := range page.Rows {
			onPage[row.Field] = true
		}
		var others pack.Writer
		for _, field := range reply.Val() {
			if !onPage[field] {
				others.Text(field)
			}
		}
		page.Next = string(others)
		return nil
	}
}

func (t *tableRead) laterPage(ctx context.Context, scan Scan, page *Page) scanStep {
	var fields []string
	others := pack.NewReader(scan.Cursor)
	for others.More() && len(fields) < pageRows {
		fields = append(fields, others.Text())
	}
	page.Next = others.Rest()
	reply := t.HMGet(ctx, t.key(ctx, scan.Shard, scan.Key), fields...)
	return func() scanStep {
		for i, value := range reply.Val() {
			if value, there := value.(string); there {
				page.Rows = append(page.Rows, Row{strings.Clone(fields[i]), value})
			}
		}
		return nil
	}
}
