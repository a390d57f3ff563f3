package pack

import "testing"

func TestListKeepsItemsAcrossPages(t *testing.T) {
	const count = 2*pageSize + 3
	var l List[int]
	for i := range count {
		l.Append(7 * i)
	}
	for i := range count {
		if got := *l.At(uint32(i)); got != 7*i || l.Len() != count {
			t.Fatalf("item %d of %d is %d", i, l.Len(), got)
		}
	}
}
