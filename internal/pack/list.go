package pack

// A List is a slice that grows by pages. Unlike append it never copies what it
// holds, so a list of gigabytes does not need twice that in order to grow.
// The zero value is empty.
type List[T any] struct {
	pages [][]T
	count int
}

const (
	pageBits = 14
	pageSize = 1 << pageBits
)

// Len returns how many items the list holds.
func (l *List[T]) Len() int { return l.count }

// At returns item number n. The pointer is good until the next Append.
func (l *List[T]) At(n uint32) *T { return &l.pages[n>>pageBits][n%pageSize] }

// Append adds an item.
func (l *List[T]) Append(item T) {
	page := l.count >> pageBits
	if page == len(l.pages) {
		l.pages = append(l.pages, make([]T, 0, min(l.count, pageSize))) // only the first page grows
	}
	l.pages[page] = append(l.pages[page], item)
	l.count++
}
