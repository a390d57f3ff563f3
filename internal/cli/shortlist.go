package cli

import "slices"

// A shortlist keeps the first few items in some order, out of any number.
// Among equals, the earlier stays.
type shortlist[T any] struct {
	limit   int
	compare func(a, b T) int

	items []T // in order
	seen  int
}

func (l *shortlist[T]) add(item T) {
	l.seen++
	at := len(l.items)
	for at > 0 && l.compare(item, l.items[at-1]) < 0 {
		at--
	}
	if at < l.limit {
		l.items = slices.Insert(l.items[:min(len(l.items), l.limit-1)], at, item)
	}
}

func (l *shortlist[T]) leftOut() int { return l.seen - len(l.items) }
