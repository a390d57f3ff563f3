package agents

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/schemas"
)

// PractitionerGroups returns, for each id of a practitioner who has several, a digest of all of them.
// The caller must not change the map, which serves until ids are linked anew.
func (a *Registry) PractitionerGroups() map[string]int64 {
	if a.groups != nil {
		return a.groups
	}
	a.groups = map[string]int64{}
	for n := range a.all {
		if who := a.Name(uint32(n)); who.Kind == schemas.Practitioner && len(a.all[n].person.members) > 1 {
			ids := a.AllIDs(who)
			slices.Sort(ids)
			a.groups[who.ID] = int64(xxhash.Sum64String(strings.Join(ids, "\x00"))>>24) + 1
		}
	}
	return a.groups
}
