package ledger

import (
	"context"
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
		m.logs[log] = append(m.logs[log], Entry[[]byte]{int64(len(m.logs[log])), line})
	}
	return nil
}

func (m *memory) end(_ context.Context, log string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return int64(len(m.logs[log])), nil
}

func (m *memory) read(_ context.Context, log string, from, to int64) ([]Entry[[]byte], error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.logs[log][from:to], nil
}

func (*memory) stride() int64 { return 256 }

func (*memory) Close() {}
