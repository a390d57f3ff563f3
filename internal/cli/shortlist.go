package cli

import "slices"

// A shortlist keeps the first few items in some order, out of any number.
// Among equals, the earlier stays.
type shortlist[T any] struct {
	limit   int
	compare func(a, b T) int

	items  []T // up to twice the limit, so that each is sorted only a few times
	sorted int // how many at the start of items are in order
	seen   int
}

func (l *shortlist[T]) add(item T) {
	l.seen++
	if l.sorted > 0 && l.sorted == l.limit && l.compare(item, l.items[l.limit-1]) >= 0 {
		return
	}
	if l.items = append(l.items, item); len(l.items)/2 >= l.limit {
		l.first()
	}
}

// first returns the items that are kept, in order.
func (l *shortlist[T]) first() []T {
	slices.SortStableFunc(l.items, l.compare)
	l.sorted = min(len(l.items), l.limit)
	l.items = l.items[:l.sorted]
	return l.items
}

func (l *shortlist[T]) leftOut() int { return max(0, l.seen-l.limit) }
