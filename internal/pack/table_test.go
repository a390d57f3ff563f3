package pack

import (
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTableActsAsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var table Table
		var buf []byte
		numbers := map[string]uint32{}
		for _, s := range rapid.SliceOfN(rapid.StringMatching(`[ab]{0,6}`), 0, 200).Draw(t, "strings") {
			buf = append(buf[:0], s...)
			want, known := numbers[s]
			if n, ok := table.FindBytes(buf); ok != known || ok && n != want {
				t.Fatalf("found %q as %d, %v; want %d, %v", s, n, ok, want, known)
			}
			if !known {
				want = uint32(len(numbers))
				numbers[s] = want
			}
			if n, added := table.AddBytes(buf); n != want || added == known || table.Len() != len(numbers) {
				t.Fatalf("added %q as %d, %v; want %d, %v", s, n, added, want, !known)
			}
			clear(buf)
		}
		for s, n := range numbers {
			if got := table.At(n); got != s {
				t.Fatalf("string %d is %q, want %q", n, got, s)
			}
		}
	})
}

// So many strings fill several chunks, and some all but surely share a 32-bit hash.
func TestLargeTable(t *testing.T) {
	want := []string{"first", strings.Repeat("x", maxChunkBytes+1)}
	for i := range 300_000 {
		want = append(want, "patient-"+strconv.Itoa(i))
	}
	var table Table
	for _, s := range want {
		table.Add(s)
	}
	for i, s := range want {
		if n, ok := table.Find(s); !ok || int(n) != i || table.At(n) != s {
			t.Fatalf("string %d was found as %d, %v", i, n, ok)
		}
	}
}
