// Package daily gives loads to input that has no end, such as a feed. What one sender sends
// on one day in UTC is a load, so that a day on which it went wrong can be undone.
package daily

import (
	"sync"
	"time"

	"github.com/credence-health/credence/schemas"
)

// Loads are those that one process has open. They are safe for concurrent use.
type Loads struct {
	undone func(schemas.Load) bool

	mu   sync.Mutex
	day  time.Time
	open map[[2]string]schemas.Load // by name and sender
}

// New returns loads that end early if undone says that they have been taken back.
func New(undone func(schemas.Load) bool) *Loads { return &Loads{undone: undone} }

// For returns today's load of a sender. Its id is random, and not made of the day and the sender:
// a process that has just started may not know yet which ids have been undone.
func (l *Loads) For(name, sender string) schemas.Load {
	l.mu.Lock()
	defer l.mu.Unlock()
	if today := time.Now().Truncate(24 * time.Hour); !today.Equal(l.day) {
		l.day, l.open = today, map[[2]string]schemas.Load{}
	}
	load, isOpen := l.open[[2]string{name, sender}]
	if !isOpen || l.undone(load) {
		load = schemas.NewLoad(name, sender)
		l.open[[2]string{name, sender}] = load
	}
	return load
}
