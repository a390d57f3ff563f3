package fhir

import (
	"cmp"
	"maps"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A Directory holds the Practitioners and Organizations, and says which ids are
// one agent. It is not safe for concurrent use.
type Directory struct {
	options   Options
	identify  func(Identity)
	agents    map[Address]*agent
	claimants map[alias]map[*agent]bool
}

type agent struct {
	Versions
	name    string
	aliases []alias // as the options make them, each once
}

// An Identity is what a Practitioner or Organization says: that some ids are
// one agent. It replaces what the same resource said before.
type Identity struct {
	Kind     schemas.Kind
	Resource string   // Type/id
	ID, Name string   // the resource's own
	IDs      []string // the resource's id, then the identifiers that no other claims; none once it is undone
}

// A Conflict is an id that several resources claim. It links none of them.
type Conflict struct {
	Kind      schemas.Kind `json:"kind"`
	ID        string       `json:"id"`
	Resources []string     `json:"resources"` // each Type/id, sorted
}

// NewDirectory returns an empty directory, which calls identify whenever an identity may have changed.
func NewDirectory(options Options, identify func(Identity)) *Directory {
	return &Directory{options, identify, map[Address]*agent{}, map[alias]map[*agent]bool{}}
}

// Put takes the publication of an agent, and keeps its memory.
func (d *Directory) Put(p *Publication) error {
	a := d.agents[p.Address]
	if a == nil {
		a = new(agent)
		a.Add(p)
		d.agents[p.Address] = a
		return d.claim(a)
	}
	before := a.Digest()
	if a.Add(p); a.Digest() == before { // every Bundle repeats its practitioners
		return nil
	}
	return d.claim(a)
}

// Undo drops what only undone loads gave.
func (d *Directory) Undo(undone versions.Undone) error {
	for _, a := range d.sorted() {
		before := a.Digest()
		err := a.Undo(undone)
		if err == nil && a.Digest() != before {
			err = d.claim(a)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// claim replaces an agent's aliases by those that it has now.
func (d *Directory) claim(a *agent) (err error) {
	r := new(Resource)
	if !a.exists() {
		delete(d.agents, a.Address)
	} else if r, err = a.resource(); err != nil {
		return err
	}
	a.current = nil // it is not worth its memory
	old := a.aliases
	a.aliases, a.name = nil, r.name
	for _, each := range r.aliases() {
		if each.kind != "" {
			a.aliases = append(a.aliases, each.plain(d.options.IsBare))
		}
	}
	slices.SortFunc(a.aliases, func(a, b alias) int { return a.compare(b.identifier) })
	a.aliases = slices.Compact(a.aliases)

	for _, each := range old {
		if delete(d.claimants[each], a); len(d.claimants[each]) == 0 {
			delete(d.claimants, each)
		}
	}
	for _, each := range a.aliases {
		if d.claimants[each] == nil {
			d.claimants[each] = map[*agent]bool{}
		}
		d.claimants[each][a] = true
	}
	d.identify(d.identity(a))
	for _, each := range slices.Concat(old, a.aliases) {
		if rivals := d.claimants[each]; len(rivals) <= 2 { // with more it was contested before, and still is
			for _, rival := range slices.SortedFunc(maps.Keys(rivals), compareAgents) {
				if rival != a {
					d.identify(d.identity(rival))
				}
			}
		}
	}
	return nil
}

func compareAgents(a, b *agent) int { return a.compare(b.Address) }

func (d *Directory) sorted() []*agent { return slices.SortedFunc(maps.Values(d.agents), compareAgents) }

func (d *Directory) identity(a *agent) Identity {
	identity := Identity{Kind: agentKind(a.Type), Resource: a.String(), ID: a.ID, Name: a.name}
	if a.exists() {
		identity.IDs = []string{a.ID}
	}
	for _, each := range a.aliases {
		if id := each.String(); id != a.ID && len(d.claimants[each]) == 1 {
			identity.IDs = append(identity.IDs, id)
		}
	}
	return identity
}

func agentKind(resourceType string) schemas.Kind {
	if resourceType == organization {
		return schemas.Provider
	}
	return schemas.Practitioner
}

// SetOptions identifies every agent again.
func (d *Directory) SetOptions(o Options) error {
	d.options = o
	for _, a := range d.sorted() {
		if err := d.claim(a); err != nil {
			return err
		}
	}
	return nil
}

// Conflicts returns the ids that several Practitioners or several
// Organizations claim, by kind and id.
func (d *Directory) Conflicts() (conflicts []Conflict) {
	for each, claimants := range d.claimants {
		if len(claimants) < 2 {
			continue
		}
		conflict := Conflict{Kind: agentKind(each.kind), ID: each.String()}
		for a := range claimants {
			conflict.Resources = append(conflict.Resources, a.String())
		}
		slices.Sort(conflict.Resources)
		conflicts = append(conflicts, conflict)
	}
	slices.SortFunc(conflicts, func(a, b Conflict) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })
	return conflicts
}

// agentsInPart is how many agents a part of a saved directory has.
const agentsInPart = 4096

// Save emits the agents in parts for [Directory.Load], each valid only during the call.
func (d *Directory) Save(emit func(part []byte) error) error {
	var w pack.Writer
	for some := range slices.Chunk(d.sorted(), agentsInPart) {
		w = w[:0]
		for _, a := range some {
			a.Write(&w)
			a.write(&w)
		}
		if err := emit(w); err != nil {
			return err
		}
	}
	return nil
}

// Load adds a part that Save emitted, and keeps its memory.
func (d *Directory) Load(part string) error {
	r := pack.NewReader(part)
	for r.More() {
		a := &agent{Versions: *readVersions(ReadAddress(r), r)}
		if r.Err() != nil {
			break
		}
		d.agents[a.Address] = a
		if err := d.claim(a); err != nil {
			return err
		}
	}
	return r.Err()
}
