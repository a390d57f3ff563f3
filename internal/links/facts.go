package links

import (
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// The first byte of each fact. The values are stored.
const (
	factPublication byte = iota
	factMention
	factWatch
	factWake
	factReminder
	factReminderToKeep
	factUnmention // of a resource that is forgotten
	factUnwatch   // from a shard whose watchers all are
)

// Pack writes a publication to its resource's home, and each mention to that of its name.
func Pack(to *shard.Sections, p *fhir.Publication, mentions []fhir.Mention) {
	w := to.To(shard.Resources, shard.Of(p.ID))
	w.Byte(factPublication)
	p.Write(w)
	for _, m := range mentions {
		name := m.Name
		w := to.To(shard.Resources, shard.Of(name.Value))
		w.Byte(factMention)
		name.Write(w)
		m.By.Write(w)
		w.Hash(publication.StampDigest(p.Stamp))
	}
}

// systemName stands for the setting of whether an identifier system is bare. No
// listing has it, but resources watch it like any other name.
func systemName(system string) fhir.Name { return fhir.Name{Value: system, Type: "bare system"} }

// Relink returns the sections that have every shard link again what a change of options affects.
func Relink(old, now fhir.Options) []shard.Section {
	var all shard.Sections
	for _, system := range slices.Concat(old.BareSystems, now.BareSystems) {
		if old.IsBare(system) == now.IsBare(system) {
			continue
		}
		for s := range shard.All.Each() {
			wake{shard: s, name: systemName(system)}.write(&all)
		}
	}
	return all.List()
}

// An arrival is a publication, or else a mention.
type arrival struct {
	publication *fhir.Publication
	mention     fhir.Mention
	stamp       uint64 // a digest
	origin      uint64
}

// name returns what the arrival is listed under.
func (a *arrival) name() fhir.Name {
	if p := a.publication; p != nil {
		return fhir.Name{Value: p.ID, Type: p.Type}
	}
	return a.mention.Name
}

// A watch asks a name's home to wake a shard whenever the name has changed from what it saw.
type watch struct {
	name   fhir.Name
	shard  store.Shard
	seen   uint64
	origin uint64
}

func (f watch) write(to *shard.Sections) {
	w := begin(to, shard.Of(f.name.Value), factWatch, f.origin)
	f.name.Write(w)
	w.Byte(byte(f.shard))
	w.Hash(f.seen)
}

// A wake has a shard link again the resources on one page of a name's watchers, and then on the older pages.
type wake struct {
	shard  store.Shard
	name   fhir.Name
	page   uint64 // 0 is the newest
	origin uint64
}

func (f wake) write(to *shard.Sections) {
	w := begin(to, f.shard, factWake, f.origin)
	f.name.Write(w)
	w.Uint(f.page)
}

func begin(to *shard.Sections, s store.Shard, fact byte, origin uint64) *pack.Writer {
	w := to.To(shard.Links, s)
	w.Byte(fact)
	w.Uint(origin)
	return w
}

// Facts are those that are to be filed together. The zero value is empty.
type Facts struct {
	arrivals          []arrival
	watches           []watch
	wakes             []wake
	reminders, toKeep []reminder
	undos             []undo
	unwatches         []watch
	unmentions        []fhir.Mention

	ahead shard.Set // see [Facts.RolledBack]
}

// An undo is one call of [Facts.Undo].
type undo struct {
	resource fhir.Address
	origin   uint64
}

// Undo has a resource drop the versions that only undone loads gave, and be linked again.
func (f *Facts) Undo(resource fhir.Address, origin uint64) {
	f.undos = append(f.undos, undo{resource, origin})
}

// RolledBack says that the journal has lost entries which some shards had filed.
func (f *Facts) RolledBack(ahead shard.Set) { f.ahead = ahead }

// Empty reports whether there is nothing to file.
func (f *Facts) Empty() bool {
	return len(f.arrivals)+len(f.watches)+len(f.wakes)+len(f.reminders)+len(f.toKeep)+len(f.undos)+len(f.unmentions)+len(f.unwatches) == 0 && f.ahead.Empty()
}

// Read adds the facts of a section, which is in the entry with a number.
func (f *Facts) Read(section shard.Section, entry uint64) error {
	r := pack.NewReader(section.Facts)
	origin := func() uint64 {
		if stated := r.Uint(); stated != 0 {
			return stated
		}
		return entry
	}
	for r.More() {
		switch r.Byte() {
		case factPublication:
			p := fhir.ReadPublication(r)
			f.arrivals = append(f.arrivals, arrival{publication: &p, stamp: publication.StampDigest(p.Stamp), origin: entry})
		case factMention:
			m := fhir.Mention{Name: fhir.ReadName(r), By: fhir.ReadAddress(r)}
			f.arrivals = append(f.arrivals, arrival{mention: m, stamp: r.Hash(), origin: entry})
		case factWatch:
			f.watches = append(f.watches, watch{origin: origin(), name: fhir.ReadName(r), shard: store.Shard(r.Byte()), seen: r.Hash()})
		case factWake:
			f.wakes = append(f.wakes, wake{shard: section.Shard, origin: origin(), name: fhir.ReadName(r), page: r.Uint()})
		case factUnmention:
			origin()
			f.unmentions = append(f.unmentions, fhir.Mention{Name: fhir.ReadName(r), By: fhir.ReadAddress(r)})
		case factUnwatch:
			f.unwatches = append(f.unwatches, watch{origin: origin(), name: fhir.ReadName(r), shard: store.Shard(r.Byte())})
		case factReminder:
			f.reminders = append(f.reminders, readReminder(origin(), r))
		case factReminderToKeep:
			f.toKeep = append(f.toKeep, readReminder(origin(), r))
		default:
			r.Fail()
		}
	}
	return r.Err()
}
