package state

import "github.com/credence-health/credence/internal/pack"

// A lookahead holds back a few facts, so that the look-ups for all of them can
// be prefetched together. Facts merge in any order, so the delay changes nothing.
type lookahead[T any] struct {
	facts []T
	keys  [pack.PrefetchBatch][]byte // reused
}

// add reports whether the lookahead is now full.
func (l *lookahead[T]) add(fact T) (full bool) {
	l.facts = append(l.facts, fact)
	return len(l.facts) == pack.PrefetchBatch
}

// prefetch prefetches each fact's key from a table.
func (l *lookahead[T]) prefetch(table *pack.Table, appendKey func(key []byte, fact *T) []byte) {
	for i := range l.facts {
		l.keys[i] = appendKey(l.keys[i][:0], &l.facts[i])
	}
	table.Prefetch(l.keys[:len(l.facts)])
}

// reset also lets go of the journal entry that the facts point into.
func (l *lookahead[T]) reset() {
	clear(l.facts)
	l.facts = l.facts[:0]
}
