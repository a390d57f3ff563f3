package agents

import (
	"slices"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// An itemRange has the items with numbers in [from, to). A load's new items are next to each other.
type itemRange struct{ from, to uint32 }

// Track starts a list of the evidence that a load gives, so that it can be undone.
func (a *Registry) Track(load schemas.LoadKey) {
	if a.loaded[load] == nil {
		a.loaded[load] = new([]itemRange)
	}
}

// Forget drops the list that [Registry.Track] began.
func (a *Registry) Forget(load schemas.LoadKey) { delete(a.loaded, load) }

func (a *Registry) noteLoaded(load schemas.LoadKey, item uint32) {
	if load == 0 {
		return
	}
	switch list := a.loaded[load]; {
	case list == nil:
	case len(*list) > 0 && (*list)[len(*list)-1].to == item:
		(*list)[len(*list)-1].to++
	default:
		*list = append(*list, itemRange{item, item + 1})
	}
}

// Undo takes back a load, which is among the undone ones, and keeps out whatever those still send.
func (a *Registry) Undo(load schemas.LoadKey, undone versions.Undone) {
	a.Flush()
	a.undone = undone
	if list := a.loaded[load]; list != nil {
		for _, items := range *list {
			for i := items.from; i < items.to; i++ {
				a.undoItem(i)
			}
		}
	}
	a.Forget(load)
	a.undoSanctions()
	for _, l := range a.links {
		if len(l.versions) > 0 {
			a.changeAliasVersions(l, func() { l.versions = l.versions.Without(undone) })
		}
	}
}

func (a *Registry) undoItem(i uint32) {
	before := *a.items.At(i)
	if !before.exists() {
		return
	}
	h := a.history(i, nil).Without(a.undone)
	after := a.setHistory(i, h)
	after.matched = after.matchedForGood || slices.ContainsFunc(h, func(v versions.Version[claim]) bool { return v.Content.vote != 0 })
	n, kind, id := splitItemKey(a.itemIDs.At(i))
	a.replace(arrival{agent: n, kind: kind, id: id}, before, *after)
}
