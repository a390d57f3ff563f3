package schemas

import (
	"cmp"
	"testing"
)

func TestStampOrder(t *testing.T) {
	ascending := []Stamp{
		{Millis: 1, Topic: 1, Partition: 1, Offset: 8},
		{Millis: 1, Topic: 1, Partition: 1, Offset: 9},
		{Millis: 1, Topic: 1, Partition: 2},
		{Millis: 1, Topic: 2},
		{Millis: 2},
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if got, want := a.Compare(b), cmp.Compare(i, j); got != want {
				t.Errorf("%+v against %+v: got %d, want %d", a, b, got, want)
			}
		}
	}
}
