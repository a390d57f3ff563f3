package ledger

import (
	"context"
	"slices"
	"sync"
)

// Memory returns a store that lasts as long as the process.
func Memory() Store { return &memory{logs: map[string][]Entry[[]byte]{}} }

// In memory, a line's position is its index.
type memory struct {
	mu   sync.Mutex
	logs map[string][]Entry[[]byte]
}

func (m *memory) append(_ context.Context, log string, lines [][]byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, line := range lines {
		m.logs[log] = append(m.logs[log], Entry[[]byte]{Position: int64(len(m.logs[log])), Value: line})
	}
	return nil
}

func (m *memory) extent(_ context.Context, log string) (extent, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return extent{end: int64(len(m.logs[log]))}, nil
}

func (m *memory) read(_ context.Context, log string, _ extent, from, to int64) ([]Entry[[]byte], error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.logs[log][from:to], nil
}

func (m *memory) rewrite(_ context.Context, log string, edit func([]byte) ([]byte, error)) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	lines := slices.Clone(m.logs[log])
	for i := range lines {
		if lines[i].Value, err = edit(lines[i].Value); err != nil {
			return err
		}
	}
	m.logs[log] = lines
	return nil
}

func (*memory) stride() int64 { return 256 }

func (*memory) Close() {}
