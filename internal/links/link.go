package links

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/producers/fhir"
)

// linkedAtOnce is how many resources share each read of the store.
const linkedAtOnce = 2048

// An attempt links one resource with the rows that are at hand.
type attempt struct {
	homes   *homes
	options fhir.Options
	names   []fhir.Name // that it looked up
	stalled bool        // for want of a row
	nothing fhir.Listing
}

func (a *attempt) find(name fhir.Name) *fhir.Listing {
	a.names = append(a.names, name)
	if h := a.homes.want(name.Value); h != nil {
		return &h.listing
	}
	a.stalled = true
	return &a.nothing
}

func (a *attempt) isBare(system string) bool {
	a.names = append(a.names, systemName(system))
	return a.options.IsBare(system)
}

// link tries each resource, loads what any of them missed, and tries those again. So
// it reads the store once for each step in the longest chain of references.
func (f *filing) link(ctx context.Context, resources []fhir.Address) error {
	try := attempt{homes: &f.homes, options: f.Options}
	linker := fhir.Linker{Find: try.find, IsBare: try.isBare}
	var joining []watcher
	for len(resources) > 0 {
		var stalled []fhir.Address
		for _, resource := range resources {
			h := f.homes.want(resource.ID)
			if h == nil {
				stalled = append(stalled, resource)
				continue
			}
			try.names, try.stalled = try.names[:0], false
			links, err := linker.Link(h.listing.Resource(resource.Type), h.linkedOf(resource.Type).patients)
			switch {
			case err != nil:
				return err
			case try.stalled:
				stalled = append(stalled, resource)
			default:
				f.handOn(h, resource, links)
				joining = f.watch(h, resource, try.names, joining)
			}
		}
		if err := f.homes.load(ctx); err != nil {
			return err
		}
		resources = stalled
	}
	return f.addWatchers(ctx, joining)
}

// handOn does so even if nothing has changed, since the journal may have lost what it was given before.
func (f *filing) handOn(h *home, resource fhir.Address, links fhir.Links) {
	origin := f.origins[resource]
	f.Linked(links, origin)
	for patient := range links.Patients() {
		h.give(resource.Type, patient, true)
	}
	l := h.linkedOf(resource.Type)
	for _, patient := range l.inferred {
		given{resource, patient, origin}.write(f.Outbox(origin))
	}
	if l.orphan == links.Orphan {
		return
	}
	head := f.Tx.Change(h.cell.Shard)
	orphans := &head.ReadsWithoutPatient
	if resource.IsRecord() {
		orphans = &head.RecordsWithoutPatient
	}
	if l.orphan, h.dirty = links.Orphan, true; l.orphan {
		*orphans++
	} else {
		*orphans--
	}
}

// watch arranges for a resource to be linked again when one of some names changes.
// It adds to joining where the resource is not among a name's watchers yet.
func (f *filing) watch(h *home, resource fhir.Address, names []fhir.Name, joining []watcher) []watcher {
	l, s := h.linkedOf(resource.Type), h.cell.Shard
	for _, name := range names {
		if name == ownProvenances(resource) {
			continue
		}
		if name != systemName(name.Value) {
			if target := f.homes.want(name.Value); !target.isWatchedBy(s, name) {
				keepEarliest(f.watches, watch{name: name, shard: s, seen: target.digest(name)}, f.origins[resource])
			}
		}
		cell := watchersCell(s, name, 0)
		digest := xxhash.Sum64String(cell.Field)
		if at, known := slices.BinarySearch(l.watching, digest); !known {
			l.watching, h.dirty = slices.Insert(l.watching, at, digest), true
			joining = append(joining, watcher{cell, name, resource})
		}
	}
	return joining
}
