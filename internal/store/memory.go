package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Memory is [Tables] that last as long as the process. The zero value is empty.
type Memory struct {
	mu     sync.RWMutex
	shards [Shards]memoryShard
}

type memoryShard struct {
	head string
	keys map[string][]Row // by field: most keys have a few, for which a map is a waste
}

// Heads implements [Tables].
func (m *Memory) Heads(_ context.Context, shards []Shard) ([]string, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	heads := make([]string, len(shards))
	for i, s := range shards {
		heads[i] = m.shards[s].head
	}
	return heads, nil
}

// Get implements [Tables].
func (m *Memory) Get(_ context.Context, cells []Cell, _ HeadCheck) ([]string, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	values := make([]string, len(cells))
	for i, c := range cells {
		rows := m.shards[c.Shard].keys[c.Key]
		if place, found := findRow(rows, c.Field); found {
			values[i] = rows[place].Value
		}
	}
	return values, nil
}

// Scan implements [Tables]. Each key fits on one page.
func (m *Memory) Scan(_ context.Context, scans []Scan, _ HeadCheck) ([]Page, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	pages := make([]Page, len(scans))
	for i, s := range scans {
		pages[i].Rows = slices.Clone(m.shards[s.Shard].keys[s.Key])
	}
	return pages, nil
}

// Keys implements [Tables].
func (m *Memory) Keys(_ context.Context, prefix string, visit func([]Scan) error) error {
	for s := range Shards {
		var found []Scan
		m.mu.RLock()
		for _, key := range slices.Sorted(maps.Keys(m.shards[s].keys)) {
			if strings.HasPrefix(key, prefix) {
				found = append(found, Scan{Shard: Shard(s), Key: key})
			}
		}
		m.mu.RUnlock()
		for some := range slices.Chunk(found, keysAtOnce) {
			if err := visit(some); err != nil {
				return err
			}
		}
	}
	return nil
}

// Commit implements [Tables].
func (m *Memory) Commit(_ context.Context, commits []Commit) (refused []Shard, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range commits {
		switch s := &m.shards[c.Shard]; s.head {
		case c.NewHead:
		case c.OldHead:
			s.head = c.NewHead
			for _, w := range c.Writes {
				s.write(w)
			}
		default:
			refused = append(refused, c.Shard)
		}
	}
	return refused, nil
}

func findRow(rows []Row, field string) (place int, found bool) {
	return slices.BinarySearchFunc(rows, field, func(r Row, field string) int { return strings.Compare(r.Field, field) })
}

// write copies the names, which may be parts of a much longer string.
func (s *memoryShard) write(w Write) {
	rows := s.keys[w.Key]
	switch place, found := findRow(rows, w.Field); {
	case found && w.Value != "":
		rows[place].Value = w.Value
	case found && len(rows) == 1:
		delete(s.keys, w.Key)
	case found:
		s.keys[strings.Clone(w.Key)] = slices.Delete(rows, place, place+1)
	case w.Value != "":
		if s.keys == nil {
			s.keys = map[string][]Row{}
		}
		s.keys[strings.Clone(w.Key)] = slices.Insert(rows, place, Row{strings.Clone(w.Field), w.Value})
	}
}
