package state

// A queue is first in, first out. The zero value is empty.
type queue[T any] struct {
	items []T
	head  int
}

func (q *queue[T]) len() int { return len(q.items) - q.head }

func (q *queue[T]) push(item T) { q.items = append(q.items, item) }

// waiting returns the items in order. It is good until the queue changes.
func (q *queue[T]) waiting() []T { return q.items[q.head:] }

func (q *queue[T]) pop() T {
	item := q.items[q.head]
	if q.head++; 2*q.head >= len(q.items) {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	return item
}
