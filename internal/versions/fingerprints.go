package versions

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
)

// Fingerprints stand for the versions that a history has had no room for, at eight
// bytes each. They are enough to know a retry, which would otherwise pass for a
// correction. A nil set is empty.
type Fingerprints struct{ sorted []uint64 }

// fingerprint is stored, so a content must print alike in every process: it may
// hold no pointer.
func (v Version[T]) fingerprint() uint64 {
	return xxhash.Sum64(fmt.Append(nil, v.Made, v.Content))
}

func (f *Fingerprints) has(fingerprint uint64) bool {
	_, found := slices.BinarySearch(f.sorted, fingerprint)
	return found
}

func (f *Fingerprints) with(fingerprint uint64) *Fingerprints {
	if f == nil {
		f = new(Fingerprints)
	}
	i, _ := slices.BinarySearch(f.sorted, fingerprint)
	f.sorted = slices.Insert(f.sorted, i, fingerprint)
	return f
}

// Write appends a set that is not nil.
func (f *Fingerprints) Write(w *pack.Writer) {
	w.Len(len(f.sorted))
	for _, fingerprint := range f.sorted {
		w.Hash(fingerprint)
	}
}

// ReadFingerprints takes what [Fingerprints.Write] appended.
func ReadFingerprints(r *pack.Reader) *Fingerprints {
	f := new(Fingerprints)
	for range r.Len() {
		f.sorted = append(f.sorted, r.Hash())
	}
	return f
}
