package fhir

import (
	"slices"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A version is one content of a resource, packed.
type version = versions.Version[string]

// A history holds the versions of one resource that still matter.
//
// Deletions are kept apart, so that they never push out the last version that
// had content. Only that can tell whose data a read of the resource saw, and
// without it deleting a resource would hide its readers.
type history struct{ contents, deletions versions.History[string] }

func (h *history) add(v version, deletion bool) {
	if deletion {
		h.deletions, _ = h.deletions.Add(v)
	} else {
		h.contents, _ = h.contents.Add(v)
	}
}

// all returns the versions in a new slice.
func (h *history) all() versions.History[string] { return slices.Concat(h.contents, h.deletions) }

func (h *history) winner() version { return h.all().Settle()[0] }

// placeBits is how many bits number the versions that one message can hold of a resource.
const placeBits = 12

// placed tells apart the versions of a resource that came in one message, and
// so share a stamp. The first has place 0.
func placed(stamp schemas.Stamp, place int) schemas.Stamp {
	stamp.Offset = stamp.Offset<<placeBits | int64(place)
	return stamp
}

// putVersion adds v, whose content is r, to the history of its resource. It
// returns the node that then stands for the resource, and whether v lost.
func (g *Graph) putVersion(r *Resource, v version) (n nodeID, superseded bool) {
	key := g.keyOf(r)
	n, exists := g.only(key.value, key.kind)
	if !exists {
		n = g.insert(r)
		g.nodes[n].setVersion(v)
		return n, false
	}
	h := g.histories[key]
	if at := &g.nodes[n]; h == nil && at.made == v.Made && g.holds(n, r) {
		repeated, _ := versions.History[string]{at.version("")}.Add(v)
		at.setVersion(repeated[0])
		return n, false
	}
	if h == nil {
		h = g.historyOf(n)
	}
	v.Content = string(g.compact(r))
	h.add(v, r.isDeletion())

	winner := h.winner()
	current := g.expand(winner.Content)
	if current.isDeletion() && len(h.contents) > 0 {
		current = g.expand(h.contents[0].Content).remains()
	}
	n = g.replace(n, current)
	g.nodes[n].setVersion(winner)
	if g.histories[key] = h; len(h.contents)+len(h.deletions) == 1 {
		delete(g.histories, key)
	}
	return n, !winner.Same(v)
}

// historyOf returns the history of a resource that has only the version in its node.
func (g *Graph) historyOf(n nodeID) *history {
	r, h := g.load(n), new(history)
	h.add(g.nodes[n].version(string(g.compact(r))), r.isDeletion())
	return h
}

// deletion returns the version that deletes a resource. That is also what a
// version is that was entered in error and names no patient.
func deletion(kind, id string) *Resource {
	r := &Resource{kind: kind, id: id, withdrawn: true}
	if r.IsRecord() || kind == medication {
		r.concepts = make([]concept, 1)
	}
	return r
}

func (r *Resource) isDeletion() bool { return r.withdrawn && r.first(asSubject) == ref{} }

// remains returns what stands for the resource once it is deleted. A patient's
// data stays theirs, for the reads that were made of it.
func (r *Resource) remains() *Resource {
	if r.withdrawn = true; !r.isDeletion() {
		return r
	}
	blank := deletion(r.kind, r.id)
	blank.url = r.url
	return blank
}
