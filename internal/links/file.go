package links

import (
	"context"
	"slices"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A Filer files facts in an owner's shards, and links the resources that they concern.
type Filer struct {
	Tx      *shard.Tx
	Options fhir.Options
	Undone  versions.Undone
	Policy  *erasure.Policy
	// Crowded says that the journal is far ahead of the shards. Most wakes are then put
	// back, since one late Practitioner could otherwise fill it with all their records.
	Crowded bool

	// Outbox returns where to write a fact that follows from the entry with a number.
	Outbox func(origin uint64) *shard.Sections
	// Linked takes the records and sightings of a resource, each time that it is linked.
	Linked func(links fhir.Links, origin uint64)
	// Loaded is told of each resource that a load gives, so that an undo can find it.
	Loaded func(fhir.Address, schemas.LoadKey)
	// Superseded is told of each publication that lost to another version as it arrived.
	Superseded func(store.Shard, schemas.Stamp)
}

// filing is one call of [Filer.File].
type filing struct {
	Filer
	homes homes

	due     []fhir.Address
	origins map[fhir.Address]uint64 // of the resources that are due
	cutDown map[fhir.Address]bool   // the AuditEvents that have arrived with a forgotten patient

	wakes   map[wake]uint64 // to send, each with its origin beside it
	watches map[watch]uint64
}

// File applies facts. Filing them again, or in another order, changes no outcome.
func (fr Filer) File(ctx context.Context, facts *Facts) error {
	f := &filing{
		Filer: fr, homes: homes{tx: fr.Tx, byValue: make(map[string]*home, len(facts.arrivals))},
		origins: map[fhir.Address]uint64{}, cutDown: map[fhir.Address]bool{}, wakes: map[wake]uint64{}, watches: map[watch]uint64{},
	}
	for i := range facts.arrivals {
		f.homes.want(facts.arrivals[i].name().Value)
	}
	for _, w := range slices.Concat(facts.watches, facts.unwatches) {
		f.homes.want(w.name.Value)
	}
	for _, r := range facts.reminders {
		f.homes.want(r.resource.ID)
	}
	for _, u := range facts.undos {
		f.homes.want(u.resource.ID)
	}
	for _, m := range facts.unmentions {
		f.homes.want(m.Value)
	}
	if err := f.homes.load(ctx); err != nil {
		return err
	}
	f.takeBack(facts)
	for i := range facts.arrivals {
		if err := f.arrive(&facts.arrivals[i], facts); err != nil {
			return err
		}
	}
	for _, u := range facts.undos {
		if err := f.undo(u); err != nil {
			return err
		}
	}
	for _, w := range facts.watches {
		h := f.homes.want(w.name.Value)
		if h.addWatcher(w.shard, w.name); h.digest(w.name) != w.seen {
			keepEarliest(f.wakes, wake{shard: w.shard, name: w.name}, w.origin)
		}
	}
	for _, r := range facts.reminders {
		h := f.homes.want(r.resource.ID)
		if h.listing.Resource(r.resource.Type) == nil && f.Policy.Horizon(erasure.Records, r.patient).Erased() {
			continue
		}
		if h.give(r.resource.Type, r.patient, true) {
			f.makeDue(r.resource, r.origin)
		}
	}
	if err := f.remindAgain(ctx, facts.ahead); err != nil {
		return err
	}
	f.keep(facts.toKeep)
	if err := f.wakeWatchers(ctx, facts.wakes); err != nil {
		return err
	}
	for some := range slices.Chunk(f.due, linkedAtOnce) {
		if err := f.link(ctx, some); err != nil {
			return err
		}
		if f.homes.bytes > maxHomesBytes {
			f.homes.save()
		}
	}
	f.homes.save()
	f.send()
	return nil
}

// keepEarliest notes that something follows from an entry, and reports whether it is new.
func keepEarliest[K comparable](origins map[K]uint64, key K, origin uint64) (added bool) {
	earliest, known := origins[key]
	if !known || origin < earliest {
		origins[key] = origin
	}
	return !known
}

func (f *filing) makeDue(a fhir.Address, origin uint64) {
	if a.IsLinked() && keepEarliest(f.origins, a, origin) {
		f.due = append(f.due, a)
	}
}

// arrive adds a publication or a mention to its row, and has all that rests on that row linked again.
func (f *filing) arrive(a *arrival, facts *Facts) error {
	name := a.name()
	h := f.homes.want(name.Value)
	var changed bool
	if p := a.publication; p != nil {
		if left, err := f.admit(p, a.origin); err != nil || !left {
			return err
		}
		if f.Undone.Covers(p.Stamp) { // but it may have been linked before a rollback
			facts.Undo(p.Address, a.origin)
		} else if p.Stamp.Load != 0 {
			f.Loaded(p.Address, p.Stamp.Load)
		}
		before := h.listing.Resource(p.Type).Digest()
		if h.listing.Add(p) {
			f.Superseded(h.cell.Shard, p.Stamp)
		}
		changed, h.dirty = h.listing.Resource(p.Type).Digest() != before, true
		for _, patient := range p.Patients {
			h.give(p.Type, patient, false)
		}
		f.makeDue(p.Address, a.origin)
	} else {
		changed = h.listing.Mention(a.mention)
		h.dirty = h.dirty || changed
	}
	// A record need not watch for its own Provenances, since they are mentioned in its row.
	for v := range h.listing.Resources() {
		if name.Covers(ownProvenances(v.Address)) {
			f.makeDue(v.Address, a.origin)
		}
	}
	for _, watching := range h.audiences {
		if watching.name.Covers(name) && (changed || watching.cause == a.stamp) {
			watching.cause = a.stamp
			f.wakeAll(watching, a.origin)
		}
	}
	return nil
}

func (f *filing) wakeAll(watching *audience, origin uint64) {
	for s := range watching.shards.Each() {
		keepEarliest(f.wakes, wake{shard: s, name: watching.name}, origin)
	}
}

// undo wakes the watchers even if nothing changes, since it may be filed again after the journal has lost its wakes.
func (f *filing) undo(u undo) error {
	h := f.homes.want(u.resource.ID)
	v := h.listing.Resource(u.resource.Type)
	if v == nil {
		return nil
	}
	h.dirty = true
	f.makeDue(u.resource, u.origin)
	for _, watching := range h.audiences {
		if watching.name.Covers(fhir.Name{Type: u.resource.Type}) {
			f.wakeAll(watching, u.origin)
		}
	}
	return v.Undo(f.Undone)
}

func ownProvenances(record fhir.Address) fhir.Name {
	return fhir.Name{Value: record.ID, Type: record.Type, Targeted: true}
}

func (f *filing) send() {
	for w, origin := range f.wakes {
		w.origin = origin
		w.write(f.Outbox(origin))
	}
	for w, origin := range f.watches {
		w.origin = origin
		w.write(f.Outbox(origin))
	}
}
