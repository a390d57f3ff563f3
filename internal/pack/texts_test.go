package pack_test

import (
	"slices"
	"testing"

	"github.com/credence-health/credence/internal/pack"
)

func FuzzTextList(f *testing.F) {
	const someUUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
	f.Add("Patient/"+someUUID, "Patient/"+someUUID[:35]+"E", someUUID)
	f.Add("", "a", "ab")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var list pack.TextList
		var w pack.Writer
		want := []string{a, b, c, c + a}
		for _, text := range want {
			list.Add(text)
		}
		list.Write(&w)
		r := pack.NewReader(string(w))
		if got := r.TextList(nil, len(want)); !slices.Equal(got, want) || r.More() || r.Err() != nil {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
