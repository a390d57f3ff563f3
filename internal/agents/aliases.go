package agents

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// linkKey names an alias event or a FHIR resource.
type linkKey struct {
	kind    schemas.Kind
	id      string
	derived bool
}

func (k linkKey) String() string {
	if k.derived {
		return k.id
	}
	return "alias " + k.id
}

// A link claims that some ids are one person: its owner's, and the others.
type link struct {
	linkKey
	versions versions.History[packedAlias] // none in a link from FHIR
	members  []uint32                      // the owner, then the others in ascending order
}

func (l *link) owner() uint32 { return l.members[0] }

// A packedAlias is what one version of an alias says: its time, whether it is a
// withdrawal, and if not its other ids, sorted.
type packedAlias string

type aliasVersion = versions.Version[packedAlias]

func aliasVersionOf(e *schemas.Alias, stamp schemas.Stamp) aliasVersion {
	var w pack.Writer
	w.Time(e.Time)
	if w.Bool(e.Withdrawn); !e.Withdrawn {
		ids := make([]string, len(e.SameAs))
		for i, id := range e.SameAs {
			ids[i] = schemas.CleanID(id)
		}
		slices.Sort(ids)
		w.Texts(ids)
	}
	return aliasVersion{Content: packedAlias(w), Made: versions.MadeOrDated(versions.At(e.Recorded), e.Time, e.Withdrawn), First: stamp}
}

// sameAs returns nothing for a withdrawal, or for no version at all.
func (p packedAlias) sameAs() []string {
	r := pack.NewReader(string(p))
	if _, withdrawn := r.Time(), r.Bool(); withdrawn {
		return nil
	}
	return r.Texts(nil)
}

// WriteAlias appends an alias for [Registry.PutAlias].
func WriteAlias(w *pack.Writer, e *schemas.Alias, stamp schemas.Stamp, inherited bool) {
	v := aliasVersionOf(e, stamp)
	v.Inherited = inherited
	writeAliasVersion(w, linkKey{kind: e.Kind, id: schemas.CleanID(e.ID)}, v)
}

func writeAliasVersion(w *pack.Writer, key linkKey, v aliasVersion) {
	w.Byte(Tag(key.kind))
	w.Text(key.id)
	w.Text(string(v.Content))
	v.Write(w)
}

// PutAlias takes one version of an alias.
func (a *Registry) PutAlias(r *pack.Reader) {
	l := a.link(linkKey{kind: KindOf(r.Byte()), id: r.Keep()})
	v := versions.Read(packedAlias(r.Keep()), r)
	// Inherited versions have no stamps to settle a tie by. The greater list of ids won it.
	if len(l.versions) == 1 && v.Inherited && l.versions[0].Inherited && l.versions[0].Made == v.Made {
		if slices.Compare(v.Content.sameAs(), l.versions[0].Content.sameAs()) <= 0 {
			return
		}
		l.versions = nil
	}
	if a.undone.Covers(v.First) {
		return
	}
	a.changeAliasVersions(l, func() {
		var superseded bool
		l.versions, superseded = l.versions.Add(v)
		a.superseded.Note(superseded, v.First)
	})
}

// changeAliasVersions makes a change to an alias's versions, and has its link follow the winner.
func (a *Registry) changeAliasVersions(l *link, change func()) {
	before := l.winner()
	if change(); l.winner() != before {
		a.relink(l, l.id, l.winner().sameAs())
	}
}

// winner is empty if the alias has no version.
func (l *link) winner() packedAlias {
	if len(l.versions) == 0 {
		return ""
	}
	return l.versions[0].Content
}

// Identify takes what a FHIR resource says: that some ids, its own first, are one
// agent. It replaces what the resource said before.
func (a *Registry) Identify(kind schemas.Kind, resource string, ids []string) {
	l := a.link(linkKey{kind: kind, id: strings.Clone(resource), derived: true})
	if len(ids) == 0 {
		a.relink(l, "", nil)
		return
	}
	a.relink(l, ids[0], ids[1:])
}

func (a *Registry) link(key linkKey) *link {
	l := a.links[key]
	if l == nil {
		l = &link{linkKey: key}
		a.links[key] = l
	}
	return l
}

// relink makes a link join an owner to other ids, in place of those it joined
// before. Fillers join nothing, although a store of format 1 may have them.
func (a *Registry) relink(l *link, owner string, others []string) {
	for _, n := range l.members {
		a.setLinks(n, slices.DeleteFunc(a.all[n].links, func(other *link) bool { return other == l }))
	}
	if l.members = nil; len(others) == 0 || schemas.IsFiller(owner) {
		return
	}
	l.members = append(l.members, a.Number(l.kind, owner))
	for _, id := range others {
		if id != owner && !schemas.IsFiller(id) {
			l.members = append(l.members, a.Number(l.kind, id))
		}
	}
	slices.Sort(l.members[1:])
	l.members = slices.Compact(l.members)
	for _, n := range l.members {
		a.setLinks(n, append(a.all[n].links, l))
	}
}

// setLinks gives an agent its links, one more or fewer than before, and notes
// whose groups that may change.
func (a *Registry) setLinks(n uint32, links []*link) {
	ag := &a.all[n]
	ag.links, a.relinked = links, append(a.relinked, n)
	if overclaimed := a.hasTooManyClaims(n); overclaimed != ag.overclaimed {
		ag.overclaimed = overclaimed
		for _, l := range links {
			a.relinked = append(a.relinked, l.owner())
		}
	}
}
