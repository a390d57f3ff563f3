package links

import (
	"context"
	"fmt"
	"slices"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/producers/fhir"
)

// Forgetting a resource wakes nobody. Its patient's shard forgets the record or the sightings by
// itself, and the accesses that are kept stay as they were when the resource was there to explain them.

// admit cuts a publication down to what is not forgotten, and reports whether anything is left.
func (f *filing) admit(p *fhir.Publication, origin uint64) (left bool, err error) {
	if !f.Policy.Active() {
		return true, nil
	}
	fg, h := fhir.Forgetter{Policy: f.Policy, Options: f.Options}, f.homes.want(p.ID)
	cut, left, err := fg.Publication(p, h.patientsOf(p.Type))
	if err != nil {
		return false, err
	}
	f.cutDown[p.Address] = cut && p.IsAuditEvent()
	if p.Patients = f.withoutErased(p.Type, p.Patients); left {
		return true, nil
	}
	f.Tx.Change(shard.Of(p.ID)).KeptOut++
	if h.listing.Resource(p.Type) == nil {
		f.unmention(fg.TakeDropped(), origin)
	}
	return false, nil
}

// dropIfNobodys drops an AuditEvent that has lost a forgotten patient, and leads to no other.
func (f *filing) dropIfNobodys(h *home, resource fhir.Address, links fhir.Links) (dropped bool) {
	if dropped = f.cutDown[resource] && len(links.Sightings) == 0; dropped {
		h.listing.Remove(resource.Type)
		f.forgetLinks(h)
	}
	return dropped
}

// withoutErased drops the patients of an AuditEvent whose logs were erased. Those who
// are still in it are found again by linking.
func (fr Filer) withoutErased(kind string, patients []string) []string {
	isEvent := fhir.Address{Type: kind}.IsAuditEvent()
	return slices.DeleteFunc(patients, func(id string) bool {
		return fr.Policy.Horizon(erasure.Accesses, id).Erased() && (isEvent || len(patients) > 1)
	})
}

func (fr Filer) unmention(mentions []fhir.Mention, origin uint64) {
	for _, m := range mentions {
		w := begin(fr.Outbox(origin), shard.Of(m.Value), factUnmention, origin)
		m.Write(w)
		m.By.Write(w)
	}
}

// HasResources reports whether a key is one for [Filer.Forget].
func HasResources(key string) bool { return len(key) == 2 && key[:1] == homesPrefix }

// Forget takes what is forgotten out of the resources under a key. What follows from that has an origin.
func (fr Filer) Forget(key store.Scan, rows []store.Row, origin uint64) error {
	fg := fhir.Forgetter{Policy: fr.Policy, Options: fr.Options}
	for _, row := range rows {
		h, err := unpackHome(store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}, row.Value)
		if err != nil {
			return err
		}
		fg.Unneeded = len(h.audiences) == 0
		if h.dirty, err = fg.Listing(&h.listing, h.patientsOf); err != nil {
			return err
		}
		fr.unmention(slices.DeleteFunc(fg.TakeDropped(), func(m fhir.Mention) bool { return h.listing.Resource(m.By.Type) != nil }), origin)
		fr.forgetLinks(h)
		if packed := h.pack(); packed != row.Value {
			fr.Tx.Set(h.cell, packed)
		}
	}
	return nil
}

func (fr Filer) forgetLinks(h *home) {
	h.linked = slices.DeleteFunc(h.linked, func(l *linked) (gone bool) {
		if gone = h.listing.Resource(l.kind) == nil; gone && l.orphan {
			*fr.orphans(h.cell.Shard, fhir.Address{Type: l.kind})--
		}
		if h.dirty || len(l.patients) > 1 {
			l.patients = fr.withoutErased(l.kind, l.patients)
			l.inferred = slices.DeleteFunc(l.inferred, func(id string) bool { return !slices.Contains(l.patients, id) })
		}
		return gone
	})
}

// ForgetHints drops what the rows of any other of the package's keys say of resources
// and patients that are gone.
func (fr Filer) ForgetHints(ctx context.Context, key store.Scan, rows []store.Row, origin uint64) (err error) {
	if key.Key != remindersKey {
		return fr.forgetWatchers(ctx, key, rows, origin)
	}
	for i := 0; i < len(rows) && err == nil; i++ {
		err = fr.forgetReminders(ctx, store.Cell{Shard: key.Shard, Key: key.Key, Field: rows[i].Field}, rows[i].Value)
	}
	return err
}

// HasHints reports whether a key is one for [Filer.ForgetHints].
func HasHints(key string) bool {
	return key == remindersKey || len(key) == 2 && key[:1] == watchersPrefix
}

func (fr Filer) forgetReminders(ctx context.Context, cell store.Cell, row string) error {
	var reminders []reminder
	var resources []fhir.Address
	r := pack.NewReader(row)
	for r.More() {
		reminder := readReminder(0, r)
		reminders, resources = append(reminders, reminder), append(resources, reminder.resource)
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("read the reminders in shard %d: %w", cell.Shard, err)
	}
	stored, err := Stored(ctx, fr.Tx, resources)
	var kept pack.Writer
	for _, reminder := range reminders {
		// The resource's own shard may not have been swept yet.
		if stored[reminder.resource] && !fr.Policy.Horizon(erasure.Accesses, reminder.patient).Erased() {
			reminder.writeBody(&kept)
		}
	}
	if err == nil && string(kept) != row {
		fr.Tx.Set(cell, string(kept))
	}
	return err
}

// forgetWatchers drops the resources that are gone from the lists under a key. A name's home is told when its list is empty.
func (fr Filer) forgetWatchers(ctx context.Context, key store.Scan, rows []store.Row, origin uint64) error {
	pages, watched := map[string][]store.Cell{}, map[string]bool{}
	for _, row := range rows {
		cell, list := store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}, shard.ListName(row.Field)
		left, err := fr.forgetOnPage(ctx, cell, row.Value)
		if err != nil {
			return err
		}
		pages[list], watched[list] = append(pages[list], cell), watched[list] || left
	}
	for list, cells := range pages {
		if watched[list] {
			continue
		}
		for _, cell := range cells {
			fr.Tx.Set(cell, "")
		}
		name := fhir.ReadName(pack.NewReader(list))
		w := begin(fr.Outbox(origin), shard.Of(name.Value), factUnwatch, origin)
		name.Write(w)
		w.Byte(byte(key.Shard))
	}
	return nil
}

func (fr Filer) forgetOnPage(ctx context.Context, cell store.Cell, row string) (left bool, err error) {
	page, err := shard.UnpackPage(cell, row)
	if err != nil {
		return false, err
	}
	resources := make([]fhir.Address, len(page.Items))
	for i, item := range page.Items {
		resources[i] = fhir.ReadAddress(pack.NewReader(item))
	}
	stored, err := Stored(ctx, fr.Tx, resources)
	if err != nil {
		return false, err
	}
	kept := slices.DeleteFunc(page.Items, func(item string) bool { return !stored[fhir.ReadAddress(pack.NewReader(item))] })
	if len(kept) < len(resources) {
		fr.Tx.SetPage(cell, shard.Page{Older: page.Older, Items: kept})
	}
	return len(kept) > 0, nil
}

// takeBack files the facts that say that a mention or a watch is over. They come first, since a new one may follow.
func (f *filing) takeBack(facts *Facts) {
	for _, m := range facts.unmentions {
		h := f.homes.want(m.Value)
		h.dirty = h.listing.Unmention(m) || h.dirty
	}
	for _, w := range facts.unwatches {
		var left shard.Set
		left.Add(w.shard)
		h := f.homes.want(w.name.Value)
		h.dirty, h.audiences = true, slices.DeleteFunc(h.audiences, func(a *audience) bool {
			if a.name == w.name {
				a.shards = a.shards.Without(left)
			}
			return a.shards.Empty()
		})
	}
}

// Stored says which of some resources have not been forgotten.
func Stored(ctx context.Context, tx *shard.Tx, resources []fhir.Address) (map[fhir.Address]bool, error) {
	hs := homes{tx: tx, byValue: map[string]*home{}}
	for _, a := range resources {
		hs.want(a.ID)
	}
	if err := hs.load(ctx); err != nil {
		return nil, err
	}
	stored := map[fhir.Address]bool{}
	for _, a := range resources {
		stored[a] = hs.want(a.ID).listing.Resource(a.Type) != nil
	}
	return stored, nil
}
