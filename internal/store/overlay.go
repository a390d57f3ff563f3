package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Overlay returns tables that start as base is and keep their commits in memory,
// so that base never changes.
func Overlay(base Tables) Tables {
	return &overlay{base: base, heads: map[Shard]string{}, written: map[Scan]map[string]string{}}
}

type overlay struct {
	base Tables

	mu      sync.RWMutex
	heads   map[Shard]string
	written map[Scan]map[string]string // by key and field; an empty value hides the row of base
}

func (o *overlay) head(s Shard, inBase string) string {
	if head, committed := o.heads[s]; committed {
		return head
	}
	return inBase
}

// checkOurs shows a check our heads in place of those of base.
func (o *overlay) checkOurs(check HeadCheck) HeadCheck {
	if check == nil {
		return nil
	}
	return func(s Shard, head string) error { return check(s, o.head(s, head)) }
}

func (o *overlay) Heads(ctx context.Context, shards []Shard) ([]string, error) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	heads, err := o.base.Heads(ctx, shards)
	for i := range heads {
		heads[i] = o.head(shards[i], heads[i])
	}
	return heads, err
}

func (o *overlay) Get(ctx context.Context, cells []Cell, check HeadCheck) ([]string, error) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	values, err := o.base.Get(ctx, cells, o.checkOurs(check))
	for i, c := range cells[:len(values)] {
		if value, written := o.written[Scan{Shard: c.Shard, Key: c.Key}][c.Field]; written {
			values[i] = value
		}
	}
	return values, err
}

// Scan puts the written rows on the last page, so that it misses none that is
// rewritten between two pages.
func (o *overlay) Scan(ctx context.Context, scans []Scan, check HeadCheck) ([]Page, error) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	pages, err := o.base.Scan(ctx, scans, o.checkOurs(check))
	for i, s := range scans[:len(pages)] {
		page, written := &pages[i], o.written[Scan{Shard: s.Shard, Key: s.Key}]
		page.Rows = slices.DeleteFunc(page.Rows, func(r Row) bool { _, hidden := written[r.Field]; return hidden })
		if page.Next != "" {
			continue
		}
		for field, value := range written {
			if value != "" {
				page.Rows = append(page.Rows, Row{field, value})
			}
		}
	}
	return pages, err
}

// Keys may visit a key whose rows have all been deleted.
func (o *overlay) Keys(ctx context.Context, prefix string, visit func([]Scan) error) error {
	o.mu.RLock()
	written := slices.Collect(maps.Keys(o.written))
	o.mu.RUnlock()
	written = slices.DeleteFunc(written, func(s Scan) bool { return !strings.HasPrefix(s.Key, prefix) })
	for some := range slices.Chunk(written, keysAtOnce) {
		if err := visit(some); err != nil {
			return err
		}
	}
	return o.base.Keys(ctx, prefix, visit)
}

func (o *overlay) Commit(ctx context.Context, commits []Commit) (refused []Shard, err error) {
	shards := make([]Shard, len(commits))
	for i, c := range commits {
		shards[i] = c.Shard
	}
	inBase, err := o.base.Heads(ctx, shards)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, c := range commits {
		switch o.head(c.Shard, inBase[i]) {
		case c.NewHead:
		case c.OldHead:
			o.heads[c.Shard] = c.NewHead
			for _, w := range c.Writes {
				// The names may be parts of a much longer string.
				key := Scan{Shard: c.Shard, Key: w.Key}
				if o.written[key] == nil {
					o.written[Scan{Shard: c.Shard, Key: strings.Clone(w.Key)}] = map[string]string{}
				}
				o.written[key][strings.Clone(w.Field)] = w.Value
			}
		default:
			refused = append(refused, c.Shard)
		}
	}
	return refused, nil
}
