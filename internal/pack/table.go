package pack

import (
	"hash/maphash"
	"strings"
	"unsafe"
)

// A Table numbers distinct strings 0, 1, 2... in the order it first sees them,
// and keeps its own copy of each. The zero value is ready to use.
//
// It does the work of a map[string]uint32 and a []string in about half the
// memory, and holds no pointer per string, so the garbage collector's cost
// does not grow with it.
type Table struct {
	slots  []slot // open addressing; the length is a power of two
	spans  List[span]
	chunks []*strings.Builder

	touched byte // keeps the compiler from dropping Prefetch's loads
}

type slot struct {
	hash uint32
	next uint32 // the string's number plus one; 0 marks a free slot
}

type span struct{ chunk, start, end uint32 }

const maxChunkBytes = 1 << 20

var seed = maphash.MakeSeed()

// Len returns how many strings the table holds.
func (t *Table) Len() int { return t.spans.Len() }

// At returns string number n.
func (t *Table) At(n uint32) string {
	s := t.spans.At(n)
	return t.chunks[s.chunk].String()[s.start:s.end]
}

// Find returns the number of s, if the table holds it.
func (t *Table) Find(s string) (n uint32, ok bool) {
	if len(t.slots) == 0 {
		return 0, false
	}
	found := t.probe(s, uint32(maphash.String(seed, s)))
	return found.next - 1, found.next != 0
}

// Add returns the number of s, and whether this call added it.
func (t *Table) Add(s string) (n uint32, added bool) {
	if t.spans.Len() >= len(t.slots)/4*3 {
		t.grow()
	}
	hash := uint32(maphash.String(seed, s))
	found := t.probe(s, hash)
	if found.next != 0 {
		return found.next - 1, false
	}
	t.spans.Append(t.keep(s))
	*found = slot{hash: hash, next: uint32(t.spans.Len())}
	return found.next - 1, true
}

// PrefetchBatch is how many keys a [Table.Prefetch] takes at most.
const PrefetchBatch = 32

// Prefetch brings into the processor's cache what looking up some keys will read.
//
// A look-up in a large table is three waits for memory, one after the other.
// Here each step is a loop with no decision that depends on what it loads, so
// the processor waits for all the keys at once.
func (t *Table) Prefetch(keys [][]byte) {
	if t.Len() < 1<<14 {
		return // it is in the cache
	}
	var hashes, numbers [PrefetchBatch]uint32
	var slots [PrefetchBatch]slot
	for i, key := range keys {
		hashes[i] = uint32(maphash.Bytes(seed, key))
	}
	for i := range keys {
		slots[i] = t.slots[hashes[i]&uint32(len(t.slots)-1)]
	}
	found := 0
	for i := range keys {
		if slots[i].hash == hashes[i] && slots[i].next != 0 {
			numbers[found], found = slots[i].next-1, found+1
		}
	}
	t.PrefetchAt(numbers[:found])
}

// PrefetchAt is Prefetch for strings that are known by their numbers.
func (t *Table) PrefetchAt(numbers []uint32) {
	var spans [PrefetchBatch]span
	for i, n := range numbers {
		spans[i] = *t.spans.At(n)
	}
	for _, s := range spans[:len(numbers)] {
		if s.end > s.start {
			chunk := t.chunks[s.chunk].String()
			t.touched += chunk[s.start] + chunk[s.end-1]
		}
	}
}

// FindBytes is Find for a key that was built in a reused buffer.
func (t *Table) FindBytes(b []byte) (n uint32, ok bool) { return t.Find(borrow(b)) }

// AddBytes is Add for a key that was built in a reused buffer.
func (t *Table) AddBytes(b []byte) (n uint32, added bool) { return t.Add(borrow(b)) }

// borrow is safe here because neither Find nor Add holds on to its argument.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// probe returns the slot that holds s, or else the free one where it belongs.
func (t *Table) probe(s string, hash uint32) *slot {
	mask := uint32(len(t.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if at := &t.slots[i]; at.next == 0 || at.hash == hash && t.At(at.next-1) == s {
			return at
		}
	}
}

func (t *Table) grow() {
	old := t.slots
	t.slots = make([]slot, max(16, 2*len(old)))
	clear(t.slots) // a fresh page that is read before it is written faults twice
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.next == 0 {
			continue
		}
		i := s.hash & mask
		for t.slots[i].next != 0 {
			i = (i + 1) & mask
		}
		t.slots[i] = s
	}
}

// keep copies s into the last chunk. Chunks start small and never move.
func (t *Table) keep(s string) span {
	last := len(t.chunks) - 1
	if last < 0 || t.chunks[last].Cap()-t.chunks[last].Len() < len(s) {
		last++
		chunk := new(strings.Builder)
		chunk.Grow(max(len(s), min(maxChunkBytes, 1<<min(10+last, 30))))
		t.chunks = append(t.chunks, chunk)
	}
	chunk := t.chunks[last]
	start := chunk.Len()
	chunk.WriteString(s)
	return span{chunk: uint32(last), start: uint32(start), end: uint32(chunk.Len())}
}
