package fhir

import (
	"cmp"
	"math"
	"slices"

	"github.com/credence-health/credence/schemas"
)

// An Identity is what a Practitioner or Organization says: that some ids are
// one agent. It replaces what the same resource said before.
type Identity struct {
	Kind     schemas.Kind
	Resource string   // Type/id
	IDs      []string // the resource's id, then the identifiers that no other claims
	Name     string
}

// A Conflict is an id that several resources claim. It links none of them.
type Conflict struct {
	Kind      schemas.Kind `json:"kind"`
	ID        string       `json:"id"`
	Resources []string     `json:"resources"` // each Type/id, sorted
}

// An alias is a second way to find a resource: an identifier among those of
// its type, the id of a Binary that holds its content, or with no type a fullUrl.
type alias struct {
	kind string
	identifier
}

func urlAlias(url string) alias { return alias{identifier: identifier{value: url}} }

// key equals no id, since 0xff is not UTF-8.
func (a alias) key() string { return "\xff" + a.kind + "\xff" + a.system + "\xff" + a.value }

// plain drops the system of an identifier whose value stands alone.
func (g *Graph) plain(id identifier) identifier {
	if slices.Contains(g.options.BareSystems, id.system) {
		id.system = ""
	}
	return id
}

// aliases returns each alias of r once. An agent's own id is among them: in
// evidence it cannot be told from another agent's identifier with no system.
func (g *Graph) aliases(r *Resource) (aliases []alias) {
	for _, id := range r.identifiers {
		aliases = append(aliases, alias{r.kind, g.plain(id)})
	}
	if (r.kind == practitioner || r.kind == organization) && !r.withdrawn {
		aliases = append(aliases, alias{r.kind, identifier{value: r.id}})
	}
	slices.SortFunc(aliases, func(a, b alias) int { return a.compare(b.identifier) })
	aliases = slices.Compact(aliases)
	for f := range r.all(asAttachment) {
		aliases = append(aliases, alias{binary, f.identifier})
	}
	if r.url != "" {
		aliases = append(aliases, urlAlias(r.url))
	}
	return aliases
}

// claimants returns up to limit of the resources that have an alias.
func (g *Graph) claimants(a alias, limit int) (nodes []nodeID) {
	for n := range g.named.under(g.find(a.key()), 0, g.nodes) {
		if nodes = append(nodes, n); len(nodes) == limit {
			break
		}
	}
	return nodes
}

// only returns the node that goes by key, unless there are none or several.
func (g *Graph) only(key, kind symbol) (found nodeID, ok bool) {
	for n := range g.named.under(key, kind, g.nodes) {
		if ok {
			return 0, false
		}
		found, ok = n, true
	}
	return found, ok
}

// follow returns the target of a reference in container, or nil if it has not
// come or is ambiguous. The target's own references start from within.
func (g *Graph) follow(f ref, container *Resource) (target, within *Resource) {
	if f.form == byContainedID {
		target, within = container.inner(f.value), container
	} else if n, ok := g.locate(f); ok {
		target = g.loadHead(n)
		within = target
	}
	if target == nil || f.kind != "" && f.kind != target.kind {
		return nil, nil
	}
	return target, within
}

func (g *Graph) locate(f ref) (nodeID, bool) {
	switch f.form {
	case byID, byURL:
		n, ok := g.only(g.find(f.value), g.find(f.kind))
		if f.form == byID || ok && (f.kind == "" || f.kind == g.kindOf(n)) {
			return n, ok
		}
		return g.only(g.find(urlAlias(f.value).key()), 0)
	case byIdentifier:
		kinds := []string{f.kind}
		if f.kind == "" && f.system == "" {
			kinds = []string{practitioner} // a bare user id may equal any organisation's id by chance
		} else if f.kind == "" {
			kinds = []string{practitioner, practitionerRole, organization}
		}
		for _, kind := range kinds {
			if n, ok := g.only(g.find(alias{kind, g.plain(f.identifier)}.key()), 0); ok {
				return n, true
			}
		}
	case byNothing, byContainedID:
	}
	return 0, false
}

// patientID returns the id of the patient that f refers to, or "".
func (g *Graph) patientID(f ref, container *Resource) string {
	switch f.form {
	case byContainedID:
		if target, _ := g.follow(f, container); target == nil {
			return ""
		}
		return container.Key() + "#" + f.value
	case byURL:
		if target, _ := g.follow(f, container); target != nil {
			return target.id
		}
	default:
	}
	return g.plain(f.identifier).String()
}

func agentKind(resourceType string) schemas.Kind {
	if resourceType == organization {
		return schemas.Provider
	}
	return schemas.Practitioner
}

func (g *Graph) identity(r *Resource) Identity {
	identity := Identity{Kind: agentKind(r.kind), Resource: r.Key(), IDs: []string{r.id}, Name: r.name}
	for _, a := range g.aliases(r) {
		if id := a.String(); a.kind != "" && id != r.id && len(g.claimants(a, 2)) == 1 {
			identity.IDs = append(identity.IDs, id)
		}
	}
	return identity
}

// Conflicts returns the ids that several Practitioners or several
// Organizations claim, by kind and id.
func (g *Graph) Conflicts() (conflicts []Conflict) {
	g.agents = slices.DeleteFunc(g.agents, func(n nodeID) bool { return g.nodes[n].superseded })
	for _, n := range g.agents {
		for _, a := range g.aliases(g.load(n)) {
			if first := g.claimants(a, 2); a.kind == "" || len(first) < 2 || first[0] != n {
				continue
			}
			conflict := Conflict{Kind: agentKind(a.kind), ID: a.String()}
			for _, claimant := range g.claimants(a, math.MaxInt) {
				conflict.Resources = append(conflict.Resources, g.load(claimant).Key())
			}
			slices.Sort(conflict.Resources)
			conflicts = append(conflicts, conflict)
		}
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })
	return conflicts
}
