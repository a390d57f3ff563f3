package links

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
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
	joining := map[shard.List][]string{}
	for len(resources) > 0 {
		var stalled []fhir.Address
		for _, resource := range resources {
			h := f.homes.want(resource.ID)
			if h == nil {
				stalled = append(stalled, resource)
				continue
			}
			if h.listing.Resource(resource.Type) == nil && f.Policy.Active() { // it was forgotten while it waited
				continue
			}
			try.names, try.stalled = try.names[:0], false
			links, err := linker.Link(h.listing.Resource(resource.Type), h.linkedOf(resource.Type).patients)
			switch {
			case err != nil:
				return err
			case try.stalled:
				stalled = append(stalled, resource)
			case f.dropIfNobodys(h, resource, links):
			default:
				f.handOn(h, resource, links)
				f.watch(h, resource, try.names, joining)
			}
		}
		if err := f.homes.load(ctx); err != nil {
			return err
		}
		resources = stalled
	}
	return f.Tx.Append(ctx, joining)
}

// handOn gives a resource's links to the caller, and notes their patients in its home. It does so
// even if nothing has changed, since the journal may have lost what it was given before.
func (f *filing) handOn(h *home, resource fhir.Address, links fhir.Links) {
	origin := f.origins[resource]
	f.Linked(links, origin)
	for patient := range links.Patients() {
		h.give(resource.Type, patient, true)
	}
	l := h.linkedOf(resource.Type)
	for _, patient := range l.inferred {
		r := reminder{resource, patient, origin}
		f.remind(r)
		r.write(f.Outbox(origin), shard.Of(patient), factReminderToKeep)
	}
	if l.orphan == links.Orphan {
		return
	}
	orphans := f.orphans(h.cell.Shard, resource)
	if l.orphan, h.dirty = links.Orphan, true; l.orphan {
		*orphans++
	} else {
		*orphans--
	}
}

// orphans returns a shard's count of the resources like one that lead to no patient.
func (fr Filer) orphans(s store.Shard, like fhir.Address) *int64 {
	if like.IsRecord() {
		return &fr.Tx.Change(s).RecordsWithoutPatient
	}
	return &fr.Tx.Change(s).ReadsWithoutPatient
}

// watch arranges for a resource to be linked again when one of some names changes.
// It adds to joining where the resource is not among a name's watchers yet.
func (f *filing) watch(h *home, resource fhir.Address, names []fhir.Name, joining map[shard.List][]string) {
	l, s := h.linkedOf(resource.Type), h.cell.Shard
	for _, name := range names {
		if name == ownProvenances(resource) {
			continue
		}
		// Even if the name's home has this shard already: the journal may have lost
		// that watch, and a home that then rolls back is mended from the journal.
		if name != systemName(name.Value) {
			keepEarliest(f.watches, watch{name: name, shard: s, seen: f.homes.want(name.Value).digest(name)}, f.origins[resource])
		}
		watchers := watchersOf(s, name)
		digest := xxhash.Sum64String(watchers.Name)
		if at, known := slices.BinarySearch(l.watching, digest); !known {
			l.watching, h.dirty = slices.Insert(l.watching, at, digest), true
			var item pack.Writer
			resource.Write(&item)
			joining[watchers] = append(joining[watchers], string(item))
		}
	}
}
