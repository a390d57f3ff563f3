package shard

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// An Entry is what one entry of the journal has for the shards.
type Entry struct {
	// Position has the journal's token, but counts only the entries that concern shards.
	store.Position
	Shards   Set       // that have a section
	Sections []Section // by shard and lane
	// Origin is the number of the earliest entry of input that the sections follow from, which
	// may be this one. It is 0 for input that does not lead on.
	Origin uint64
}

// SectionsOf returns one shard's sections.
func (e *Entry) SectionsOf(s store.Shard) []Section {
	from, _ := slices.BinarySearchFunc(e.Sections, s, func(section Section, s store.Shard) int { return cmp.Compare(section.Shard, s) })
	to := from
	for to < len(e.Sections) && e.Sections[to].Shard == s {
		to++
	}
	return e.Sections[from:to]
}

// entryBytes is about what an entry and each of its sections take besides the facts.
const entryBytes, sectionBytes = 96, 24

func (e *Entry) bytes() int {
	n := entryBytes
	for _, s := range e.Sections {
		n += sectionBytes + len(s.Facts)
	}
	return n
}

// A Backlog holds the journal's entries until their shards have filed them. Every
// worker has the same one, so any of them can take a shard over.
type Backlog struct {
	// Keep is how many bytes of filed entries stay as well. From those an owner mends
	// a shard whose server has rolled back without the journal's.
	Keep int

	entries             []Entry
	filed               int // how many of them, from the first
	filedBytes, unfiled int

	last, lastWithOrigin uint64
	touched              [store.Shards]uint64         // the last entry for each shard
	forgotten            [store.Shards]store.Position // the last entry for it that is no longer here
	progress             [store.Shards]Progress
}

// Add takes the next entry, and gives it its number. Origin is 0 unless an owner made the sections.
func (b *Backlog) Add(token uint64, sections []Section, origin uint64) {
	if len(sections) == 0 {
		return
	}
	slices.SortStableFunc(sections, func(s, t Section) int { return cmp.Or(cmp.Compare(s.Shard, t.Shard), cmp.Compare(s.Lane, t.Lane)) })
	if origin == 0 && slices.ContainsFunc(sections, func(s Section) bool { return s.Lane.LeadsOn() }) {
		origin = b.last + 1
	}
	b.add(Entry{Position: store.Position{Seq: b.last + 1, Token: token}, Sections: sections, Origin: origin})
}

func (b *Backlog) add(e Entry) {
	for _, section := range e.Sections {
		e.Shards.Add(section.Shard)
		b.touched[section.Shard] = e.Seq
	}
	if e.Origin != 0 {
		b.lastWithOrigin = e.Seq
	}
	b.entries, b.last, b.unfiled = append(b.entries, e), e.Seq, b.unfiled+e.bytes()
}

// Forget drops the entries that are filed, but for [Backlog.Keep] bytes of the newest.
func (b *Backlog) Forget() {
	for b.filed < len(b.entries) && b.isFiled(&b.entries[b.filed]) {
		bytes := b.entries[b.filed].bytes()
		b.filed, b.filedBytes, b.unfiled = b.filed+1, b.filedBytes+bytes, b.unfiled-bytes
	}
	for b.filed > 0 && b.filedBytes > b.Keep {
		e := &b.entries[0]
		for s := range e.Shards.Each() {
			b.forgotten[s] = e.Position
		}
		b.filed, b.filedBytes = b.filed-1, b.filedBytes-e.bytes()
		*e, b.entries = Entry{}, b.entries[1:]
	}
}

// ForgetFiled is [Backlog.Forget] that keeps no filed entry.
func (b *Backlog) ForgetFiled() {
	keep := b.Keep
	b.Keep = 0
	b.Forget()
	b.Keep = keep
}

func (b *Backlog) isFiled(e *Entry) bool {
	for s := range e.Shards.Each() {
		if b.progress[s].Filed.Seq < e.Seq {
			return false
		}
	}
	return true
}

// Linked reports whether the shards have committed all that follows from the input up to an
// entry, such as the links of FHIR resources. An owner appends what follows from an entry together
// with its word that the entry is filed, so there is no moment at which the backlog shows neither.
func (b *Backlog) Linked(number uint64) bool {
	for i := b.filed; i < len(b.entries) && b.entries[i].Seq <= b.lastWithOrigin; i++ {
		if e := &b.entries[i]; e.Origin != 0 && e.Origin <= number && !b.isFiled(e) {
			return false
		}
	}
	return true
}

// HasUnfiled reports whether some shard has yet to commit a section of a lane.
func (b *Backlog) HasUnfiled(lane Lane) bool {
	for _, e := range b.entries[b.filed:] {
		if slices.ContainsFunc(e.Sections, func(s Section) bool { return s.Lane == lane && b.progress[s.Shard].Filed.Seq < e.Seq }) {
			return true
		}
	}
	return false
}

// MaxUnfiledBytes is how far intake may run ahead of the shards.
const MaxUnfiledBytes = 32 << 20

// UnfiledBytes measures the entries that some owner has yet to file and commit.
func (b *Backlog) UnfiledBytes() int { return b.unfiled }

// Last returns the number of the newest entry.
func (b *Backlog) Last() uint64 { return b.last }

// After returns the entries that follow a number. The list is good until the backlog changes.
func (b *Backlog) After(number uint64) []Entry {
	if len(b.entries) == 0 || number < b.entries[0].Seq {
		return b.entries
	}
	return b.entries[min(uint64(len(b.entries)), number+1-b.entries[0].Seq):]
}

// Forgotten returns the last entry for a shard that the backlog no longer has.
func (b *Backlog) Forgotten(s store.Shard) store.Position { return b.forgotten[s] }

// Continues reports whether the backlog has all that follows an entry for a shard.
// It does not if that is too old, or was in a journal that has since rolled back.
func (b *Backlog) Continues(s store.Shard, at store.Position) bool {
	if at == b.forgotten[s] {
		return true
	}
	from := b.After(at.Seq - 1)
	return at.Seq > 0 && len(from) > 0 && from[0].Position == at
}

// Progress returns what the journal says of each shard. Do not change or keep it.
func (b *Backlog) Progress() *[store.Shards]Progress { return &b.progress }

// A Goal gives each shard the number of an entry to reach.
type Goal [store.Shards]uint64

// Goal returns the entries that the shards must reach to have all that came so far.
func (b *Backlog) Goal() Goal { return b.touched }

// Reached reports whether some shards have committed their entries up to a goal.
// With folded, the accesses must also have left the inboxes.
func (b *Backlog) Reached(goal *Goal, shards Set, folded bool) bool {
	for s := range shards.Each() {
		if p := b.progress[s]; p.Filed.Seq < goal[s] || folded && p.Folded < goal[s] {
			return false
		}
	}
	return true
}

// Save emits the backlog in parts for [Backlog.Load].
func (b *Backlog) Save(emit func(part []byte) error) error {
	var w pack.Writer
	w.Bool(false)
	w.Uint(b.last)
	for s := range store.Shards {
		b.progress[s].Write(&w)
		w.Uint(b.forgotten[s].Seq)
		w.Hash(b.forgotten[s].Token)
	}
	err := emit(w)
	for i := 0; i < len(b.entries) && err == nil; {
		w = w[:0]
		for w.Bool(true); i < len(b.entries) && len(w) < 1<<20; i++ {
			b.entries[i].write(&w)
		}
		err = emit(w)
	}
	return err
}

func (e *Entry) write(w *pack.Writer) {
	w.Uint(e.Seq)
	w.Hash(e.Token)
	w.Uint(e.Origin)
	w.Len(len(e.Sections))
	for _, s := range e.Sections {
		w.Byte(byte(s.Shard))
		w.Byte(byte(s.Lane))
		w.Text(s.Facts)
	}
}

// Load takes the parts that Save emitted, in order, into a new backlog.
func (b *Backlog) Load(r *pack.Reader) {
	if hasEntries := r.Bool(); !hasEntries {
		b.last = r.Uint()
		for s := range store.Shards {
			b.progress[s], b.forgotten[s] = ReadProgress(r), store.Position{Seq: r.Uint(), Token: r.Hash()}
			b.touched[s] = b.forgotten[s].Seq
		}
	}
	for r.More() {
		e := Entry{Position: store.Position{Seq: r.Uint(), Token: r.Hash()}, Origin: r.Uint()}
		e.Sections = make([]Section, r.Len())
		for i := range e.Sections {
			e.Sections[i] = Section{store.Shard(r.Byte()), Lane(r.Byte()), r.Text()}
		}
		b.add(e)
	}
}
