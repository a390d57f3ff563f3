package agents

import (
	"slices"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// Track starts a list of the evidence that a load gives, so that it can be undone.
func (a *Registry) Track(load schemas.LoadKey) {
	if a.loaded[load] == nil {
		a.loaded[load] = new([]uint32)
	}
}

// Forget drops the list that [Registry.Track] began.
func (a *Registry) Forget(load schemas.LoadKey) { delete(a.loaded, load) }

func (a *Registry) noteLoaded(load schemas.LoadKey, item uint32) {
	if load == 0 {
		return
	}
	if list := a.loaded[load]; list != nil {
		*list = append(*list, item)
	}
}

// Undo takes back a load, which is among the undone ones, and keeps out whatever those still send.
func (a *Registry) Undo(load schemas.LoadKey, undone versions.Undone) {
	a.Flush()
	a.undone = undone
	if list := a.loaded[load]; list != nil {
		for _, i := range *list {
			a.undoItem(i)
		}
	}
	a.Forget(load)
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
