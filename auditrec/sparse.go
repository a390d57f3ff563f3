package auditrec

import "math/bits"

// A sparse is a map from small numbers that empties in constant time and lists
// its keys in the order in which they came (the sparse set of Briggs and
// Torczon). It serves as scratch space where a built-in map would dominate the
// profile. The zero value is empty.
type sparse[V any] struct {
	place  []uint32 // by key; believed only where keys agrees
	keys   []uint32
	values []V
}

func (s *sparse[V]) reset() { s.keys, s.values = s.keys[:0], s.values[:0] }

// find returns the value of key, or nil. The pointer is good until the next at.
func (s *sparse[V]) find(key uint32) *V {
	if int(key) < len(s.place) {
		if i := s.place[key]; int(i) < len(s.keys) && s.keys[i] == key {
			return &s.values[i]
		}
	}
	return nil
}

// at is find, but adds a zero value where there is none.
func (s *sparse[V]) at(key uint32) *V {
	if v := s.find(key); v != nil {
		return v
	}
	var zero V
	*grow(&s.place, key) = uint32(len(s.keys))
	s.keys, s.values = append(s.keys, key), append(s.values, zero)
	return &s.values[len(s.values)-1]
}

// fill replaces the keys with some that are distinct and below a limit. Their values are zero.
func (s *sparse[V]) fill(keys []uint32, limit int) {
	grow(&s.place, uint32(limit))
	for i, key := range keys {
		s.place[key] = uint32(i)
	}
	s.keys, s.values = append(s.keys[:0], keys...), append(s.values[:0], make([]V, len(keys))...)
}

func (s *sparse[V]) has(key uint32) bool { return s.find(key) != nil }

func (s *sparse[V]) hasAll(keys []uint32) bool {
	for _, key := range keys {
		if !s.has(key) {
			return false
		}
	}
	return true
}

// grow returns element i of the list, which it first pads with zero values if
// it is too short.
func grow[V any](list *[]V, i uint32) *V {
	if missing := int(i) + 1 - len(*list); missing > 0 {
		*list = append(*list, make([]V, missing)...)
	}
	return &(*list)[i]
}

// A bitset is a set of numbers below the size that it was last reset to.
type bitset []uint64

func (b *bitset) reset(size int) { *b = append((*b)[:0], make(bitset, (size+63)/64)...) }

func (b bitset) add(numbers *numberList) {
	for n := range numbers.all {
		b[n/64] |= 1 << (n % 64)
	}
}

// all yields the members in ascending order.
func (b bitset) all(yield func(uint32) bool) {
	for i, word := range b {
		for ; word != 0; word &= word - 1 {
			if !yield(uint32(i*64 + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}
